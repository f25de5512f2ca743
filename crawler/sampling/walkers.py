"""The transition rules of the baseline walks, and a set of chains that follow one."""

from collections.abc import Generator, Sequence
from math import floor
from typing import Literal, NamedTuple

import numpy as np

from crawler.arrays import Ints
from crawler.sampling.cells import UNSOUGHT, UNWALKABLE, Cells
from crawler.sampling.events import Steps
from crawler.sampling.links import Links, Update, Walker, repeat
from crawler.sampling.randomness import branch, stream, uniform
from crawler.sampling.view import View

Kind = Literal["mh", "rw", "nbrw"]

STEPS_BETWEEN_REPORTS = 30_000


def wander(
    cells: Cells, account: int, came_by: int | None, numbers: list[float], path: list[int]
) -> Generator[int, None, int]:
    """The simple walk, or given `came_by`, the non-backtracking one of Lee, Xu and Eun (2012).

    That is 1 + the place among the account's slots that the walker came by, or 0 at its start, and
    its last value is returned. An unwalkable slot is a loop, by which the walker then came.
    """
    remembers, came_by = came_by is not None, came_by or 0
    for number in numbers:
        if degree := cells.degree[account]:
            if came_by:
                place = (came_by + floor(number * (degree - 1))) % degree
            else:
                place = floor(number * degree)
            slot = cells.first_slot[account] + place
            if (back := cells.back[slot]) == UNSOUGHT:
                if not cells.is_read[far := cells.neighbour[slot]]:
                    yield far
                back = cells.way_back(account, slot)
            if back != UNWALKABLE:
                account, place = cells.neighbour[slot], back
            if remembers:
                came_by = place + 1
        path.append(account)
    return came_by


def metropolis(links: Links) -> Update:
    cells = links.cells

    def update(account: int, number: float) -> int:
        degree = cells.degree[account]
        if not degree:
            return account
        # The whole part picks a slot, and what is left is a fresh number with which to accept.
        spot = number * degree
        place = floor(spot)
        limit = degree / (1.0 - spot + place)
        return links.metropolis(account, cells.first_slot[account] + place, limit)

    return update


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

    def __len__(self) -> int:
        return len(self._accounts)

    def place(self, positions: Sequence[Position]) -> None:
        keys, came_by, clocks = np.array(positions, np.int64).T
        self.clocks: list[int] = clocks.tolist()
        self._accounts: list[int] = self.view.accounts(keys).tolist()
        self._came_by: list[int] = came_by.tolist()

    def positions(self) -> list[Position]:
        keys = self.view.keys[self._accounts].tolist()
        return list(map(Position, keys, self._came_by, self.clocks))

    def advance(self, steps: Sequence[int]) -> Steps[list[Ints]]:
        """Take so many steps in each chain. Return the accounts that each stood on."""
        yield from self.links.read(self._accounts)
        times = np.add.outer(self.clocks, np.arange(max(steps)))
        rows = uniform(self._streams[:, None], times)
        numbers = [row[:length].tolist() for row, length in zip(rows, steps, strict=True)]
        paths = yield from self.links.walk(self._walker, range(len(self)), numbers)
        return [np.array(path, np.int64) for path in paths]

    def _walker(self, chain: int, numbers: list[float], path: list[int]) -> Walker:
        account = self._accounts[chain]
        if self.kind == "mh":
            yield from repeat(metropolis(self.links), account, numbers, path)
        else:
            came_by = self._came_by[chain] if self.kind == "nbrw" else None
            self._came_by[chain] = yield from wander(
                self.view.cells, account, came_by, numbers, path
            )
        self._accounts[chain] = path[-1] if path else account
        self.clocks[chain] += len(path)
