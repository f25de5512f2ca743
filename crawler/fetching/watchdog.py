"""One timer for all requests. A timer for each would take a twentieth of a crawl's CPU."""

import asyncio

_TICKS = 8


class Watchdog:
    """Expires each timeout that it has watched for `seconds`, or up to an eighth longer.

    It counts its own ticks, so a loop that was busy computing is not taken for a silent server.
    """

    def __init__(self, seconds: float) -> None:
        self._tick_seconds = seconds / _TICKS
        self._ticks_left: dict[asyncio.Timeout, int] = {}
        self._is_ticking = False

    def watch(self, timeout: asyncio.Timeout) -> None:
        self._ticks_left[timeout] = _TICKS + self._is_ticking
        if not self._is_ticking:
            self._wind()

    def forget(self, timeout: asyncio.Timeout) -> None:
        del self._ticks_left[timeout]

    def _wind(self) -> None:
        self._is_ticking = bool(self._ticks_left)
        if self._is_ticking:
            asyncio.get_running_loop().call_later(self._tick_seconds, self._tick)

    def _tick(self) -> None:
        for timeout in self._ticks_left:
            self._ticks_left[timeout] -= 1
            if not self._ticks_left[timeout]:
                timeout.reschedule(0)
        self._wind()
