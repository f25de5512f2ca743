"""What the daemon does for its store: watch it, measure it and prune it."""

import asyncio
import time
from collections.abc import Callable
from typing import NoReturn

import structlog

from crawler.errors import PastwalkError
from crawler.jobs.upkeep import prune
from crawler.service.board import Board
from crawler.service.config import Config
from crawler.store.protocol import Store, StoreRolledBack

_LAST_PRUNE = "upkeep/last-prune"
_PRUNES_PER_AGE = 7
SECONDS_BETWEEN_LOOKS = 60

log = structlog.get_logger()


async def watch_store(store: Store, board: Board) -> NoReturn:
    """Log each outage once, and keep the size up to date."""
    if risk := await store.risk():
        log.warning("store_at_risk", message=risk)
    while True:
        size = asyncio.create_task(_look_at(store))
        try:
            while not size.done():
                await asyncio.wait([size], timeout=SECONDS_BETWEEN_LOOKS / 20)
                if board.store_up and not store.reachable:
                    board.store_up = False
                    log.warning("store_unreachable", store=store.location)
            board.store_bytes = size.result()
        finally:
            size.cancel()
        if not board.store_up:
            board.store_up = True
            log.info("store_reachable", store=store.location)
        await asyncio.sleep(SECONDS_BETWEEN_LOOKS)


async def _look_at(store: Store) -> int:
    """Its size. Only a write shows that others were lost, and jobs that are done make none."""
    try:
        await store.write_documents({})
    except StoreRolledBack:
        raise
    except PastwalkError:
        pass  # A full store is for the jobs to report.
    return await store.size()


async def keep_pruning(store: Store, config: Callable[[], Config]) -> NoReturn:
    """The store holds the date of the last prune, so restarts and other daemons count too."""
    while True:
        ages = [job.settings.max_age for job in config().jobs.values()]
        age = max([config().keep_cache, *ages])
        interval = age.total_seconds() / _PRUNES_PER_AGE
        try:
            last, now = await store.document(_LAST_PRUNE), time.time()
            due = not last or abs(now - float(last)) >= interval
            if due and await store.swap_document(_LAST_PRUNE, last, b"%f" % now):
                pruned = await prune(store, age)
                log.info("cache_pruned", records=pruned.records, store_bytes=pruned.bytes_after)
        except StoreRolledBack:
            raise
        except Exception:
            log.exception("prune_failed")
        await asyncio.sleep(min(interval / 4, 3600))
