"""A SQLite file that several processes share: its format, its locks and its failures.

Calls run on the event loop. They take microseconds, less than a hand-over to a thread would.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread
from typing import TypeVar

from crawler.errors import BadInput, PastwalkError
from crawler.store.protocol import FORMAT, check_format

Result = TypeVar("Result")

APPLICATION_ID = int.from_bytes(b"pwlk")

# Bodies are appended to the table, so only the small index is written at random.
_SCHEMA = (
    "CREATE TABLE scopes (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    """CREATE TABLE records (
        scope INTEGER NOT NULL, account INTEGER NOT NULL, part TEXT NOT NULL,
        fetched_at REAL NOT NULL, body BLOB NOT NULL, UNIQUE (scope, account, part, fetched_at)
    )""",
    "CREATE TABLE documents (name TEXT PRIMARY KEY, body BLOB NOT NULL)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
_SETTINGS = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 16384;
    PRAGMA journal_size_limit = 33554432;
"""
# Each record changes a page of the index, so small pages mean less to write.
_NEW_FILE = "PRAGMA page_size = 2048; PRAGMA auto_vacuum = INCREMENTAL"
_CHANGES_BETWEEN_FLUSHES = 2500


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.reachable = True
        if not path.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # SQLite gives its journal files the same mode.
            path.touch(mode=0o600)
        elif not path.is_file():
            raise BadInput(f"the store {path} is not a file: name one, such as store.db")
        self.db = sqlite3.connect(path, timeout=0.05, isolation_level=None)
        self._flusher = Thread()
        self._flushed_changes = 0

    async def prepare(self) -> None:
        """Write nothing until the file is known to be ours, or empty."""
        if await self.run(self._is_empty):
            await self.run(lambda: self.db.executescript(_NEW_FILE))
            await self.write(self._create)
        await self.run(lambda: self.db.executescript(_SETTINGS))

    async def run(self, work: Callable[[], Result]) -> Result:
        """Wait for as long as another process holds the lock, without holding up the loop."""
        while True:
            try:
                result = work()
            except sqlite3.Error as error:
                code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if code != sqlite3.SQLITE_BUSY:
                    raise self._explained(code, error) from error
            else:
                self.reachable = True
                return result
            self.reachable = False
            await asyncio.sleep(0.01)

    async def write(self, work: Callable[[], Result]) -> Result:
        def transaction() -> Result:
            self.db.execute("BEGIN IMMEDIATE")
            with self.db:
                return work()

        result = await self.run(transaction)
        unflushed = self.db.total_changes - self._flushed_changes
        if unflushed >= _CHANGES_BETWEEN_FLUSHES and not self._flusher.is_alive():
            self._flusher, self._flushed_changes = Thread(target=self._flush), self.db.total_changes
            self._flusher.start()
        return result

    def empty_log(self) -> bool:
        """False if another program is in the way."""
        # SQLite refuses a second checkpoint at once, without waiting for the first.
        self._finish_flush()
        return not self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        self._finish_flush()
        self.db.close()

    def _finish_flush(self) -> None:
        if self._flusher.is_alive():
            self._flusher.join()

    def _flush(self) -> None:
        """Copy the log to the file, so that SQLite's own checkpoint has little to wait for.

        That one also meets, and reports, any trouble with the disk.
        """
        with suppress(sqlite3.Error), closing(sqlite3.connect(self.path)) as db:
            db.execute("PRAGMA wal_checkpoint(PASSIVE)")

    def _is_empty(self) -> bool:
        owner, version, tables = self.db.execute(
            "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if owner == APPLICATION_ID:
            check_format(str(self.path), version)
            return False
        # SQLite takes a file of one byte for an empty database.
        if owner or version or tables or self.path.stat().st_size == 1:
            raise self._not_ours()
        return True

    def _create(self) -> None:
        if self._is_empty():
            for statement in _SCHEMA:
                self.db.execute(statement)

    def _not_ours(self) -> BadInput:
        return BadInput(f"{self.path} is not a pastwalk store, and was left as it is")

    def _explained(self, code: int, error: sqlite3.Error) -> PastwalkError:
        match code:
            case sqlite3.SQLITE_NOTADB:
                return self._not_ours()
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                return PastwalkError(
                    f"the disk that holds the store {self.path} is full or failing ({error}); "
                    "what was stored is safe: free some space, and the same command resumes"
                )
            case sqlite3.SQLITE_CORRUPT:
                return BadInput(f"the store {self.path} is damaged: restore it, or name another")
            case _:
                return BadInput(f"cannot use the store {self.path}: {error}")
