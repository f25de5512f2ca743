"""One timer for all requests. A timer for each would take a twentieth of a crawl's CPU."""

import asyncio
from typing import Any

_TICKS = 8


class Watchdog:
    """Ends a `with` block in a TimeoutError after `seconds`, or up to an eighth later.

    It counts its own ticks, so a loop that was busy computing is not taken for a silent server.
    """

    def __init__(self, seconds: float) -> None:
        self._tick_seconds = seconds / _TICKS
        self._ticks_left: dict[Any, int] = {}
        self._is_ticking = False

    def __enter__(self) -> None:
        self._ticks_left[asyncio.current_task()] = _TICKS + self._is_ticking
        if not self._is_ticking:
            self._wind()

    def __exit__(self, *_: object) -> None:
        task: Any = asyncio.current_task()
        # A task that someone else has cancelled too stays cancelled.
        if self._ticks_left.pop(task) <= 0 and not task.uncancel():
            raise TimeoutError

    def _wind(self) -> None:
        self._is_ticking = bool(self._ticks_left)
        if self._is_ticking:
            asyncio.get_running_loop().call_later(self._tick_seconds, self._tick)

    def _tick(self) -> None:
        for task in self._ticks_left:
            self._ticks_left[task] -= 1
            if not self._ticks_left[task]:
                task.cancel()
        self._wind()
