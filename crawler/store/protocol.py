"""The Store protocol.

A record never changes: a later read of the same thing is a new version with a later date. A run
fixes `since` when it starts, and always sees the oldest version from that date on. That pins its
reads without a write for each, whatever other runs add.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from types import MappingProxyType
from typing import Protocol

from msgspec import Struct

from crawler.errors import BadInput, PastwalkError

FORMAT = 1
SCAN_SIZE = 1000

Documents = Mapping[str, bytes | None]
ANYTHING: Documents = MappingProxyType({})


class Address(Struct, frozen=True, gc=False, cache_hash=True):
    """One part of what is known of an account, such as its profile or one page of a list."""

    account: int
    part: str


class Record(Struct, frozen=True, gc=False):
    fetched_at: float
    body: bytes


# Every version of some addresses, oldest first.
Histories = dict[Address, list[Record]]


class StoreRolledBack(PastwalkError):
    """The store lost writes that it had confirmed. Open it again, and resume from what it holds."""


class Store(Protocol):
    """Dated records and named documents. Each call is atomic, and takes effect once.

    A scope names one API, host and viewer.

    Attributes:
        location: Where it is, without any password.
    """

    location: str

    @property
    def reachable(self) -> bool:
        """False while calls wait for an outage to end."""
        return True

    async def get(
        self, scope: str, addresses: Sequence[Address], since: float
    ) -> list[Record | None]:
        """The oldest version of each from `since` on."""

    async def put(
        self, scope: str, records: Mapping[Address, Record], since: float
    ) -> dict[Address, Record]:
        """Add each unless a version from `since` on exists. Return those earlier versions.

        A date before `since` is raised to it. A new version thus sorts after all others, and a
        clock that was set back cannot change what another run sees.
        """

    async def documents(self, names: Sequence[str]) -> list[bytes | None]: ...

    async def document_names(self, prefix: str) -> list[str]:
        """In sorted order."""

    async def write_documents(self, documents: Documents, expected: Documents = ANYTHING) -> bool:
        """Write all, if the expected documents still are as given, or none. None deletes."""

    async def scopes(self) -> list[str]:
        """Those that hold records, in sorted order."""

    def scan(self, scope: str) -> AsyncIterator[Histories]:
        """All that the scope holds throughout the scan, in pieces. An address may come twice."""

    async def delete(self, scope: str, versions: Sequence[tuple[Address, float]]) -> None:
        """Remove the versions with these dates."""

    async def compact(self, *, erase: bool = False) -> str | None:
        """Give back the space of what was deleted.

        With `erase`, also remove every trace of it from disk, and return what, if anything, the
        operator must still do for that.
        """

    async def size(self) -> int:
        """In bytes."""

    async def risk(self) -> str | None:
        """How its settings could lose data, if they could."""
        return None

    async def close(self) -> None: ...

    async def document(self, name: str) -> bytes | None:
        return (await self.documents([name]))[0]

    async def swap_document(self, name: str, expected: bytes | None, body: bytes | None) -> bool:
        """Write only if the document still is what the caller last saw."""
        return await self.write_documents({name: body}, {name: expected})


def check_format(location: str, found: int) -> None:
    if found > FORMAT:
        raise BadInput(
            f"the store {location} has format {found}, and this pastwalk reads format {FORMAT}: "
            "upgrade pastwalk"
        )
