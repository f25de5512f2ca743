"""What a run asks of the engine, and what the engine says of it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

Clock = Callable[[], float]
Obstacle = Literal["quota", "outage", "store", "workers"]


@dataclass(frozen=True)
class Run:
    """One job's view of the store, and its limits.

    Attributes:
        name: Budgets are cumulative over all sources of this name.
        since: The date of the oldest record that it accepts.
        max_pages: A longer list is dropped.
        max_requests: Retries and logins included.
        max_entries: List entries and profiles.
    """

    name: str
    since: float
    max_pages: int = 1000
    max_requests: int | None = None
    max_entries: int | None = None


@dataclass(frozen=True)
class Patience:
    """How long to bear with a server that fails.

    Attributes:
        from_the_start: Whether to wait for a server that has never answered, as a daemon must.
        timeout: Seconds of silence after which a request has failed.
        longest_pause: The most seconds between two tries.
    """

    from_the_start: bool = False
    timeout: float = 15
    longest_pause: float = 30


class BucketState(NamedTuple):
    """A quota bucket, over all credentials. `reset` is by the local clock."""

    limit: int
    remaining: int
    reset: float


@dataclass(frozen=True)
class Statistics:
    """Where a run's fetching stands.

    Attributes:
        requests: Over all restarts. After a kill it includes what had been reserved.
        entries: Likewise.
        replies: By endpoint and status, over all restarts. Status 0 means that none came.
        cache_hits: Pages that this process found in the store.
        cache_misses: Those that it did not find.
        queue_depth: Requests that wait for their turn.
        in_flight: Requests sent and not yet stored.
        quota: The buckets that the server has described.
        rates: The requests a second that each bucket allows, where it has a limit.
        waiting_for: Why nothing is being fetched, if so.
        waiting_until: When that ends or is next checked, if known.
        fault: The latest, while it waits out an outage.
        oldest_read: The date of the oldest record that this process used.
        newest_read: That of the newest.
    """

    requests: int = 0
    entries: int = 0
    replies: Counter[tuple[str, int]] = field(default_factory=Counter)
    cache_hits: int = 0
    cache_misses: int = 0
    queue_depth: int = 0
    in_flight: int = 0
    quota: dict[str, BucketState] = field(default_factory=dict)
    rates: dict[str, float] = field(default_factory=dict)
    waiting_for: Obstacle | None = None
    waiting_until: float | None = None
    fault: str | None = None
    oldest_read: float | None = None
    newest_read: float | None = None


def spent_document(run_name: str) -> str:
    """Where a run's spending is kept. Delete it with the run."""
    return f"spent/{run_name}"
