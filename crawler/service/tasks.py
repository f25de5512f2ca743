"""Ways to wait and to stop."""

import asyncio
import time
from collections.abc import Collection, Coroutine
from typing import Any, TypeVar

Result = TypeVar("Result")

_SECONDS_TO_TIDY_UP = 2.5


async def race(*work: Coroutine[Any, Any, Result]) -> Result:
    """The outcome of whichever ends first. The others are stopped."""
    tasks = [asyncio.create_task(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        await stop(tasks)
    return next(task for task in tasks if task in done).result()


async def stop(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel, and do so again if tidying up waits for a store that is away."""
    interruption, pause = None, _SECONDS_TO_TIDY_UP
    while running := [task for task in tasks if task.cancel()]:
        try:
            await asyncio.wait(running, timeout=pause)
        except asyncio.CancelledError as error:
            interruption = error
        pause = 0.1
    for task in tasks:
        if not task.cancelled():
            task.exception()  # or asyncio would print it
    if interruption:
        raise interruption


async def sleep_until(moment: float) -> None:
    """By the wall clock, which goes on while the machine is suspended."""
    while (left := moment - time.time()) > 0:  # noqa: ASYNC110
        await asyncio.sleep(min(left + 0.001, 600))
