"""Turns the records that a run lacks into fetches, and their answers into records."""

import random
from collections.abc import Sequence
from math import inf

from crawler.accounts import Profile, Side, key_of
from crawler.errors import BadInput, PastwalkError
from crawler.fetching import records
from crawler.fetching.adapter import Adapter, Page
from crawler.fetching.budget import Budget
from crawler.fetching.cache import Cache
from crawler.fetching.calls import Call
from crawler.fetching.fetch import Fetch, Share
from crawler.fetching.records import PROFILE, StoredPage
from crawler.fetching.scheduler import Scheduler
from crawler.fetching.wants import Wants
from crawler.store.protocol import Address

_GONE = "gone"


class Orders:
    """One run's fetches.

    Attributes:
        share: Its standing with the scheduler.
    """

    def __init__(
        self, adapter: Adapter, scheduler: Scheduler, budget: Budget, cache: Cache, wants: Wants
    ) -> None:
        self.share = Share(budget, self._control_for)
        self._adapter = adapter
        self._paging = adapter.service.paging
        self._scheduler = scheduler
        self._cache = cache
        self._wants = wants
        self._unbatched: list[str] = []

    def order_start(self, address: Address, typed: str) -> None:
        call = Call("start", self._adapter.start_request(typed), 1, (typed,))
        self._scheduler.submit(Fetch(self.share, call, inf, address))

    async def order(self, addresses: Sequence[Address]) -> None:
        """Fetch these pages and profiles. Profiles wait for a full batch."""
        waiting = self._wants.waiting
        ids = {
            half.account: half.profile.id
            for address in addresses
            for half in waiting.get(address, ())
            if half.profile
        }
        ids |= await self._cache.ids([at.account for at in addresses if at.account not in ids])
        for address in addresses:
            account_id = ids[address.account]
            if not account_id:
                self._add_forgotten(address)
            elif address.part == PROFILE:
                self._unbatched.append(account_id)
            else:
                half = waiting[address][0]
                call = self._list_call(account_id, half.side, half.cursor)
                priority = self._wants.open[half.account].priority
                half.fetch = Fetch(self.share, call, priority, address)
                self._scheduler.submit(half.fetch)
        size = self._paging.lookup_size
        full = len(self._unbatched) // size * size
        for first in range(0, full, size):
            self._look_up(self._unbatched[first : first + size])
        del self._unbatched[:full]

    def order_last_batch(self) -> None:
        """Send a batch that is not full, unless a list that can be read now might fill it."""
        if not self._unbatched or self.share.in_flight:
            return
        own = self._adapter.lookup_request(self._unbatched).bucket
        busy = [bucket for bucket, queued in self.share.queued.items() if queued]
        if all(bucket != own and self._scheduler.dispatch.stall(bucket) for bucket in busy):
            self._look_up(self._unbatched)
            self._unbatched = []

    def promote(self) -> None:
        for read in self._wants.risen:
            for half in read.following, read.followers:
                if half.fetch:
                    self._scheduler.promote(half.fetch, read.priority)
        self._wants.risen.clear()

    def file(self, fetch: Fetch) -> None:
        """Add its answer to the cache."""
        address, page, ids = fetch.address, fetch.page, fetch.call.account_ids
        if address is None:
            self._file_lookup(ids, page)
        elif fetch.call.kind == "start":
            self._file_start(address, ids[0], fetch)
        elif page:
            self._cache.add_page(address, page)
        else:
            self._cache.add(address, records.encode(StoredPage(broken=fetch.broken)))

    def _file_lookup(self, ids: Sequence[str], page: Page | None) -> None:
        if page:
            for account_id, profile in zip(ids, page.entries, strict=True):
                self._cache.add_profile(key_of(account_id), profile)
        elif len(ids) > 1:
            self._look_up(ids[: len(ids) // 2])
            self._look_up(ids[len(ids) // 2 :])
        else:
            self._cache.add_profile(key_of(ids[0]), Profile(ids[0], unreadable="always failing"))

    def _file_start(self, address: Address, typed: str, fetch: Fetch) -> None:
        if not fetch.page:
            self.share.fail(PastwalkError(f"the start account {typed!r}: {fetch.broken}"))
        elif (profile := fetch.page.entries[0]).unreadable:
            self.share.fail(unusable_start(typed, profile.unreadable))
        else:
            self._cache.add(address, records.encode_profile(profile))
            self._cache.add_profile(key_of(profile.id), profile)

    def _add_forgotten(self, address: Address) -> None:
        if address.part == PROFILE:
            self._cache.add_profile(address.account, Profile("", unreadable=_GONE))
        else:
            self._cache.add_page(address, Page([], unreadable=_GONE))
        self.share.news.set()

    def _look_up(self, ids: Sequence[str]) -> None:
        self._scheduler.submit(Fetch(self.share, self._lookup_call(ids), len(ids)))

    def _lookup_call(self, ids: Sequence[str]) -> Call:
        return Call("lookup", self._adapter.lookup_request(ids), len(ids), tuple(ids))

    def _list_call(self, account_id: str, side: Side, cursor: str | None) -> Call:
        request = self._adapter.list_request(account_id, side, cursor)
        return Call("list", request, self._paging.page_size)

    async def _control_for(self, fetch: Fetch) -> Call | None:
        failing = {*map(key_of, fetch.call.account_ids), fetch.address and fetch.address.account}
        others = [account for account in self._wants.bystanders if account not in failing]
        if not others or fetch.call.kind == "start":
            return None
        [other] = (await self._cache.ids([random.choice(others)])).values()  # noqa: S311
        if not other:
            return None
        if fetch.address is None:
            return self._lookup_call([other])
        return self._list_call(other, records.side_of(fetch.address.part), None)


def unusable_start(typed: str, reason: str) -> BadInput:
    state = "unknown or gone" if reason == _GONE else reason
    return BadInput(f"the start account {typed!r} is {state}: choose another")
