"""Processor time of each command and of its Python form, on a small and a large input.

The unit is the time that Python takes to start and import numpy, measured in the same run. The
Python forms are timed with their imports done. The daemon and workers have their own benchmarks.
"""

import asyncio
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import chdir, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from cyclopts import run

import crawler
from benchmarks.networks import heavy_tailed
from crawler.jobs import upkeep, upkeep_forget
from crawler.store import Store, opened_store
from tests.support.runs import command_line

PASTWALK = [sys.executable, "-m", "crawler"]
Case = tuple[str, list[str], Callable[[], object] | None]


def child_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def own_seconds(call: Callable[[], object]) -> float:
    began = time.process_time()
    call()
    return time.process_time() - began


def job(name: str, command: str, **options: Any) -> Case:  # noqa: ANN401
    return name, command_line(command, **options), partial(getattr(crawler, command), **options)


def on_store(work: Callable[[Store], Awaitable[object]]) -> Callable[[], object]:
    async def opened() -> None:
        async with opened_store() as store:
            await work(store)

    return lambda: asyncio.run(opened())


def cases(url: str, size: int) -> Iterator[Case]:
    """In order, since later ones use what earlier ones leave."""
    edges, draws = "../edges.txt", size // 100
    api = {"api": "x", "url": url, "start": 0, "seed": 1, "count": draws, "tolerance": 0.05}
    yield job("sample --graph", "sample", graph=edges, count=draws, seed=1, out="graph")
    yield job("estimate --graph", "estimate", graph=edges, max_requests=size // 10, seed=1, out="e")
    yield job("sample --api", "sample", **api, out="cold")
    yield job("sample, cached", "sample", **api, out="warm")
    yield job("sample, finished", "sample", **api, out="cold")
    yield job("sample --record, finished", "sample", **api, out="cold", record="fixture")
    yield "replay", ["replay", "fixture", "--out=r"], partial(crawler.replay, "fixture", out="r")
    yield "extremes EDGES", ["extremes", edges], partial(crawler.extremes, edges)
    yield "report", ["report", "graph"], partial(crawler.write_report, "graph")
    yield "watch --once", ["watch", "../log", "--once"], None
    yield "cache", ["cache"], on_store(upkeep.usage)
    yield "cache prune", ["cache", "prune"], on_store(upkeep.prune)
    yield "cache forget", ["cache", "forget", "1"], on_store(lambda s: upkeep_forget.forget(s, "1"))


@contextmanager
def served(size: int) -> Iterator[str]:
    """Write an edge list, and a log of as many lines as it has accounts. Serve the edge list."""
    np.savetxt("edges.txt", np.array(heavy_tailed(size, 8, np.random.default_rng(size))).T, "%d")
    line = '{"event": "progress", "job": "a", "timestamp": "2027-01-01T00:00:00Z", "draws": 5}\n'
    Path("log").write_text(line * size)
    command = [*PASTWALK, "serve", "edges.txt", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            yield re.findall(r"http://\S+", server.stdout.readline().decode())[0]
        finally:
            server.terminate()


def measure(size: int, forms: tuple[str, ...]) -> dict[str, dict[str, float]]:
    seconds: dict[str, dict[str, float]] = {}
    with TemporaryDirectory() as scratch, chdir(scratch), served(size) as url:
        for form in forms:
            Path(form).mkdir()
            with chdir(form):
                for name, words, call in cases(url, size):
                    if form == "command":
                        seconds.setdefault(name, {})[form] = child_seconds([*PASTWALK, *words])
                    elif call:
                        seconds.setdefault(name, {})[form] = own_seconds(call)
    return seconds


def main(small: int = 5000, large: int = 50_000) -> None:
    """Each input has this many accounts, and a sample draws a hundredth of them."""
    os.environ |= {"PASTWALK_TOKEN": "any", "PASTWALK_STORE": "store.db"}
    unit = min(child_seconds([sys.executable, "-c", "import numpy"]) for _ in range(5))
    measure(small, ("python",))
    tables = [measure(size, ("command", "python")) for size in (small, large)]
    print(f"| | Command, {small:,} | {large:,} | Python, {small:,} | {large:,} |")
    print("|---|---:|---:|---:|---:|")
    with TemporaryDirectory() as scratch, chdir(scratch):
        for word in ("--help", "demo"):
            print(f"| `{word}` | {child_seconds([*PASTWALK, word]) / unit:.1f} | | | |")
    for name in tables[0]:
        cells = [table[name].get(form) for form in ("command", "python") for table in tables]
        print(f"| `{name}` |", *(f"{cell / unit:.1f} |" if cell else "|" for cell in cells))
    print(f"\nThe unit was {unit:.2f} s.")


if __name__ == "__main__":
    run(main)
