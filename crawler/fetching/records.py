"""How what was fetched is laid out in the store.

Each page is one record that also holds the next cursor, and that cursor is part of the next page's
address. A list is thus a chain, and a run that stops can never hold a page without its cursor.

Pages list keys, which are hashes. Each listed account therefore has a record of its own that names
it: its profile where the entry had counts, and otherwise its id and handle.
"""

import struct
from collections.abc import Callable, Sequence
from functools import lru_cache

import msgspec
import numpy as np

from crawler.accounts import Profile, Side
from crawler.arrays import NO_INTS, Keys
from crawler.fetching.adapter import Page
from crawler.store.protocol import Address
from crawler.supply import UNCOUNTED, UNREADABLE

ID = "id"
PROFILE = "profile"
# Under the key of the text that was typed.
START = "start"

KEY_TYPE = np.dtype("<i8")
COUNT_TYPE = np.dtype("<i4")
# Two of them add up within 32 bits.
_LARGEST_COUNT = 2**30 - 1
_LIST_NAMES = {side: side.name.lower() for side in Side}


class StoredPage(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """Part of a list.

    Attributes:
        keys: Of the entries, packed.
        counts: Following and followers of each entry, packed. Empty if no entry tells anything.
        cursor: That of the next page.
        unreadable: Why the account has no lists.
        broken: Why the page could not be had, although the account is readable.
    """

    keys: bytes = b""
    counts: bytes = b""
    cursor: str | None = None
    unreadable: str | None = None
    broken: str | None = None

    def keys_counted_over(self, limit: int) -> tuple[int, ...]:
        """Those of the entries with a count over the limit."""
        if not self.counts:
            return ()
        # A sum clears most pages, in a fraction of the time of `max` or of numpy.
        counts = _unpacker(len(self.counts))(self.counts)
        if sum(counts) - UNREADABLE * len(counts) <= limit:
            return ()
        [places] = (np.frombuffer(self.counts, COUNT_TYPE) > limit).nonzero()
        return tuple(np.frombuffer(self.keys, KEY_TYPE)[places // 2].tolist())


class _Id(msgspec.Struct, array_like=True, gc=False):
    """The head of a stored profile."""

    id: str


@lru_cache(maxsize=256)
def _unpacker(size: int) -> Callable[[bytes], tuple[int, ...]]:
    return struct.Struct(f"<{size // COUNT_TYPE.itemsize}i").unpack


encode = msgspec.msgpack.Encoder().encode
decode_page = msgspec.msgpack.Decoder(StoredPage).decode
decode_profile = msgspec.msgpack.Decoder(Profile).decode
first_key = struct.Struct("<q").unpack_from
decode_id = msgspec.msgpack.Decoder(_Id).decode

# What stands in for an account's id once `pastwalk cache` has forgotten it.
FORGOTTEN = "forgotten", encode(Profile("", unreadable="gone"))
# In the order in which they are believed.
NAMING_PARTS = ID, PROFILE, FORGOTTEN[0]


def page_address(account: int, side: Side, attempt: int, cursor: str | None) -> Address:
    return Address(account, f"{_LIST_NAMES[side]}/{attempt}/{cursor or ''}")


def encode_page(page: Page, keys: Sequence[int]) -> bytes:
    if page.unreadable:
        return encode(StoredPage(unreadable=page.unreadable))
    entries, counts = page.entries, b""
    if [entry for entry in entries if entry.followers is not None or entry.unreadable]:
        counts = _packed_counts(entries)
    return encode(StoredPage(struct.pack(f"<{len(keys)}q", *keys), counts, page.cursor))


def _packed_counts(entries: Sequence[Profile]) -> bytes:
    counts: list[int] = []
    for entry in entries:
        following, followers = entry.following, entry.followers
        if entry.unreadable:
            following = followers = UNREADABLE
        elif following is None or followers is None:
            following = followers = UNCOUNTED
        elif not (0 <= following <= _LARGEST_COUNT and 0 <= followers <= _LARGEST_COUNT):
            following, followers = (min(max(n, 0), _LARGEST_COUNT) for n in (following, followers))
        counts.append(following)
        counts.append(followers)
    return struct.pack(f"<{len(counts)}i", *counts)


def encode_profile(profile: Profile) -> bytes:
    """Of an unreadable account, nothing is kept but the id and the reason."""
    if profile.unreadable:
        profile = Profile(profile.id, unreadable=profile.unreadable)
    return encode(profile)


def naming_record(entry: Profile) -> tuple[str, bytes]:
    """The part and body that keep what a list entry says of its account."""
    if entry.unreadable or (entry.following is not None and entry.followers is not None):
        return PROFILE, encode_profile(entry)
    return ID, encode(Profile(entry.id, entry.handle))


def names_account(part: str) -> bool:
    """Whether the record gives its account's id. Keep one for as long as a page lists it."""
    return part in NAMING_PARTS


def profile_in(part: str, body: bytes) -> Profile | None:
    return decode_profile(body) if part in {ID, PROFILE, START} else None


def listed_keys(part: str, body: bytes) -> Keys:
    return np.frombuffer(decode_page(body).keys, KEY_TYPE) if "/" in part else NO_INTS


def side_of(page_part: str) -> Side:
    return Side[page_part.partition("/")[0].upper()]
