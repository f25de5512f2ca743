"""The daemon: a keeper for each job of the config file, for as long as it runs."""

import asyncio
from pathlib import Path
from typing import NoReturn

import structlog
from tenacity import AsyncRetrying, retry_if_exception_type, wait_fixed

from crawler.errors import BadInput
from crawler.service.board import Board, Standing
from crawler.service.clients import Clients
from crawler.service.config import Job
from crawler.service.config_file import load_config
from crawler.service.housekeeping import keep_pruning, watch_store
from crawler.service.keeper import Keeper
from crawler.service.tasks import race, stop
from crawler.store import open_store
from crawler.store.protocol import Store, StoreRolledBack

_FIXED_AT_START = {"store": "store", "log": "log", "http": "http", "http_token": "http.token_file"}

log = structlog.get_logger()


class Daemon:
    """Cancel `run` to stop it. All state is in the store, so the next one goes on from there."""

    def __init__(self, path: Path) -> None:
        self.config = load_config(path)
        self.board = Board({name: Standing() for name in self.config.jobs})
        self._path = path
        self._attention = asyncio.Event()
        self._keepers: dict[str, tuple[Job, asyncio.Task[None]]] = {}

    def reload(self) -> None:
        """Take up the file's changes, or none of them. Jobs that failed are tried again."""
        try:
            config = load_config(self._path)
            for name, key in _FIXED_AT_START.items():
                if getattr(config, name) != getattr(self.config, name):
                    raise BadInput(f"{self._path}: {key}: a change needs a restart")  # noqa: TRY301
        except BadInput as error:
            self.board.config_ok = False
            log.error("config_rejected", message=str(error))  # noqa: TRY400
            return
        self.config, self.board.config_ok = config, True
        self._attention.set()
        log.info("config_reloaded", jobs=list(config.jobs))

    async def run(self, store: Store) -> NoReturn:
        """Takes over the store, and closes it."""
        while True:
            try:
                await self._work_on(store)
            except StoreRolledBack as error:
                log.error("store_rolled_back", message=str(error))  # noqa: TRY400
            finally:
                await store.close()
            patiently = AsyncRetrying(retry=retry_if_exception_type(BadInput), wait=wait_fixed(2))
            store = await patiently(open_store, self.config.store)

    async def _work_on(self, store: Store) -> None:
        async with Clients(store, self.config.store) as clients:
            await race(
                self._keep_jobs(store, clients),
                watch_store(store, self.board),
                keep_pruning(store, lambda: self.config),
            )

    async def _keep_jobs(self, store: Store, clients: Clients) -> NoReturn:
        failure = asyncio.get_running_loop().create_future()

        def notice(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()) and not failure.done():
                failure.set_result(error)
                self._attention.set()

        try:
            while not failure.done():
                self._attention.clear()
                jobs = self.config.jobs
                await self._stop([name for name in self._keepers if self._is_outdated(name)])
                self.board.jobs = {name: self.board.jobs.get(name, Standing()) for name in jobs}
                for name, job in jobs.items():
                    if name not in self._keepers:
                        lease = self.config.lease.total_seconds()
                        keeper = Keeper(job, self.board.jobs[name], store, clients, lease)
                        task = asyncio.create_task(keeper.keep())
                        task.add_done_callback(notice)
                        self._keepers[name] = job, task
                self.board.ready = True
                await self._attention.wait()
            raise failure.result()
        finally:
            self.board.ready = False
            await self._stop(list(self._keepers))

    def _is_outdated(self, name: str) -> bool:
        changed = self.config.jobs.get(name) != self._keepers[name][0]
        return changed or self.board.jobs[name].state in {"failed", "budget"}

    async def _stop(self, names: list[str]) -> None:
        await stop([self._keepers.pop(name)[1] for name in names])
