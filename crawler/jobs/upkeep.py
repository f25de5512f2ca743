"""Measure the store, and prune what no run may use any more."""

import os
import time
from datetime import timedelta
from math import inf
from typing import NamedTuple

from crawler.errors import BadInput
from crawler.jobs.runs import (
    Run,
    delete_run,
    list_runs,
)
from crawler.jobs.upkeep_sweep import Sweep
from crawler.store.protocol import Store


class ScopeUsage(NamedTuple):
    scope: str
    records: int
    bytes: int
    oldest: float
    newest: float


class Usage(NamedTuple):
    bytes: int
    scopes: list[ScopeUsage]
    runs: list[Run]
    risk: str | None


class Pruned(NamedTuple):
    """`closed` are the finished runs that have lost reads, and so can no longer be extended."""

    records: int
    bytes_before: int
    bytes_after: int
    closed: list[Run]


async def usage(store: Store) -> Usage:
    scopes = []
    for scope in await store.scopes():
        number, size, oldest, newest = 0, 0, inf, -inf
        async for piece in store.scan(scope):
            records = [record for history in piece.values() for record in history]
            dates = [record.fetched_at for record in records]
            number, size = number + len(records), size + sum(len(each.body) for each in records)
            oldest, newest = min([oldest, *dates]), max([newest, *dates])
        if number:
            scopes.append(ScopeUsage(scope, number, size, oldest, newest))
    return Usage(await store.size(), scopes, await list_runs(store), await store.risk())


async def prune(store: Store, older_than: timedelta = timedelta(days=7)) -> Pruned:
    """Delete older reads, but for those that an unfinished run sees. Results stay."""
    before, cutoff = await store.size(), time.time() - older_than.total_seconds()
    sweeps = [Sweep(store, scope, cutoff) for scope in await store.scopes()]
    for sweep in sweeps:
        await sweep.run()
    await store.compact()
    closed = [run for sweep in sweeps for run in sweep.closed]
    return Pruned(sum(sweep.deleted for sweep in sweeps), before, await store.size(), closed)


async def drop(store: Store, run: str) -> list[Run]:
    """Delete a run, given by name or folder, and so release the reads that it pins."""
    folder = os.path.realpath(run)  # noqa: ASYNC240
    runs = [each for each in await list_runs(store) if run == each.name or folder == each.place]
    if not runs:
        raise BadInput(f"the store {store.location} has no run {run}: `pastwalk cache` lists them")
    for each in runs:
        await delete_run(store, each.name)
    await store.compact(erase=True)
    return runs
