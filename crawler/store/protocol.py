"""The Store protocol.

A record never changes: a later read of the same thing is a new version with a later date. A run
fixes `since` when it starts, and always sees the oldest version from that date on. That pins its
reads without a write for each, whatever other runs add.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol


class Address(NamedTuple):
    """One part of what is known of an account, such as its profile or one page of a list."""

    account: int
    part: str


class Record(NamedTuple):
    fetched_at: float
    body: bytes


class Store(Protocol):
    """Dated records, named documents and counters. Each call is atomic.

    A scope names one API, host and viewer.
    """

    async def get(
        self, scope: str, addresses: Sequence[Address], since: float
    ) -> list[Record | None]:
        """The oldest version of each from `since` on."""

    async def put(
        self, scope: str, records: Mapping[Address, Record], since: float
    ) -> dict[Address, Record]:
        """Add each unless a version from `since` on exists. Return those earlier versions."""

    async def document(self, name: str) -> bytes | None: ...

    async def document_names(self, prefix: str) -> list[str]:
        """In sorted order."""

    async def write_documents(self, documents: Mapping[str, bytes | None]) -> None:
        """Write all or none. None deletes."""

    async def swap_document(self, name: str, expected: bytes | None, body: bytes | None) -> bool:
        """Write only if the document still is what the caller last saw."""

    async def close(self) -> None: ...
