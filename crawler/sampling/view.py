"""What one run has seen of a network, in arrays.

Accounts are numbered in order of arrival, which timing decides. A method must therefore never
order, break ties or draw by number: it uses `keys`. For the same reason it may wait for a read, but
never decide anything by whether one has arrived.

A read account has one slot for each distinct neighbour, in order of key. A slot is walkable if both
ends are readable and list the same follow.
"""

import numpy as np

from crawler.accounts import Profile
from crawler.arrays import Ints, Keys, Mask, owners, run_starts, spans
from crawler.sampling.cells import MIRRORED, UNSOUGHT, UNWALKABLE, Cells
from crawler.sampling.numbering import Numbering, make_room
from crawler.supply import UNREADABLE, Delivery, DroppedList, Lists, Paging

_MIRRORED = np.array(MIRRORED, np.int8)
# Indexed by side bits: how many links they stand for.
LINKS_OF_SIDES = np.array([0, 1, 1, 2], np.int8)
_BY_ACCOUNT = "is_read", "readable", "first_slot", "degree"
_BY_SLOT = "neighbour", "sides", "listed_count", "back"


class View:
    """The reads that this run has asked for. Arrays are longer than their contents, and move.

    Attributes:
        is_read: By account, whether its read has arrived.
        readable: By account, whether that read succeeded.
        first_slot: By account.
        degree: By account, its number of slots. Neighbours listed as unreadable get none.
        neighbour: By slot, the account at the far end.
        sides: By slot, the `Side` bits of the lists that hold it.
        listed_count: By slot, the far end's followers + following as listed, or UNCOUNTED.
        back: By slot, the answer of `way_back`, or UNSOUGHT.
        cells: The same columns, for reading one value at a time.
        profiles: Profiles that have arrived and that no method has taken yet.
        unreadable: By key, why an account that a method asked for is outside the population.
        dropped: The lists that were left out.
    """

    def __init__(self, paging: Paging) -> None:
        self.paging = paging
        self.accounts_read = 0
        self.slot_count = 0
        self.is_read: Mask = np.zeros(0, bool)
        self.readable: Mask = np.zeros(0, bool)
        self.first_slot: Ints = np.zeros(0, np.int64)
        self.degree: Ints = np.zeros(0, np.int32)
        self.neighbour: Ints = np.zeros(0, np.int32)
        self.sides: Ints = np.zeros(0, np.int8)
        self.listed_count: Ints = np.zeros(0, np.int32)
        self.back: Ints = np.zeros(0, np.int32)
        self.profiles: dict[int, Profile] = {}
        self.unreadable: dict[int, str] = {}
        self.dropped: list[DroppedList] = []
        self._numbering = Numbering()
        self.cells = Cells()
        make_room(self, _BY_ACCOUNT + _BY_SLOT, 1, self.cells)

    def __len__(self) -> int:
        return self._numbering.size

    @property
    def keys(self) -> Keys:
        return self._numbering.keys

    def accounts(self, keys: Keys) -> Ints:
        """The numbers of these accounts, new or not."""
        accounts = self._numbering.numbers(keys)
        self.cells.keys = self.keys.data
        make_room(self, _BY_ACCOUNT, len(self), self.cells)
        return accounts

    def in_key_order(self, accounts: Ints) -> Ints:
        """The distinct accounts among these, in an order that timing cannot change."""
        return accounts[np.unique(self.keys[accounts], return_index=True)[1]]

    def slots(self, accounts: Ints) -> Ints:
        """All slots of these read accounts, end to end."""
        return spans(self.first_slot[accounts], self.degree[accounts])

    def far_ends(self, slots: Ints) -> Ints:
        """As full-width integers, with which numpy indexes several times as fast."""
        return self.neighbour[slots].astype(np.intp)

    def way_back(self, accounts: Ints, slots: Ints) -> Ints:
        """Each account's place among the slots of its slot's far end, or UNWALKABLE.

        The far ends must have been read.
        """
        back = self.back[slots]
        [new] = (back == UNSOUGHT).nonzero()
        if len(new):
            back[new] = self.back[slots[new]] = self._search(accounts[new], slots[new])
        return back

    def receive(self, delivery: Delivery) -> None:
        self.dropped += delivery.lists.dropped
        if len(delivery.lists.accounts):
            self._add_lists(delivery.lists)
        if delivery.profiles:
            accounts = self.accounts(np.fromiter(delivery.profiles, np.int64))
            self.profiles.update(zip(accounts.tolist(), delivery.profiles.values(), strict=True))
            for key, profile in delivery.profiles.items():
                if profile.unreadable:
                    self.unreadable[key] = profile.unreadable

    def _search(self, accounts: Ints, slots: Ints) -> Ints:
        far, wanted = self.far_ends(slots), self.keys[accounts]
        first, degree = self.first_slot[far], self.degree[far]
        found, span = first.copy(), degree.astype(np.int64)
        for _ in range(int(degree.max() - 1).bit_length()):
            half = span >> 1
            found += half * (self.keys[self.far_ends(found + half)] <= wanted)
            span -= half
        same_follow = self.sides[found] & _MIRRORED[self.sides[slots]]
        walkable = (degree > 0) & (self.neighbour[found] == accounts) & (same_follow > 0)
        return np.where(walkable, found - first, UNWALKABLE)

    def _add_lists(self, lists: Lists) -> None:
        owner = owners(lists.lengths)
        [kept] = ((lists.entries != lists.accounts[owner]) & (lists.counts != UNREADABLE)).nonzero()
        kept = kept[lists.entries[kept].argsort()]
        # numpy sorts narrow integers by radix.
        narrow = np.min_scalar_type(len(lists.accounts))
        kept = kept[owner[kept].astype(narrow).argsort(kind="stable")]
        owner, entries = owner[kept], lists.entries[kept]
        [firsts] = (run_starts(owner) | run_starts(entries)).nonzero()
        degree = np.bincount(owner[firsts], minlength=len(lists.accounts))
        numbers = self.accounts(np.concatenate([lists.accounts, entries[firsts]]))
        accounts, neighbours = numbers[: len(degree)], numbers[len(degree) :]

        added = slice(self.slot_count, self.slot_count + len(firsts))
        # One spare slot keeps an account without neighbours in bounds.
        make_room(self, _BY_SLOT, added.stop + 1, self.cells)
        self.neighbour[added], self.back[added] = neighbours, UNSOUGHT
        self.sides[added] = np.bitwise_or.reduceat(lists.sides[kept], firsts)
        self.listed_count[added] = np.maximum.reduceat(lists.counts[kept], firsts)
        self.first_slot[accounts] = added.start + degree.cumsum() - degree
        self.degree[accounts] = degree
        self.is_read[accounts] = self.readable[accounts] = True
        if lists.unreadable:
            self.readable[accounts] = ~np.isin(lists.accounts, list(lists.unreadable))
            self.unreadable |= lists.unreadable
        self.slot_count = added.stop
        self.accounts_read += len(accounts)
