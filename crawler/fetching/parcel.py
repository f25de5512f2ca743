"""Finished reads and profiles, gathered into the arrays of one delivery."""

import numpy as np

from crawler.accounts import Profile, Side
from crawler.fetching.reads import ListRead
from crawler.fetching.records import COUNT_TYPE, KEY_TYPE
from crawler.supply import UNCOUNTED, Delivery, DroppedList, Lists

_MOST_ENTRIES = 100_000
_UNCOUNTED_ENTRY = np.full(2, UNCOUNTED, COUNT_TYPE).tobytes()
_SIDE_BYTES = [bytes([side]) for side in Side]


class Parcel:
    def __init__(self) -> None:
        self.profiles: dict[int, Profile] = {}
        self.lengths: dict[int, int] = {}
        self.dropped: list[DroppedList] = []
        self._entry_count = 0
        self._keys: list[bytes] = []
        self._counts: list[bytes] = []
        self._sides: list[bytes] = []
        self._unreadable: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self.lengths) + len(self.profiles)

    @property
    def is_full(self) -> bool:
        return self._entry_count >= _MOST_ENTRIES

    def add(self, account: int, following: ListRead, followers: ListRead) -> None:
        before = self._entry_count
        if reason := following.unreadable or followers.unreadable:
            self._unreadable[account] = reason
        else:
            for side, read in zip(_SIDE_BYTES, (following, followers), strict=True):
                for page in read.pages:
                    length = len(page.keys) // KEY_TYPE.itemsize
                    self._keys.append(page.keys)
                    self._counts.append(page.counts or _UNCOUNTED_ENTRY * length)
                    self._sides.append(side * length)
                    self._entry_count += length
        self.lengths[account] = self._entry_count - before

    def delivery(self, longest_list: int) -> Delivery:
        """A list that is too long to be read is left out of its account's count."""
        pairs = np.frombuffer(b"".join(self._counts), COUNT_TYPE)
        pairs = np.where(pairs > min(longest_list, 2**30), 0, pairs)
        lists = Lists(
            accounts=np.fromiter(self.lengths, np.int64),
            lengths=np.fromiter(self.lengths.values(), np.int64),
            entries=np.frombuffer(b"".join(self._keys), KEY_TYPE),
            sides=np.frombuffer(b"".join(self._sides), np.int8),
            counts=pairs[::2] + np.maximum(pairs[1::2], 0),
            unreadable=self._unreadable,
            dropped=self.dropped,
        )
        return Delivery(lists, self.profiles)
