"""What was fetched and what was found, in SQLite or Redis."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from crawler.store.location import MEMORY, default_location, is_url
from crawler.store.memory import MemoryStore
from crawler.store.protocol import Store


async def open_store(location: str | Path | None = None) -> Store:
    """Open a SQLite file, a Redis URL or ":memory:". Raise BadInput if it cannot be used."""
    location = str(location or default_location())
    if location == MEMORY:
        return MemoryStore()
    if is_url(location):
        from crawler.store.redis_store import RedisStore

        return await RedisStore.open(location)
    from crawler.store.sqlite_store import SqliteStore

    return await SqliteStore.open(location)


@asynccontextmanager
async def opened_store(location: str | Path | None = None) -> AsyncIterator[Store]:
    store = await open_store(location)
    try:
        yield store
    finally:
        await store.close()
