"""What a run has been asked for and has not yet delivered, and the record that each part awaits."""

import heapq
from collections import deque
from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from crawler.accounts import Profile, Side
from crawler.fetching.fetch import Fetch
from crawler.fetching.parcel import Parcel
from crawler.fetching.reads import ListRead, ListReader
from crawler.fetching.records import PROFILE, START, decode_page, decode_profile, first_key
from crawler.store.protocol import Address
from crawler.supply import DroppedList, Need, Paging

# An open read holds its pages until both lists are whole. The rest wait as bare keys.
_MOST_OPEN = 2048
_FOLLOWING, _FOLLOWERS = Side


class Half(ListRead):
    """A list, with the request for the page that it needs, if one is out."""

    fetch: Fetch | None = None


class Read(Struct, eq=False):
    """An account whose lists are under way."""

    walkers: int
    following: Half
    followers: Half

    @property
    def priority(self) -> float:
        return self.walkers / (self.following.pages_left + self.followers.pages_left)


class Wants:
    """Turns needs into addresses, and the records at those addresses into a parcel.

    Attributes:
        parcel: What is ready.
        unsought: Addresses that have not yet been looked for.
        waiting: By address, the lists that wait for it.
        longest_list: The most entries that the page cap allows.
        open: By account, the reads under way.
        risen: Reads whose priority has risen.
        bystanders: A few accounts that it has met, for control requests.
        starts: The start accounts that have arrived.
    """

    def __init__(
        self, paging: Paging, max_pages: int, recall: Callable[[Address], bytes | None]
    ) -> None:
        self.parcel = Parcel()
        self.unsought: list[Address] = []
        self.waiting: dict[Address, list[Half]] = {}
        self.open: dict[int, Read] = {}
        self.risen: list[Read] = []
        self.starts: dict[Address, Profile] = {}
        self.bystanders: deque[int] = deque(maxlen=32)
        self._reader = ListReader(paging, max_pages)
        self.longest_list = self._reader.longest_list
        self._reported: set[DroppedList] = set()
        self._recall = recall
        self._backlog: dict[int, int] = {}
        self._profiles: set[int] = set()

    def __len__(self) -> int:
        return len(self.open) + len(self._backlog) + len(self._profiles)

    @property
    def can_open(self) -> bool:
        return bool(self._backlog) and len(self.open) <= _MOST_OPEN // 2

    def add(self, need: Need) -> None:
        backlog = self._backlog
        for account in need.reads.tolist():
            if read := self.open.get(account):
                read.walkers += 1
                self.risen.append(read)
            elif account not in self.parcel.lengths:
                backlog[account] = backlog.get(account, 0) + 1
        for account in need.profiles.tolist():
            if account not in self.parcel.profiles:
                self._profiles.add(account)
                self._await(Address(account, PROFILE))

    def open_reads(self, most: int) -> bool:
        """Take from the backlog those with the most walkers. False if none can be taken now."""
        if self.parcel.is_full or not self.can_open:
            return False
        room, backlog = min(most, _MOST_OPEN - len(self.open)), self._backlog
        for account in heapq.nlargest(room, backlog, key=backlog.__getitem__):
            following, followers = Half(account, _FOLLOWING), Half(account, _FOLLOWERS)
            self.open[account] = Read(backlog.pop(account), following, followers)
            self._go_on(following, self._reader.begin(following))
            self._go_on(followers, self._reader.begin(followers))
        return True

    def receive(self, address: Address, body: bytes) -> None:
        halves: Sequence[Half] = self.waiting.pop(address, ())
        if address.part == PROFILE:
            if not (halves or address.account in self._profiles):
                return
            profile = decode_profile(body)
            if address.account in self._profiles:
                self._profiles.remove(address.account)
                self.parcel.profiles[address.account] = profile
                self._report(self._reader.over_the_cap(profile))
            for half in halves:
                self._go_on(half, self._reader.after_profile(half, profile))
        elif address.part == START:
            self.starts[address] = decode_profile(body)
        else:
            for half in halves:
                half.fetch, page = None, decode_page(body)
                if page.keys:
                    self.bystanders += first_key(page.keys)
                self._go_on(half, self._reader.after_page(half, page))

    def _go_on(self, half: Half, address: Address | None) -> None:
        while address and address.part == PROFILE and (body := self._recall(address)):
            address = self._reader.after_profile(half, decode_profile(body))
        if address is None:
            self._finish(half)
        else:
            self._await(address).append(half)

    def _await(self, address: Address) -> list[Half]:
        if (halves := self.waiting.get(address)) is None:
            halves = self.waiting[address] = []
            self.unsought.append(address)
        return halves

    def _finish(self, half: Half) -> None:
        half.pages_left = 0
        read = self.open[half.account]
        following, followers = read.following, read.followers
        if following.fetch or followers.fetch:
            self.risen.append(read)
        elif not (following.pages_left or followers.pages_left):
            del self.open[half.account]
            self.parcel.add(following, followers)
            dropped = following.dropped + followers.dropped
            if dropped and not (following.unreadable or followers.unreadable):
                self._report(dropped)

    def _report(self, lists: Iterable[DroppedList]) -> None:
        for dropped in lists:
            if dropped not in self._reported:
                self._reported.add(dropped)
                self.parcel.dropped.append(dropped)
