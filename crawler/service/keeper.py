"""Keeps one job going: run after run, through failures, under its lease."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

import structlog

from crawler.errors import BudgetSpent, PastwalkError
from crawler.jobs.logs import JobLog
from crawler.jobs.runner import run_job
from crawler.jobs.runs import delete_run, list_runs, load_run
from crawler.report.status import Status
from crawler.service.board import JobState, Standing
from crawler.service.clients import Clients
from crawler.service.config import Job
from crawler.service.lease import Lease, LeaseLost
from crawler.service.rounds import Round, load_round, run_name
from crawler.service.tasks import race, sleep_until
from crawler.store.protocol import Store, StoreRolledBack

FIRST_RETRY, LONGEST_RETRY = 30.0, 3600.0

log = structlog.get_logger()


@dataclass
class Keeper:
    job: Job
    standing: Standing
    store: Store
    clients: Clients
    lease_seconds: float

    async def keep(self) -> None:
        """Return when the job has nothing more to do. Only a store that lost writes raises."""
        structlog.contextvars.bind_contextvars(job=self.job.name)
        lease = Lease(self.store, self.job.name, self.lease_seconds)
        pause = FIRST_RETRY
        while True:
            try:
                due = await self._take_turn(lease)
                pause = FIRST_RETRY
            except StoreRolledBack:
                raise
            except LeaseLost:
                log.warning("lease_lost")
                continue
            except Exception as error:  # noqa: BLE001
                due = self._failed(error, pause)
                pause = min(2 * pause, LONGEST_RETRY)
            if due is None:
                return
            await sleep_until(due)

    async def _take_turn(self, lease: Lease) -> float | None:
        """Do what is due, and return when more will be."""
        finished = [run for run in await list_runs(self.store, f"{self.job.name}/") if run.finished]
        self.standing.finished_at = finished[-1].finished_at if finished else None
        if self.job.schedule.paused:
            return self._rest("paused", None)
        try:
            if not await lease.take(wait=False):
                self._rest("standby", None)
                await lease.take(wait=True)
            return await race(self._work(lease.store), lease.keep())
        finally:
            # A lease that cannot be given back runs out.
            with suppress(PastwalkError, TimeoutError):
                async with asyncio.timeout(1):
                    await lease.release()

    async def _work(self, store: Store) -> float | None:
        job, now = self.job, time.time()
        last = await load_round(store, job) or Round.first(job, now)
        round_ = last.advanced(job, await load_run(store, run_name(job.name, last.number)), now)
        await round_.save(store, job)
        end = round_.period_end(job)
        if round_ != round_.completed(job):
            budgeted = job.settings.max_requests or job.settings.max_entries
            # What is left of one period's budget must not be spent in the next.
            deadline = asyncio.timeout(end - now if end and budgeted else None)
            try:
                async with deadline:
                    await self._run(round_, store)
            except BudgetSpent as error:
                return self._rest("budget", end, str(error))
            except TimeoutError:
                if deadline.expired():
                    return end
                raise
            await round_.completed(job).save(store, job)
        self.standing.run = round_.number
        await self._drop_old_runs(store, run_name(job.name, round_.number))
        return self._rest("waiting" if end else "done", end)

    async def _run(self, round_: Round, store: Store) -> None:
        name, write_log = run_name(self.job.name, round_.number), JobLog(self.job.name)

        def observe(status: Status) -> None:
            self.standing.observe(status)
            write_log(status)

        self.standing.begin(round_.number)
        with structlog.contextvars.bound_contextvars(run=round_.number):
            client = await self.clients.of(self.job)
            settings = round_.settings(self.job)
            result = await run_job(name, settings, store, client=client, observe=observe)
        self.standing.finished_at = result.run.finished_at

    async def _drop_old_runs(self, store: Store, current: str) -> None:
        if keep := self.job.schedule.keep:
            runs = await list_runs(store, f"{self.job.name}/")
            kept = [run.name for run in runs if run.finished][-keep:]
            for run in runs:
                if run.name < min([*kept, current]):
                    await delete_run(store, run.name)

    def _rest(self, state: JobState, due: float | None, message: str | None = None) -> float | None:
        standing = self.standing
        standing.state, standing.next_start, standing.message = state, due, message
        log.info("job_idle", state=state, next_start=due)
        return due

    def _failed(self, error: Exception, pause: float) -> float:
        expected, standing = isinstance(error, PastwalkError), self.standing
        standing.message = str(error) if expected else f"{type(error).__name__}: see the log"
        standing.state, standing.next_start = "failed", time.time() + pause
        standing.failures += 1
        log.error("job_retry", message=standing.message, seconds=pause, exc_info=not expected)
        return standing.next_start
