"""Where each job stands in this daemon. The jobs write it, and the HTTP thread reads it."""

import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from crawler.report.status import Status

JobState = Literal[
    "starting", "running", "waiting", "done", "paused", "standby", "budget", "failed"
]


@dataclass
class Standing:
    """One job. A field is replaced and never changed in place, so that readers need no lock.

    Attributes:
        run: The number of its current or last run.
        next_start: When it runs or is tried again.
        progressed_at: When it last started, got an answer, read an account or made a draw.
        finished_at: When it last finished a run.
        failures: Since the daemon started.
        replies: By endpoint and status, of all runs that this daemon has worked on.
        status: Of the run, as in the logs.
    """

    state: JobState = "starting"
    run: int | None = None
    message: str | None = None
    next_start: float | None = None
    progressed_at: float | None = None
    finished_at: float | None = None
    failures: int = 0
    replies: Counter[tuple[str, str]] = field(default_factory=Counter)
    status: Status | None = None
    _replies_of_run: Counter[tuple[str, str]] = field(default_factory=Counter)

    @property
    def waiting_for_quota(self) -> bool:
        return bool((status := self.status) and status.waiting_for == "quota")

    def begin(self, run: int) -> None:
        if run != self.run:
            self._replies_of_run = Counter()
        self.state, self.run, self.progressed_at = "running", run, time.time()
        self.message = self.next_start = self.status = None

    def observe(self, status: Status) -> None:
        last = self.status or Status(job=status.job)
        new = _replies(status) - self._replies_of_run
        self._replies_of_run += new
        answered = any(code.startswith("2") for _, code in new)
        if answered or (status.accounts_read, status.draws) != (last.accounts_read, last.draws):
            self.progressed_at = time.time()
        self.replies, self.status = self.replies + new, status


@dataclass
class Board:
    """`jobs` is replaced as a whole when the config changes."""

    jobs: dict[str, Standing] = field(default_factory=dict)
    ready: bool = False
    config_ok: bool = True
    store_up: bool = True
    store_bytes: int | None = None


def _replies(status: Status) -> Counter[tuple[str, str]]:
    by_endpoint = status.requests_by_endpoint.items()
    return Counter({(name, code): n for name, codes in by_endpoint for code, n in codes.items()})
