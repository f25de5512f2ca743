"""How an estimate spends its budget: on greedy growth of the core and on waves of tours, in turn.

Each wave estimates every total without bias, and then all that it read joins the core. A wave's
size and its weight in the result are fixed before it starts, so the weighted sum is unbiased too.
The waves shrink with what is left, so that the last can finish with a margin.
"""

from dataclasses import dataclass
from math import ceil, sqrt
from typing import Any

import numpy as np

from crawler.accounts import Profile
from crawler.analysis.tally import Tally
from crawler.arrays import Ints
from crawler.sampling.core import Core
from crawler.sampling.estimate.census import Census
from crawler.sampling.estimate.totals import Totals
from crawler.sampling.estimate.tours import Wave
from crawler.sampling.events import Forecast, Progress, Steps
from crawler.sampling.randomness import branch, stream
from crawler.sampling.view import View

# Shares of the budget.
_FIRST_CORE = 0.25
_FIRST_CORE_OF_MANY = 0.12
_MOST_CORE = 0.5
_MARGIN = 0.04
# Without counts in lists: the lookups that sample the known accounts, and those that the engine
# makes to judge long lists.
_SAMPLING_LOOKUPS = 0.1
_JUDGING_LOOKUPS = 0.06
_LEAST_WAVE = 0.06
# The error falls about as this power of the number of accounts outside, over the requests left.
_WORTH_OF_CORE = 3.0
# Later waves have a larger core, so the first gets less than its share of the weight.
_PILOT_DISCOUNT = 0.5
_MOST_WAVES = 12


@dataclass
class _Experience:
    """What the waves so far suggest of the next. Each counts twice as much as the one before."""

    requests: float = 0.0
    launches: float = 0.0
    dearest: float = 0.0
    tried: int = 0
    unwalkable: int = 0

    @property
    def price(self) -> float:
        """Requests for a launch and its tours."""
        return max(1.0, self.requests / self.launches) if self.launches else 10.0

    @property
    def checks(self) -> float:
        """How often to try a link to a known account: the more, the more links prove false."""
        return min(1.0, max(0.05, sqrt((self.unwalkable + 0.5) / (self.tried + 5))))

    def learn(self, wave: Wave, requests: int) -> None:
        reads = np.bincount(wave.reads()[1], minlength=1)
        self.requests = self.requests / 2 + requests
        self.launches = self.launches / 2 + wave.launches
        self.dearest = max(self.dearest / 2, requests * reads.max() / max(1, reads.sum()))
        self.tried += wave.tried
        self.unwalkable += wave.unwalkable


class Plan:
    def __init__(self, view: View, budget: int, seed: int) -> None:
        self.core, self.census = Core(view), Census(view)
        self.totals = Totals(self.core, self.census)
        self.budget, self.seed = budget, seed
        self._margin = self._reserve = _MARGIN * budget
        if not self.census.free:
            self._margin += _JUDGING_LOOKUPS * budget
            self._reserve = self._margin + _SAMPLING_LOOKUPS * budget
        self._grown = 0

    @property
    def left(self) -> float:
        """The requests that reads may still take."""
        return self.budget - self._reserve - self.core.requests

    def run(self, starts: Ints) -> Steps[tuple[list[Profile], Tally, dict[str, Any]]]:
        core = self.core
        yield from core.absorb(starts)
        # A large budget can afford a pilot that says how far the core is worth growing.
        first = max(_FIRST_CORE * min(self.budget, 1000), _FIRST_CORE_OF_MANY * self.budget)
        yield from self._grow(first, outside=0)
        left = max(0, round(self.left + self._reserve)) if len(core.frontier()) else 0
        yield Forecast(left * core.size // core.requests, left)
        if self.left >= 20:
            yield from self._tour()
        lookups = int(self.budget - self._margin - core.requests)
        profiles, tally = yield from self.totals.close(lookups, stream(self.seed, "known"))
        facts = {
            "exact": not len(core.frontier()) and not len(tally.stratum),
            "waves": self.totals.waves,
            "launches": self.totals.launches,
            "finds": self.totals.finds,
            "core_accounts": core.size,
            "known_accounts": core.known,
        }
        return profiles, tally, facts

    def _tour(self) -> Steps[None]:
        core, experience = self.core, _Experience()
        unweighted = 1.0
        while unweighted and len(core.frontier()):
            launches, share = self._next_wave(experience)
            numbers = branch(stream(self.seed, "tours"), self.totals.waves)
            wave = Wave(core, self.census, numbers, experience.checks)
            yield from wave.run(launches)
            self.totals.add(wave, share * unweighted)
            unweighted *= 1 - share
            before = core.requests
            yield from core.absorb(wave.reads()[0])
            experience.learn(wave, core.requests - before)
            if unweighted:
                # The weights assume that tours get most of what is left after the pilot's turn.
                most = self.left / (2 if self.totals.waves == 1 else 8)
                allowance = min(_MOST_CORE * self.budget - self._grown, most)
                yield from self._grow(allowance, self.totals.cautious_size() - core.known)

    def _next_wave(self, experience: _Experience) -> tuple[int, float]:
        """Its launches, and its share of the weight that no wave has yet."""
        price, waves = experience.price, self.totals.waves
        affordable = max(1.0, self.left - experience.dearest) / price
        if not waves:
            launches = min(max(3, int(affordable / 12)), len(self.core.frontier()))
            return launches, min(0.5, _PILOT_DISCOUNT * launches / affordable)
        launches = min(ceil(affordable / 2), 6 * self.totals.launches + 1)
        later = _safely(affordable - launches)
        if waves == _MOST_WAVES - 1 or later < max(6, _LEAST_WAVE * self.budget / price):
            return _safely(affordable), 1.0
        launches = min(launches, len(self.core.frontier()))
        return launches, launches / (launches + later)

    def _grow(self, allowance: float, outside: float) -> Steps[None]:
        """Read the most promising accounts, while that narrows the error more than tours would."""
        core = self.core
        stop, number = core.requests + allowance, 1 + core.size // 24
        while (room := stop - core.requests) >= 2:
            accounts = core.most_promising(number + 50)
            pages = 2 + core.count[core.places(accounts)].clip(0) // core.view.paging.page_size
            fitting = np.flatnonzero(pages <= room)[:number]
            accounts = accounts[fitting[np.cumsum(pages[fitting]) <= room]]
            if not len(accounts):
                return
            known, requests = core.known, core.requests
            yield from core.absorb(accounts)
            self._grown += core.requests - requests
            yield Progress("core", requests_left=max(0, round(self.left + self._reserve)))
            gain = (core.known - known) / (core.requests - requests)
            if _WORTH_OF_CORE * gain * self.left < outside:
                return
            number = 1 + core.size // 6


def _safely(affordable: float) -> int:
    """The most launches that leave room for 1.5 standard deviations, each about a mean."""
    return max(1, int((sqrt(max(0, affordable) + 0.5625) - 0.75) ** 2))
