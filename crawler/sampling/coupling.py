"""The update functions of White, Li and Japkowicz (2012), and why they may never coalesce."""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from crawler.arrays import Ints, owners
from crawler.sampling.cells import UNWALKABLE, Cells
from crawler.sampling.links import Links, Update
from crawler.sampling.randomness import stream
from crawler.sampling.view import View

# Without an odd cycle among this many, or within this horizon, a network passes for bipartite.
_CONVINCING_CYCLES = 100
_CONVINCING_HORIZON = 2**16


def equal_intervals(links: Links) -> Update:
    """Equation 7: the simple walk."""
    cells = links.cells

    def update(account: int, number: float) -> int:
        degree = cells.degree[account]
        slot = cells.first_slot[account] + int(number * degree)
        if degree and (cells.back[slot] >= 0 or links.is_walkable(account, slot)):
            return cells.neighbour[slot]
        return account

    return update


def metropolis_intervals(links: Links) -> Update:
    """Equation 10: an interval of min(1/k(x), 1/k(y)) for each neighbour y, and the rest to stay.

    Counts lay out the intervals, so that only the chosen neighbour is read. Where it proves to have
    more neighbours than its count implied, the end of its interval also means stay.
    """
    cells = links.cells
    ends_of: dict[int, Sequence[float]] = {}

    def update(account: int, number: float) -> int:
        ends = ends_of.get(account)
        if ends is None:
            first, degree = cells.first_slot[account], cells.degree[account]
            counts = cells.listed_count[first : first + degree]
            widths = [2 / count if count > 2 * degree else 1 / degree for count in counts]
            ends = ends_of[account] = array("d", accumulate(widths, initial=0.0))
        if not 0 < number <= ends[-1]:
            return account
        place = bisect_left(ends, number) - 1
        slot = cells.first_slot[account] + place
        return links.metropolis(account, slot, 1 / (number - ends[place]))

    return update


def with_offsets(cells: Cells, update: Update, seed: int) -> Update:
    """Equation 15: each state shifts the shared number by its own, so that not all stay at once."""
    multiplier = int(stream(seed, "offsets")[0]) | 1
    offsets: dict[int, float] = {}

    def shifted(account: int, number: float) -> int:
        offset = offsets.get(account)
        if offset is None:
            offset = offsets[account] = cells.keys[account] * multiplier % 2**64 / 2**64
        return update(account, (number + offset) % 1.0)

    return shifted


def obstacle(view: View, walkers: Ints, horizon: int, *, stayed: bool) -> str | None:
    """Why these walkers cannot meet, if what has been read shows a reason."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(view)
    read = np.flatnonzero(view.is_read)
    near, slots = read[owners(view.degree[read])], view.slots(read)
    far = view.neighbour[slots]
    open_end = ~view.is_read[far]
    usable = open_end.copy()
    usable[~open_end] = view.way_back(near[~open_end], slots[~open_end]) != UNWALKABLE
    # Two copies of each account, for even and odd times.
    ends = np.append(near[usable], near[usable] + size), np.append(far[usable] + size, far[usable])
    cover = coo_array((np.ones(len(ends[0]), bool), ends), (2 * size, 2 * size))
    even, odd = connected_components(cover, directed=False)[1].reshape(2, size)
    component = np.minimum(even, odd)
    closed = ~np.isin(component[walkers], component[near[open_end]])
    if len(set(component[walkers])) > 1:
        return "the start accounts are not connected: give only one" if closed.any() else None
    cycles = (usable.sum() + open_end.sum()) // 2 - size
    convincing = closed.all() or cycles >= _CONVINCING_CYCLES or horizon >= _CONVINCING_HORIZON
    if not stayed and convincing and len(set(even[walkers])) > 1:
        return (
            f"the {size:,} accounts seen form a bipartite network, whose sides the walkers swap at "
            "every step: use the default method"
        )
    return None
