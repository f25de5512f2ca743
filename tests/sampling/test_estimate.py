from functools import cache

import numpy as np
import pytest

from benchmarks.networks import social
from crawler.analysis.questions import Questions
from crawler.graphs.source import GRAPH_PAGING, GraphSource
from crawler.sampling.core import Core
from crawler.sampling.estimate import Survey, estimate
from crawler.sampling.estimate.census import Census
from crawler.sampling.estimate.selection import capped, systematic
from crawler.sampling.estimate.tours import Wave
from crawler.sampling.events import Forecast
from crawler.sampling.offline import run_offline
from crawler.sampling.randomness import stream
from crawler.sampling.view import View
from crawler.supply import Paging
from tests.support.messy import MessyNetwork, MessySource
from tests.support.methods import star, undirected

WITHOUT_COUNTS = Paging(100, 25, counts_in_lists=False)
large_graph = cache(lambda: social(12_000))


def run(source, budget, seed=1, **survey):
    view = View(source.paging)
    steps = estimate(view, Survey(source.keys[:1], budget, seed, **survey))
    return run_offline(steps, view, source.deliver)


def worst_weight(seed, checks=0.6, **delivery):
    """How far from 1, or from 0 outside the population, one wave weighs any account."""
    network = MessyNetwork.random(seed, 14, density=2.2, mess=0.25)
    source = MessySource(network, **delivery)
    view = View(source.paging)
    core, accounts = Core(view), view.accounts(source.keys)
    run_offline(core.absorb(accounts[:1]), view, source.deliver)
    wave = Wave(core, Census(view), stream(seed, "test"), checks)
    run_offline(wave.run(30_000), view, source.deliver)
    _, account, weight = wave.terms()
    weights = np.bincount(account, weight, 14)[accounts] + (core.places(accounts) >= 0)
    readable, population = sorted(set(range(14)) - network.unreadable), network.population([0])
    return max(abs(weights[x] - (x in population)) for x in readable)


@pytest.mark.parametrize("counts_in_lists", [True, False])
@pytest.mark.parametrize("seed", range(1, 7))
def test_tours_count_each_account_of_a_messy_network_once(seed, counts_in_lists):
    assert worst_weight(seed, counts_in_lists=counts_in_lists) < 0.07


def test_tours_that_trusted_links_to_known_accounts_would_fail_that():
    assert max(worst_weight(seed, checks=1e-12) for seed in range(1, 7)) > 0.2


def test_systematic_choice_keeps_each_expectation_and_the_total():
    expected = capped(np.array([50, 0, 1, 2, 3.0]), 3)
    assert expected == pytest.approx([1, 0, 1 / 3, 2 / 3, 1])
    chosen = np.array([systematic(expected, (cell + 0.5) / 30) for cell in range(30)])
    assert np.bincount(chosen.ravel()) / 30 == pytest.approx(expected)


@pytest.mark.parametrize("paging", [GRAPH_PAGING, WITHOUT_COUNTS])
def test_intervals_cover_the_truth_within_the_budget(paging):
    graph = large_graph()
    odd = Questions(functions={"odd": lambda profile: int(profile.id) % 2})
    truth = {
        "accounts": len(graph),
        "followers_mean": graph.followers.lengths.mean(),
        "followers_at_least_5": (graph.followers.lengths >= 5).mean(),
        "odd": 0.5,
    }
    hits, widths = [], []
    for seed in range(8):
        source = GraphSource(graph, paging)
        events, estimates = run(source, 1000, seed, questions=odd)
        assert 750 < source.requests.total() <= 1000
        assert sum(isinstance(event, Forecast) for event in events) == 1
        for name, value in truth.items():
            _, low, high = estimates.figures[name]
            widths.append((high - low) / value)
            hits.append(low <= value <= high)
    assert np.mean(hits) > 0.9
    assert np.median(widths) < 0.5


@pytest.mark.parametrize("counts_in_lists", [True, False])
def test_deliveries_do_not_change_the_estimates(counts_in_lists):
    network = MessyNetwork.random(2, 700, density=4)
    whole, dribbled = (
        run(MessySource(network, counts_in_lists=counts_in_lists, dribble=dribble), 500)
        for dribble in (None, 1)
    )
    assert whole == dribbled
    size = whole[1].figures["accounts"]
    assert size.low < len(network.population([0])) < size.high


@pytest.mark.parametrize("counts_in_lists", [True, False])
@pytest.mark.parametrize("network", [MessyNetwork.clean(1, []), star(4), star(60)])
def test_a_network_that_the_budget_can_read_is_counted_exactly(network, counts_in_lists):
    _, estimates = run(MessySource(network, counts_in_lists=counts_in_lists), 300)
    size = len(network.counts)
    assert estimates.facts["exact"]
    assert estimates.figures["accounts"] == (size, size, size)
    assert estimates.figures["followers_mean"] == pytest.approx([2 - 2 / size] * 3)


@pytest.mark.parametrize("budget", [1, 10, 60])
def test_too_small_a_budget_is_refused(budget):
    _, estimates = run(GraphSource(large_graph()), budget)
    assert not estimates.figures
    assert "too little data" in estimates.refused["followers_mean"]


def test_finding_nothing_leaves_room_for_a_group_like_the_known_ones():
    # Five fans of 200 accounts. The last hangs on one link, from an account that looks dull.
    hubs = range(0, 1000, 200)
    edges = [(hub, hub + n) for hub in hubs for n in range(1, 200)]
    edges += [
        (hub + n, hub + (n + gap) % 199 + 1)
        for hub in hubs
        for n in range(1, 200)
        for gap in (0, 1)
    ]
    network = undirected([*edges, (0, 200), (0, 400), (0, 600), (650, 850)])
    network.counts[650] -= 4
    sizes = [run(MessySource(network), 500, seed)[1].figures["accounts"] for seed in range(3)]
    assert min(size.value for size in sizes) < 810
    assert all(size.low <= 1000 <= size.high for size in sizes)


def test_the_size_can_be_withheld():
    _, estimates = run(MessySource(star(4)), 100, size=False)
    assert "accounts" not in estimates.figures
    assert "followers_mean" in estimates.figures
