"""Slowing down: to a rate that was asked for, and for a server in trouble."""

import asyncio
from contextlib import suppress
from math import ceil

from asyncio_throttle import Throttler  # type: ignore[attr-defined]

from crawler.fetching.calls import Outcome, Problem
from crawler.fetching.run import Obstacle

FIRST_PAUSE = 0.05
_FAULTS_IN_AN_OUTAGE = 8
_BURSTS_A_SECOND = 20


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
    """

    def __init__(self, longest_pause: float) -> None:
        self.obstacle: Obstacle | None = None
        self._longest_pause = longest_pause
        self._now = asyncio.get_running_loop().time
        self._faults = 0
        self._pause = FIRST_PAUSE
        self._next_try = 0.0
        self._retry_after = 0.0
        self._recovered = asyncio.Event()

    @property
    def seconds_left(self) -> float:
        return max(self._retry_after, self._next_try) - self._now()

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
        if outcome.page is not None:
            self._faults = 0
            if self.obstacle:
                self.obstacle, self._pause, self._next_try = None, FIRST_PAUSE, 0
                self._recovered.set()
            return
        if outcome.retry_after:
            self._retry_after = max(self._retry_after, self._now() + outcome.retry_after)
        self._faults += outcome.problem in {Problem.FAULT, Problem.UNREACHABLE}
        is_limited = outcome.problem is Problem.RATE_LIMITED
        if is_limited or self._faults >= _FAULTS_IN_AN_OUTAGE:
            self.obstacle = "quota" if is_limited else "outage"
            self._next_try = max(self._next_try, self._now() + FIRST_PAUSE)
