"""Tours, which estimate totals over the accounts outside the known ones without bias.

After Avrachenkov, Ribeiro and Sreedharan (2016). A link between x and y has the conductance
appeal(x) * appeal(y). Launches put that much weight on each link that leaves the known accounts,
and a reversible walk then carries as much over every link outside, in each direction. So the
expected weight that visits an account is the sum of its conductances, which a read reveals.

A visit counts part of each listed neighbour, and what the neighbours leave of the account itself.
Where the two ends of a link prove to disagree, the tour that tries the link makes good the error.
"""

from typing import NamedTuple

import numpy as np

from crawler.arrays import Floats, Ints, owners
from crawler.sampling.cells import UNWALKABLE
from crawler.sampling.core import Core
from crawler.sampling.estimate.census import Census
from crawler.sampling.estimate.selection import capped, systematic
from crawler.sampling.events import Progress, Steps, read
from crawler.sampling.randomness import Streams, uniform


class Terms(NamedTuple):
    """Each says that a launch stands for `weight` accounts like `account`."""

    launch: Ints
    account: Ints
    weight: Floats


class _Walkers(NamedTuple):
    """Each stands on an account, at the slot that it came by or is about to try."""

    launch: Ints
    account: Ints
    slot: Ints
    weight: Floats


class Wave:
    """A fixed number of launches from a frozen core, with all of their tours run to the end.

    Attributes:
        launches: The number of known accounts from which tours set out.
        launch_weight: How many accounts a launch stands for, on average.
        tried: The number of links that tours tried.
        unwalkable: How many of those were not walkable.
    """

    def __init__(self, core: Core, census: Census, numbers: Streams, checks: float) -> None:
        """`checks` is the chance that a tour reads the known account at which it seems to end."""
        self.core, self.census, self.view = core, census, core.view
        self.launches = self.tried = self.unwalkable = 0
        self.launch_weight = 0.0
        self._numbers, self._checks = numbers, checks
        self._used = 0
        self._terms: list[Terms] = []
        self._reads: list[tuple[Ints, Ints]] = []
        self._tour_weight = 1.0

    def run(self, launches: int) -> Steps[None]:
        trying = yield from self._launch(launches)
        while len(trying.slot):
            arrived = yield from self._cross(trying)
            trying = yield from self._visit(arrived)
            yield Progress("tours")

    def terms(self) -> Terms:
        return Terms(*map(np.concatenate, zip(*self._terms, strict=True)))

    def reads(self) -> tuple[Ints, Ints]:
        """The accounts needed, and for each the first launch that needed it."""
        launches, accounts = map(np.concatenate, zip(*self._reads, strict=True))
        first = np.unique(accounts, return_index=True)[1]
        return accounts[first], launches[first]

    def _launch(self, launches: int) -> Steps[_Walkers]:
        core, view, census = self.core, self.view, self.census
        frontier = core.frontier()
        frontier = frontier[np.lexsort((core.core_links[frontier], core.count[frontier]))]
        accounts = core.account[frontier]
        if census.free:
            yield from census.take(accounts)
        # Flatter than the best guess, since a launch that was thought hopeless weighs most.
        promise = core.launch_weights(frontier) ** 0.85 * core.core_links[frontier] ** 0.25
        chances = capped(promise * np.sqrt(census.appeal(accounts)), launches)
        chosen = systematic(chances, self._uniform(1)[0])
        accounts, self.launches = accounts[chosen], len(chosen)
        self.launch_weight = float((1 / chances[chosen]).sum()) / launches
        launch = np.arange(len(chosen))
        owner, slots = yield from self._read_around(launch, accounts)
        outside = core.places(view.neighbour[slots]) < 0
        owner, slots = owner[outside], slots[outside]
        near, far, weight = accounts[owner], view.neighbour[slots], 1 / chances[chosen][owner]
        self._count(owner, far, weight * census.claims(near, far, slots))
        launched = weight * census.appeal(near)
        flow = launched * census.appeal(far)
        # A tour for each launch, or fewer where most links lead to dead ends.
        self._tour_weight = launched.sum() / launches if flow.any() else 1.0
        tours = self._choose(owner, flow / self._tour_weight)
        weights = np.full(len(tours), self._tour_weight)
        return _Walkers(owner[tours], near[tours], slots[tours], weights)

    def _cross(self, walkers: _Walkers) -> Steps[_Walkers]:
        """Try each walker's slot. It moves, stays if the link is not walkable, or ends if known."""
        view, census = self.view, self.census
        launch, near, slot, weight = walkers
        far = view.neighbour[slot]
        self._reads.append((launch, far))
        yield from read(view, far)
        back = view.way_back(near, slot)
        moves = back != UNWALKABLE
        self.tried += len(moves)
        self.unwalkable += int((~moves).sum())
        arrival = np.where(moves, view.first_slot[far] + back, slot)
        far_outside, near_outside = self.core.places(far) < 0, self.core.places(near) < 0

        per_link = weight / (census.appeal(near) * census.appeal(far))
        error = census.claims(near, far, slot) - moves * census.claims(near, far, arrival)
        self._count(launch, far, -per_link * error * far_outside)
        unclaimed = census.claims(far, near, slot) * (~moves & near_outside)
        self._count(launch, near, per_link * unclaimed)

        account, going = np.where(moves, far, near), np.where(moves, far_outside, near_outside)
        return _Walkers(launch[going], account[going], arrival[going], weight[going])

    def _visit(self, walkers: _Walkers) -> Steps[_Walkers]:
        """Count what each walker sees, and choose the slots to try next."""
        view, census = self.view, self.census
        launch, account, came_by, weight = walkers
        owner, slots = yield from self._read_around(launch, account)
        near, far = account[owner], view.neighbour[slots]
        outside, appeal = self.core.places(far) < 0, census.appeal(far)
        appeals = np.bincount(owner, appeal, len(account))
        visit = weight / (census.appeal(account) * appeals)
        claimed = np.bincount(owner, census.claims(far, near, slots), len(account))
        self._count(launch, account, visit * (1 - claimed))
        self._count(launch[owner], far, visit[owner] * census.claims(near, far, slots) * outside)

        # Turn back as seldom as keeps each slot's share of the flow (Neal 2004).
        back = slots == came_by[owner]
        others = appeals[owner] - np.minimum(appeal[back][owner], appeal)
        chance = np.divide(appeal, others, out=np.zeros(len(slots)), where=~back)
        chance[back] = (1 - np.bincount(owner, chance, len(account))).clip(0)
        expected = chance * weight[owner] / self._tour_weight
        onward = self._choose(owner, expected * outside)
        # Nearly every link to a known account ends the tour, so a weighted few are enough to try.
        checked = self._choose(owner, expected * ~outside * self._checks)
        chosen = np.append(onward, checked)
        weights = self._tour_weight / np.where(outside[chosen], 1, self._checks)
        return _Walkers(launch[owner[chosen]], near[chosen], slots[chosen], weights)

    def _read_around(self, launch: Ints, accounts: Ints) -> Steps[tuple[Ints, Ints]]:
        """The slots of these accounts, each after the index of its account."""
        view = self.view
        self._reads.append((launch, accounts))
        yield from read(view, accounts)
        slots = view.slots(accounts)
        if self.census.free:
            yield from self.census.take(view.neighbour[slots])
        return owners(view.degree[accounts]), slots

    def _count(self, launch: Ints, account: Ints, weight: Floats) -> None:
        kept = np.flatnonzero(weight)
        self._terms.append(Terms(launch[kept], account[kept], weight[kept]))

    def _choose(self, owner: Ints, expected: Floats) -> Ints:
        """Indices, each as often on average as expected.

        How many go on is settled for all owners together, which takes the luck out of the number
        of tours that survive a step. Where they go is independent.
        """
        totals = np.bincount(owner, expected).astype(float)
        going = systematic(totals, self._uniform(1)[0])
        spots = np.cumsum(totals)[going] - totals[going] * (1 - self._uniform(len(going)))
        chosen: Ints = np.searchsorted(np.cumsum(expected), spots, side="right")
        return chosen

    def _uniform(self, size: int) -> Floats:
        self._used += size
        return uniform(self._numbers, np.arange(self._used - size, self._used))
