"""A run's state in the store, and the registry of all runs."""

from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from crawler.accounts import Profile
from crawler.errors import BadInput
from crawler.fetching.run import spent_document
from crawler.report.status import State
from crawler.store.protocol import Store
from crawler.supply import DroppedList

FORMAT = 1
_STATES = "runs/state/"


class Leg(Struct, frozen=True):
    """Batches that were published under one count, which sizes them."""

    count: int
    batches: int


class Run(Struct, frozen=True, kw_only=True):
    """All that is kept of a run, but for its batches, its checkpoint and what it has seen.

    Attributes:
        place: Its folder, if it has one.
        scope: The API, host and viewer that it reads. None for an edge list.
        since: The date of the oldest cached read that it may use.
        identity: What decides its draws, and so must not change.
        settings: As last given.
        starts: Empty until they are found.
        size: That of the population, where the source knows it.
        plan: The requests that an estimate sizes its tours for.
        may_count: Whether the service's terms allow an estimate of its number of accounts.
        marks: What had been spent at some of its batches.
        estimates: None while there are draws that they do not cover.
        read_between: The dates of its oldest and newest reads.
        sightings: The number of its `Sighting` documents.
    """

    format: int = FORMAT
    name: str
    job: Literal["sample", "estimate"]
    place: str | None
    scope: str | None
    since: float
    identity: dict[str, Any]
    settings: dict[str, Any]
    versions: dict[str, str]
    source: str
    seed: int
    count: int | None
    tolerance: float | None
    plan: int | None
    may_count: bool
    started_at: float
    updated_at: float
    finished_at: float | None = None
    status: State = "running"
    message: str | None = None
    starts: tuple[Profile, ...] = ()
    population: str = ""
    size: int | None = None
    forecast: dict[str, int | float | None] | None = None
    legs: tuple[Leg, ...] = ()
    draws: int = 0
    marks: tuple[dict[str, int | float | None], ...] = ()
    facts: dict[str, Any] = {}
    estimates: dict[str, dict[str, float]] | None = None
    refused: dict[str, str] = {}
    requests: int = 0
    requests_by_endpoint: dict[str, int] = {}
    entries: int = 0
    read_between: tuple[float | None, float | None] = (None, None)
    accounts_read: int = 0
    unreadable: dict[str, int] = {}
    dropped: tuple[DroppedList, ...] = ()
    sightings: int = 0

    @property
    def finished(self) -> bool:
        return self.status == "done"

    @property
    def method(self) -> str:
        return str(self.identity["method"])

    @property
    def batches(self) -> int:
        return sum(leg.batches for leg in self.legs)

    def document(self, part: str) -> str:
        return f"runs/data/{self.name}/{part}"

    def batch_documents(self) -> list[str]:
        return [self.document(f"batch-{number}") for number in range(self.batches)]

    def sighting_documents(self) -> list[str]:
        return [self.document(f"seen-{number}") for number in range(self.sightings)]


class Sighting(Struct, frozen=True):
    """The keys of the accounts that a run came across, read, or found unreadable in some span."""

    known: bytes
    read: bytes
    unreadable: dict[int, str]


class Versioned(Struct):
    format: int


def state_document(name: str) -> str:
    return _STATES + name


def decode_run(body: bytes) -> Run:
    if msgspec.msgpack.decode(body, type=Versioned).format > FORMAT:
        raise BadInput("the store holds a run of a newer pastwalk: upgrade pastwalk")
    return msgspec.msgpack.decode(body, type=Run)


async def load_run(store: Store, name: str) -> Run | None:
    body = await store.document(state_document(name))
    return decode_run(body) if body else None


async def list_runs(store: Store, prefix: str = "") -> list[Run]:
    """In order of name."""
    bodies = await store.documents(await store.document_names(state_document(prefix)))
    return [decode_run(body) for body in bodies if body]


async def load_sightings(store: Store, run: Run) -> list[Sighting]:
    bodies = await store.documents(run.sighting_documents())
    return [msgspec.msgpack.decode(body, type=Sighting) for body in bodies if body]


async def runs_using(store: Store, key: int) -> list[Run]:
    """The runs of APIs that came across this account, in a list or as a start."""
    return [
        run
        for run in await list_runs(store)
        if any(key in np.frombuffer(seen.known, "<i8") for seen in await load_sightings(store, run))
    ]


async def delete_run(store: Store, name: str) -> None:
    if run := await load_run(store, name):
        parts = [*run.batch_documents(), *run.sighting_documents()]
        parts += map(run.document, ("checkpoint", "pruned"))
        await store.write_documents(
            dict.fromkeys([state_document(name), spent_document(name), *parts])
        )
