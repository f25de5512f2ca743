"""Trips out of the atom, run side by side. Each goes on as soon as its own read arrives."""

import numpy as np

from crawler.arrays import NO_INTS, Ints
from crawler.sampling.chain import Aim, Chain
from crawler.sampling.events import Steps
from crawler.sampling.randomness import Streams, branch, uniform
from crawler.supply import Need

NOWHERE = -1

_PURPOSES = np.arange(3)[:, None]
_MOVES_BETWEEN_NEEDS = 4


class Trips:
    """One trip for each stream, launched `ages` ticks before time 0.

    Attributes:
        lengths: The ticks that each spent outside: 0 if its launch failed, and at most about
            `longest`.
        present: The outside account where each stood at time 0, or NOWHERE.
        moves: The moves tried, over all trips.
    """

    def __init__(self, chain: Chain, streams: Streams, ages: Ints, longest: int) -> None:
        self.lengths = np.zeros(len(ages), np.int64)
        self.present = np.full(len(ages), NOWHERE)
        self.moves = 0
        self._chain, self._ages, self._longest = chain, ages, longest
        self._streams = streams.copy()
        self.launchers = chain.launchers(uniform(streams, -1))
        self._account = self.launchers.copy()
        self._awaited = self._account.copy()
        self._launched = np.zeros(len(ages), bool)
        self._aim = Aim(self.lengths.copy(), np.zeros(len(ages)), self._launched.copy())
        self._needed = [self.launchers]

    @property
    def needed(self) -> Ints:
        """The accounts that the trips had to read, cached or not, with repeats."""
        return np.concatenate(self._needed)

    def run(self) -> Steps[None]:
        view = self._chain.view
        live, asked = np.arange(len(self._ages)), 0
        while len(live):
            wanted = np.concatenate([NO_INTS, *self._needed[asked:]])
            asked = len(self._needed)
            yield Need(reads=view.keys[wanted[~view.is_read[wanted]]])
            for _ in range(_MOVES_BETWEEN_NEEDS):
                ready = view.is_read[self._awaited[live]]
                if not len(trips := live[ready]):
                    break
                launched = self._launched[trips]
                going = [self._launch(trips[~launched]), self._move(trips[launched])]
                live = np.concatenate([live[~ready], *going])

    def _launch(self, trips: Ints) -> Ints:
        if not len(trips):
            return trips
        picks, chances, _ = uniform(self._streams[trips], _PURPOSES)
        aim = self._chain.launch(self._account[trips], picks, chances)
        self._launched[trips] = True
        self._take_aim(trips, aim)
        return trips[aim.hopeful]

    def _move(self, trips: Ints) -> Ints:
        """Cross or bounce, hold, and aim again. Return the trips that are still out."""
        if not len(trips):
            return trips
        chain = self._chain
        self.moves += len(trips)
        aim = Aim(self._aim.slots[trips], self._aim.levels[trips], self._aim.hopeful[trips])
        accounts, came_by = chain.cross(self._account[trips], aim)
        out = ~chain.is_known(accounts) & (self.lengths[trips] < self._longest)
        trips, accounts, came_by = trips[out], accounts[out], came_by[out]
        if not len(trips):
            return trips

        self._streams[trips] = streams = branch(self._streams[trips], chain.view.keys[accounts])
        picks, chances, roundings = uniform(streams, _PURPOSES)
        before, ages = self.lengths[trips], self._ages[trips]
        self.lengths[trips] = after = before + chain.hold(accounts, roundings)
        now = (before < ages) & (ages <= after)
        self.present[trips[now]] = accounts[now]
        self._account[trips] = accounts
        self._take_aim(trips, chain.turn(accounts, came_by, picks, chances))
        return trips

    def _take_aim(self, trips: Ints, aim: Aim) -> None:
        self._aim.slots[trips], self._aim.levels[trips], self._aim.hopeful[trips] = aim
        far = self._chain.view.far_ends(aim.slots)
        self._awaited[trips] = np.where(aim.hopeful, far, self._account[trips])
        self._needed.append(far[aim.hopeful])
