"""The core: accounts that have been read, and the known accounts that their lists name.

Known accounts get places in the order in which they become known. The core only grows, so those
known at any earlier moment are the first so many places. Its state depends only on the sequence of
`absorb` calls, which is therefore all that a checkpoint has to hold.
"""

import numpy as np
from numpy.typing import NDArray

from crawler.accounts import Side
from crawler.arrays import Floats, Ints, Mask, owners
from crawler.sampling.events import Steps, look_up, read
from crawler.sampling.numbering import make_room, with_room
from crawler.sampling.view import LINKS_OF_SIDES, View
from crawler.supply import UNCOUNTED

# Wrong counts must not cut an account off, so none is ever thought to have no further link.
_FEWEST_FURTHER_LINKS = 0.1
# Where entries carry no counts: requests spent on looking them up, for each account read.
_LOOKUPS_PER_READ = 0.3
_LOOKUP_CHUNK = 5000


class _Ratio:
    """A ratio of two running totals, which starts from a guess."""

    def __init__(self, guess: float) -> None:
        self._top, self._bottom = 10 * guess, 10.0

    def add(self, tops: Ints, bottoms: Ints) -> None:
        self._top += int(tops.sum())
        self._bottom += int(bottoms.sum())

    def __float__(self) -> float:
        return self._top / self._bottom


class Core:
    """Columns are by place, and longer than `known`.

    Attributes:
        known: The number of known accounts.
        size: The number of accounts in the core.
        requests: What the core has cost, had nothing been cached.
        account: The view's number for each place.
        in_core: Whether it has been absorbed.
        count: Its followers + following, as first seen, or UNCOUNTED.
        core_links: The links that the core lists to it.
    """

    def __init__(self, view: View) -> None:
        self.view = view
        self.known = self.size = self.requests = 0
        self.account: Ints = np.zeros(0, np.int32)
        self.in_core: Mask = np.zeros(0, bool)
        self.count: Ints = np.zeros(0, np.int32)
        self.core_links: Ints = np.zeros(0, np.int32)
        self._ranks: Ints = np.zeros(0, np.int32)
        self._lookups = 0
        # Links that reads showed beyond the count; and without a count, beyond the core's links.
        self._beyond_count = _Ratio(_FEWEST_FURTHER_LINKS)
        self._beyond_core = _Ratio(2.0)

    @property
    def ranks(self) -> Ints:
        """By account, 1 + its place, or 0."""
        self._ranks = with_room(self._ranks, len(self.view))
        return self._ranks

    def places(self, accounts: Ints) -> Ints:
        """Each account's place, or -1 for one that is not known."""
        return self.ranks[accounts].astype(np.intp) - 1

    def frontier(self) -> Ints:
        """The places of the known accounts outside the core."""
        return np.flatnonzero(~self.in_core[: self.known])

    def absorb(self, accounts: Ints) -> Steps[Ints]:
        """Read these accounts and take them into the core. Return those that it lacked."""
        view = self.view
        accounts = view.in_key_order(accounts)
        yield from read(view, accounts)
        self._make_known(accounts, np.full(len(accounts), UNCOUNTED))
        accounts = accounts[~self.in_core[self.places(accounts)]]
        slots, owner = view.slots(accounts), owners(view.degree[accounts])
        listed = view.neighbour[slots]
        self._make_known(listed, view.listed_count[slots])
        links = LINKS_OF_SIDES[view.sides[slots]].astype(np.int32)
        self._learn(self.places(accounts), np.bincount(owner, links, len(accounts)).astype(int))
        np.add.at(self.core_links, self.places(listed), links)
        self.in_core[self.places(accounts)] = True
        self.size += len(accounts)
        self.requests += self._pages_read(len(accounts), owner, view.sides[slots])
        if not view.paging.counts_in_lists:
            yield from self._look_up_counts()
        return accounts

    def most_promising(self, number: int) -> Ints:
        """The frontier accounts that should name the most new accounts for each request."""
        promise = self.weights()
        promise /= 2 + np.maximum(self.count[: self.known], 0) // self.view.paging.page_size
        number = min(number, self.known - self.size)
        good = np.flatnonzero(promise >= np.partition(promise, -number)[-number])
        return self.account[good[np.argsort(-promise[good], kind="stable")[:number]]]

    def launch_weights(self, frontier: Ints) -> Floats:
        return self.weights()[frontier].astype(float)

    def weights(self) -> NDArray[np.float32]:
        """By place, a guess at how many outside accounts each lists. Zero only in the core.

        It is the links that the core has not seen, discounted by those that it has: the more of an
        account's links lead to the core, the fewer of the others lead anywhere new.
        """
        counts = self.count[: self.known]
        listed = np.maximum(self.core_links[: self.known], 1).astype(np.float32)
        further = np.subtract(counts, listed, dtype=np.float32)
        np.multiply(listed, float(self._beyond_core), out=further, where=counts == UNCOUNTED)
        np.maximum(further, max(float(self._beyond_count), _FEWEST_FURTHER_LINKS), out=further)
        further /= np.sqrt(listed, out=listed)
        further[self.in_core[: self.known]] = 0
        return further

    def _make_known(self, accounts: Ints, counts: Ints) -> None:
        new = np.flatnonzero(self.places(accounts) < 0)
        new = new[np.sort(np.unique(accounts[new], return_index=True)[1])]
        added = slice(self.known, self.known + len(new))
        make_room(self, ("account", "in_core", "count", "core_links"), added.stop)
        self.account[added], self.count[added] = accounts[new], counts[new]
        self.ranks[accounts[new]] = np.arange(added.start, added.stop) + 1
        self.known = added.stop

    def _learn(self, places: Ints, links: Ints) -> None:
        counted = self.count[places] != UNCOUNTED
        beyond = np.clip(links - self.count[places], 0, 5)[counted]
        self._beyond_count.add(beyond, np.ones_like(beyond))
        listed = self.core_links[places]
        uncounted = ~counted & (listed > 0)
        self._beyond_core.add(np.clip(links - listed, 0, 10 * listed)[uncounted], listed[uncounted])

    def _pages_read(self, reads: int, owner: Ints, sides: Ints) -> int:
        lengths = [np.bincount(owner[sides & side > 0], minlength=reads) for side in Side]
        return int(np.maximum(1, np.ceil(np.array(lengths) / self.view.paging.page_size)).sum())

    def _look_up_counts(self) -> Steps[None]:
        """Spend a few full lookups on the accounts that the core lists most: the likely hubs."""
        batch = self.view.paging.lookup_size
        frontier = self.frontier()
        uncounted = frontier[self.count[frontier] == UNCOUNTED]
        lookups = min(int(_LOOKUPS_PER_READ * self.size) - self._lookups, len(uncounted) // batch)
        chosen = uncounted[
            np.argsort(-self.core_links[uncounted], kind="stable")[: lookups * batch]
        ]
        for first in range(0, len(chosen), _LOOKUP_CHUNK):
            places = chosen[first : first + _LOOKUP_CHUNK]
            profiles = yield from look_up(self.view, self.account[places])
            self.count[places] = [(p.followers or 0) + (p.following or 0) for p in profiles]
        self._lookups += lookups
        self.requests += lookups
