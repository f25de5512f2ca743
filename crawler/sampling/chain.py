"""The chain that `cftp` couples. Its stationary law is the same for every account.

All known accounts are one state, the atom. A walker leaves it on a trip through a known account
outside the core, walks among the outside accounts without backtracking, and is back when it crosses
to a known account. Walkers that are in the atom together have coalesced.

Each end of a walkable link offers a flow, and the link carries the smaller offer both ways. A
walker that aims at a link with more flow than that bounces, as if it had come in by that link. So
walkers enter each slot of an outside account at the same rate, the account's width, and holding
each for 1 / (slots * width) gives the account weight 1, whatever the offers are. Offers only decide
how long trips last and how much they read. Counts can lower an offer, never skip a check.
"""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from math import floor

import numpy as np
from msgspec import Struct

from crawler.arrays import Floats, Ints
from crawler.sampling.cells import UNWALKABLE
from crawler.sampling.core import Core
from crawler.sampling.view import LINKS_OF_SIDES

# Ticks in the time that a link of width 1 takes to carry the weight of one account.
TICKS = 12
# The share of turns that take the next slot in order. Always doing so tours a tree once and leaves,
# which makes trips even, but can circle a triangle for ever.
IN_ORDER = 0.6
# Nothing lies beyond a leaf, so it needs less flow, and counts show one before it is read.
_LEAF_WIDTH = 0.5
# Few trips per pass: otherwise a trip is often read for, and then hidden by an earlier one.
_LAUNCHES_PER_PASS = 0.25
_LINKS_OF_SIDES = LINKS_OF_SIDES.tolist()


class Aim(Struct, frozen=True, gc=False):
    """A move in the making. It succeeds if its link carries more flow than its level.

    Attributes:
        slot: The link aimed at.
        level: Uniform over the flow that is aimed at it.
        is_hopeful: False if the move fails whatever the far end lists, so it needs no read.
    """

    slot: int
    level: float
    is_hopeful: bool


class Chain:
    """Frozen at the accounts known when it is made, though the core may grow on.

    Attributes:
        known: The number of known accounts.
        launch_flow: The flow aimed out of the atom.
        atom_weight: At least `known`. The rest is padding, which gives no draw.
        leaf_width: The width of an account with one neighbour. All others have width 1.
        launch_chance: For a walker in the atom, at each tick.
    """

    def __init__(self, core: Core, flow_scale: float, horizon: int) -> None:
        self.core, self.view, self.known = core, core.view, core.known
        self._cells, self._ranks = core.view.cells, core.ranks.data
        self.core_size, self.flow_scale, self.horizon = core.size, flow_scale, horizon
        budgets = np.zeros(self.known + 1)
        np.multiply(core.weights(), flow_scale, out=budgets[1:])
        self._budget_below = np.cumsum(budgets, out=budgets).data
        self.launch_flow = float(self._budget_below[-1])
        launches = self.launch_flow * horizon / TICKS
        self.atom_weight = max(self.known, launches / _LAUNCHES_PER_PASS)
        self.launch_chance = self.launch_flow / TICKS / self.atom_weight
        self.leaf_width = _LEAF_WIDTH if self.view.paging.counts_in_lists else 1.0
        self._outward_of: dict[int, Sequence[float]] = {}

    def is_known(self, account: int) -> bool:
        return account < len(self._ranks) and 0 < self._ranks[account] <= self.known

    def budget(self, account: int) -> float:
        """The flow that a known account aims at its outward links: none in the core."""
        rank = self._ranks[account]
        return self._budget_below[rank] - self._budget_below[rank - 1]

    def launchers(self, picks: Floats) -> Ints:
        """Known accounts, each in proportion to a budget that was fixed before it was read."""
        places = np.searchsorted(self._budget_below, picks * self.launch_flow, "right") - 1
        return self.core.account[places].astype(np.intp)

    def launch(self, launcher: int, pick: float, chance: float) -> Aim:
        """Share the budget of a launcher, now read, among its outward links, and aim at one."""
        first, outward = self._cells.first_slot[launcher], self._outward(launcher)
        if not (total := outward[-1]):
            return Aim(first, chance, is_hopeful=False)
        slot = first + bisect_right(outward, pick * total) - 1
        width = self._listed_width(slot)
        level = chance * (self.budget(launcher) / total) * width
        return Aim(slot, level, level < width)

    def turn(self, account: int, came_by: int, pick: float, chance: float) -> Aim:
        """Aim at any other slot of an outside account than the one that the walker came by."""
        degree = self._cells.degree[account]
        skipped = floor((pick - IN_ORDER) / (1 - IN_ORDER) * (degree - 1)) if pick > IN_ORDER else 0
        slot = self._cells.first_slot[account] + (came_by + 1 + skipped) % degree
        level, far = chance * self._width(account), self._cells.neighbour[slot]
        is_over_budget = self.is_known(far) and level >= self.budget(far)
        return Aim(slot, level, level < self._listed_width(slot) and not is_over_budget)

    def cross(self, account: int, aim: Aim) -> tuple[int, int]:
        """The walker's next account and the place it came by. A hopeful far end must be read."""
        if aim.is_hopeful and (back := self._cells.way_back(account, aim.slot)) != UNWALKABLE:
            far = self._cells.neighbour[aim.slot]
            if aim.level < self._offer(far, self._cells.first_slot[far] + back):
                return far, back
        return account, aim.slot - self._cells.first_slot[account]

    def hold(self, account: int, chance: float) -> int:
        """The ticks that one visit lasts, rounded at random, and at least one."""
        return floor(self._due_ticks(account) + chance) or 1

    def keep_chance(self, account: int) -> float:
        """For a draw that ends on an outside account. It undoes holds that were raised to 1."""
        return min(self._due_ticks(account), 1)

    def demand(self, launcher: int) -> float:
        """The flow scale that would just fill the outward links of a read launcher."""
        return self.flow_scale * (self._outward(launcher)[-1] / self.budget(launcher))

    def _due_ticks(self, account: int) -> float:
        return TICKS / (self._cells.degree[account] * self._width(account))

    def _width(self, account: int) -> float:
        return self.leaf_width if self._cells.degree[account] == 1 else 1.0

    def _listed_width(self, slot: int) -> float:
        is_leaf = self._cells.listed_count[slot] == _LINKS_OF_SIDES[self._cells.sides[slot]]
        return self.leaf_width if is_leaf else 1.0

    def _offer(self, account: int, slot: int) -> float:
        width = self._listed_width(slot)
        if self.is_known(account):
            return width * min(self.budget(account) / self._outward(account)[-1], 1)
        return min(width, self._width(account))

    def _outward(self, account: int) -> Sequence[float]:
        """From 0, the running width of a known account's slots that lead to outside ones."""
        if not (totals := self._outward_of.get(account)):
            first, neighbour = self._cells.first_slot[account], self._cells.neighbour
            widths = [
                0.0 if self.is_known(neighbour[slot]) else self._listed_width(slot)
                for slot in range(first, first + self._cells.degree[account])
            ]
            totals = self._outward_of[account] = array("d", [0.0, *accumulate(widths)])
        return totals
