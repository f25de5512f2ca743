"""The store on a Redis server.

A scope is one hash. Each field is an address, and its value is that address's history: the
versions end to end, oldest first, each behind its date and length.
"""

import asyncio
import secrets
import struct
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from itertools import count
from typing import Self

from redis.exceptions import ResponseError

from crawler.store.protocol import ANYTHING, SCAN_SIZE, Address, Documents, Histories, Record, Store
from crawler.store.redis_link import Argument, RedisLink, lua

_RECORDS = "pastwalk:records:"
_SCOPES = "pastwalk:scopes"
_DOCUMENTS = "pastwalk:documents"
_NAMES = "pastwalk:names"
_ACCOUNT = struct.Struct(">q")
_HEAD = struct.Struct(">dI")
_length = struct.Struct(">I").pack


class RedisStore(Store):
    def __init__(self, link: RedisLink) -> None:
        self.location = link.location
        self._link = link
        self._redis = link.redis
        self._put = self._redis.register_script(lua("count_write", "put"))
        self._write = self._redis.register_script(lua("count_write", "write_documents"))
        self._delete = self._redis.register_script(lua("delete"))
        # Document writes are numbered and go one at a time, so the server can tell a repeat.
        self._receipt = f"pastwalk:receipt:{secrets.token_hex(8)}"
        self._numbers = count(1)
        self._writing = asyncio.Lock()

    @classmethod
    async def open(cls, url: str) -> Self:
        link = RedisLink(url)
        try:
            await link.prepare()
        except BaseException:
            await link.redis.aclose()
            raise
        return cls(link)

    @property
    def reachable(self) -> bool:
        return self._link.reachable

    async def get(
        self, scope: str, addresses: Sequence[Address], since: float
    ) -> list[Record | None]:
        if not addresses:
            return []
        fields = list(map(_field, addresses))
        histories = await self._link.call(self._redis.hmget, _RECORDS + scope, fields)
        return [history and next(_versions(history, since), None) for history in histories]

    async def put(
        self, scope: str, records: Mapping[Address, Record], since: float
    ) -> dict[Address, Record]:
        if not records:
            return {}
        # In one argument, since redis-py takes longer to send one than Redis to store it.
        pieces: list[bytes] = []
        for address, record in records.items():
            field, body = _field(address), record.body
            head = _HEAD.pack(max(record.fetched_at, since), len(body))
            pieces += _length(len(field)), field, _length(len(head) + len(body)), head, body
        values: list[Argument] = [scope, float(since), b"".join(pieces)]
        earlier = await self._link.write(self._put, [_RECORDS + scope, _SCOPES], values)
        return {_address(field): next(_versions(history, since)) for field, history in earlier}

    async def documents(self, names: Sequence[str]) -> list[bytes | None]:
        bodies = await self._link.call(self._redis.hmget, _DOCUMENTS, names) if names else []
        return [body and body[1:] for body in bodies]

    async def document_names(self, prefix: str) -> list[str]:
        low, high = b"[" + prefix.encode(), b"(" + prefix.encode() + b"\xff"
        names = await self._link.call(self._redis.zrangebylex, _NAMES, low, high)
        return [name.decode() for name in names]

    async def write_documents(self, documents: Documents, expected: Documents = ANYTHING) -> bool:
        async with self._writing:
            values: list[Argument] = [next(self._numbers), len(expected)]
            for name, body in (*expected.items(), *documents.items()):
                values += name, b"" if body is None else b"=" + body
            keys = [_DOCUMENTS, _NAMES, self._receipt]
            return bool(await self._link.write(self._write, keys, values))

    async def scopes(self) -> list[str]:
        return sorted(map(bytes.decode, await self._link.call(self._redis.smembers, _SCOPES)))

    async def scan(self, scope: str) -> AsyncIterator[Histories]:
        key, scanned = _RECORDS + scope, None
        # A cursor means nothing to a restarted server, so a restart begins the scan anew.
        while scanned != (server := await self._server_id()):
            scanned, cursor = server, None
            while cursor != 0:
                cursor, piece = await self._link.call(
                    self._redis.hscan, key, cursor or 0, None, SCAN_SIZE
                )
                yield {_address(field): list(_versions(old)) for field, old in piece.items()}

    async def delete(self, scope: str, versions: Sequence[tuple[Address, float]]) -> None:
        values = [value for address, date in versions for value in (_field(address), float(date))]
        await self._link.call(self._delete, [_RECORDS + scope, _SCOPES], [scope, *values])

    async def compact(self, *, erase: bool = False) -> str | None:
        return await self._link.call(self._rewrite_files) if erase else None

    async def size(self) -> int:
        return int((await self._link.call(self._link.info, "memory")).get("used_memory", 0))

    async def risk(self) -> str | None:
        if (await self._link.call(self._link.info, "persistence")).get("aof_enabled") == 0:
            return "a restart of this Redis loses its latest writes: set appendonly to yes"
        return None

    async def close(self) -> None:
        await self._redis.aclose()

    async def _server_id(self) -> str:
        return str((await self._link.call(self._link.info, "server")).get("run_id"))

    async def _rewrite_files(self) -> str | None:
        """Replace the log and the snapshot, which still hold what was deleted."""
        try:
            state = await self._finish_saving()
            if state["aof_enabled"]:
                await self._redis.bgrewriteaof()
                await self._finish_saving()
            await self._redis.bgsave()
            state = await self._finish_saving()
            if state["aof_last_bgrewrite_status"] == state["rdb_last_bgsave_status"] == "ok":
                return None
        except ResponseError:
            pass
        return "Redis keeps a copy on disk until BGREWRITEAOF and BGSAVE have run there"

    async def _finish_saving(self) -> dict[str, object]:
        busy = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")
        while True:
            state = dict(await self._redis.info("persistence"))
            if not any(map(state.get, busy)):
                return state
            await asyncio.sleep(0.05)


def _field(address: Address) -> bytes:
    return _ACCOUNT.pack(address.account) + address.part.encode()


def _address(field: bytes) -> Address:
    return Address(_ACCOUNT.unpack_from(field)[0], field[_ACCOUNT.size :].decode())


def _versions(history: bytes, since: float = float("-inf")) -> Iterator[Record]:
    end = 0
    while end < len(history):
        fetched_at, length = _HEAD.unpack_from(history, end)
        end += _HEAD.size + length
        if fetched_at >= since:
            yield Record(fetched_at, history[end - length : end])
