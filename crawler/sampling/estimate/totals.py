"""The waves of an estimate, added up into the number of accounts that each profile stands for."""

from itertools import compress

import numpy as np

from crawler.accounts import Profile
from crawler.analysis.tally import Tally
from crawler.arrays import NO_INTS, Floats, owners
from crawler.sampling.core import Core
from crawler.sampling.estimate.census import Census
from crawler.sampling.estimate.selection import capped, systematic
from crawler.sampling.estimate.tours import Terms, Wave
from crawler.sampling.events import Steps
from crawler.sampling.randomness import Streams, uniform
from crawler.supply import UNCOUNTED

_NO_TERMS = Terms(NO_INTS, NO_INTS, np.zeros(0))


class Totals:
    """A wave's estimate is the accounts known when it set out, plus the terms of its tours.

    Attributes:
        finds: The launches that met an account outside.
    """

    def __init__(self, core: Core, census: Census) -> None:
        self.core, self.census = core, census
        self.waves = self.launches = self.finds = 0
        self._known: list[tuple[int, float]] = []
        self._terms = [_NO_TERMS]
        self._strata: list[int] = []
        self._grain = 0.0

    def add(self, wave: Wave, weight: float) -> None:
        """Enter a wave before the core grows."""
        self._known.append((self.core.known, weight))
        launch, account, weights = wave.terms()
        self._terms.append(Terms(launch + self.launches, account, weights * weight))
        self._strata.append(wave.launches)
        self._grain = max(self._grain, weight * wave.launch_weight)
        self.finds += len(np.unique(launch))
        self.launches += wave.launches
        self.waves += 1

    def cautious_size(self) -> float:
        """The size of the population by the waves so far, without their one luckiest launch."""
        known, weights = np.array(self._known).T
        launch, _, weight = map(np.concatenate, zip(*self._terms, strict=True))
        toured = weight.sum() - np.bincount(launch, weight).max(initial=0)
        return float(((known * weights).sum() + toured) / weights.sum())

    def close(self, lookups: int, numbers: Streams) -> Steps[tuple[list[Profile], Tally]]:
        """Take the profiles that are still lacking, and leave out the unreadable."""
        core, census = self.core, self.census
        if not len(core.frontier()):
            self._known, self._terms, self._strata = [(core.known, 1.0)], [_NO_TERMS], []
        known, counted = core.account[: core.known], np.zeros(core.known)
        for number, share in self._known:
            counted[:number] += share
        if not census.free:
            self._sample_known(counted, lookups, numbers)
        launch, account, weight = map(np.concatenate, zip(*self._terms, strict=True))
        known, counted = known[counted > 0], counted[counted > 0]
        yield from census.take(np.append(known, account))

        readable = np.array([not profile.unreadable for profile in census.profiles], bool)
        read = core.account[: core.known][core.in_core[: core.known]]
        lost = census.rows(read[~core.view.readable[read]])
        readable[lost[lost >= 0]] = False
        rows = census.rows(account)
        kept = readable[rows]
        tally = Tally(
            counted=np.bincount(census.rows(known), counted, len(readable))[readable],
            member=(np.cumsum(readable) - 1)[rows[kept]],
            weight=weight[kept],
            unit=launch[kept],
            stratum=np.repeat(np.arange(len(self._strata)), self._strata),
            grain=max(self._grain, self._group_size()) if len(core.frontier()) else 0.0,
        )
        return list(compress(census.profiles, readable)), tally

    def _group_size(self) -> float:
        """How many accounts an unread link might hide, if they come in groups as the known do.

        A group is the known accounts that share their best-connected lister in the core.
        """
        core, view = self.core, self.core.view
        listers = np.flatnonzero(core.in_core[: core.known])
        listers = core.account[
            listers[np.argsort(view.degree[core.account[listers]], kind="stable")]
        ]
        best = np.zeros(core.known, np.int64)
        listed = core.places(view.neighbour[view.slots(listers)])
        np.maximum.at(best, listed, owners(view.degree[listers]))
        return core.known / len(np.unique(best))

    def _sample_known(self, counted: Floats, lookups: int, numbers: Streams) -> None:
        """Where profiles cost lookups, count only a sample of the known accounts that lack one."""
        core, batch = self.core, self.core.view.paging.lookup_size
        known = core.account[: core.known]
        unseen = core.count[: core.known] == UNCOUNTED
        visited = np.isin(known, np.concatenate([terms.account for terms in self._terms]))
        affordable = max(batch, lookups * batch - int((unseen & visited).sum()))
        places = np.flatnonzero(unseen & ~visited & (counted > 0))
        # Accounts that the core lists often, or that it took in, have the large counts.
        sizes = core.core_links[places] + 5.0 * core.in_core[places]
        order = np.argsort(sizes, kind="stable")
        chances = capped(counted[places[order]] * sizes[order], affordable)
        places, chances = places[order][chances < 1], chances[chances < 1]
        if len(places):
            chosen = systematic(chances, uniform(numbers, 0)[0])
            units = sum(self._strata) + np.arange(len(chosen))
            weights = counted[places] / chances
            self._terms.append(Terms(units, known[places[chosen]], weights[chosen]))
            self._strata.append(len(chosen))
            counted[places] = 0
