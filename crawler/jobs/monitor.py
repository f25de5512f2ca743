"""What a running job has spent, and what finishing should take."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from crawler.fetching.run import Statistics
from crawler.jobs.journal import Journal
from crawler.jobs.origins import Metered, Origin
from crawler.report.status import QuotaLeft, Status
from crawler.report.terminal import counted, duration
from crawler.sampling.events import Forecast, Progress
from crawler.sampling.view import LINKS_OF_SIDES, View

Observer = Callable[[Status], None]

_QUICKEST, _SLOWEST = 0.25, 2.0
_ENOUGH_FOR_A_PACE = 20


class Monitor:
    """Tells an observer where the job stands. The job sets `view`."""

    def __init__(self, journal: Journal, origin: Origin, observe: Observer | None) -> None:
        run = journal.run
        self.view: View | None = None
        self._source: Metered | None = None
        self.notes = list(origin.notes)
        self._journal = journal
        self._origin = origin
        self._observe = observe
        self._progress = Progress("start", run.draws, bias=run.facts.get("bias_estimate"))
        self._began = time.time(), run.requests

    def attach(self, source: Metered) -> None:
        self._source = source
        self._began = time.time(), source.statistics().requests

    def statistics(self) -> Statistics:
        run = self._journal.run
        if self._source:
            return self._source.statistics()
        return Statistics(requests=run.requests, entries=run.entries)

    def note_progress(self, progress: Progress) -> None:
        """What the method does not repeat still holds."""
        said = {name: getattr(progress, name) for name in ("horizon", "bias", "requests_left")}
        said = {name: value for name, value in said.items() if value is not None}
        self._progress = replace(self._progress, phase=progress.phase, draws=progress.draws, **said)

    def forecast(self, forecast: Forecast) -> dict[str, float | None]:
        requests, accounts = int(forecast.requests), int(forecast.accounts_to_read)
        self._progress = replace(self._progress, requests_left=requests)
        seconds = self._seconds_for(requests, self.statistics())
        dollars = self._origin.entry_price * accounts * self._entries_per_read()
        return {
            "accounts_to_read": accounts,
            "requests": requests,
            "hours": None if seconds is None else round(seconds / 3600, 6),
            "dollars": round(dollars, 2) if self._origin.entry_price else None,
        }

    def spending(self) -> dict[str, Any]:
        """The fields of `Run` that count it."""
        if not self._source:
            return {}
        statistics, by_endpoint = self.statistics(), Counter[str]()
        dates = [*self._journal.run.read_between, statistics.oldest_read, statistics.newest_read]
        known = [date for date in dates if date is not None]
        for (endpoint, _), number in statistics.replies.items():
            by_endpoint[endpoint] += number
        return {
            "requests": statistics.requests,
            "entries": statistics.entries,
            "requests_by_endpoint": dict(sorted(by_endpoint.items())),
            "read_between": (min(known, default=None), max(known, default=None)),
        }

    def shortfall(self) -> str:
        """How far a job that met a budget has come."""
        run, progress = self._journal.run, self._progress
        parts = (
            [f"{run.draws:,} of {counted(run.count, 'draw')} are published"] if run.count else []
        )
        if run.method == "cftp":
            reached = "not yet measured" if progress.bias is None else f"{progress.bias:.2g}"
            parts.append(f"the tolerance reached is {reached} ({run.tolerance:.2g} asked)")
        if left := progress.requests_left:
            seconds = self._seconds_for(left, self.statistics())
            wait = f" ({duration(seconds)})" if seconds else ""
            parts.append(f"finishing would take about {counted(int(left), 'more request')}{wait}")
        else:
            parts.append("it is too early to say what finishing would take")
        return "; ".join(parts)

    async def keep_telling(self) -> None:
        """Look often while things change, and seldom during a wait."""
        last, pause = None, _QUICKEST
        while self._observe:
            await asyncio.sleep(pause)
            status = self.tell()
            now = status.requests, status.accounts_read, status.draws
            pause, last = min(2 * pause, _SLOWEST) if now == last else _QUICKEST, now

    def tell(self, **changes: Any) -> Status:  # noqa: ANN401
        status = Status(**self._standing() | self._traffic() | changes)
        if self._observe:
            self._observe(status)
        return status

    def _standing(self) -> dict[str, Any]:
        run, progress = self._journal.run, self._progress
        bias = run.facts.get("bias_estimate") if run.finished else progress.bias
        return {
            "job": run.name,
            "state": run.status,
            "phase": progress.phase,
            "draws": max(run.draws, min(int(progress.draws), run.count or 0)),
            "published": run.draws,
            "count": run.count,
            "horizon": None if progress.horizon is None else float(progress.horizon),
            "bias_estimate": None if bias is None else float(bias),
            "tolerance": run.tolerance if run.method == "cftp" else None,
            "accounts_read": max(run.accounts_read, self.view.accounts_read if self.view else 0),
            # An API's price comes at once. What an edge list held waits, lest the start is bad.
            "notes": tuple(self.notes) if run.scope or run.starts else (),
        }

    def _traffic(self) -> dict[str, Any]:
        now = self.statistics()
        replies: dict[str, dict[str, int]] = {}
        for (endpoint, code), number in sorted(now.replies.items()):
            replies.setdefault(endpoint, {})[str(code)] = number
        asked = now.cache_hits + now.cache_misses
        left = 0 if self._journal.run.finished else self._progress.requests_left
        return {
            "message": self._journal.run.message or now.fault,
            "requests": now.requests,
            "requests_by_endpoint": replies,
            "entries": now.entries,
            "quota": {
                name: QuotaLeft(bucket.remaining, bucket.limit, bucket.reset)
                for name, bucket in now.quota.items()
            },
            "cache_hit_rate": round(now.cache_hits / asked, 4) if asked else None,
            "queue_depth": now.queue_depth,
            "waiting_for": now.waiting_for,
            "waiting_until": now.waiting_until,
            "requests_left": None if left is None else int(left),
            "seconds_left": self._seconds_for(left, now) if left else None,
        }

    def _seconds_for(self, requests: int, statistics: Statistics) -> float | None:
        """At the rate limit, or at the pace so far if that is slower."""
        run, (began, before) = self._journal.run, self._began
        paces = [1 / rate] if (rate := self._origin.rate(run, statistics)) else []
        if (made := statistics.requests - before) >= _ENOUGH_FOR_A_PACE:
            paces.append((time.time() - began) / made)
        return round(requests * max(paces), 2) if paces else None

    def _entries_per_read(self) -> float:
        """Over the later half of the reads, since the first are hubs and unlike those to come."""
        if not self.view or not self.view.accounts_read:
            return 0
        firsts = np.sort(self.view.first_slot[self.view.is_read])[self.view.accounts_read // 2 :]
        sides = self.view.sides[firsts[0] : self.view.slot_count]
        return float(LINKS_OF_SIDES[sides].sum() / len(firsts))
