"""Where a job stands: what the display shows, and the fields of the logs."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

State = Literal["running", "planned", "done", "budget", "interrupted", "failed"]
# Bounded, because `pastwalk watch` reads these from any file.
Seconds = Annotated[float, Meta(ge=0, le=1e11)]
Count = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class QuotaLeft(Struct, frozen=True):
    left: int
    limit: int
    reset: Seconds


class Status(Struct, frozen=True, kw_only=True):
    """Times are in seconds since 1970. docs/logs.md describes each field."""

    job: str
    state: State = "running"
    phase: str = "start"
    draws: Count = 0
    published: Count = 0
    count: Count | None = None
    horizon: float | None = None
    bias_estimate: float | None = None
    tolerance: float | None = None
    accounts_read: Count = 0
    requests: Count = 0
    requests_by_endpoint: dict[str, dict[str, int]] = {}
    entries: Count = 0
    quota: dict[str, QuotaLeft] = {}
    cache_hit_rate: float | None = None
    queue_depth: Count = 0
    waiting_for: str | None = None
    waiting_until: Seconds | None = None
    requests_left: Count | None = None
    seconds_left: Seconds | None = None
    message: str | None = None
    notes: tuple[str, ...] = ()
