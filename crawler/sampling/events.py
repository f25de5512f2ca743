"""What a method yields, and the two ways in which it waits.

A method is a generator over a `View`. After a `Need`, its driver puts some of what is wanted into
the view and resumes it. Live runs, replays and tests therefore share every line of every method.
"""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from crawler.accounts import Profile
from crawler.arrays import Ints
from crawler.sampling.view import View
from crawler.supply import Need


@dataclass(frozen=True, slots=True)
class Progress:
    """Where a method stands. It also lets the driver attend to other work.

    Attributes:
        phase: One word, such as "pilot" or "draws".
        draws: Draws made so far, published or not.
        horizon: How far back the passes now start.
        bias: The tolerance that the evidence so far supports.
        requests_left: About what finishing would take.
    """

    phase: str
    draws: int = 0
    horizon: float | None = None
    bias: float | None = None
    requests_left: int | None = None


@dataclass(frozen=True, slots=True)
class Forecast:
    """About what the rest of the job will take. Yielded once, after the pilots."""

    accounts_to_read: int
    requests: int


@dataclass(frozen=True, slots=True)
class Batch:
    """Finished draws, in draw order.

    Attributes:
        profiles: One for each draw, with its counts.
        facts: For the manifest, as JSON, about all draws so far. `exact` and `bias_estimate`
            (None where a method cannot measure it) are always there.
        checkpoint: Given back to the method, it goes on after this batch.
        weights: For each draw, where they are not equal.
        tables: Rows of dicts to append to the CSV file of each name, such as a walk's trace.
    """

    profiles: Sequence[Profile]
    facts: Mapping[str, Any]
    checkpoint: bytes
    weights: Sequence[float] | None = None
    tables: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)


Event = Need | Progress | Forecast | Batch
Result = TypeVar("Result")
Steps = Generator[Event, None, Result]


def read(view: View, accounts: Ints) -> Steps[None]:
    """Wait until all of these accounts have been read."""
    missing = accounts[~view.is_read[accounts]]
    need = Need(reads=view.keys[missing])
    while len(missing):
        yield need
        need = Need()
        missing = missing[~view.is_read[missing]]


def look_up(view: View, accounts: Ints) -> Steps[list[Profile]]:
    """Wait for the profiles of these accounts, and take them out of the view."""
    missing = set(accounts.tolist())
    found: dict[int, Profile] = {}
    need = Need(profiles=view.keys[accounts])
    while missing:
        yield need
        need = Need()
        for account in missing & view.profiles.keys():
            found[account] = view.profiles.pop(account)
            missing.remove(account)
    return [found[account] for account in accounts.tolist()]
