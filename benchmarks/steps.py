"""Walker steps per second of CPU, against Little Ball of Fur's Metropolis-Hastings sampler.

    uv run python -m benchmarks.steps EDGES...

That sampler needs numpy<2, so uv gives it an environment of its own. It starts with the whole graph
in memory. Each of ours is timed on the same footing, and also from an empty view, as `--graph`
runs it: that time includes delivering and indexing every list that the method reads. The last
ratio starts both from an array of edges.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from crawler.arrays import Ints, owners
from crawler.graphs.edgelist import load_edges
from crawler.graphs.graph import Graph
from crawler.graphs.source import GraphSource
from crawler.sampling.cftp import cftp
from crawler.sampling.events import Batch, Steps
from crawler.sampling.goal import Goal
from crawler.sampling.offline import run_offline
from crawler.sampling.options import WalkOptions
from crawler.sampling.paper import paper
from crawler.sampling.view import View
from crawler.sampling.walks import walk
from crawler.supply import Need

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


def compare(path: Path, methods: list[str]) -> None:
    graph = load_edges(path).graph
    start = int(graph.neighbours.lengths.argmax())
    edges = np.column_stack([owners(graph.neighbours.lengths), graph.neighbours.members])
    edges = edges[edges[:, 0] < edges[:, 1]]
    its_building, its_rate = time_reference(edges, start)
    print(f"| {path.name} | Little Ball of Fur | {its_rate:,.0f} | 1 | | 1 |")
    began = time.process_time()
    source = GraphSource(Graph.from_edges(graph.ids, *edges.T, directed=False))
    building = time.process_time() - began
    loaded = View(source.paging)
    loaded.receive(source.deliver(Need(reads=source.keys)))
    for name in methods:
        cold, _ = timed(name, source, View(source.paging), start)
        warm, counts = timed(name, source, loaded, start)
        for label, steps in counts.items():
            its = steps / its_rate
            ratios = its / warm, its / cold, (its_building + its) / (building + cold)
            cells = path.name, label, f"{steps / warm:,.0f}", *(f"{each:.2f}" for each in ratios)
            print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("edges", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    print("| Graph | Method | Steps a second | In memory | From an empty view | Both from edges |")
    print("|---" * 6 + "|")
    for path in arguments.edges:
        compare(path, arguments.methods)


if __name__ == "__main__":
    main()
