"""The boundary between methods, which need accounts, and sources, which deliver them."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from msgspec import Struct

from crawler.accounts import Profile, Side
from crawler.arrays import NO_INTS, Ints, Keys

# What a list entry holds in place of a count.
UNCOUNTED = -1
UNREADABLE = -2


class Paging(NamedTuple):
    """What an API gives for one request."""

    page_size: int
    lookup_size: int
    counts_in_lists: bool


class Need(Struct, frozen=True):
    """What a method asks for on top of what it has already asked for.

    An account stays wanted until it is delivered, so an empty need means "still waiting".

    Attributes:
        reads: Accounts whose two lists are wanted, once for each walker that now waits on them.
        profiles: Accounts whose profiles, with counts, are wanted.
    """

    reads: Keys = NO_INTS
    profiles: Keys = NO_INTS


class DroppedList(NamedTuple):
    """A list that is over the page cap or can never be finished. Its account stays."""

    account_id: str
    side: Side
    size: int | None
    reason: str


class Lists(Struct, frozen=True):
    """Both lists of several accounts, end to end, repeats and self-follows included.

    Attributes:
        accounts: The accounts that were read, unreadable ones too.
        lengths: The number of entries of each account.
        entries: The accounts listed.
        sides: For each entry, the `Side` that lists it, or both bits.
        counts: For each entry, followers + following as listed, UNCOUNTED or UNREADABLE.
        unreadable: The reason for each account that could not be read. It has no entries.
        dropped: The lists that were left out.
    """

    accounts: Keys
    lengths: Ints
    entries: Keys
    sides: Ints
    counts: Ints
    unreadable: dict[int, str] = {}
    dropped: Sequence[DroppedList] = ()


NO_LISTS = Lists(NO_INTS, NO_INTS, NO_INTS, np.empty(0, np.int8), np.empty(0, np.int32))


class Delivery(Struct, frozen=True):
    lists: Lists = NO_LISTS
    profiles: dict[int, Profile] = {}


class Source(Protocol):
    """An API behind its cache, a recorded crawl, or a graph in memory.

    Within a run, the same account always gets the same answer.
    """

    @property
    def paging(self) -> Paging: ...

    async def resolve(self, starts: Sequence[str]) -> list[Profile]:
        """Find accounts as people type them. Raise BadInput for an unknown or unreadable one."""

    async def supply(self, need: Need) -> Delivery:
        """Add to what is wanted, and return once some of it is ready, or none is wanted."""
