"""The transition rules of the baseline walks, and a set of chains that follow one."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from crawler.arrays import Ints
from crawler.sampling.events import Steps
from crawler.sampling.links import Links, Update
from crawler.sampling.randomness import branch, stream, uniform
from crawler.sampling.view import UNWALKABLE, View

Kind = Literal["mh", "rw", "nbrw"]

STEPS_BETWEEN_REPORTS = 30_000
# A state is an account and, above these bits, 1 + the place among its slots that it came by.
_ACCOUNT_BITS = 32
_ACCOUNT = (1 << _ACCOUNT_BITS) - 1


def simple(links: Links) -> Update:
    def update(account: int, number: float) -> int:
        degree = links.degree[account]
        slot = links.first_slot[account] + int(number * degree)
        if degree and links.way_back(account, slot) != UNWALKABLE:
            return links.neighbour[slot]
        return account

    return update


def non_backtracking(links: Links) -> Update:
    """Lee, Xu and Eun (2012). An unwalkable slot is a loop, by which the walker then came."""

    def update(state: int, number: float) -> int:
        account, came_by = state & _ACCOUNT, state >> _ACCOUNT_BITS
        degree = links.degree[account]
        if not degree:
            return state
        place = (came_by + int(number * (degree - (came_by > 0)))) % degree
        slot = links.first_slot[account] + place
        back = links.way_back(account, slot)
        if back != UNWALKABLE:
            account = links.neighbour[slot]
            place = back - links.first_slot[account]
        return account | (place + 1) << _ACCOUNT_BITS

    return update


def metropolis(links: Links) -> Update:
    def update(account: int, number: float) -> int:
        degree = links.degree[account]
        if not degree:
            return account
        # The whole part picks a slot, and what is left is a fresh number with which to accept.
        spot = number * degree
        place = int(spot)
        limit = degree / (1 - spot + place)
        return links.metropolis(account, links.first_slot[account] + place, limit)

    return update


RULES = {"mh": metropolis, "rw": simple, "nbrw": non_backtracking}


class Position(NamedTuple):
    """Where a chain stands, in terms that hold in any view."""

    key: int
    came_by: int = 0
    clock: int = 0


class Chains:
    """Walkers whose numbers depend on the seed, the chain and its clock alone.

    Attributes:
        stride: How far to advance each at once, so that progress is reported often.
    """

    def __init__(
        self, view: View, starts: Ints, kind: Kind, seed: int, positions: Sequence[Position]
    ) -> None:
        self.view, self.kind = view, kind
        self.stride = STEPS_BETWEEN_REPORTS // len(positions)
        self.place(positions)
        self._streams = branch(stream(seed, "walk"), np.arange(len(positions)))
        self.links = Links(view, starts)
        self._update = RULES[kind](self.links)

    def __len__(self) -> int:
        return len(self._states)

    def place(self, positions: Sequence[Position]) -> None:
        keys, came_by, clocks = np.array(positions, np.int64).T
        self.clocks: list[int] = clocks.tolist()
        self._states: list[int] = (self.view.accounts(keys) | came_by << _ACCOUNT_BITS).tolist()

    def positions(self) -> list[Position]:
        return [
            Position(int(self.view.keys[state & _ACCOUNT]), state >> _ACCOUNT_BITS, clock)
            for state, clock in zip(self._states, self.clocks, strict=True)
        ]

    def advance(self, steps: Sequence[int]) -> Steps[list[Ints]]:
        """Take so many steps in each chain. Return the accounts that each stood on."""
        yield from self.links.read([state & _ACCOUNT for state in self._states])
        times = np.add.outer(self.clocks, np.arange(max(steps)))
        rows = uniform(self._streams[:, None], times).tolist()
        numbers = [row[:length] for row, length in zip(rows, steps, strict=True)]
        paths = yield from self.links.walk(self._update, self._states, numbers)
        for chain, path in enumerate(paths):
            if path:
                self._states[chain] = path[-1]
                self.clocks[chain] += len(path)
        return [np.array(path, np.int64) & _ACCOUNT for path in paths]
