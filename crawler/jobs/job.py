"""One stretch of a run: from its last checkpoint until it is done or must stop."""

import asyncio
import time
from contextlib import aclosing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from crawler.analysis.estimates import Estimates, from_sample
from crawler.analysis.questions import Questions
from crawler.errors import BudgetSpent, PastwalkError
from crawler.jobs.driver import drive, sampling, surveying
from crawler.jobs.folder import export
from crawler.jobs.journal import Journal
from crawler.jobs.monitor import Monitor
from crawler.jobs.origins import Metered, Origin
from crawler.jobs.summary import forecast_line
from crawler.report.status import State
from crawler.sampling.events import Batch, Forecast, Progress
from crawler.sampling.view import View
from crawler.supply import Source

_SECONDS_BETWEEN_SAVES = 30
_SECONDS_TO_STOP = 2


@dataclass
class Job:
    """Drives a method, and keeps the store and the folder in step with it."""

    journal: Journal
    origin: Origin
    monitor: Monitor
    questions: Questions
    folder: Path | None
    plan_only: bool
    _batch_began: float = 0.0
    _next_export: float = 0.0
    _exported: int = 0

    async def run(self) -> None:
        """Whatever ends it is recorded, if the store and the disk still allow."""
        self._exported = self.journal.run.batches
        telling = asyncio.create_task(self.monitor.keep_telling())
        try:
            await self._save()
            self.monitor.tell()
            await self._finish(await self._crawl())
        except BudgetSpent as error:
            advice = "With a higher budget, the same command goes on."
            message = f"{str(error).rstrip('.')}; {self.monitor.shortfall()}. {advice}"
            await self._stop("budget", message, **self._sample_estimates())
            raise BudgetSpent(message) from None
        except (asyncio.CancelledError, KeyboardInterrupt):
            await self._stop("interrupted", "it can be resumed")
            raise
        except Exception as error:
            expected = isinstance(error, PastwalkError)
            await self._stop("failed", str(error) if expected else type(error).__name__)
            raise
        finally:
            telling.cancel()
        if self.journal.run.status == "budget":
            raise BudgetSpent(self.journal.run.message)

    async def _crawl(self) -> Estimates | Forecast | None:
        run = self.journal.run
        if run.count and run.draws >= run.count:
            return None
        async with self.origin.open(run, self.journal.read_before) as source:
            self.monitor.attach(source)
            await self._find_starts(source)
            return await self._follow(source)

    async def _find_starts(self, source: Metered) -> None:
        found = await source.resolve(self.origin.starts())
        starts = tuple({start.id: start for start in found}.values())
        if not self.journal.run.starts:
            population, size = self.origin.population(starts), self.origin.size(starts)
            await self._save(starts=starts, population=population, size=size)
        elif [each.id for each in starts] != [each.id for each in self.journal.run.starts]:
            raise PastwalkError("a start account's handle has passed to another: start a new run")

    async def _follow(self, source: Source) -> Estimates | Forecast | None:
        run = self.journal.run
        view = self.monitor.view = View(source.paging)
        self.monitor.tell()
        self._batch_began = time.monotonic()
        steps = (
            sampling(view, run, run.count, await self.journal.checkpoint())
            if run.count
            else surveying(view, run, self.questions)
        )
        async with aclosing(drive(steps, view, source)) as events:
            async for event in events:
                match event:
                    case Progress():
                        self.monitor.note_progress(event)
                        if time.time() - self.journal.run.updated_at >= _SECONDS_BETWEEN_SAVES:
                            await self._save()
                    case Forecast():
                        forecast = self.monitor.forecast(event)
                        await self._save(forecast=forecast)
                        if self.plan_only:
                            return event
                        self.monitor.notes += [forecast_line(forecast)] * bool(event.requests)
                    case Batch():
                        await self._save(self._timed(event))
                    case Estimates():
                        return event
        return None

    async def _finish(self, outcome: Estimates | Forecast | None) -> None:
        run = self.journal.run
        changes: dict[str, Any] = {"status": "done", "finished_at": time.time()}
        if isinstance(outcome, Forecast):
            changes = {"status": "planned"}
        elif outcome is None:
            changes |= self._sample_estimates()
            if run.draws < (run.count or 0):
                changes["message"] = f"The population has only {run.draws:,} accounts."
        else:
            if not outcome.figures:
                reason = next(iter(outcome.refused.values()), "too little data")
                changes = {
                    "status": "budget",
                    "message": f"no estimate within the budget: {reason}",
                }
            changes |= answers(outcome) | {"facts": outcome.facts}
        await self._save(**changes)
        self.monitor.tell()

    async def _stop(self, status: State, message: str, **changes: Any) -> None:  # noqa: ANN401
        with suppress(PastwalkError, OSError):
            async with asyncio.timeout(_SECONDS_TO_STOP):
                await self._save(status=status, message=message, **changes)
        self.monitor.tell(state=status, message=message)

    async def _save(self, batch: Batch | None = None, **changes: Any) -> None:  # noqa: ANN401
        await self.journal.save(self.monitor.view, batch, **self.monitor.spending(), **changes)
        run, began = self.journal.run, time.monotonic()
        # Quick, small batches share a write, which keeps the folder under a tenth of the time.
        if self.folder and (batch is None or began >= self._next_export):
            is_behind = run.batches > self._exported or run.finished
            export(self.journal.result, self.folder, tables=is_behind)
            self._exported = run.batches
            self._next_export = began + 10 * (time.monotonic() - began) * is_behind

    def _sample_estimates(self) -> dict[str, Any]:
        result = self.journal.result
        if not result.batches:
            return {}
        estimates = from_sample(result.draws, result.weights, result.run.facts, self.questions)
        return answers(estimates)

    def _timed(self, batch: Batch) -> Batch:
        """Add the time that each draw took, which a method has no clock to tell."""
        began, self._batch_began = self._batch_began, time.monotonic()
        if not (rows := batch.tables.get("coalescence")):
            return batch
        seconds = round((self._batch_began - began) / len(rows), 6)
        timed = [{**row, "seconds": seconds} for row in rows]
        return replace(batch, tables={**batch.tables, "coalescence": timed})


def answers(estimates: Estimates) -> dict[str, Any]:
    return {"estimates": estimates.as_json(), "refused": estimates.refused}
