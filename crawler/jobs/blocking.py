"""Blocking forms of async calls."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import wraps
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def blocking(
    function: Callable[Arguments, Coroutine[Any, Any, Returned]],
) -> Callable[Arguments, Returned]:
    """The call gets a thread and a loop of its own, since a notebook's loop is already running."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        loop = asyncio.new_event_loop()
        task = loop.create_task(function(*args, **kwargs))

        def run() -> Returned:
            with asyncio.Runner(loop_factory=lambda: loop) as runner:
                return runner.get_loop().run_until_complete(task)

        with ThreadPoolExecutor(1) as thread:
            try:
                return thread.submit(run).result()
            except KeyboardInterrupt:
                with suppress(RuntimeError):  # it has just ended
                    loop.call_soon_threadsafe(task.cancel)
                raise

    call.__name__ = call.__qualname__ = function.__name__.removesuffix("_async")
    return call
