from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import chisquare

from benchmarks.networks import ring, social, with_groups
from benchmarks.true_law import AuditedSampler, Truth, distance_from_uniform
from crawler.errors import PastwalkError
from crawler.graphs.source import GraphSource
from crawler.sampling.cftp import cftp
from crawler.sampling.chain import Chain
from crawler.sampling.core import Core
from crawler.sampling.events import Batch, Forecast
from crawler.sampling.evidence import HORIZONS, Outlook, Tally
from crawler.sampling.goal import Goal
from crawler.sampling.offline import run_offline
from crawler.sampling.passes import Round
from crawler.sampling.randomness import stream
from crawler.sampling.view import View
from crawler.supply import Paging
from tests.support.messy import MessyNetwork, MessySource


def run(source, count, tolerance, seed=1, checkpoint=None):
    view = View(source.paging)
    goal = Goal(source.keys[:1], count, tolerance, seed, checkpoint)
    events, _ = run_offline(cftp(view, goal), view, source.deliver)
    return [event for event in events if isinstance(event, Batch)], view, events


def ids(batches):
    return [int(profile.id) for batch in batches for profile in batch.profiles]


def one_round(source, horizon, tries):
    view = View(source.paging)
    core = Core(view)
    run_offline(core.absorb(view.accounts(source.keys[5:7])), view, source.deliver)
    round_ = Round(Chain(core, 0.8, horizon), stream(4, "test"), tries, longest=10**6)
    run_offline(round_.steps, view, source.deliver)
    drawn = source.numbers(view.keys[round_.drawn])
    return round_, np.bincount(drawn, minlength=len(source.graph))


@pytest.fixture(scope="module")
def messy():
    return MessyNetwork.random(7, 2500, density=2.5)


def test_a_round_is_uniform_from_far_back_and_not_from_nearby():
    source = GraphSource(social(80))
    assert chisquare(one_round(source, 600, 600_000)[1]).pvalue > 0.01
    assert chisquare(one_round(source, 12, 200_000)[1]).pvalue < 1e-9


def test_power_iteration_gives_a_short_rounds_law_and_trips_bound_its_bias():
    source = GraphSource(social(80))
    round_, observed = one_round(source, int(HORIZONS[0]), 400_000)
    law = Truth(source).cftp_law(round_.chain)
    assert chisquare(observed, law * observed.sum()).pvalue > 0.01
    assert chisquare(observed).pvalue < 1e-9
    measured = Outlook([Tally.of(round_, 0)], 2).shares_beyond[0]
    assert 0.02 < distance_from_uniform(law) < measured


def mean_distance_and_estimate(seeds):
    source = GraphSource(with_groups(20_000, share=0.15, power=2.0))
    truth, runs = Truth(source), []
    for seed in range(seeds):
        view = View(source.paging)
        sampler = AuditedSampler(view, Goal(source.keys[:1], 200, 0.05, seed))
        events, _ = run_offline(sampler.run(), view, source.deliver)
        runs.append((sampler.true_distance(truth, rounds=2), events[-1].facts["bias_estimate"]))
        assert view.accounts_read < len(source.graph) / 2
    return np.mean(runs, axis=0)


def test_the_true_distance_is_within_the_estimate_and_the_tolerance_on_average():
    distance, estimate = mean_distance_and_estimate(seeds=18)
    assert 0 < distance < estimate <= 0.05


def test_a_sampler_that_ignores_long_trips_is_not(monkeypatch):
    monkeypatch.setattr(Tally, "excess", np.zeros((2, len(HORIZONS))))
    distance, estimate = mean_distance_and_estimate(seeds=3)
    assert estimate <= 0.05 < distance


@pytest.mark.parametrize("counts_in_lists", [True, False])
def test_the_order_of_deliveries_changes_nothing(messy, counts_in_lists):
    runs = [
        run(MessySource(messy, counts_in_lists=counts_in_lists, dribble=dribble), 60, 0.1)
        for dribble in (None, 1, 2)
    ]
    assert not runs[0][0][-1].facts["exact"]
    assert runs[0][0] == runs[1][0] == runs[2][0]
    assert runs[0][1].accounts_read == runs[1][1].accounts_read == runs[2][1].accounts_read
    assert not set(ids(runs[0][0])) & messy.unreadable


@pytest.mark.parametrize("counts_in_lists", [True, False])
def test_a_checkpoint_leads_to_the_same_later_batches(counts_in_lists):
    source = GraphSource(social(30_000), Paging(100, 25, counts_in_lists))
    batches, _, _ = run(source, 700, 0.1)
    assert len(batches) > 2
    assert not batches[-1].facts["exact"]
    assert run(source, 700, 0.1, checkpoint=batches[0].checkpoint)[0] == batches[1:]
    assert len(ids(run(source, 705, 0.1, checkpoint=batches[-1].checkpoint)[0])) == 5


def test_trips_go_on_while_the_core_waits_for_counts():
    source, needs = GraphSource(social(10_000), Paging(100, 25, counts_in_lists=False)), []
    view = View(source.paging)
    steps = cftp(view, Goal(source.keys[:1], 100, 0.1, seed=1))
    run_offline(steps, view, lambda need: needs.append(need) or source.deliver(need))
    assert any(len(need.reads) and len(need.profiles) for need in needs)


def test_another_seed_gives_other_draws(messy):
    assert ids(run(MessySource(messy), 20, 0.1, 1)[0]) != ids(
        run(MessySource(messy), 20, 0.1, 2)[0]
    )


def test_the_forecast_comes_once_before_any_draw_and_is_about_right():
    _, view, events = run(GraphSource(social(60_000)), 1000, 0.02)
    forecast, batch = (event for event in events if isinstance(event, Forecast | Batch))
    assert isinstance(batch, Batch)
    assert 0.4 < forecast.accounts_to_read / view.accounts_read < 2


@pytest.mark.parametrize(
    ("size", "follows"),
    [
        (1, []),
        (5, [(0, 1), (2, 1), (2, 3), (4, 3)]),
        (150, [(leaf, 1) for leaf in range(150)]),
        (120, [(a, b) for a in range(60) for b in range(60, 120) if (a + b) % 7 == 0 or a < 2]),
    ],
    ids=["alone", "five", "star", "bipartite"],
)
def test_small_components_are_drawn_exactly(size, follows):
    batches, _, _ = run(MessySource(MessyNetwork.clean(size, follows)), 3000, 0.01)
    drawn = Counter(ids(batches))
    assert (batches[-1].facts["exact"], batches[-1].facts["bias_estimate"]) == (True, 0)
    assert (sorted(drawn), drawn.total()) == (list(range(size)), 3000)
    assert size == 1 or chisquare(list(drawn.values())).pvalue > 0.01


def test_a_ring_is_read_whole():
    batches, view, _ = run(GraphSource(ring(1000)), 100, 0.05)
    assert batches[-1].facts["exact"]
    assert view.accounts_read == 1000


def test_a_population_that_has_gone_is_an_error():
    network = replace(MessyNetwork.clean(1, []), unreadable={0})
    with pytest.raises(PastwalkError, match="unreadable"):
        run(MessySource(network), 5, 0.1)
