"""Walker steps per second of CPU, against Little Ball of Fur's Metropolis-Hastings sampler.

    uv run python -m benchmarks.steps EDGES...

That sampler needs numpy<2, so uv gives it an environment of its own. It starts with the whole graph
in memory. Each of ours is timed on the same footing, and also from an empty view, as `--graph`
runs it: that time includes delivering and indexing every list that the method reads.
"""

import argparse
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from crawler.arrays import owners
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

graph = networkx.Graph(numpy.load(sys.argv[1]).tolist())
sampler, steps = MetropolisHastingsRandomWalkSampler(), 1_000_000
sampler._deploy_backend(graph)
sampler._create_initial_node_set(graph, int(sys.argv[2]))
began = time.process_time()
for _ in range(steps):
    sampler._do_a_step(graph)
print(steps / (time.process_time() - began))
"""


def reference_rate(graph: Graph, start: int) -> float:
    """Only the steps are timed: not its checks of the graph, nor the subgraph that it returns."""
    edges = np.column_stack([owners(graph.neighbours.lengths), graph.neighbours.members])
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder, "edges.npy"), edges)
        command = ["uv", "run", "--quiet", "--no-project", "--isolated"]
        command += ["--with", "littleballoffur", "--with", "numpy<2", "python", "-c", REFERENCE]
        return float(subprocess.check_output([*command, path, str(start)], cwd=folder))


def rates(name: str, source: GraphSource, view: View, start: int) -> dict[str, float]:
    method, count = METHODS[name]
    began = time.process_time()
    steps = method(view, Goal(source.keys[[start]], count, 0.02, seed=1))
    events = run_offline(steps, view, source.deliver)[0]
    seconds = time.process_time() - began
    facts = [event.facts for event in events if isinstance(event, Batch)][-1]
    if name != "cftp":
        return {f"`{name}`": facts["steps"] / seconds}
    return {
        "`cftp`, steps of its chain (waits are skipped, not computed)": facts["steps"] / seconds,
        "`cftp`, only the steps that try a link": facts["moves"] / seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("edges", nargs="+", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    print(
        "| Graph | Method | Steps a second | Ratio, graph in memory | Ratio, from an empty view |"
    )
    print("|---|---|---|---|---|")
    for path in arguments.edges:
        graph = load_edges(path).graph
        source, start = GraphSource(graph), int(graph.neighbours.lengths.argmax())
        reference = reference_rate(graph, start)
        print(f"| {path.name} | Little Ball of Fur | {reference:,.0f} | 1 | |")
        loaded = View(source.paging)
        loaded.receive(source.deliver(Need(reads=source.keys)))
        for name in arguments.methods:
            cold = rates(name, source, View(source.paging), start)
            for label, rate in rates(name, source, loaded, start).items():
                ratios = f"{rate / reference:.2f} | {cold[label] / reference:.2f}"
                print(f"| {path.name} | {label} | {rate:,.0f} | {ratios} |", flush=True)


if __name__ == "__main__":
    main()
