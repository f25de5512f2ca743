"""Trips out of the atom, run side by side. Each goes on as soon as its own read arrives.

They are plain Python: a few long trips outlast the rest, and arrays would cost far more for each.
"""

from collections.abc import Iterator
from itertools import count, islice

import numpy as np

from crawler.arrays import Ints
from crawler.sampling.chain import Chain
from crawler.sampling.events import Steps
from crawler.sampling.randomness import Streams, branch, uniform
from crawler.supply import Need

NOWHERE = -1

_LAUNCHER, _PICK, _CHANCE, _ROUNDING = range(-1, 3)
# The driver attends to other work at each need.
_MOVES_BETWEEN_NEEDS = 2000


class Trips:
    """One trip for each stream, launched `ages` ticks before time 0.

    Attributes:
        lengths: The ticks that each spent outside: 0 if its launch failed, and at most about
            `longest`.
        present: The outside account where each stood at time 0, or NOWHERE.
        moves: The moves tried, over all trips.
        needed: The accounts that they had to read, cached or not.
    """

    def __init__(self, chain: Chain, streams: Streams, ages: Ints, longest: int) -> None:
        self.lengths = np.zeros(len(ages), np.int64)
        self.present = np.full(len(ages), NOWHERE)
        self.moves = 0
        self.launchers = chain.launchers(uniform(streams, _LAUNCHER))
        self.needed: set[int] = set(self.launchers.tolist())
        self._chain, self._streams, self._ages, self._longest = chain, streams, ages, longest

    def run(self) -> Steps[None]:
        view = self._chain.view
        columns = self.launchers, self._streams, self._ages
        trips = list(map(self._trip, count(), *(column.tolist() for column in columns)))
        live, awaited = np.arange(len(trips)), self.launchers.copy()
        unread = awaited[~view.is_read[awaited]].tolist()
        while len(live):
            yield Need(reads=view.keys[unread])
            ready, unread = live[view.is_read[awaited[live]]].tolist(), []
            for trip in islice(ready, _MOVES_BETWEEN_NEEDS):
                awaited[trip] = account = next(trips[trip], NOWHERE)
                if account == NOWHERE:
                    continue
                self.needed.add(account)
                if view.cells.is_read[account]:
                    ready.append(trip)
                else:
                    unread.append(account)
            live = live[awaited[live] != NOWHERE]

    def _trip(self, trip: int, account: int, stream: int, age: int) -> Iterator[int]:
        """Begin once the launcher is read. Before each move, yield the account that it reads."""
        chain, cells, length = self._chain, self._chain.view.cells, 0
        aim = chain.launch(account, uniform(stream, _PICK), uniform(stream, _CHANCE))
        if not aim.is_hopeful:
            return
        while True:
            yield cells.neighbour[aim.slot] if aim.is_hopeful else account
            self.moves += 1
            account, came_by = chain.cross(account, aim)
            if chain.is_known(account) or length >= self._longest:
                self.lengths[trip] = length
                return
            stream = branch(stream, cells.keys[account])
            before, length = length, length + chain.hold(account, uniform(stream, _ROUNDING))
            if before < age <= length:
                self.present[trip] = account
            aim = chain.turn(account, came_by, uniform(stream, _PICK), uniform(stream, _CHANCE))
