"""Record and replay.

Both run the whole job again, offline, and check that it comes out the same. Recording keeps what
that pass asks of the store, so it does not matter which process first fetched it, or when.
"""

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from math import isclose
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from crawler.analysis.estimates import Estimates, from_sample
from crawler.analysis.questions import Questions
from crawler.arrays import owners
from crawler.errors import BadInput, PastwalkError
from crawler.graphs.graph import Graph
from crawler.graphs.source import GraphSource
from crawler.jobs.driver import drive, sampling, surveying
from crawler.jobs.fixture import Fixture, PackedGraph, read_fixture, write_fixture
from crawler.jobs.folder import claim_on, export
from crawler.jobs.graph_origin import GraphOrigin
from crawler.jobs.job import answers
from crawler.jobs.origins import Origin
from crawler.jobs.result import SAMPLES, Published, Result
from crawler.jobs.runs import Run
from crawler.sampling.events import Batch
from crawler.sampling.view import View
from crawler.store.memory import MemoryStore
from crawler.store.protocol import Address, Record, Store
from crawler.supply import Source


class _Recorder(MemoryStore):
    """Reads one scope of another store, whatever scope is asked for, and keeps what it finds."""

    def __init__(self, store: Store, scope: str) -> None:
        super().__init__()
        self.found: dict[Address, bytes] = {}
        self._original, self._scope = store, scope

    async def get(
        self,
        scope: str,  # noqa: ARG002
        addresses: Sequence[Address],
        since: float,
    ) -> list[Record | None]:
        records = await self._original.get(self._scope, addresses, since)
        pairs = zip(addresses, records, strict=True)
        self.found.update((address, record.body) for address, record in pairs if record)
        return records


async def record(result: Result, path: Path, origin: Origin, store: Store) -> None:
    run = result.run
    # A fixture is for sharing: it names no login, folder or store.
    private = {"store": None, "record": None, "graph": None}
    shared = replace(run, place=None, identity=run.identity | {"scope": None})
    shared = replace(shared, scope=run.scope and "recorded", settings=run.settings | private)
    fixture = Fixture(shared, _digest(result))
    if isinstance(origin, GraphOrigin):
        fixture = replace(fixture, graph=_packed(origin.source.graph))
    recorder = _Recorder(store, run.scope or "")
    try:
        await _repeat(fixture, recorder)
    except PastwalkError as error:
        raise PastwalkError(f"the run is done, but cannot be recorded: {error}") from None
    used = sorted((at.account, at.part, body) for at, body in recorder.found.items())
    write_fixture(path, replace(fixture, records=used))


async def replay(path: Path, folder: Path | None) -> Result:
    """The caller holds the folder's lock."""
    fixture = read_fixture(path)
    fixture = replace(fixture, run=replace(fixture.run, name=f"replay-of-{fixture.run.name}"))
    if folder and (claim := claim_on(folder)) and claim.run != fixture.run.name:
        raise BadInput(f"{folder} holds another run: choose another folder")
    store, since = MemoryStore(), fixture.run.since
    records = {Address(key, part): Record(since, body) for key, part, body in fixture.records}
    await store.put("recorded", records, since)
    try:
        result = await _repeat(fixture, _Recorder(store, "recorded"))
    except PastwalkError as error:
        made_by = fixture.run.versions.get("pastwalk")
        raise BadInput(f"cannot replay {path}, recorded by pastwalk {made_by}: {error}") from None
    if folder:
        export(result, folder)
    return result


async def _repeat(fixture: Fixture, store: Store) -> Result:
    run = fixture.run
    questions = Questions(run.settings["field"], run.settings["where"])
    batches: list[Batch] = []
    estimates = None
    for leg in run.legs or [None]:
        async with _offline_source(fixture, store) as source:
            view, enough = View(source.paging), len(batches) + (leg.batches if leg else 1)
            checkpoint = batches[-1].checkpoint if batches else None
            steps = (
                sampling(view, run, leg.count, checkpoint)
                if leg
                else surveying(view, run, questions)
            )
            async with aclosing(drive(steps, view, source)) as events:
                async for event in events:
                    if isinstance(event, Estimates):
                        estimates = event
                    elif isinstance(event, Batch):
                        batches.append(event)
                    if len(batches) == enough:
                        break
    result = Result(run, [Published.of(batch) for batch in batches])
    if _digest(result) != fixture.digest or (estimates and not _agree(estimates, run)):
        raise PastwalkError("a second pass gave other results")
    estimates = estimates or from_sample(result.draws, result.weights, run.facts, questions)
    return Result(replace(run, **answers(estimates)), result.batches)


@asynccontextmanager
async def _offline_source(fixture: Fixture, store: Store) -> AsyncIterator[Source]:
    if packed := fixture.graph:
        tails, heads = (np.frombuffer(ends, "<i4") for ends in (packed.tails, packed.heads))
        yield GraphSource(Graph.from_edges(packed.ids, tails, heads, directed=packed.directed))
        return
    from crawler.jobs.api_origin import offline_source

    async with offline_source(fixture.run, store) as source:
        yield source


def _packed(graph: Graph) -> PackedGraph:
    ends = owners(graph.following.lengths), graph.following.members
    tails, heads = (each.astype("<i4").tobytes() for each in ends)
    return PackedGraph(list(graph.ids), tails, heads, graph.directed)


def _digest(result: Result) -> str:
    return hashlib.sha256(result.files().get(SAMPLES, b"")).hexdigest()


def _agree(estimates: Estimates, run: Run) -> bool:
    """To rounding, which differs between processors."""
    recorded = run.estimates or {}
    return all(
        name in recorded and isclose(figure.value, recorded[name]["value"], rel_tol=1e-6)
        for name, figure in estimates.figures.items()
    )
