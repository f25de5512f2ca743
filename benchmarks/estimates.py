"""Coverage and error of `estimate`, against the truth and the re-weighted non-backtracking walk.

    uv run python -m benchmarks.estimates mock EDGES... --budgets 3000 1% 3% --seeds 200

Each seed starts from a random account of the largest component. The walk is one unthinned chain
from the same start that spends the whole budget, pays nothing to revisit an account, and drops its
first twentieth. It is run at least 400 times.

`--budgets draws` checks the intervals that `sample` gives for 1,000 exact draws, and `mh`, `rw` or
`nbrw` those for a walk with its defaults. The normal interval is that of `accounts` for tours, and
of `followers_mean` for draws.
"""

import argparse
from pathlib import Path
from typing import get_args

import numpy as np

from adapters.fake.mock import mock_network
from crawler.accounts import Profile
from crawler.analysis.estimates import Estimates, from_sample
from crawler.analysis.questions import Questions
from crawler.analysis.tally import Tally
from crawler.analysis.variables import Variable, Variables
from crawler.arrays import Floats, Ints
from crawler.errors import BudgetSpent
from crawler.graphs.edgelist import load_edges
from crawler.graphs.source import GRAPH_PAGING, GraphSource
from crawler.sampling.estimate import Survey, conclude
from crawler.sampling.estimate.plan import Plan
from crawler.sampling.events import Batch
from crawler.sampling.goal import Goal
from crawler.sampling.offline import run_offline
from crawler.sampling.view import View
from crawler.sampling.walkers import Kind
from crawler.sampling.walks import walk
from crawler.supply import Delivery, Need, Paging

PAGINGS = {"x": GRAPH_PAGING, "bluesky": Paging(100, 25, counts_in_lists=False)}
OF_COUNTS = ["followers_mean", "followers_at_least_2", "following_at_least_10"]


class Subject(GraphSource):
    """A graph with its true figures, and a hard budget."""

    def __init__(self, name: str, paging: Paging) -> None:
        network = mock_network() if name == "mock" else None
        super().__init__(network.graph if network else load_edges(name).graph, paging)
        self.budget = 0
        self.profiles = list(map(super().profile, range(len(self.graph))))
        self.questions, names = Questions(), OF_COUNTS
        if network:
            traits = {field: network.traits[field].tolist() for field in network.traits}
            for number, profile in enumerate(self.profiles):
                profile.fields.update({field: traits[field][number] for field in traits})
            local = f"location={traits['location'][0]}"
            self.questions = Questions(["verified", "posts"], [local])
            names = [*names, "verified_share", "posts_mean", f"share where {local}"]
            names += [f"posts_mean where {local}"]
        labels = self.graph.components()
        self.members = members = np.flatnonzero(labels == np.bincount(labels).argmax())
        self.variables = [v for v in Variables(self.profiles, self.questions) if v.name in names]
        self.truth = {v.name: mean(v, members, np.ones(len(members))) for v in self.variables}

    def profile(self, number: int) -> Profile:
        return self.profiles[number]

    def deliver(self, need: Need) -> Delivery:
        delivery = super().deliver(need)
        if self.requests.total() > self.budget:
            raise BudgetSpent
        return delivery


class NormalTally(Tally):
    """Plain normal intervals, for comparison."""

    def _margins(self, by_unit: Floats, *_: float) -> tuple[float, float]:
        centres = np.bincount(self.stratum, by_unit) / np.bincount(self.stratum).clip(1)
        margin = 1.96 * float(np.linalg.norm(by_unit - centres[self.stratum]))
        return margin, margin


def mean(variable: Variable, accounts: Ints, weights: Floats) -> float:
    weights = weights * variable.included[accounts]
    return (weights * variable.values[accounts]).sum() / weights.sum() if weights.any() else np.nan


def tour(subject: Subject, start: int, budget: int, seed: int) -> tuple[Estimates, bool] | None:
    """The estimates and whether a normal interval covers the size. None if the budget is hit."""
    subject.requests.clear()
    subject._looked_up[:] = False  # noqa: SLF001
    subject.budget = budget - 1
    view, survey = (
        View(subject.paging),
        Survey(subject.keys[[start]], budget, seed, subject.questions),
    )
    steps = Plan(view, subject.budget, seed).run(view.accounts(survey.starts))
    try:
        profiles, tally, facts = run_offline(steps, view, subject.deliver)[1]
    except BudgetSpent:
        return None
    _, low, high = NormalTally(**vars(tally)).size()
    estimates = run_offline(conclude(survey, profiles, tally, facts), view, subject.deliver)[1]
    return estimates, low <= len(subject.members) <= high


