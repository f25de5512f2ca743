"""Holding back: to a concurrency, to a rate, and for a server in trouble."""

import asyncio
from contextlib import suppress
from math import ceil

from asyncio_throttle import Throttler  # type: ignore[attr-defined]

from crawler.fetching.calls import Outcome, Problem
from crawler.fetching.run import Obstacle

FIRST_PAUSE = 0.05
_FAULTS_IN_AN_OUTAGE = 8
_BURSTS_A_SECOND = 20


class Slots:
    """A limit on concurrency that can change, and that hands out slots by the batch."""

    def __init__(self, size: int) -> None:
        self.size = self.free = size
        self._waiting = 0
        self._freed = asyncio.Event()

    def resize(self, size: int) -> None:
        self.release(size - self.size)
        self.size = size

    def release(self, slots: int = 1) -> None:
        self.free += slots
        self._freed.set()

    async def wait(self) -> int:
        """How many the caller may take from `free`: an equal part with others who wait."""
        self._waiting += 1
        try:
            if self._waiting > 1:
                await asyncio.sleep(0)
            while self.free <= 0:
                self._freed.clear()
                await self._freed.wait()
            return ceil(self.free / self._waiting)
        finally:
            self._waiting -= 1


class Pacer:
    def __init__(self, rate: float) -> None:
        self.rate = rate
        burst = ceil(rate / _BURSTS_A_SECOND)
        self._throttler = Throttler(burst, burst / rate, retry_interval=burst / rate / 50)
        # The throttler polls, and starves some waiters if it has several.
        self._first_in_line = asyncio.Lock()

    async def wait(self) -> None:
        async with self._first_in_line, self._throttler:
            pass


class Brake:
    """After a 429 or a row of faults, lets single requests through, ever more slowly.

    Attributes:
        obstacle: Why it is on, if it is.
        fault: The latest, in words.
    """

    def __init__(self, longest_pause: float) -> None:
        self.obstacle: Obstacle | None = None
        self.fault = ""
        self._longest_pause = longest_pause
        self._now = asyncio.get_running_loop().time
        self._faults = 0
        self._pause = FIRST_PAUSE
        self._next_try = 0.0
        self._retry_after = 0.0
        self._recovered = asyncio.Event()

    @property
    def seconds_left(self) -> float:
        until = max(self._retry_after, self._next_try)
        return until and until - self._now()

    async def wait(self) -> None:
        self._recovered.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(self.seconds_left + 0.001):
                await self._recovered.wait()

    def note_sent(self) -> None:
        if self.obstacle:
            self._pause = min(2 * self._pause, self._longest_pause)
            self._next_try = self._now() + self._pause

    def note(self, outcome: Outcome) -> None:
        has_logged_in = outcome.status == 200 and outcome.problem is Problem.TRY_AGAIN
        if outcome.page is not None or has_logged_in:
            self._faults = 0
            if self.obstacle:
                self.obstacle, self._pause, self._next_try = None, FIRST_PAUSE, 0
                self._recovered.set()
            return
        if outcome.retry_after:
            self._retry_after = max(self._retry_after, self._now() + outcome.retry_after)
        if outcome.problem in {Problem.FAULT, Problem.UNREACHABLE}:
            self._faults, self.fault = self._faults + 1, outcome.message
        is_limited = outcome.problem is Problem.RATE_LIMITED
        if is_limited or self._faults >= _FAULTS_IN_AN_OUTAGE:
            self.obstacle = "quota" if is_limited else "outage"
            self._next_try = max(self._next_try, self._now() + FIRST_PAUSE)
