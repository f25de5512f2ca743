import asyncio

import pytest
from redis.asyncio import Redis
from structlog.testing import capture_logs

from crawler.service import housekeeping
from crawler.service.board import Board
from crawler.service.tasks import stop
from crawler.store import opened_store
from crawler.store.protocol import StoreRolledBack
from tests.support.waiting import until


async def test_an_outage_of_the_store_is_logged_once(redis_server, monkeypatch):
    monkeypatch.setattr(housekeeping, "SECONDS_BETWEEN_LOOKS", 0.02)
    board = Board()
    async with opened_store(redis_server.url) as store:
        with capture_logs() as logs:
            watching = asyncio.create_task(housekeeping.watch_store(store, board))
            await until(lambda: board.store_bytes)
            redis_server.kill()
            await until(lambda: not board.store_up)
            redis_server.start()
            await until(lambda: board.store_up)
            await stop([watching])
    assert [line["event"] for line in logs] == ["store_unreachable", "store_reachable"]


async def test_lost_writes_are_noticed_while_no_job_writes(redis_server, monkeypatch):
    monkeypatch.setattr(housekeeping, "SECONDS_BETWEEN_LOOKS", 0.02)
    async with opened_store(redis_server.url) as store, Redis.from_url(redis_server.url) as admin:
        await store.write_documents({"result": b"1"})
        await admin.flushall()
        with pytest.raises(StoreRolledBack):
            await asyncio.wait_for(housekeeping.watch_store(store, Board()), 30)
