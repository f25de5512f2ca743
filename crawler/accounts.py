"""Accounts and their lists, as every layer speaks of them."""

from collections.abc import Iterable
from enum import IntEnum

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from crawler.arrays import Keys

FieldValue = str | int | float | bool | None


class Side(IntEnum):
    """Which of an account's two lists. The values are bits: a mutual follow has both."""

    FOLLOWING = 1
    FOLLOWERS = 2


class Profile(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """An account as its API describes it.

    Attributes:
        id: The stable id, exactly as the API spells it.
        handle: The name that people type.
        followers: The service's own count, or None where a list entry carries none.
        following: Likewise.
        unreadable: Why it is outside the population, such as "protected", "suspended", "gone"
            or "opted out". Such a profile holds the id and this reason alone.
        fields: Whatever else the API says, such as `verified` or `location`.
    """

    id: str
    handle: str = ""
    followers: int | None = None
    following: int | None = None
    unreadable: str | None = None
    fields: dict[str, FieldValue] = {}


def key_of(account_id: str) -> int:
    """Intern an id as a 63-bit integer.

    A hash, unlike a counter, is the same in every process and for every order of arrival.
    """
    return xxh3_64_intdigest(account_id.encode()) >> 1


def keys_of(account_ids: Iterable[str]) -> Keys:
    return np.fromiter(map(key_of, account_ids), np.int64)
