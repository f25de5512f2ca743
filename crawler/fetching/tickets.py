"""One process's claim on a quota bucket. It goes to the store by the block, not by the request."""

import asyncio
import secrets
from contextlib import suppress

import msgspec

from crawler.fetching.adapter import Quota
from crawler.fetching.calls import Outcome
from crawler.fetching.run import Clock
from crawler.fetching.window import LEASE, ServerClock, Window
from crawler.store.protocol import Store

_HEARTBEAT = LEASE / 3
_POLL = 0.05
# A block is at most this part of what is spare, or the requests that could go at once.
_BLOCK_SHARE = 16
_LARGEST_BLOCK = 4096


class Tickets:
    """The right to send in one bucket with one credential.

    Attributes:
        window: As last seen in the store.
        undeclared: Whether the server answers without naming a limit. No ticket is needed then.
    """

    def __init__(self, store: Store, name: str, clock: Clock, server_clock: ServerClock) -> None:
        self.window = Window()
        self.undeclared = False
        self._store = store
        self._name = name
        self._clock = clock
        self._server_clock = server_clock
        self._holder = secrets.token_hex(6)
        self._stored: bytes | None = None
        self._tickets = 0
        self._good_until = 0.0
        self._in_flight = 0
        self._replies: list[Quota | None] = []
        self._has_seen_quota = False
        self._used = asyncio.Event()
        self._landed = asyncio.Event()
        self._reporting = asyncio.Lock()

    @property
    def available(self) -> bool:
        return self.undeclared or (self._tickets > 0 and self._clock() < self._good_until)

    @property
    def refill_at(self) -> float | None:
        """By our clock, if nothing but the reset can bring more."""
        window = self.window
        spent = not (self.available or window.is_over or window.held or window.remaining)
        return window.reset - window.ahead if spent else None

    def take(self) -> None:
        self._tickets = max(0, self._tickets - 1)
        self._in_flight += 1
        self._used.set()

    def settle(self, outcome: Outcome) -> None:
        self._in_flight -= 1
        if quota := outcome.quota:
            self._has_seen_quota, self.undeclared = True, False
            # A client that knows nothing of us may be spending the same limit.
            self._tickets = max(0, min(self._tickets, quota.remaining - self._in_flight))
        elif outcome.page is not None and not self._has_seen_quota:
            self.undeclared = True
        if outcome.sent and not self.undeclared:
            self._replies.append(quota)
        if not self._in_flight:
            self._landed.set()

    async def claim(self, wanted: int) -> None:
        """Get what tickets there are, with `wanted` requests ready to go."""
        self._landed.clear()
        await self._report(wanted)
        self._used.set()

    async def wait(self) -> None:
        """Wait until another claim may succeed."""
        if self._in_flight:
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT / 4):
                    await self._landed.wait()
        elif refill_at := self.refill_at:
            # In steps, since the loop's clock stands still while a laptop sleeps.
            await asyncio.sleep(min(max(refill_at - self._clock(), 0.001), 300))
        elif not self._landed.is_set():
            await asyncio.sleep(_POLL)

    async def keep_lease(self) -> None:
        """Report while tickets are held, and give back those that lie idle."""
        while True:
            if self._holder not in self.window.held:
                await self._used.wait()
            self._used.clear()
            await asyncio.sleep(_HEARTBEAT)
            if not self._used.is_set():
                self._tickets = 0
            if self._replies or self._holder in self.window.held:
                await self._report(0)

    async def give_back(self) -> None:
        self._tickets = 0
        if self._replies or self._holder in self.window.held:
            await self._report(0)

    async def _report(self, wanted: int) -> None:
        async with self._reporting:
            if self._clock() >= self._good_until:
                self._tickets = 0
            reported, own = len(self._replies), self._tickets + self._in_flight
            while True:
                now = self._clock()
                window = msgspec.json.decode(self._stored or b"{}", type=Window)
                if self._server_clock.ahead is not None:
                    window.ahead = self._server_clock.ahead
                window.report(self._holder, self._replies[:reported], now)
                spare = window.spare(own) if wanted else 0
                granted = min(spare, max(wanted, min(spare // _BLOCK_SHARE, _LARGEST_BLOCK)))
                if own + granted:
                    window.held[self._holder] = own + granted, now + LEASE
                body = msgspec.json.encode(window)
                if await self._store.swap_document(self._name, self._stored, body):
                    break
                self._stored = await self._store.document(self._name)
            del self._replies[:reported]
            self.window, self._stored = window, body
            self._tickets += granted
            self._good_until = now + LEASE - _HEARTBEAT / 2
