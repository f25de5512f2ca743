"""Finished reads and profiles, gathered into the arrays of one delivery."""

import numpy as np

from crawler.accounts import Profile, Side
from crawler.fetching.reads import ListRead
from crawler.fetching.records import COUNT_TYPE, KEY_TYPE
from crawler.supply import UNCOUNTED, Delivery, DroppedList, Lists

_MOST_ENTRIES = 100_000
_UNCOUNTED_ENTRY = np.full(2, UNCOUNTED, COUNT_TYPE).tobytes()
_SIDE_BYTES = {side: bytes([side]) for side in Side}
_KEY_SIZE = KEY_TYPE.itemsize


class Parcel:
    def __init__(self) -> None:
        self.profiles: dict[int, Profile] = {}
        self.lengths: dict[int, int] = {}
        self.dropped: list[DroppedList] = []
        self._keys = bytearray()
        self._counts = bytearray()
        self._sides = bytearray()
        self._unreadable: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self.lengths) + len(self.profiles)

    @property
    def is_full(self) -> bool:
        return len(self._sides) >= _MOST_ENTRIES

    def add(self, following: ListRead, followers: ListRead) -> None:
        entries = 0
        if reason := following.unreadable or followers.unreadable:
            self._unreadable[following.account] = reason
        else:
            for read in following, followers:
                for page in read.pages.values():
                    entries += (length := len(page.keys) // _KEY_SIZE)
                    self._keys += page.keys
                    self._counts += page.counts or _UNCOUNTED_ENTRY * length
                    self._sides += _SIDE_BYTES[read.side] * length
        self.lengths[following.account] = entries

    def delivery(self, longest_list: int) -> Delivery:
        """A list that is too long to be read is left out of its account's count."""
        pairs = np.frombuffer(self._counts, COUNT_TYPE)
        pairs = pairs * (pairs <= min(longest_list, 2**30))
        lists = Lists(
            accounts=np.fromiter(self.lengths, np.int64),
            lengths=np.fromiter(self.lengths.values(), np.int64),
            entries=np.frombuffer(self._keys, KEY_TYPE),
            sides=np.frombuffer(self._sides, np.int8),
            counts=pairs[::2] + np.maximum(pairs[1::2], 0),
            unreadable=self._unreadable,
            dropped=self.dropped,
        )
        return Delivery(lists, self.profiles)
