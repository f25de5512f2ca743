"""The task behind a source.

It works in rounds: store all that has arrived, look for all that is now wanted, and order what is
missing. Whatever happens during a round goes into the next, so the store is used in bulk.
"""

import asyncio
from collections.abc import Mapping, Sequence

from crawler.errors import PastwalkError
from crawler.fetching.cache import Cache
from crawler.fetching.orders import Orders
from crawler.fetching.scheduler import Scheduler
from crawler.fetching.wants import Wants
from crawler.store.protocol import Address

_LARGEST_ROUND = 8192
# With nothing left to send and a store that lacked the last records, so few accounts go first. The
# server then works while the rest are sought.
_FIRST_READS = 16
# The turns of the loop that a reply takes from its socket to the share.
_TURNS_TO_ARRIVE = 2


class Rounds:
    """Starts at once, and runs whenever its share has news.

    Attributes:
        task: Ends only with an error, or by being cancelled.
        is_idle: Whether the store has given all that it can.
        is_awaited: Whether the method waits, and so will ask for nothing more.
    """

    def __init__(
        self, scheduler: Scheduler, cache: Cache, wants: Wants, orders: Orders, *, cache_only: bool
    ) -> None:
        self.is_idle = self.is_awaited = False
        self._scheduler = scheduler
        self._cache = cache
        self._wants = wants
        self._orders = orders
        self._share = orders.share
        self._cache_only = cache_only
        self._has_just_opened = self._is_cold = False
        self._ended = asyncio.Event()
        self.task = asyncio.create_task(self._work())

    async def next(self) -> None:
        """Wait until a round has ended, or the task has."""
        if not self.task.done():
            self._ended.clear()
            await self._ended.wait()

    async def seek_starts(self, typed: Mapping[Address, str]) -> None:
        async with self._scheduler.store_turn:
            for address in await self._missing(list(typed)):
                self._orders.order_start(address, typed[address])

    async def _work(self) -> None:
        wants, share = self._wants, self._share
        try:
            while True:
                await share.news.wait()
                await self._gather()
                share.news.clear()
                async with self._scheduler.store_turn:
                    await self._save()
                    await self._seek()
                self._orders.promote()
                self.is_idle = not (wants.unsought or wants.can_open or share.news.is_set())
                if not (self.is_idle or wants.parcel.is_full):
                    share.news.set()
                    await asyncio.sleep(0)
                elif self.is_awaited and not len(wants.parcel):
                    self._orders.order_last_batch()
                self._ended.set()
        except Exception as error:
            share.fail(error)
            raise
        finally:
            self._ended.set()

    async def _gather(self) -> None:
        """A write costs the store a transaction, so wait for as long as replies keep coming."""
        share, gathered = self._share, 0
        while gathered < len(share.arrived) < len(share.in_flight):
            gathered = len(share.arrived)
            for _ in range(_TURNS_TO_ARRIVE):
                await asyncio.sleep(0)

    async def _save(self) -> None:
        arrived, self._share.arrived = self._share.arrived, []
        for fetch in arrived:
            self._orders.file(fetch)
        for address, record in (await self._cache.commit()).items():
            self._wants.receive(address, record.body)
        for fetch in arrived:
            self._scheduler.release(fetch)

    async def _seek(self) -> None:
        wants = self._wants
        is_starved = self._is_cold and not (self._has_just_opened or self._share.queued.total())
        self._has_just_opened = wants.open_reads(_FIRST_READS if is_starved else _LARGEST_ROUND)
        addresses, wants.unsought = wants.unsought[:_LARGEST_ROUND], wants.unsought[_LARGEST_ROUND:]
        if addresses:
            missing = await self._missing(addresses)
            self._is_cold = bool(missing)
            if missing:
                await self._orders.order(missing)

    async def _missing(self, addresses: Sequence[Address]) -> list[Address]:
        """Pass on the records that the store holds, and return the other addresses."""
        missing = []
        for address, body in zip(addresses, await self._cache.get(addresses), strict=True):
            if body is None:
                missing.append(address)
            else:
                self._wants.receive(address, body)
        if missing and self._cache_only:
            what = missing[0].part.partition("/")[0]
            raise PastwalkError(
                f"the run needs a reply that was not recorded (an account's {what})"
            )
        return missing
