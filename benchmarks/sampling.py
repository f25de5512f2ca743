"""What each sampling method costs, and how far from uniform it really is."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import cyclopts
import numpy as np

from adapters.bluesky.client import BlueskyAdapter
from adapters.x.client import XAdapter
from benchmarks.networks import GENERATED, largest_component, twice
from benchmarks.true_law import AuditedSampler, Truth
from crawler.accounts import Profile
from crawler.fetching.adapter import Credentials
from crawler.graphs.edgelist import load_edges
from crawler.graphs.graph import Graph
from crawler.graphs.source import GraphSource
from crawler.sampling.bfs import bfs
from crawler.sampling.events import Batch
from crawler.sampling.goal import Goal
from crawler.sampling.offline import run_offline
from crawler.sampling.options import WalkOptions
from crawler.sampling.paper import paper
from crawler.sampling.view import View
from crawler.sampling.walks import walk

Method = Literal["cftp", "mh", "rw", "nbrw", "bfs", "paper"]
Api = Literal["x", "bluesky"]

SERVICES = {
    "x": XAdapter(Credentials("unused")).service,
    "bluesky": BlueskyAdapter(Credentials()).service,
}
COLUMNS = (
    "Graph | Method | Paging | Draws | Tolerance | Accounts read | Requests | Hours"
    " | True distance | Estimate | Degree error"
)
# A walk is thinned by no more than this, nor by more than this much work to find out.
MOST_THINNING = 3000
MOST_LINK_STEPS = 10**10
# `paper` takes about as many steps for each draw as the graph has accounts.
PAPER_ACCOUNTS, PAPER_DRAWS = 10_000, 20


class Outcome(NamedTuple):
    reads: float
    requests: float
    hours: float
    distance: float
    estimate: float
    degree_error: float


class Bench:
    """Runs on one connected graph."""

    def __init__(self, graph: Graph, audited_rounds: int) -> None:
        self.source = GraphSource(graph)
        self.truth, self.audited_rounds = Truth(self.source), audited_rounds
        self.thinning = cache(self._thinning)
        by_degree = np.argsort(self.truth.degree, kind="stable")
        self.starts = by_degree[[-1, 0, len(by_degree) // 2]]
        self.counts = np.sort(graph.followers.lengths + graph.following.lengths)

    def run(self, method: Method, api: Api, count: int, tolerance: float, seed: int) -> Outcome:
        """Seeds start from the largest hub, a leaf and a typical account in turn."""
        source = self.source.restarted(SERVICES[api].paging)
        view = View(source.paging)
        goal = Goal(source.keys[self.starts[[seed % 3]]], count, tolerance, seed)
        sampler, distance = AuditedSampler(view, goal), np.nan
        if method == "cftp":
            steps = sampler.run()
        elif method == "paper":
            steps = paper(view, goal)
        elif method == "bfs":
            steps, distance = bfs(view, goal), max(0, 1 - count / self.truth.size)
        else:
            thin, distance = self.thinning(method, tolerance)
            steps = walk(view, goal, method, WalkOptions(burn_in=0, thin=thin))
        events, _ = run_offline(steps, view, source.deliver)
        batches = [event for event in events if isinstance(event, Batch)]
        estimate = np.nan
        if method == "cftp":
            distance = sampler.true_distance(self.truth, self.audited_rounds)
            estimate = batches[-1].facts["bias_estimate"]
        requests, rates = source.requests, SERVICES[api].published_rates
        seconds = (
            max(requests.values()) / rates["followers"]
            if api == "x"
            else requests.total() / rates["all"]
        )
        profiles = [profile for batch in batches for profile in batch.profiles]
        weights = [weight for batch in batches for weight in batch.weights or ()]
        error = self._degree_error(profiles, weights or [1.0] * len(profiles))
        return Outcome(
            view.accounts_read, requests.total(), seconds / 3600, distance, estimate, error
        )

    def _thinning(self, method: Method, tolerance: float) -> tuple[int, float]:
        truth, rng = self.truth, np.random.default_rng(0)
        stationary = np.arange(truth.size) if method == "mh" else truth.near
        starts = rng.choice(stationary, 16 if truth.size < 10**6 else 4)
        most = min(MOST_THINNING, MOST_LINK_STEPS // len(truth.far))
        return truth.thinning(method, tolerance, starts, most)

    def _degree_error(self, profiles: list[Profile], weights: list[float]) -> float:
        """The largest gap between the sample's distribution of counts and the true one."""
        counts = [profile.followers + profile.following for profile in profiles]
        sampled = np.bincount(counts, weights, self.counts[-1] + 1).cumsum()
        true = np.searchsorted(self.counts, np.arange(len(sampled)), "right") / len(self.counts)
        return float(np.abs(sampled / sampled[-1] - true).max())


def cells(mean: Outcome) -> Iterator[str]:
    yield from (f"{mean.reads:,.0f}", f"{mean.requests:,.0f}", f"{mean.hours:.1f}")
    yield from ("" if np.isnan(share) else f"{share:.4f}" for share in mean[3:5])
    yield f"{mean.degree_error:.3f}"


def main(
    *graphs: str,
    method: tuple[Method, ...] = ("cftp", "mh", "rw", "nbrw", "bfs", "paper"),
    api: tuple[Api, ...] = ("x", "bluesky"),
    count: tuple[int, ...] = (1000,),
    tolerance: tuple[float, ...] = (0.02,),
    seeds: int = 5,
    audited_rounds: int = 3,
    doubled: bool = False,
) -> None:
    """Print a Markdown table of means over the seeds. Each option may be repeated.

    Args:
        graphs: Edge lists, or tree-like, rare-groups, two-communities, ring or five-million.
        method: Walks are thinned to the tolerance, by power iteration.
        api: Whose paging and rate limits to count by.
        count: Draws.
        tolerance: In total variation.
        seeds: Runs for each row.
        audited_rounds: The rounds of each `cftp` run whose true law is computed.
        doubled: Join two copies of each graph by one link.
    """
    print(f"| {COLUMNS} |\n|{'---|' * (COLUMNS.count('|') + 1)}")
    for name in graphs:
        graph = (
            GENERATED[name]() if name in GENERATED else largest_component(load_edges(name).graph)
        )
        bench = Bench(twice(graph) if doubled else graph, audited_rounds)
        for kind, paging, asked, bound in product(method, api, count, tolerance):
            if kind == "paper" and (len(graph) > PAPER_ACCOUNTS or name == "ring"):
                continue
            draws = min(asked, PAPER_DRAWS) if kind == "paper" else asked
            runs = [bench.run(kind, paging, draws, bound, seed) for seed in range(seeds)]
            thinned = f" /{bench.thinning(kind, bound)[0]}" if kind in {"mh", "rw", "nbrw"} else ""
            labels = [Path(name).name.split(".")[0], kind + thinned, paging, f"{draws:,}", bound]
            row = map(str, [*labels, *cells(Outcome(*np.mean(runs, axis=0)))])
            print("|", " | ".join(row), "|", flush=True)


if __name__ == "__main__":
    cyclopts.run(main)
