"""An API behind its cache, as the source of one run.

One task works in rounds: store all that has arrived, look for all that is now wanted, and order
what is missing. Whatever happens during a round goes into the next, so the store is used in bulk.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from crawler.accounts import Profile, key_of
from crawler.errors import PastwalkError
from crawler.fetching import records
from crawler.fetching.budget import Budget
from crawler.fetching.cache import Cache
from crawler.fetching.dispatch import cancel
from crawler.fetching.orders import Orders
from crawler.fetching.parcel import Parcel
from crawler.fetching.run import Clock, Obstacle, Run, Statistics
from crawler.fetching.scheduler import Scheduler
from crawler.fetching.site import Site
from crawler.fetching.wants import Wants
from crawler.store.protocol import Address, Store
from crawler.supply import Delivery, Need

# Each delivery costs a method a pass over its walkers. While much else is under way, a small one
# therefore waits this long to grow.
_LINGER = 0.05
_SMALL_SHARE = 4
# Likewise, each write costs the store a transaction.
_GATHERING = 0.001
_LARGEST_PARCEL = 500_000
_LARGEST_ROUND = 8192
_LANDING_SECONDS = 1


class ApiSource:
    def __init__(
        self,
        run: Run,
        site: Site,
        store: Store,
        scheduler: Scheduler,
        clock: Clock,
        *,
        cache_only: bool,
    ) -> None:
        self.paging = site.service.paging
        self._store = store
        self._scheduler = scheduler
        self._cache_only = cache_only
        self._budget = Budget(run, store)
        self._cache = Cache(store, site.scope, run.since, clock)
        self._wants = Wants(self.paging, run.max_pages)
        self._orders = Orders(site.adapter, scheduler, self._budget, self._cache, self._wants)
        self._share = self._orders.share
        self._round_ended = asyncio.Event()
        self._is_idle = self._is_awaited = False

    async def open(self) -> None:
        if not self._cache_only:
            await self._budget.load()
        self._scheduler.dispatch.shares.add(self._share)
        self._rounds = asyncio.create_task(self._work())

    async def close(self) -> None:
        """Store what is about to arrive, since it is paid for, and settle the budget."""
        share = self._share
        self._scheduler.halt(share)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LANDING_SECONDS):
                    while (share.in_flight or share.arrived) and not self._rounds.done():
                        self._round_ended.clear()
                        await self._round_ended.wait()
        finally:
            self._rounds.cancel()
            self._scheduler.withdraw(share)
        await cancel([self._rounds, *share.tasks.values()])
        if not self._cache_only:
            # The reservation covers all that was sent, so a store that fails now loses nothing.
            with suppress(TimeoutError, PastwalkError):
                async with asyncio.timeout(_LANDING_SECONDS):
                    await self._budget.close()

    async def resolve(self, starts: Sequence[str]) -> list[Profile]:
        typed = {Address(key_of(start), records.START): start for start in starts}
        async with self._scheduler.store_turn:
            bodies = dict(zip(typed, await self._cache.get(list(typed)), strict=True))
            missing = [address for address, body in bodies.items() if body is None]
            self._refuse_offline(missing)
            self._wants.starts |= bodies
            for address in missing:
                self._orders.order_start(address, typed[address])
        while not all(self._wants.starts[address] for address in typed):
            self._raise_error()
            await self._next_round()
        found = {typed[a]: records.decode_profile(self._wants.starts[a] or b"") for a in typed}
        self._wants.bystanders.extend(key_of(profile.id) for profile in found.values())
        return [found[start] for start in starts]

    async def supply(self, need: Need) -> Delivery:
        wants = self._wants
        wants.add(need)
        self._is_idle, self._is_awaited = False, True
        self._share.news.set()
        try:
            while len(wants) and not len(wants.parcel):
                self._raise_error()
                await self._next_round()
            if self._is_small():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER):
                        while self._is_small():
                            await self._next_round()
        finally:
            self._is_awaited = False
        parcel, wants.parcel = wants.parcel, Parcel()
        self._share.news.set()
        return parcel.delivery(wants.longest_list)

    def statistics(self) -> Statistics:
        budget, cache, share = self._budget, self._cache, self._share
        until, obstacle = self._stall()
        has_read = cache.oldest <= cache.newest
        return Statistics(
            requests=budget.requests,
            entries=budget.entries,
            replies=budget.replies.copy(),
            cache_hits=cache.hits,
            cache_misses=cache.misses,
            queue_depth=share.queued.total(),
            in_flight=len(share.in_flight),
            quota=self._scheduler.dispatch.quota(),
            rates=self._scheduler.dispatch.rates(),
            waiting_for=obstacle,
            waiting_until=until,
            oldest_read=cache.oldest if has_read else None,
            newest_read=cache.newest if has_read else None,
        )

    def _stall(self) -> tuple[float | None, Obstacle | None]:
        if not self._store.reachable:
            return None, "store"
        dispatch = self._scheduler.dispatch
        stalls = [dispatch.stall(bucket) for bucket, n in self._share.queued.items() if n]
        if not (stalls and all(stalls)):
            return None, "outage" if dispatch.in_outage else None
        return min(filter(None, stalls), key=lambda stall: stall[0] or 0)

    def _is_small(self) -> bool:
        parcel = self._wants.parcel
        is_full = parcel.entry_count >= _LARGEST_PARCEL
        return not is_full and _SMALL_SHARE * len(parcel) < len(self._wants)

    def _raise_error(self) -> None:
        """Only once all that the store holds or is about to hold has been delivered."""
        share = self._share
        is_landing = any(not fetch.is_control for fetch in share.in_flight)
        if share.error and self._is_idle and not is_landing:
            raise share.error

    async def _next_round(self) -> None:
        if not self._rounds.done():
            self._round_ended.clear()
            await self._round_ended.wait()
        if self._rounds.done():
            self._rounds.result()

    async def _work(self) -> None:
        wants, share = self._wants, self._share
        try:
            while True:
                await share.news.wait()
                if 0 < len(share.arrived) < len(share.in_flight) // _SMALL_SHARE:
                    await asyncio.sleep(_GATHERING)
                share.news.clear()
                async with self._scheduler.store_turn:
                    await self._save()
                    await self._seek()
                self._orders.promote()
                self._is_idle = not (wants.unsought or wants.can_open or share.news.is_set())
                if not self._is_idle and wants.parcel.entry_count < _LARGEST_PARCEL:
                    share.news.set()
                    await asyncio.sleep(0)
                elif self._is_awaited and not len(wants.parcel):
                    self._orders.order_last_batch()
                self._round_ended.set()
        except Exception as error:
            share.fail(error)
            raise
        finally:
            self._round_ended.set()

    async def _save(self) -> None:
        arrived, self._share.arrived = self._share.arrived, []
        for fetch in arrived:
            self._orders.file(fetch)
        for address, body in (await self._cache.commit()).items():
            self._wants.receive(address, body)
        for fetch in arrived:
            self._scheduler.release(fetch)

    async def _seek(self) -> None:
        wants = self._wants
        if wants.parcel.entry_count < _LARGEST_PARCEL:
            wants.open_reads()
        addresses, wants.unsought = wants.unsought[:_LARGEST_ROUND], wants.unsought[_LARGEST_ROUND:]
        if not addresses:
            return
        missing = []
        for address, body in zip(addresses, await self._cache.get(addresses), strict=True):
            if body is None:
                missing.append(address)
            else:
                wants.receive(address, body)
        if missing:
            self._refuse_offline(missing)
            await self._orders.order(missing)

    def _refuse_offline(self, missing: Sequence[Address]) -> None:
        if missing and self._cache_only:
            what = missing[0].part.partition("/")[0]
            raise PastwalkError(
                f"the run needs a reply that was not recorded (an account's {what})"
            )
