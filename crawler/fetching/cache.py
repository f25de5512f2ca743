"""One run's view of the store."""

from collections.abc import Sequence
from itertools import chain
from math import inf

from crawler.accounts import Profile, key_of
from crawler.errors import PastwalkError
from crawler.fetching import records
from crawler.fetching.adapter import Page
from crawler.fetching.records import PROFILE, decode_id
from crawler.fetching.run import Clock
from crawler.store.protocol import Address, Record, Store

# Only to spare the store: forgetting them costs nothing but time.
_MOST_NAMED, _MOST_RECALLED = 120_000, 40_000


class Cache:
    """Gathers what has arrived, and writes it all at once.

    Attributes:
        hits: Pages found.
        misses: Pages not found.
        oldest: The date of the oldest record used.
        newest: That of the newest.
    """

    def __init__(self, store: Store, scope: str, since: float, clock: Clock) -> None:
        self.hits = self.misses = 0
        self.oldest, self.newest = inf, -inf
        self._store = store
        self._scope = scope
        self._since = since
        self._clock = clock
        self._answers: dict[Address, Record] = {}
        self._entries: dict[Address, Record] = {}
        # By key, the record that names an account. None if it takes the store to say which.
        self._named: dict[int, tuple[str, bytes] | None] = {}

    def recall(self, address: Address) -> bytes | None:
        """The body, if it names an account that this run has lately stored."""
        named = self._named.get(address.account)
        return named[1] if named and named[0] == address.part else None

    async def get(self, addresses: Sequence[Address]) -> list[bytes | None]:
        found = await self._store.get(self._scope, addresses, self._since)
        # A profile is mostly one that this run has just stored, so only pages count.
        pages = [r for at, r in zip(addresses, found, strict=True) if at.part != PROFILE]
        self.misses += (misses := pages.count(None))
        self.hits += len(pages) - misses
        self._note([record.fetched_at for record in found if record])
        return [record.body if record else None for record in found]

    async def ids(self, accounts: Sequence[int]) -> dict[int, str]:
        """From records of any age. A forgotten account's is empty."""
        recalled = self._named.get
        ids = {key: decode_id(named[1]).id for key in accounts if (named := recalled(key))}
        missing = set(accounts).difference(ids)
        for part in records.NAMING_PARTS:
            if addresses := [Address(key, part) for key in missing]:
                found = await self._store.get(self._scope, addresses, 0)
                for address, record in zip(addresses, found, strict=True):
                    if record:
                        ids[address.account] = decode_id(record.body).id
                        missing.remove(address.account)
        if missing:
            raise PastwalkError(
                f"the store {self._store.location} has lost the id of a listed account: "
                "start a new run with a --max-age that leaves out what it holds now"
            )
        return ids

    def add(self, address: Address, body: bytes) -> None:
        self._answers[address] = Record(self._clock(), body)

    def add_profile(self, account: int, profile: Profile) -> None:
        self.add(Address(account, PROFILE), records.encode_profile(profile))

    def add_page(self, address: Address, page: Page) -> None:
        now, named = self._clock(), self._named
        keys = [key_of(entry.id) for entry in page.entries]
        self._answers[address] = Record(now, records.encode_page(page, keys))
        if page.unreadable:
            return
        for key, entry in zip(keys, page.entries, strict=True):
            if key not in named:
                naming = part, body = records.naming_record(entry)
                named[key] = naming if len(named) < _MOST_RECALLED else None
                self._entries[Address(key, part)] = Record(now, body)

    async def commit(self) -> dict[Address, Record]:
        """Store what was added. Return it, or the earlier version where another run came first."""
        if not (answers := self._answers):
            return {}
        earlier = await self._store.put(self._scope, self._entries | answers, self._since)
        for overruled in filter(self._entries.__contains__, chain(earlier, answers)):
            self._named[overruled.account] = None
        answers |= {address: record for address, record in earlier.items() if address in answers}
        self._answers, self._entries = {}, {}
        if len(self._named) > _MOST_NAMED:
            self._named.clear()
        self._note([record.fetched_at for record in answers.values()])
        return answers

    def _note(self, dates: list[float]) -> None:
        if dates:
            self.oldest, self.newest = min(self.oldest, *dates), max(self.newest, *dates)
