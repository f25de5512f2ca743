"""Online CFTP as White, Li and Japkowicz (2012) published it.

Each draw grows a few start states around the previous draw (their NTSS), and couples those from the
past. That is exact only if the start states are the whole population. Otherwise the draws lean
towards the start states, by an amount that the method cannot measure.
"""

from functools import partial
from math import inf
from operator import eq

import msgspec
import numpy as np

from crawler.arrays import Floats, Ints, Mask, owners
from crawler.errors import PastwalkError
from crawler.sampling.backward import couple_from_the_past
from crawler.sampling.cells import UNWALKABLE
from crawler.sampling.cost import extrapolate
from crawler.sampling.coupling import equal_intervals, metropolis_intervals, obstacle, with_offsets
from crawler.sampling.events import Batch, Progress, Steps, look_up, read
from crawler.sampling.goal import Goal
from crawler.sampling.links import Links, repeat
from crawler.sampling.options import PaperOptions
from crawler.sampling.randomness import branch, stream, uniform
from crawler.sampling.view import View
from crawler.sampling.walkers import STEPS_BETWEEN_REPORTS

_NTSS_STEPS = 5
_NTSS_PATIENCE = 50
_PILOT_HORIZON = 256
_LONGEST_HORIZON = 2**26
_APPROXIMATE = (
    "The draws are approximate: the published method leans towards its start states, by an amount "
    "that it cannot measure."
)
_EXACT = "The draws are exact, since the start states were the whole population."


class _Checkpoint(msgspec.Struct):
    seeds: list[int]
    attempts: int = 0
    steps: int = 0
    draws_by_horizon: dict[int, int] = {}

    def median_horizon(self) -> int:
        horizons, draws = np.array(sorted(self.draws_by_horizon.items())).T
        return int(horizons[np.searchsorted(draws.cumsum(), draws.sum() / 2)])


def paper(
    view: View,
    goal: Goal,
    options: PaperOptions = PaperOptions(),  # noqa: B008 (it is frozen)
) -> Steps[None]:
    """Yield one batch for each draw."""
    state = _Checkpoint(goal.starts.tolist())
    if goal.checkpoint:
        state = msgspec.msgpack.decode(goal.checkpoint, type=_Checkpoint)
    coupler = _Coupler(view, goal, options, sum(state.draws_by_horizon.values()))
    earlier_steps = state.steps
    while coupler.draws < goal.count:
        yield from coupler.choose_states(view.accounts(np.array(state.seeds)), state.attempts)
        attempt = np.array([state.attempts])
        drawn, horizons = yield from couple_from_the_past(coupler.run, attempt, 1, _LONGEST_HORIZON)
        state.attempts, state.seeds = state.attempts + 1, view.keys[drawn].tolist()
        yield from coupler.forecast(goal.count - coupler.draws - 1)
        [profile] = yield from look_up(view, drawn)
        if profile.unreadable:
            continue
        coupler.draws += 1
        horizon = int(horizons[0])
        state.draws_by_horizon[horizon] = state.draws_by_horizon.get(horizon, 0) + 1
        state.steps = earlier_steps + coupler.links.steps
        facts = {
            "exact": coupler.whole,
            "bias_estimate": None,
            "caveat": _EXACT if coupler.whole else _APPROXIMATE,
            "steps": state.steps,
            "states": options.states,
            "update": options.update,
            "median_steps": state.median_horizon(),
        }
        if not coupler.whole:
            # Each draw seeds the next, so estimates must treat them as one correlated chain.
            facts["chains"] = 1
        weights = [1 / max(1, int(view.degree[drawn[0]]))] if options.update == "rw" else None
        row = {"draw": coupler.draws, "steps": horizon, "start_states": len(coupler.states)}
        checkpoint = msgspec.msgpack.encode(state)
        yield Batch([profile], facts, checkpoint, weights, {"coalescence": [row]})


