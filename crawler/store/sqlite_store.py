"""The embedded store."""

# ruff: noqa: S608  # Queries are built from constants alone.

import asyncio
import sqlite3
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import msgspec

from crawler.errors import BadInput
from crawler.store.protocol import ANYTHING, SCAN_SIZE, Address, Documents, Histories, Record, Store
from crawler.store.sqlite_file import SqliteFile

_COLUMNS = 5
_VALUES_AT_ONCE = 32 * _COLUMNS
_SCOPE = "(SELECT id FROM scopes WHERE name = ?)"
# A join, since IN would first build a table of the accounts.
_GET = f"""
    SELECT key, fetched_at, body FROM json_each(?) CROSS JOIN records
    WHERE records.rowid = (
        SELECT rowid FROM records
        WHERE scope = {_SCOPE} AND account = value AND part = ? AND fetched_at >= ?
        ORDER BY fetched_at LIMIT 1)"""
_LAST_OF_PIECE = f"""
    SELECT max(account) FROM (
        SELECT account FROM records WHERE scope = {_SCOPE} AND account > ?
        ORDER BY account LIMIT {SCAN_SIZE})"""
_PIECE = f"""
    SELECT account, part, fetched_at, body FROM records
    WHERE scope = {_SCOPE} AND account > ? AND account <= ? ORDER BY account, part, fetched_at"""
_DELETE = f"""
    DELETE FROM records WHERE scope = {_SCOPE} AND account = ? AND part = ? AND fetched_at = ?"""
_SCOPES = """
    SELECT name FROM scopes WHERE EXISTS (SELECT 1 FROM records WHERE scope = id) ORDER BY name"""
_NAMES = "SELECT name FROM documents WHERE name >= ? AND name < ? ORDER BY name"


class SqliteStore(Store):
    def __init__(self, file: SqliteFile) -> None:
        self.location = str(file.path)
        self._file = file
        self._db = file.db

    @classmethod
    async def open(cls, location: str) -> Self:
        try:
            file = SqliteFile(Path(location).expanduser())  # noqa: ASYNC240
        except (OSError, RuntimeError, ValueError, sqlite3.Error) as error:
            reason = getattr(error, "strerror", error)
            raise BadInput(f"cannot open the store {location}: {reason}") from error
        try:
            await file.prepare()
        except BaseException:
            file.db.close()
            raise
        return cls(file)

    @property
    def reachable(self) -> bool:
        return self._file.reachable

    async def get(
        self, scope: str, addresses: Sequence[Address], since: float
    ) -> list[Record | None]:
        return await self._file.run(lambda: self._find(scope, addresses, since))

    async def put(
        self, scope: str, records: Mapping[Address, Record], since: float
    ) -> dict[Address, Record]:
        def add() -> dict[Address, Record]:
            earlier, found = {}, self._find(scope, list(records), since)
            (number,) = self._db.execute(f"SELECT {_SCOPE}", [scope]).fetchone()
            if number is None:
                number = self._db.execute("INSERT INTO scopes (name) VALUES (?)", [scope]).lastrowid
            values: list[object] = []
            for (address, record), old in zip(records.items(), found, strict=True):
                if old:
                    earlier[address] = old
                else:
                    date = max(record.fetched_at, since)
                    # The driver looks for an adapter for bytes, but not for a bytearray.
                    values += number, address.account, address.part, date, bytearray(record.body)
            for first in range(0, len(values), _VALUES_AT_ONCE):
                rows = values[first : first + _VALUES_AT_ONCE]
                self._db.execute(_insertion(len(rows) // _COLUMNS), rows)
            return earlier

        return await self._file.write(add)

    async def documents(self, names: Sequence[str]) -> list[bytes | None]:
        return await self._file.run(lambda: self._documents(names))

    async def document_names(self, prefix: str) -> list[str]:
        return [name for (name,) in await self._rows(_NAMES, prefix, prefix + "\U0010ffff")]

    async def write_documents(self, documents: Documents, expected: Documents = ANYTHING) -> bool:
        def write() -> bool:
            if expected and self._documents(list(expected)) != list(expected.values()):
                return False
            for name, body in documents.items():
                if body is None:
                    self._db.execute("DELETE FROM documents WHERE name = ?", [name])
                else:
                    self._db.execute("REPLACE INTO documents VALUES (?, ?)", [name, body])
            return True

        return await self._file.write(write)

    async def scopes(self) -> list[str]:
        return [name for (name,) in await self._rows(_SCOPES)]

    async def scan(self, scope: str) -> AsyncIterator[Histories]:
        after = float("-inf")
        while (last := (await self._rows(_LAST_OF_PIECE, scope, after))[0][0]) is not None:
            piece: Histories = {}
            for account, part, fetched_at, body in await self._rows(_PIECE, scope, after, last):
                piece.setdefault(Address(account, part), []).append(Record(fetched_at, body))
            yield piece
            after = last
            await asyncio.sleep(0)

    async def delete(self, scope: str, versions: Sequence[tuple[Address, float]]) -> None:
        rows = [(scope, address.account, address.part, date) for address, date in versions]
        await self._file.write(lambda: self._db.executemany(_DELETE, rows))

    async def compact(self, *, erase: bool = False) -> str | None:
        # Only a rebuild clears the copies that SQLite leaves inside pages that are still in use.
        if erase:
            await self._rows("VACUUM")
        step = partial(self._db.executescript, "PRAGMA incremental_vacuum(2000)")
        while await self._rows("PRAGMA freelist_count") != [(0,)]:
            await self._file.run(step)
            await asyncio.sleep(0)
        for _ in range(100 if erase else 1):
            if await self._file.run(self._file.empty_log):
                return None
        return f"{self.location}-wal keeps a copy until the programs that read the store close it"

    async def size(self) -> int:
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return int((await self._rows(query))[0][0])

    async def close(self) -> None:
        self._file.close()

    async def _rows(self, query: str, *values: object) -> list[Any]:
        return await self._file.run(lambda: self._db.execute(query, values).fetchall())

    def _documents(self, names: Sequence[str]) -> list[bytes | None]:
        query = "SELECT name, body FROM documents WHERE name IN (SELECT value FROM json_each(?))"
        return list(map(dict(self._db.execute(query, [_json(names)])).get, names))

    def _find(self, scope: str, addresses: Sequence[Address], since: float) -> list[Record | None]:
        places_of: defaultdict[str, list[int]] = defaultdict(list)
        for place, address in enumerate(addresses):
            places_of[address.part].append(place)
        found: list[Record | None] = [None] * len(addresses)
        for part, places in places_of.items():
            accounts = _json([addresses[place].account for place in places])
            for row, fetched_at, body in self._db.execute(_GET, (accounts, scope, part, since)):
                found[places[row]] = Record(fetched_at, body)
        return found


@cache
def _insertion(rows: int) -> str:
    """OR FAIL spares SQLite a journal for the statement. The transaction undoes a failure."""
    return "INSERT OR FAIL INTO records VALUES " + ", ".join(["(?, ?, ?, ?, ?)"] * rows)


def _json(values: Sequence[int | str]) -> str:
    """One parameter for any number of values."""
    return msgspec.json.encode(values).decode()
