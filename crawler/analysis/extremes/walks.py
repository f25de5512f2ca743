"""Four walks on a connected network in memory, many walkers at a time."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crawler.arrays import Ints, Mask

JUMP = 0.15
# Past either, a search for hubs is given up: the steps of all walkers, and those of the last one.
_MAX_WORK = 20_000_000
_MAX_STEPS = 40_000


class Search(NamedTuple):
    """Hitting times. Those of walkers that were stopped unfinished are lower bounds."""

    times: Ints
    unfinished: int


@dataclass(frozen=True)
class Network:
    """Sorted neighbour lists, and the accounts of the component to walk on."""

    offsets: Ints
    neighbours: Ints
    component: Ints

    @cached_property
    def degrees(self) -> Ints:
        return np.diff(self.offsets)


class SimpleWalk:
    """Moves to a uniform neighbour. A walker's state is where it is and where it last was."""

    # Walkers and their steps. A walker must outlast the gaps between hubs, or theta comes out high.
    trace_shape = 256, 4_096

    def __init__(self, network: Network, random: np.random.Generator) -> None:
        self.network = network
        self.random = random

    def uniform_start(self, walkers: int) -> tuple[Ints, Ints]:
        return self._anywhere(walkers), np.full(walkers, -1)

    def stationary_start(self, walkers: int) -> tuple[Ints, Ints]:
        """Both ends of a uniform link."""
        component = self.network.component
        degrees = self.network.degrees[component]
        previous = self.random.choice(component, walkers, p=degrees / degrees.sum())
        return self._neighbour(previous), previous

    def step(self, here: Ints, _previous: Ints, /) -> Ints:
        return self._neighbour(here)

    def trace(self) -> Ints:
        """The accounts that stationary walkers visit, one walker after another."""
        walkers, steps = self.trace_shape
        here, previous = self.stationary_start(walkers)
        visited = np.empty((steps, walkers), np.int32)
        for row in visited:
            row[:] = here
            here, previous = self.step(here, previous), here
        return visited.T.ravel()

    def search(self, is_hub: Mask, here: Ints, previous: Ints) -> Search:
        """Walk until each walker has met a hub."""
        times: list[int] = []
        work = 0
        for time in range(1, _MAX_STEPS):
            arrived = is_hub[here]
            if count := np.count_nonzero(arrived):
                times += [time] * count
                here, previous = here[~arrived], previous[~arrived]
            work += len(here)
            if not len(here) or work > _MAX_WORK:
                break
            here, previous = self.step(here, previous), here
        # To drop the slowest walkers would flatter the walk.
        return Search(np.array(times + [time + 1] * len(here)), len(here))

    def _anywhere(self, walkers: int) -> Ints:
        return np.asarray(self.network.component[self._below(len(self.network.component), walkers)])

    def _neighbour(self, here: Ints) -> Ints:
        network = self.network
        places = network.offsets[here] + self._below(network.degrees[here], len(here))
        # numpy indexes several times as fast with full-width integers.
        return np.asarray(network.neighbours[places], np.intp)

    def _below(self, limits: Ints | int, walkers: int) -> Ints:
        return np.multiply(self.random.random(walkers), limits).astype(np.intp)


class NonBacktrackingWalk(SimpleWalk):
    """Turns back only at a leaf (Lee, Xu and Eun 2012)."""

    def step(self, here: Ints, previous: Ints, /) -> Ints:
        network = self.network
        first, degree = network.offsets[here], network.degrees[here]
        # Choose among all neighbours but the last, and let the last stand in for the way back.
        chosen = network.neighbours[first + self._below(degree - (previous >= 0), len(here))]
        return np.where(chosen == previous, network.neighbours[first + degree - 1], chosen)


class PageRankWalk(SimpleWalk):
    """Jumps to a uniform account with probability JUMP, which no crawler can do."""

    def stationary_start(self, walkers: int) -> tuple[Ints, Ints]:
        """A geometric number of plain steps since the last jump."""
        here, previous = self.uniform_start(walkers)
        since_jump = self.random.geometric(JUMP, walkers) - 1
        for time in range(since_jump.max()):
            here = np.where(time < since_jump, self._neighbour(here), here)
        return here, previous

    def step(self, here: Ints, _previous: Ints, /) -> Ints:
        jumps = self.random.random(len(here)) < JUMP
        return np.where(jumps, self._anywhere(len(here)), self._neighbour(here))


class MetropolisWalk(SimpleWalk):
    """Accepts a uniform neighbour with probability min(1, old degree / new degree)."""

    trace_shape = 64, 32_768

    def stationary_start(self, walkers: int) -> tuple[Ints, Ints]:
        return self.uniform_start(walkers)

    def step(self, here: Ints, _previous: Ints, /) -> Ints:
        degrees, proposed = self.network.degrees, self._neighbour(here)
        accepted = self.random.random(len(here)) * degrees[proposed] < degrees[here]
        return np.where(accepted, proposed, here)


WALKS = {
    "simple": SimpleWalk,
    "non-backtracking": NonBacktrackingWalk,
    "pagerank": PageRankWalk,
    "metropolis": MetropolisWalk,
}
