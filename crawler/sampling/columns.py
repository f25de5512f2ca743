"""A view's memory for plain Python, where array operations would cost more than a single step."""

from bisect import bisect_left

from crawler.sampling.view import MIRRORED, UNSOUGHT, UNWALKABLE, View

_SHORT_LIST = 48
_MIRRORED = MIRRORED.tolist()


class Columns:
    """The view's columns under the same names. They move as it grows, so refresh after a wait."""

    def __init__(self, view: View) -> None:
        self.view = view
        self.refresh()

    def refresh(self) -> None:
        view = self.view
        self.keys, self.is_read = view.keys.data, view.is_read.data
        self.first_slot, self.degree = view.first_slot.data, view.degree.data
        self.neighbour, self.sides = view.neighbour.data, view.sides.data
        self.listed_count, self.back = view.listed_count.data, view.back.data

    def way_back(self, account: int, slot: int) -> int:
        """As `View.way_back`, for one slot, but UNSOUGHT while its far end is not read."""
        backs, neighbour = self.back, self.neighbour
        if (known := backs[slot]) != UNSOUGHT or not self.is_read[far := neighbour[slot]]:
            return known
        low = first = self.first_slot[far]
        high = first + self.degree[far]
        # A short list is quicker to scan than to bisect, which visits keys all over memory.
        if high - low > _SHORT_LIST:
            low = bisect_left(
                neighbour, self.keys[account], low, high - 1, key=self.keys.__getitem__
            )
            high = low + 1
        listed = neighbour[low:high].tolist()
        if account in listed:
            back = low + listed.index(account)
            if self.sides[back] & _MIRRORED[self.sides[slot]]:
                backs[slot], backs[back] = back - first, slot - self.first_slot[account]
                return back - first
        backs[slot] = UNWALKABLE
        return UNWALKABLE
