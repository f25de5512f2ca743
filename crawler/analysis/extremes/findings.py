"""Everything that the data supports about a tail and about walks, ready to print or plot."""

from dataclasses import dataclass

import numpy as np

from crawler.analysis.extremes import hitting, tails
from crawler.analysis.extremes.bootstrap import MIN_VALUES, Bootstrap, double_bootstrap
from crawler.analysis.extremes.clusters import ExtremalIndex, extremal_index
from crawler.analysis.extremes.hitting import Chance, Maximum, Measured, Prediction
from crawler.analysis.extremes.sample import Ranked
from crawler.analysis.extremes.tails import Bin, TailIndex, Verdict
from crawler.analysis.extremes.walks import WALKS, Network, Search
from crawler.arrays import Floats
from crawler.errors import BadInput

HUB_LEVEL = 0.99
_SEARCHES = 4_000


@dataclass(frozen=True)
class Tail:
    """The tail of the positive values.

    Attributes:
        k: How many of the largest values the estimates use.
        threshold: The next value down, X(k+1).
        bootstrap: How k was chosen, unless it was given.
        hill_curve: Pairs of k and Hill's alpha.
        mean_excess: Pairs of a threshold and the mean excess over it.
        metropolis_rate: v in n^-v, the convergence of a Metropolis walk on an unbounded line with
            this tail (Jarner and Roberts 2007), by proposal: "finite_variance", or "cauchy".
    """

    k: int
    threshold: float
    hill: TailIndex
    ratio: TailIndex
    moment: TailIndex
    verdict: Verdict
    bootstrap: Bootstrap | None
    hill_curve: list[tuple[int, float]]
    mean_excess: list[tuple[float, float]]
    overlay: list[Bin]
    metropolis_rate: dict[str, float] | None


@dataclass(frozen=True)
class Walk:
    """How one walk meets hubs. A part is None where the data is too thin for it.

    Attributes:
        steps: The length of the trace.
        short_chains: Whether it joins chains that are short beside the wait for a hub, which
            makes theta come out high and the predicted wait low.
        hub_degree: Hubs are the accounts above it.
        measured: H of fresh walkers from a stationary start, to set beside `predicted`.
        from_uniform_start: H from a uniform account, which is the fair way to rank walks.
    """

    name: str
    steps: int
    short_chains: bool
    hub_degree: float
    extremal_index: ExtremalIndex | None
    predicted: Prediction | None
    measured: Measured | None
    from_uniform_start: Measured | None
    distribution: list[Chance]
    maxima: list[Maximum]


def find_tail(sample: Ranked, k: int | None = None, seed: int = 0) -> Tail | None:
    """None if k is not given and there are too few positive values to choose it."""
    positive, bootstrap = sample.exceedances(0), None
    if k is None:
        if positive < MIN_VALUES:
            return None
        bootstrap = double_bootstrap(sample, seed)
        k = bootstrap.k
    if not 1 <= k < positive:
        raise BadInput(f"k must be at least 1 and below {positive:,}, the accounts with any links")
    threshold, hill = float(sample.values[k]), tails.hill(sample, k)
    ks = tails.log_spaced(min(5, k), max(k, positive // 2), 60).tolist()
    thresholds = np.unique(sample.values[tails.log_spaced(1, positive, 120) - 1]).tolist()
    return Tail(
        k=k,
        threshold=threshold,
        hill=hill,
        ratio=tails.ratio(sample, threshold),
        moment=tails.moment(sample, k),
        verdict=tails.verdict(sample),
        bootstrap=bootstrap,
        hill_curve=[(j, alpha) for j in ks if (alpha := tails.hill(sample, j).alpha)],
        mean_excess=[
            (u, tails.mean_excess(sample, u))
            for u in thresholds
            if sample.exceedances(u) >= tails.MIN_EXCEEDANCES
        ],
        overlay=tails.overlay(sample, threshold, hill.alpha),
        metropolis_rate={"finite_variance": hill.alpha / 2, "cauchy": hill.alpha}
        if hill.alpha
        else None,
    )


def study_trace(name: str, trace: Floats, chains: int, weights: Floats | None) -> Walk | None:
    """A crawl's own walk, or None if it met too few hubs. Weights undo its pull towards them."""
    hub_degree = Ranked.of(trace, weights).high_threshold(HUB_LEVEL)
    if hub_degree is None:
        return None
    walk = _walk(name, trace, chains, hub_degree, None)
    return walk if walk.predicted or walk.extremal_index else None


def compare_walks(network: Network, degrees: Floats, seed: int = 0) -> list[Walk]:
    """Race the four walks to the same hubs. Empty if the component's degrees are all equal."""
    highest = Ranked.of(degrees[network.component]).high_threshold(1)
    if highest is None:
        return []
    hub_degree = min(highest, Ranked.of(degrees).quantile(HUB_LEVEL))
    is_hub, found = degrees > hub_degree, []
    randoms = np.random.default_rng(seed).spawn(len(WALKS))
    for (name, kind), random in zip(WALKS.items(), randoms, strict=True):
        walk = kind(network, random)
        trace = degrees[walk.trace()]
        stationary = walk.search(is_hub, *walk.stationary_start(_SEARCHES))
        uniform = walk.search(is_hub, *walk.uniform_start(_SEARCHES))
        found.append(_walk(name, trace, walk.trace_shape[0], hub_degree, (stationary, uniform)))
    return found


def _walk(
    name: str, trace: Floats, chains: int, hub_degree: float, searches: tuple[Search, Search] | None
) -> Walk:
    """`searches` holds the hitting times from both starts, where the whole network is at hand."""
    ranked, exceeds = Ranked.of(trace), trace > hub_degree
    index, predicted = extremal_index(trace, ranked), hitting.predict(exceeds)
    measured = [Measured.of(*search) for search in searches] if searches else None
    observed = searches[0].times if searches else hitting.waits(exceeds)
    return Walk(
        name=name,
        steps=len(trace),
        short_chains=bool(predicted and len(trace) / chains < 10 * predicted.mean),
        hub_degree=hub_degree,
        extremal_index=index,
        predicted=predicted,
        measured=measured[0] if measured else None,
        from_uniform_start=measured[1] if measured else None,
        distribution=hitting.distribution(predicted, observed) if predicted else [],
        maxima=hitting.maxima(ranked, index.theta, complete=bool(searches)) if index else [],
    )