class _Coupler:
    """Chooses start states and runs passes from them. `whole` says that they are all there are."""

    def __init__(self, view: View, goal: Goal, options: PaperOptions, draws: int) -> None:
        self.view, self.seed, self.wanted, self.draws = view, goal.seed, options.states, draws
        self.links = Links(view, view.accounts(goal.starts))
        rule = metropolis_intervals if options.update == "mh" else equal_intervals
        self.walker = partial(repeat, with_offsets(view.cells, rule(self.links), goal.seed))
        self.states: set[int] = set()
        self.whole = self._stayed = False
        self._forecast_due = True

    def forecast(self, growth: float) -> Steps[None]:
        """Once, for so many times the work so far."""
        if self._forecast_due:
            self._forecast_due = False
            steps = max(1, self.links.steps)
            yield extrapolate(self.view, growth * steps, steps)

    def choose_states(self, seeds: Ints, attempt: int) -> Steps[None]:
        """NTSS: add where the states so far stand five steps on, until there are enough."""
        if self.whole:
            return
        yield from read(self.view, seeds)
        self.states = set(seeds.tolist())
        numbers = branch(stream(self.seed, "states"), attempt)
        time = stalls = 0
        while len(self.states) < self.wanted and stalls < _NTSS_PATIENCE:
            time -= _NTSS_STEPS
            times = time + np.arange(_NTSS_STEPS)
            ends = yield from self._step(self.states, uniform(numbers, times))
            stalls = stalls + 1 if ends <= self.states else 0
            self.states |= ends
        yield from self._fill_up()

    def run(self, attempts: Ints, horizon: int) -> Steps[tuple[Ints, Mask]]:
        numbers = branch(stream(self.seed, "passes"), attempts)
        walkers, time = self.states, -horizon
        while time < 0:
            # Walkers that have met stay together, so merging them now and then loses nothing.
            stride = min(16 + (horizon + time) // 8, 1 + STEPS_BETWEEN_REPORTS // len(walkers))
            times = np.arange(time, min(0, time + stride))
            walkers = yield from self._step(walkers, uniform(numbers, times))
            time += len(times)
            yield Progress("draws", self.draws, horizon)
        ends = np.array(list(walkers))
        if len(ends) > 1 and horizon >= _PILOT_HORIZON:
            # Only the first draw can start from several components.
            doubtful = not self._stayed or attempts[0] == 0
            if doubtful and (reason := obstacle(self.view, ends, horizon, stayed=self._stayed)):
                raise PastwalkError(f"the chain cannot coalesce, since {reason}")
            yield from self.forecast(inf)
        return ends[:1], np.array([len(ends) == 1])

    def _step(self, walkers: set[int], numbers: Floats) -> Steps[set[int]]:
        shared = [numbers.tolist()] * len(walkers)
        paths = yield from self.links.walk(self.walker, list(walkers), shared)
        self._stayed = self._stayed or any(any(map(eq, path, path[1:])) for path in paths)
        return {path[-1] for path in paths}

    def _fill_up(self) -> Steps[None]:
        """Where NTSS stalls, as in a small component, add the nearest accounts that it missed."""
        view = self.view
        while True:
            members = np.array(list(self.states))
            slots = view.slots(members)
            leaving = np.flatnonzero(~np.isin(view.neighbour[slots], members))
            if len(leaving) and len(members) >= self.wanted:
                return
            near, slots = members[owners(view.degree[members])][leaving], slots[leaving]
            beyond = view.in_key_order(view.neighbour[slots])
            for first in range(0, len(beyond), self.wanted):
                tried = beyond[first : first + self.wanted]
                yield from read(view, tried)
                chosen = np.isin(view.neighbour[slots], tried)
                walkable = view.way_back(near[chosen], slots[chosen]) != UNWALKABLE
                self.states.update(view.neighbour[slots[chosen][walkable]].tolist())
                if len(self.states) >= self.wanted:
                    break
            if len(self.states) == len(members):
                # A larger component is covered only by luck, which the next draw may not have.
                self.whole = len(members) <= self.wanted
                return
