"""The daemon as a process: its signals, its logs and its HTTP."""

import asyncio
import signal
from pathlib import Path

import structlog

from crawler.jobs.logs import configure_logs
from crawler.service.daemon import Daemon
from crawler.service.server import serving
from crawler.service.tasks import race
from crawler.store import open_store


async def run_daemon(path: Path) -> None:
    """Run until SIGTERM or SIGINT. SIGHUP reads the config again."""
    daemon, stopping = Daemon(path), asyncio.Event()
    loop, log = asyncio.get_running_loop(), structlog.get_logger()
    loop.add_signal_handler(signal.SIGHUP, daemon.reload)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopping.set)
    configure_logs(daemon.config.log)
    async with serving(daemon.config, daemon.board) as url:
        store = await open_store(daemon.config.store)
        log.info("daemon_started", url=url, store=store.location, jobs=list(daemon.config.jobs))
        await race(daemon.run(store), stopping.wait())
    log.info("daemon_stopped")