def walk_errors(subject: Subject, starts: Ints, budget: int) -> dict[str, float]:
    """The walk's mean squared errors."""
    graph, paging, rng = subject.graph, subject.paging, np.random.default_rng(0)
    rows, chains = graph.neighbours, np.arange(len(starts))
    sides = graph.followers.lengths, graph.following.lengths
    price = np.ceil(np.maximum(1, sides) / paging.page_size).sum(axis=0)
    price += 0 if paging.counts_in_lists else 1 / paging.lookup_size
    seen, spent = np.zeros((len(starts), len(graph)), bool), np.ones(len(starts))
    here, before, steps = starts, np.full(len(starts), -1), []
    while (spent <= budget).any() and len(steps) < 20 * budget:
        spent += price[here] * ~seen[chains, here]
        seen[chains, here] = True
        steps.append(np.where(spent <= budget, here, -1))
        degree, first = rows.lengths[here], rows.offsets[here]
        chosen = rows.members[
            first + (rng.random(len(here)) * (degree - (before >= 0))).astype(int)
        ]
        before, here = here, np.where(chosen == before, rows.members[first + degree - 1], chosen)
    paths = [path[path >= 0] for path in np.array(steps).T]
    paths = [path[len(path) // 20 :] for path in paths]
    return {
        v.name: np.nanmean(
            [(mean(v, p, 1 / rows.lengths[p]) - subject.truth[v.name]) ** 2 for p in paths]
        )
        for v in subject.variables
    }


def hits(results: list[Estimates], truth: dict[str, float]) -> dict[str, list[bool]]:
    given = {name: [r.figures[name] for r in results if name in r.figures] for name in truth}
    return {
        name: [low - 1e-9 <= truth[name] <= high + 1e-9 for _, low, high in intervals]
        for name, intervals in given.items()
        if intervals
    }


def coverage(by_name: dict[str, list[bool]]) -> str:
    if not by_name:
        return "- | -"
    pooled = np.concatenate(list(by_name.values())).mean()
    return f"{pooled:.1%} | {min(map(np.mean, by_name.values())):.1%}"


def measure_tours(subject: Subject, budget: int, seeds: int) -> tuple[str, list[bool], list[float]]:
    """The cells of a row, whether each interval covered, and each figure's ratio of errors."""
    starts = np.random.default_rng(0).choice(subject.members, seeds)
    runs = [tour(subject, start, budget, seed) for seed, start in enumerate(starts)]
    answered = [run for run in runs if run and run[0].figures]
    ours, normal = ([run[kind] for run in answered] for kind in (0, 1))
    truth = {"accounts": len(subject.members), **subject.truth}
    covered = hits(ours, truth)
    ratios = [
        np.mean([(r.figures[name].value - truth[name]) ** 2 for r in ours if name in r.figures])
        / error
        for name, error in walk_errors(subject, np.resize(starts, max(seeds, 400)), budget).items()
        if name in covered
    ]
    error = f"{geometric_mean(ratios):.2f} | {max(ratios):.2f}" if ratios else None
    stopped = runs.count(None)
    cells = f"{stopped} | {seeds - stopped - len(answered)} | {coverage(covered)}"
    cells += f" | {np.mean(normal):.1%} | {error}" if normal else " | - | - | -"
    return cells, [hit for row in covered.values() for hit in row], ratios


def measure_draws(subject: Subject, seeds: int) -> tuple[str, list[bool], list[float]]:
    samples = np.random.default_rng(0).choice(subject.members, (seeds, 1000))
    drawn = ([subject.profiles[number] for number in sample] for sample in samples)
    covered = hits(
        [from_sample(each, None, {}, subject.questions) for each in drawn], subject.truth
    )
    followers = subject.graph.followers.lengths[samples]
    errors = abs(followers.mean(axis=1) - subject.truth["followers_mean"])
    normal = errors <= 1.96 * followers.std(axis=1) / np.sqrt(1000)
    cells = f"- | - | {coverage(covered)} | {normal.mean():.1%} | - | -"
    return cells, [hit for row in covered.values() for hit in row], []


def measure_walk(subject: Subject, kind: str, seeds: int) -> tuple[str, list[bool], list[float]]:
    results, subject.budget = [], np.inf
    for seed, start in enumerate(np.random.default_rng(0).choice(subject.members, seeds)):
        view = View(subject.paging)
        steps = walk(view, Goal(subject.keys[[start]], 1000, 0.02, seed), kind)
        batches = [e for e in run_offline(steps, view, subject.deliver)[0] if isinstance(e, Batch)]
        profiles = [profile for batch in batches for profile in batch.profiles]
        weights = [weight for batch in batches for weight in batch.weights or ()]
        results.append(from_sample(profiles, weights or None, batches[-1].facts, subject.questions))
    covered = hits(results, subject.truth)
    cells = f"- | {sum(not result.figures for result in results)} | {coverage(covered)} | - | - | -"
    return cells, [hit for row in covered.values() for hit in row], []


def geometric_mean(ratios: list[float]) -> float:
    """A figure that was counted exactly would swamp the mean, so none counts as under 0.01."""
    return float(np.exp(np.log(np.maximum(ratios, 0.01)).mean()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("graphs", nargs="+", help="edge lists, or mock")
    parser.add_argument("--budgets", nargs="+", default=["3000", "1%", "3%", "draws"])
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--paging", choices=PAGINGS, default="x")
    arguments = parser.parse_args()
    print(
        "| Graph | Requests | Stopped | Refused | Coverage | Worst figure | Normal interval "
        "| Squared error over the walk's | Worst figure |\n" + "|---" * 9 + "|"
    )
    covered, ratios = [], []
    for name in arguments.graphs:
        subject = Subject(name, PAGINGS[arguments.paging])
        for budget in arguments.budgets:
            if budget == "draws":
                label, row = "1,000 draws", measure_draws(subject, arguments.seeds)
            elif budget in get_args(Kind):
                label, row = f"1,000 by `{budget}`", measure_walk(subject, budget, arguments.seeds)
            else:
                unit = len(subject.members) / 100 if budget.endswith("%") else 1
                requests = round(float(budget.removesuffix("%")) * unit)
                label, row = f"{requests:,}", measure_tours(subject, requests, arguments.seeds)
            print(f"| {Path(name).name} | {label} | {row[0]} |", flush=True)
            covered += row[1]
            ratios += row[2]
    error = f"{geometric_mean(ratios):.2f}" if ratios else "-"
    print(f"| Pooled | | | | {np.mean(covered):.1%} | | | {error} | |")


if __name__ == "__main__":
    main()
