"""Which run a job is on, and what that run may spend.

A job is a numbered series of runs. A continuous job starts one each period. A run that its period's
budget could not finish goes on under the next period's: to start afresh instead would waste what
was paid for, and would publish only the samples that happened to be cheap.
"""

from typing import Self

import msgspec
from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from crawler.errors import BadInput
from crawler.jobs.runs import Run
from crawler.service.config import Job
from crawler.settings import METHODS_OF_OPTION, JobSettings
from crawler.store.protocol import Store

FORMAT = 1
_DECIDE_THE_DRAWS = {
    *("api", "url", "identifier", "graph", "directed", "start", "seed", "tolerance", "method"),
    *("max_pages", "max_age", *METHODS_OF_OPTION),
}


def run_name(job: str, number: int) -> str:
    return f"{job}/{number:06d}"


def run_number(run: Run) -> int:
    return int(run.name.rpartition("/")[2])


class Round(msgspec.Struct, frozen=True):
    """A job's current run and period.

    Attributes:
        identity: A digest of the settings that decide the run's draws.
        requests_before: What the run spent in earlier periods.
        entries_before: Likewise.
        finished: A digest of all settings under which it has been finished.
    """

    number: int
    identity: str
    period_start: float
    requests_before: int = 0
    entries_before: int = 0
    finished: str | None = None
    format: int = FORMAT

    @classmethod
    def first(cls, job: Job, now: float, number: int = 1) -> Self:
        return cls(number, _digest(job, _DECIDE_THE_DRAWS), now)

    def advanced(self, job: Job, run: Run | None, now: float) -> Self:
        """The round that is due now, given how this one's run stands."""
        following = self.first(job, now, self.number + 1)
        shrunk = run and (run.count or 0) > getattr(job.settings, "count", 0)
        if following.identity != self.identity or shrunk:
            return following
        if job.schedule.every is None:
            return self
        period = job.schedule.every.total_seconds()
        if now < self.period_start + period:
            return self
        start = self.period_start + (now - self.period_start) // period * period
        if run.finished if run else self.finished:
            return replace(following, period_start=start)
        requests, entries = (run.requests, run.entries) if run else (0, 0)
        return replace(self, period_start=start, requests_before=requests, entries_before=entries)

    def period_end(self, job: Job) -> float | None:
        every = job.schedule.every
        return self.period_start + every.total_seconds() if every else None

    def settings(self, job: Job) -> JobSettings:
        asked = job.settings
        changes = {
            "seed": None if asked.seed is None else (asked.seed + self.number - 1) % 2**63,
            "max_requests": asked.max_requests and asked.max_requests + self.requests_before,
            "max_entries": asked.max_entries and asked.max_entries + self.entries_before,
        }
        return asked.model_copy(update=changes)

    def completed(self, job: Job) -> Self:
        return replace(self, finished=_digest(job, {"count", "field", "where", "max_requests"}))

    async def save(self, store: Store, job: Job) -> None:
        await store.write_documents({f"jobs/{job.name}": msgspec.json.encode(self)})


async def load_round(store: Store, job: Job) -> Round | None:
    if not (body := await store.document(f"jobs/{job.name}")):
        return None
    if msgspec.json.decode(body)["format"] > FORMAT:
        raise BadInput(f"a newer pastwalk has run the job {job.name}: upgrade pastwalk")
    return msgspec.json.decode(body, type=Round)


def _digest(job: Job, names: set[str]) -> str:
    values = job.settings.model_dump(mode="json", include=names, exclude_none=True)
    return xxh3_64_hexdigest(msgspec.json.encode([job.schedule.kind, values], order="sorted"))
