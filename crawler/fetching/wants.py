"""What a run has been asked for and has not yet delivered, and the record that each part awaits."""

import heapq
from collections import Counter, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from crawler.accounts import Profile, Side
from crawler.fetching.fetch import Fetch
from crawler.fetching.parcel import Parcel
from crawler.fetching.reads import ListRead, ListReader, Steps, over_the_cap
from crawler.fetching.records import KEY_TYPE, PROFILE, START, decode_profile
from crawler.store.protocol import Address
from crawler.supply import DroppedList, Need, Paging

# An open read takes about 3 kB. The rest wait as bare keys.
_MOST_OPEN = 2048
_SIDES = tuple(Side)


@dataclass(eq=False, slots=True)
class Read:
    """An account whose lists are under way."""

    account: int
    walkers: int
    halves: list["Half"] = field(default_factory=list)

    @property
    def priority(self) -> float:
        following, followers = self.halves
        return self.walkers / (following.reader.pages_left + followers.reader.pages_left)


@dataclass(eq=False, slots=True)
class Half:
    """One of its two lists."""

    read: Read
    reader: ListReader
    steps: Steps[ListRead]
    fetch: Fetch | None = None
    result: ListRead | None = None


class Wants:
    """Turns needs into addresses, and the records at those addresses into a parcel.

    Attributes:
        parcel: What is ready.
        unsought: Addresses that have not yet been looked for.
        waiting: By address, the lists that wait for it.
        longest_list: The most entries that the page cap allows.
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
        self.risen: list[Read] = []
        self.starts: dict[Address, Profile] = {}
        self.bystanders: deque[int] = deque(maxlen=32)
        self.longest_list = max_pages * paging.page_size
        self._reported: set[DroppedList] = set()
        self._paging = paging
        self._recall = recall
        self._max_pages = max_pages
        self._open: dict[int, Read] = {}
        self._backlog: Counter[int] = Counter()
        self._profiles: set[int] = set()

    def __len__(self) -> int:
        return len(self._open) + len(self._backlog) + len(self._profiles)

    @property
    def can_open(self) -> bool:
        return bool(self._backlog) and len(self._open) <= _MOST_OPEN // 2

    def add(self, need: Need) -> None:
        for account, walkers in Counter(need.reads.tolist()).items():
            if read := self._open.get(account):
                read.walkers += walkers
                self.risen.append(read)
            elif account not in self.parcel.lengths:
                self._backlog[account] += walkers
        for account in need.profiles.tolist():
            if account not in self.parcel.profiles:
                self._profiles.add(account)
                self._await(Address(account, PROFILE))

    def open_reads(self, most: int) -> bool:
        """Take from the backlog those with the most walkers. False if none can be taken now."""
        if self.parcel.is_full or not self.can_open:
            return False
        room, backlog = min(most, _MOST_OPEN - len(self._open)), self._backlog
        for account in heapq.nlargest(room, backlog, key=backlog.__getitem__):
            read = self._open[account] = Read(account, backlog.pop(account))
            for side in _SIDES:
                reader = ListReader(account, side, self._paging, self._max_pages)
                read.halves.append(Half(read, reader, reader.read()))
            for half in read.halves:
                self._advance(half, None)
        return True

    def receive(self, address: Address, body: bytes) -> None:
        if address.part == START:
            self.starts[address] = decode_profile(body)
        elif address.part == PROFILE and address.account in self._profiles:
            self._profiles.remove(address.account)
            self.parcel.profiles[address.account] = profile = decode_profile(body)
            self._report(over_the_cap(profile, self.longest_list))
        for half in self.waiting.pop(address, ()):
            half.fetch = None
            self._advance(half, body)

    def _advance(self, half: Half, body: bytes | None) -> None:
        try:
            address = next(half.steps) if body is None else half.steps.send(body)
            while body := self._recall(address):
                address = half.steps.send(body)
            self._await(address).append(half)
        except StopIteration as stop:
            self._finish(half, stop.value)

    def _await(self, address: Address) -> list[Half]:
        if address not in self.waiting:
            self.waiting[address] = []
            self.unsought.append(address)
        return self.waiting[address]

    def _report(self, lists: Iterable[DroppedList]) -> None:
        for dropped in lists:
            if dropped not in self._reported:
                self._reported.add(dropped)
                self.parcel.dropped.append(dropped)

    def _finish(self, half: Half, result: ListRead) -> None:
        read, half.result, half.reader.pages_left = half.read, result, 0
        following, followers = read.halves
        if result.pages and (keys := result.pages[0].keys):
            self.bystanders.append(int.from_bytes(keys[: KEY_TYPE.itemsize], "little"))
        if following.result and followers.result:
            del self._open[read.account]
            self.parcel.add(read.account, following.result, followers.result)
            if not (following.result.unreadable or followers.result.unreadable):
                self._report([*following.result.dropped, *followers.result.dropped])
            read.halves = []  # Or the cycle would keep its pages until the next collection.
        else:
            self.risen.append(read)
