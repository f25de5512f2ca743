"""One round of draws: backward passes on a frozen chain.

Whether the atom launches at a tick, and all of that trip, is a function of the draw and the tick
alone. So the trips of a pass run side by side, and the walkers are then threaded through them.
Every trip runs on past time 0 to its end, since its length is the evidence on the bias.
"""

from collections.abc import Sequence

import numpy as np

from crawler.arrays import NO_INTS, Ints, Mask, distinct
from crawler.sampling.backward import couple_from_the_past
from crawler.sampling.chain import Chain
from crawler.sampling.events import Result, Steps
from crawler.sampling.randomness import Streams, branch, uniform
from crawler.sampling.trips import NOWHERE, Trips
from crawler.supply import Need

_GAPS, _TRIPS, _KEEP, _MEMBER = range(4)


class Round:
    """Runs `tries` draws. Those that end on the atom's padding give nothing.

    Attributes:
        drawn: The accounts drawn, in draw order.
        lengths: The ticks of each trip launched within the chain's horizon, failed ones as 0.
        needed: The accounts that the round had to read, cached or not.
        moves: The moves that its walkers tried.
        demand: The sum of the chain's `demand` over the launches within its horizon.
        steps: Runs the round.
    """

    def __init__(self, chain: Chain, stream: Streams, tries: int, longest: int) -> None:
        self.chain, self.tries = chain, tries
        self.drawn: Ints = NO_INTS
        self.lengths: Ints = NO_INTS
        self.needed: Ints = NO_INTS
        self.moves = 0
        self.demand = 0.0
        self.steps = self._run()
        self._longest = longest
        self._streams = branch(stream, np.arange(tries))
        # The draw, age, length and account at time 0 of each trip so far.
        self._trips = np.empty((4, 0), np.int64)
        self._reached_back = 0

    def _run(self) -> Steps[None]:
        chain, streams = self.chain, self._streams
        draws = np.arange(self.tries)
        states, _ = yield from couple_from_the_past(self._pass, draws, chain.horizon, 2**62)
        outside = states != NOWHERE
        keep_chances = np.full(self.tries, chain.known / chain.atom_weight)
        keep_chances[outside] = list(map(chain.keep_chance, states[outside].tolist()))
        members = chain.core.account[(uniform(streams, _MEMBER) * chain.known).astype(np.int64)]
        self.drawn = np.where(outside, states, members)[uniform(streams, _KEEP) < keep_chances]

    def _pass(self, draws: Ints, horizon: int) -> Steps[tuple[Ints, Mask]]:
        """The start states at -T/2 are the atom and wherever the walker from -T then stands."""
        launching, ages = self._launches(draws, horizon)
        streams = branch(branch(self._streams[launching], _TRIPS), ages)
        trips = Trips(self.chain, streams, ages, max(self._longest, horizon))
        yield from trips.run()
        if not self._reached_back:
            self.lengths = trips.lengths
            self.demand = float(np.sum(list(map(self.chain.demand, trips.launchers.tolist()))))
        self._reached_back = horizon
        self._trips = np.hstack([self._trips, [launching, ages, trips.lengths, trips.present]])
        self.needed = distinct(np.append(self.needed, np.fromiter(trips.needed, np.int64)))
        self.moves += trips.moves
        early, late = self._states_now(horizon)[draws], self._states_now(horizon // 2)[draws]
        return early, early == late

    def _launches(self, draws: Ints, horizon: int) -> tuple[Ints, Ints]:
        """The draw and age of each launch within the horizon that no earlier pass has run."""
        gaps = branch(self._streams[draws], _GAPS)
        ages, found = np.zeros(len(draws), np.int64), []
        while len(draws):
            waits = np.log1p(-uniform(gaps, ages)) / np.log1p(-self.chain.launch_chance)
            ages = ages + 1 + np.minimum(waits, horizon).astype(np.int64)
            draws, gaps, ages = (column[ages <= horizon] for column in (draws, gaps, ages))
            found.append(np.array([draws, ages])[:, ages > self._reached_back])
        launching, ages = np.hstack(found)
        return launching, ages

    def _states_now(self, horizon: int) -> Ints:
        """For each draw, the state at time 0 of a walker that is in the atom at -horizon."""
        states = np.full(self.tries, NOWHERE)
        back_at_age = np.full(self.tries, horizon)
        trips = self._trips[:, np.argsort(-self._trips[1])]
        while (trips := trips[:, trips[1] <= back_at_age[trips[0]]]).size:
            draws, ages, lengths, present = trips[:, np.unique(trips[0], return_index=True)[1]]
            states[draws], back_at_age[draws] = present, ages - lengths - 1
        return states


def alongside(steps: Steps[Result], rounds: Sequence[Round]) -> Steps[Result]:
    """Run the steps to their end. Whenever they wait, the rounds go on too."""
    while True:
        try:
            event = next(steps)
        except StopIteration as stop:
            return stop.value  # type: ignore[no-any-return]
        if isinstance(event, Need):
            needs = [event, *(next(each.steps, None) for each in rounds)]
            reads = [each.reads for each in needs if isinstance(each, Need)]
            event = Need(np.concatenate(reads), event.profiles)
        yield event
