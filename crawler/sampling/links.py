"""Steps for the methods whose few walkers take long paths.

A walker runs until it lacks a read or a count, and then waits with the others.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import inf

import numpy as np

from crawler.arrays import Ints
from crawler.sampling.cells import UNSOUGHT, UNWALKABLE
from crawler.sampling.events import Steps, look_up, read
from crawler.sampling.view import View
from crawler.supply import UNCOUNTED

# From a walker's account and a random number in [0, 1) to its next account.
Update = Callable[[int, float], int]
# Yields each account whose lists it must wait for, or for a count, that account's complement.
Walker = Iterator[int]
# From a start, the random numbers and a path to fill.
WalkerFrom = Callable[[int, list[float], list[int]], Walker]


class _Lacking(Exception):
    """A step cannot be taken yet. `args` holds what its walker yields."""


class Links:
    def __init__(self, view: View, starts: Ints) -> None:
        self.view, self.cells = view, view.cells
        self.steps = 0
        # A profile also counts a dropped list, which would hold a walker on a famous start.
        self._looked_up: dict[int, float] = dict.fromkeys(starts.tolist(), 0.0)

    def read(self, accounts: Sequence[int]) -> Steps[None]:
        return read(self.view, np.array(accounts, np.int64))

    def walk(
        self, walker: WalkerFrom, starts: Sequence[int], numbers: Sequence[list[float]]
    ) -> Steps[list[list[int]]]:
        """Move each walker once for each of its numbers. Return the paths, without their starts."""
        paths: list[list[int]] = [[] for _ in starts]
        yield from self._run(map(walker, starts, numbers, paths))
        self.steps += sum(map(len, paths))
        return paths

    def _run(self, walkers: Iterable[Walker]) -> Steps[None]:
        uncounted: dict[Walker, int] = {}
        while walkers:
            unread: dict[Walker, int] = {}
            for walker in walkers:
                if (lack := next(walker, None)) is None:
                    continue
                if lack >= 0:
                    unread[walker] = lack
                else:
                    uncounted[walker] = ~lack
            # Lookups wait until nothing else can move, so that they go in the fullest batches.
            walkers = unread or uncounted
            if unread:
                yield from self.read(list(unread.values()))
            elif uncounted:
                yield from self._look_up(list(uncounted.values()))
                uncounted = {}

    def is_walkable(self, account: int, slot: int) -> bool:
        if (back := self.cells.way_back(account, slot)) == UNSOUGHT:
            raise _Lacking(self.cells.neighbour[slot])
        return back != UNWALKABLE

    def metropolis(self, account: int, slot: int, limit: float) -> int:
        """The slot's far end if both ends have at most `limit` neighbours, else the account.

        An account has at least half as many neighbours as followers + following, so its count
        can refuse a move without a read. Counts may be wrong, but both ends' counts refuse in
        both directions: the flow stays symmetric, and the stationary law uniform.
        """
        cells, largest_count = self.cells, 2.0 * limit
        counts, far = cells.listed_count, cells.neighbour[slot]
        count: float = counts[slot]
        if count == UNCOUNTED:
            count = self._count_of(far)
        if count > largest_count or cells.degree[far] > limit:
            return account
        if cells.back[slot] < 0 and not self.is_walkable(account, slot):
            return account
        if (count := counts[cells.first_slot[far] + cells.back[slot]]) == UNCOUNTED:
            count = self._count_of(account)
        return account if count > largest_count else far

    def _count_of(self, account: int) -> float:
        if (count := self._looked_up.get(account)) is None:
            raise _Lacking(~account)
        return count

    def _look_up(self, accounts: list[int]) -> Steps[None]:
        profiles = yield from look_up(self.view, np.array(accounts, np.int64))
        for account, profile in zip(accounts, profiles, strict=True):
            count = (profile.followers or 0) + (profile.following or 0)
            self._looked_up[account] = inf if profile.unreadable else count


def repeat(update: Update, account: int, numbers: list[float], path: list[int]) -> Walker:
    """Update once for each number, and add each account reached to the path."""
    for number in numbers:
        while True:
            try:
                account = update(account, number)
                break
            except _Lacking as error:
                [lack] = error.args
            yield lack
        path.append(account)
