import asyncio

from structlog.testing import capture_logs

from crawler.service import housekeeping
from crawler.service.board import Board
from crawler.service.tasks import stop
from crawler.store import opened_store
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
