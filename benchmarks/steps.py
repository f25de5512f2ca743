"""Walker steps per second of CPU, against Little Ball of Fur's Metropolis-Hastings sampler.

    uv run python -m benchmarks.steps EDGES...

That sampler needs numpy<2, so uv gives it an environment of its own. The first two ratios put both
on the same footing: with the whole graph in memory, and starting from an array of edges. The last
two leave that sampler its loaded graph, while ours loads each list that it meets, from a graph and
from a SQLite store.
"""

import argparse
import asyncio
import gc
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from crawler.accounts import Side
from crawler.arrays import Ints, Keys, owners
from crawler.cli.main import OBJECTS_BETWEEN_COLLECTIONS
from crawler.fetching.adapter import Page
from crawler.fetching.cache import Cache
from crawler.fetching.client import Client
from crawler.fetching.records import page_address
from crawler.fetching.run import Run
from crawler.fetching.site import Site
from crawler.graphs.edgelist import load_edges
from crawler.graphs.graph import Graph
from crawler.graphs.source import GraphSource
from crawler.jobs.driver import drive
from crawler.sampling.cftp import cftp
from crawler.sampling.events import Batch, Steps
from crawler.sampling.goal import Goal
from crawler.sampling.offline import run_offline
from crawler.sampling.options import WalkOptions
from crawler.sampling.paper import paper
from crawler.sampling.view import View
from crawler.sampling.walks import walk
from crawler.settings import Access
from crawler.store import Store, opened_store
from crawler.supply import Need

SITE = Site(Access(api="x", url="http://127.0.0.1"), offline=True)
THINNED = WalkOptions(burn_in=1000, thin=1001)
METHODS: dict[str, tuple[Callable[[View, Goal], Steps[None]], int]] = {
    "cftp": (cftp, 10_000),
    "paper": (paper, 1),
    **{kind: (partial(walk, kind=kind, options=THINNED), 1000) for kind in ("mh", "rw", "nbrw")},
}

REFERENCE = """
import sys, time
import networkx, numpy
from littleballoffur import MetropolisHastingsRandomWalkSampler

edges = numpy.load(sys.argv[1]).tolist()
before = time.process_time()
graph = networkx.Graph(edges)
sampler, steps = MetropolisHastingsRandomWalkSampler(), 1_000_000
sampler._deploy_backend(graph)
sampler._create_initial_node_set(graph, int(sys.argv[2]))
began = time.process_time()
for _ in range(steps):
    sampler._do_a_step(graph)
print(began - before, steps / (time.process_time() - began))
"""


def time_reference(edges: Ints, start: int) -> tuple[float, float]:
    """Its seconds to build a graph, and its steps a second. Its checks are not timed."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "edges.npy"), edges)
        command = ["uv", "run", "--quiet", "--no-project", "--isolated"]
        command += ["--with", "littleballoffur", "--with", "numpy<2", "python", "-c", REFERENCE]
        output = subprocess.check_output([*command, path, str(start)], cwd=folder)
    building, rate = map(float, output.split())
    return building, rate


async def fill(store: Store, source: GraphSource) -> None:
    """Store what a crawl of the whole graph would."""
    cache, size = Cache(store, SITE.scope, 0, time.time), SITE.service.paging.page_size
    profiles = list(map(source.profile, range(len(source.graph))))
    for number, key in enumerate(source.keys.tolist()):
        entries = [profiles[each] for each in source.graph.neighbours[number].tolist()]
        firsts = range(0, len(entries) or 1, size)
        cursors = [None, *map(str, firsts[1:]), None]
        for side, (page, first) in product(Side, enumerate(firsts)):
            address = page_address(key, side, 0, cursors[page])
            cache.add_page(address, Page(entries[first : first + size], cursors[page + 1]))
        if number % 1000 == 0:
            await cache.commit()
    await cache.commit()
    await store.compact()


async def timed_on_store(name: str, store: Store, start: Keys) -> float:
    method, count = METHODS[name]
    began = time.process_time()
    async with Client(SITE, store) as client, client.source(Run(name, 0)) as source:
        view = View(source.paging)
        async for _ in drive(method(view, Goal(start, count, 0.02, seed=1)), view, source):
            pass
    return time.process_time() - began


def timed(name: str, source: GraphSource, view: View, start: int) -> tuple[float, dict[str, int]]:
    """A method's seconds, and its steps by each way of counting them."""
    method, count = METHODS[name]
    began = time.process_time()
    steps = method(view, Goal(source.keys[[start]], count, 0.02, seed=1))
    events = run_offline(steps, view, source.deliver)[0]
    seconds = time.process_time() - began
    facts = [event.facts for event in events if isinstance(event, Batch)][-1]
    if name != "cftp":
        return seconds, {f"`{name}`": facts["steps"]}
    return seconds, {
        "`cftp`, steps of its chain (waits are skipped, not computed)": facts["steps"],
        "`cftp`, only the steps that try a link": facts["moves"],
    }


async def compare(path: Path, methods: list[str], store: Store) -> None:
    graph = load_edges(path).graph
    start = int(graph.neighbours.lengths.argmax())
    edges = np.column_stack([owners(graph.neighbours.lengths), graph.neighbours.members])
    edges = edges[edges[:, 0] < edges[:, 1]]
    its_building, its_rate = time_reference(edges, start)
    print(f"| {path.name} | Little Ball of Fur | {its_rate:,.0f} | 1 | 1 | | |")
    began = time.process_time()
    source = GraphSource(Graph.from_edges(graph.ids, *edges.T, directed=False))
    building = time.process_time() - began
    await fill(store, source)
    for name in methods:
        stored = await timed_on_store(name, store, source.keys[[start]])
        cold, _ = timed(name, source, View(source.paging), start)
        # A view remembers the links that it has checked, so each method gets its own.
        loaded = View(source.paging)
        loaded.receive(source.deliver(Need(reads=source.keys)))
        warm, counts = timed(name, source, loaded, start)
        for label, steps in counts.items():
            its = steps / its_rate
            ratios = its / warm, (its_building + its) / (building + cold), its / cold, its / stored
            cells = path.name, label, f"{steps / warm:,.0f}", *(f"{each:.2f}" for each in ratios)
            print("|", " | ".join(cells), "|", flush=True)


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("edges", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    ratios = "Both in memory | Both from edges | Ours from a graph | Ours from a store"
    print(f"| Graph | Method | Steps a second | {ratios} |\n" + "|---" * 7 + "|")
    for path in arguments.edges:
        with tempfile.TemporaryDirectory() as folder:
            async with opened_store(f"{folder}/store.db") as store:
                await compare(path, arguments.methods, store)


if __name__ == "__main__":
    asyncio.run(main())
