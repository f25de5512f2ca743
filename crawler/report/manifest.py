"""The parts of manifest.json and estimates.json that a report reads."""

from datetime import datetime
from typing import Any, Literal

import msgspec

NEWEST_FORMAT = 1


class Interval(msgspec.Struct):
    value: float
    low: float
    high: float


class DroppedList(msgspec.Struct):
    id: str
    side: str
    size: int | None
    reason: str


class LeftOut(msgspec.Struct):
    unreadable: dict[str, int] = {}
    dropped_lists: list[DroppedList] = []


class Mark(msgspec.Struct):
    """The totals when a batch was published."""

    draws: float
    requests: float


class Coalescence(msgspec.Struct):
    """The share of the population's law that has not coalesced by this horizon."""

    horizon: float
    share: float


class Facts(msgspec.Struct):
    """What a method says of itself. Each gives only some of these."""

    biased: bool = False
    horizon: float | None = None
    core_accounts: int | None = None
    known_accounts: int | None = None
    coalescence: list[Coalescence] = []
    states: int | None = None
    update: str | None = None
    median_steps: float | None = None
    chains: int | None = None
    burn_in: int | None = None
    thin: int | None = None
    geweke: list[float | None] | None = None
    gelman_rubin: float | None = None
    effective_size: float | None = None
    converged: bool | None = None
    tours: int | None = msgspec.field(default=None, name="launches")


class Dates(msgspec.Struct):
    updated: datetime | None = None
    finished: datetime | None = None
    oldest_read: datetime | None = None
    newest_read: datetime | None = None


class Manifest(msgspec.Struct):
    job: Literal["sample", "estimate"]
    status: Literal["running", "planned", "done", "budget", "interrupted", "failed"]
    method: Literal["cftp", "paper", "mh", "rw", "nbrw", "bfs", "tours"]
    seed: int
    source: str
    population: str | None
    quality: str
    draws: int
    exact: bool
    requests: int
    accounts_read: int
    message: str | None = None
    count: int | None = None
    tolerance: float | None = None
    bias_estimate: float | None = None
    left_out: LeftOut = msgspec.field(default_factory=LeftOut)
    requests_by_endpoint: dict[str, int] = {}
    entries: int = 0
    refused: dict[str, str] = {}
    facts: Facts = msgspec.field(default_factory=Facts)
    batches: list[Mark] = []
    settings: dict[str, Any] = {}
    dates: Dates = msgspec.field(default_factory=Dates)
    versions: dict[str, str] = {}

    @property
    def offline(self) -> bool:
        """Whether the network came from an edge list."""
        return bool(self.settings.get("graph"))

    @property
    def weighted(self) -> bool:
        """Whether the method favours accounts with many neighbours, and weights undo that."""
        return self.method in {"rw", "nbrw"} or self.facts.update == "rw"
