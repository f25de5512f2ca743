"""An API behind its cache, as the source of one run."""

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
from crawler.fetching.rounds import Rounds
from crawler.fetching.run import Clock, Obstacle, Run, Statistics
from crawler.fetching.scheduler import Scheduler
from crawler.fetching.site import Site
from crawler.fetching.wants import Wants
from crawler.store.protocol import Address, Store
from crawler.supply import Delivery, Need

# Each delivery costs a method a pass over its walkers. While more is under way than is ready, it
# therefore waits this long to grow.
_LINGER = 0.05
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
        self._wants = Wants(self.paging, run.max_pages, self._cache.recall)
        self._orders = Orders(site.adapter, scheduler, self._budget, self._cache, self._wants)
        self._share = self._orders.share

    async def open(self) -> None:
        if not self._cache_only:
            await self._budget.load()
        self._scheduler.dispatch.shares.add(self._share)
        self._rounds = Rounds(
            self._scheduler, self._cache, self._wants, self._orders, cache_only=self._cache_only
        )

    async def close(self) -> None:
        """Store what is about to arrive, since it is paid for, and settle the budget."""
        share, rounds = self._share, self._rounds
        self._scheduler.halt(share)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(_LANDING_SECONDS):
                    while (share.in_flight or share.arrived) and not rounds.task.done():
                        await rounds.next()
        finally:
            rounds.task.cancel()
            self._scheduler.withdraw(share)
        await cancel([rounds.task, *share.tasks.values()])
        if not self._cache_only:
            # The reservation covers all that was sent, so a store that fails now loses nothing.
            with suppress(TimeoutError, PastwalkError):
                async with asyncio.timeout(_LANDING_SECONDS):
                    await self._budget.close()

    async def resolve(self, starts: Sequence[str]) -> list[Profile]:
        typed = {Address(key_of(start), records.START): start for start in starts}
        await self._rounds.seek_starts(typed)
        while not self._wants.starts.keys() >= typed.keys():
            await self._await_more()
        found = {typed[address]: self._wants.starts[address] for address in typed}
        self._wants.bystanders.extend(key_of(profile.id) for profile in found.values())
        return [found[start] for start in starts]

    async def supply(self, need: Need) -> Delivery:
        wants = self._wants
        wants.add(need)
        self._rounds.is_idle, self._rounds.is_awaited = False, True
        self._share.news.set()
        try:
            while len(wants) and not len(wants.parcel):
                await self._await_more()
            if self._is_worth_waiting():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LINGER):
                        while self._is_worth_waiting():
                            await self._rounds.next()
        finally:
            self._rounds.is_awaited = False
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
            fault=self._scheduler.dispatch.outage if obstacle == "outage" else None,
            oldest_read=cache.oldest if has_read else None,
            newest_read=cache.newest if has_read else None,
        )

    def _stall(self) -> tuple[float | None, Obstacle | None]:
        if not self._store.reachable:
            return None, "store"
        dispatch = self._scheduler.dispatch
        stalls = [dispatch.stall(bucket) for bucket, n in self._share.queued.items() if n]
        if not (stalls and all(stalls)):
            return None, "outage" if self._share.tasks and dispatch.outage is not None else None
        return min(filter(None, stalls), key=lambda stall: stall[0] or 0)

    def _is_worth_waiting(self) -> bool:
        share, parcel = self._share, self._wants.parcel
        is_small = not parcel.is_full and len(parcel) < len(self._wants)
        can_grow = share.in_flight or share.queued.total() or not self._rounds.is_idle
        return bool(is_small and can_grow and not share.error)

    async def _await_more(self) -> None:
        """Raise the run's error only once all that it has paid for has been delivered."""
        share, rounds = self._share, self._rounds
        if share.error and (rounds.task.done() or (rounds.is_idle and not share.in_flight)):
            raise share.error
        await rounds.next()
