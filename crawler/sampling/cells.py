"""A view's memory for plain Python, where array operations would cost more than a single step."""

from bisect import bisect_left

from crawler.accounts import Side

UNWALKABLE, UNSOUGHT = -1, -2
# Indexed by side bits: what the other end must list.
MIRRORED = 0, int(Side.FOLLOWERS), int(Side.FOLLOWING), sum(Side)

_SHORT_LIST = 48


class Cells:
    """The view's columns under the same names. The view replaces them as it grows."""

    keys: memoryview
    is_read: memoryview
    readable: memoryview
    first_slot: memoryview
    degree: memoryview
    neighbour: memoryview
    sides: memoryview
    listed_count: memoryview
    back: memoryview

    def way_back(self, account: int, slot: int) -> int:
        """As `View.way_back`, for one slot, but UNSOUGHT while its far end is not read."""
        backs, neighbour = self.back, self.neighbour
        if (known := backs[slot]) != UNSOUGHT or not self.is_read[far := neighbour[slot]]:
            return known
        low = first = self.first_slot[far]
        high = first + self.degree[far]
        # A short list is quicker to scan than to bisect, which visits keys all over memory.
        if high - low > _SHORT_LIST:
            keys = self.keys
            low = bisect_left(neighbour, keys[account], low, high - 1, key=keys.__getitem__)
            high = low + 1
        listed = neighbour[low:high].tolist()
        if account in listed:
            back = low + listed.index(account)
            if self.sides[back] & MIRRORED[self.sides[slot]]:
                backs[slot], backs[back] = back - first, slot - self.first_slot[account]
                return back - first
        backs[slot] = UNWALKABLE
        return UNWALKABLE
