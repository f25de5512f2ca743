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

from typing import NamedTuple

import numpy as np

from crawler.arrays import Floats, Ints, Mask, distinct, owners
from crawler.sampling.core import Core
from crawler.sampling.view import LINKS_OF_SIDES, UNWALKABLE

# Ticks in the time that a link of width 1 takes to carry the weight of one account.
TICKS = 12
# The share of turns that take the next slot in order. Always doing so tours a tree once and leaves,
# which makes trips even, but can circle a triangle for ever.
IN_ORDER = 0.6
# Nothing lies beyond a leaf, so it needs less flow, and counts show one before it is read.
_LEAF_WIDTH = 0.5
# Few trips per pass: otherwise a trip is often read for, and then hidden by an earlier one.
_LAUNCHES_PER_PASS = 0.25


class Aim(NamedTuple):
    """A move in the making. It succeeds if its link carries more flow than its level.

    Attributes:
        slots: The links aimed at.
        levels: Uniform over the flow that is aimed at each link.
        hopeful: False where the move fails whatever the far end lists, so it needs no read.
    """

    slots: Ints
    levels: Floats
    hopeful: Mask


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
        self.core_size, self.flow_scale, self.horizon = core.size, flow_scale, horizon
        self._budget_below = np.zeros(self.known + 1)
        np.multiply(core.weights(), flow_scale, out=self._budget_below[1:])
        np.cumsum(self._budget_below, out=self._budget_below)
        self.launch_flow = float(self._budget_below[-1])
        launches = self.launch_flow * horizon / TICKS
        self.atom_weight = max(self.known, launches / _LAUNCHES_PER_PASS)
        self.launch_chance = self.launch_flow / TICKS / self.atom_weight
        self.leaf_width = _LEAF_WIDTH if self.view.paging.counts_in_lists else 1.0
        # The last stands for all higher degrees.
        self._width_by_degree = np.array([1, self.leaf_width, 1])
        self._outward_widths = np.zeros(self.known, np.float32)

    def is_known(self, accounts: Ints) -> Mask:
        return self.core.is_among_first(accounts, self.known)

    def budgets(self, accounts: Ints) -> Floats:
        """The flow that each known account aims at its outward links: none in the core."""
        places = self.core.places(accounts)
        return self._budget_below[places + 1] - self._budget_below[places]

    def launchers(self, picks: Floats) -> Ints:
        """Known accounts, each in proportion to a budget that was fixed before it was read."""
        places = np.searchsorted(self._budget_below, picks * self.launch_flow, "right") - 1
        return self.core.account[places].astype(np.intp)

    def launch(self, launchers: Ints, picks: Floats, chances: Floats) -> Aim:
        """Share the budget of each launcher, now read, among its outward links, and aim at one."""
        slots, widths, totals = self._outward(launchers)
        if not len(slots):
            return Aim(np.zeros(len(launchers), np.int64), chances, totals > 0)
        # Whole leaf widths add up exactly, so no pick depends on the launchers beside it.
        targets = np.cumsum(totals) - totals + picks * totals // _LEAF_WIDTH * _LEAF_WIDTH
        chosen = np.minimum(np.searchsorted(np.cumsum(widths), targets, "right"), len(slots) - 1)
        share = self.budgets(launchers) / np.maximum(totals, _LEAF_WIDTH)
        levels = chances * share * widths[chosen]
        return Aim(slots[chosen], levels, (totals > 0) & (levels < widths[chosen]))

    def turn(self, accounts: Ints, came_by: Ints, picks: Floats, chances: Floats) -> Aim:
        """Aim at any other slot of an outside account than the one that the walker came by."""
        view = self.view
        degrees = view.degree[accounts]
        others = (np.maximum(picks - IN_ORDER, 0) / (1 - IN_ORDER) * (degrees - 1)).astype(np.int64)
        slots = view.first_slot[accounts] + (came_by + 1 + others) % degrees
        levels = chances * self._widths(accounts)
        hopeful = levels < self._listed_widths(slots)
        [inward] = self.is_known(far := view.far_ends(slots)).nonzero()
        if len(inward):
            hopeful[inward] &= levels[inward] < self.budgets(far[inward])
        return Aim(slots, levels, hopeful)

    def cross(self, accounts: Ints, aim: Aim) -> tuple[Ints, Ints]:
        """Each walker's next account and the slot it came by. Hopeful far ends must be read."""
        view = self.view
        reached, came_by = accounts.copy(), aim.slots - view.first_slot[accounts]
        [trying] = aim.hopeful.nonzero()
        if not len(trying):
            return reached, came_by
        back = view.way_back(accounts[trying], aim.slots[trying])
        walkable = back != UNWALKABLE
        trying, back = trying[walkable], back[walkable]
        far = view.far_ends(aim.slots[trying])
        moved = aim.levels[trying] < self._offers(far, view.first_slot[far] + back)
        reached[trying[moved]], came_by[trying[moved]] = far[moved], back[moved]
        return reached, came_by

    def hold(self, accounts: Ints, chances: Floats) -> Ints:
        """The ticks that one visit lasts, rounded at random, and at least one."""
        return np.maximum(self._due_ticks(accounts) + chances, 1).astype(np.int64)

    def keep_chances(self, accounts: Ints) -> Floats:
        """For a draw that ends on these outside accounts. It undoes holds that were raised to 1."""
        return np.minimum(self._due_ticks(accounts), 1)

    def demands(self, launchers: Ints) -> Floats:
        """The flow scale that would just fill the outward links of each read launcher."""
        widths = self._outward_widths[self.core.places(launchers)]
        return self.flow_scale * (widths / self.budgets(launchers))

    def _due_ticks(self, accounts: Ints) -> Floats:
        return TICKS / (self.view.degree[accounts] * self._widths(accounts))

    def _widths(self, accounts: Ints) -> Floats:
        return self._width_by_degree.take(self.view.degree[accounts], mode="clip")

    def _listed_widths(self, slots: Ints) -> Floats:
        view = self.view
        is_leaf = view.listed_count[slots] == LINKS_OF_SIDES.take(view.sides[slots])
        return self._width_by_degree.take(is_leaf)

    def _offers(self, accounts: Ints, slots: Ints) -> Floats:
        widths = self._listed_widths(slots)
        offers = np.minimum(widths, self._widths(accounts))
        [known] = self.is_known(accounts).nonzero()
        if len(known):
            places = self.core.places(accounts[known])
            unmeasured = self._outward_widths[places] == 0
            if np.count_nonzero(unmeasured):
                self._outward(distinct(accounts[known[unmeasured]]))
            share = self.budgets(accounts[known]) / self._outward_widths[places]
            offers[known] = widths[known] * np.minimum(share, 1)
        return offers

    def _outward(self, accounts: Ints) -> tuple[Ints, Floats, Floats]:
        """The slots from these known accounts to outside ones, their widths, and each's total."""
        view = self.view
        slots, owner = view.slots(accounts), owners(view.degree[accounts])
        outward = ~self.is_known(view.far_ends(slots))
        slots, widths = slots[outward], self._listed_widths(slots[outward])
        totals = np.bincount(owner[outward], widths, len(accounts)).astype(float)
        self._outward_widths[self.core.places(accounts)] = totals
        return slots, widths, totals
