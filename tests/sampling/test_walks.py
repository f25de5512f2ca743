from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.analysis.estimates import from_sample
from crawler.errors import BadInput
from crawler.sampling import walkers, walks
from crawler.sampling.events import Forecast
from crawler.sampling.options import WalkOptions
from crawler.sampling.walks import walk
from tests.support.messy import MessyNetwork, messy_networks
from tests.support.methods import component, draw, looks_uniform, star, transitions, undirected

KINDS = ["mh", "rw", "nbrw"]
MESSY = MessyNetwork.random(3, 25, density=2.5)


@settings(max_examples=25)
@given(messy_networks, st.booleans())
def test_metropolis_carries_the_same_flow_both_ways(network, counts_in_lists):
    matrix, _ = transitions(walkers.metropolis, network, 600, counts_in_lists=counts_in_lists)
    assert matrix.sum(axis=1) == pytest.approx(1)
    assert matrix == pytest.approx(matrix.T, abs=2 / 600)


def test_metropolis_follows_the_textbook_rule_on_clean_data():
    follows = [(0, 1), (1, 0), (0, 2), (3, 0), (2, 3), (3, 4), (0, 5)]
    matrix, degrees = transitions(walkers.metropolis, MessyNetwork.clean(6, follows), 120)
    for a, b in follows:
        assert matrix[a, b] == matrix[b, a] == 1 / max(degrees[a], degrees[b])


@pytest.mark.parametrize("counts_in_lists", [True, False])
def test_metropolis_refuses_a_hub_without_reading_it(counts_in_lists):
    options = WalkOptions(chains=1, burn_in=0, thin=1)
    drawn = draw(walk, star(900), 20, "mh", options, starts=[5], counts_in_lists=counts_in_lists)
    assert drawn.accounts == [5] * 20
    assert drawn.view.accounts_read == 1


@pytest.mark.parametrize("kind", KINDS)
def test_weighted_draws_are_uniform_on_a_messy_network(kind):
    drawn = draw(walk, MESSY, 6000, kind, WalkOptions(thin=41, burn_in=100))
    weights = np.array(drawn.weights or [1.0] * 6000)
    kept = np.random.default_rng(0).random(6000) < weights / weights.max()
    assert looks_uniform(np.extract(kept, drawn.accounts).tolist(), component(MESSY))
    assert looks_uniform(drawn.accounts, component(MESSY)) == (kind == "mh")


def test_the_non_backtracking_walk_turns_only_at_dead_ends():
    path = undirected(pairwise(range(4)))
    drawn = draw(walk, path, 8, "nbrw", WalkOptions(chains=1, burn_in=0, thin=1))
    assert drawn.accounts == [1, 2, 3, 2, 1, 0, 1, 2]
    assert drawn.table("trace") == [
        {"chain": 0, "step": step, "degree": degree}
        for step, degree in enumerate([2, 2, 1, 2, 2, 1, 2, 2], 1)
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_burn_in_and_thinning_pick_from_the_same_paths(kind):
    every = draw(walk, MESSY, 3 * 45, kind, WalkOptions(chains=3, burn_in=0, thin=1))
    some = draw(walk, MESSY, 3 * 10, kind, WalkOptions(chains=3, burn_in=5, thin=4))
    assert some.accounts == np.reshape(every.accounts, (45, 3))[8::4].ravel().tolist()
    assert len(some.table("trace")) == 3 * 40


@pytest.mark.parametrize("counts_in_lists", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_neither_deliveries_nor_restarts_change_the_draws(kind, counts_in_lists):
    run = {"counts_in_lists": counts_in_lists}
    whole = draw(walk, MESSY, 50, kind, **run)
    assert draw(walk, MESSY, 50, kind, dribble=1, **run).events == whole.events
    first = draw(walk, MESSY, 13, kind, **run)
    rest = draw(walk, MESSY, 50, kind, checkpoint=first.batches[-1].checkpoint, dribble=2, **run)
    assert first.accounts + rest.accounts == whole.accounts
    assert rest.facts == whole.facts
    for drawn in (whole, rest):
        assert sum(isinstance(event, Forecast) for event in drawn.events) == 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "network", [MessyNetwork.clean(1, []), star(1), star(4), undirected(pairwise(range(4)))]
)
def test_default_thinning_misses_no_side_of_a_periodic_network(kind, network):
    assert set(draw(walk, network, 100, kind).accounts) == set(component(network))


def test_a_start_that_holds_its_walkers_lengthens_the_pilot():
    facts = draw(walk, star(700), 4, "mh", starts=[5]).facts
    assert min(facts["burn_in"], facts["thin"]) > 700


def test_walks_that_sat_still_get_no_intervals():
    drawn = draw(walk, star(700), 60, "mh", WalkOptions(burn_in=0, thin=1), starts=[5])
    estimates = from_sample(drawn.profiles, None, drawn.facts)
    assert "hardly moved" in estimates.refused["followers_mean"]
    assert not drawn.facts["converged"]


def test_chains_that_disagree_are_reported():
    apart = undirected(
        [(0, 1), (1, 2), (2, 0)] + [(a, b) for a in range(3, 12) for b in range(3, a)]
    )
    options = WalkOptions(burn_in=10, thin=5)
    split = draw(walk, apart, 200, "rw", options, starts=[0, 3]).facts
    assert (split["converged"], split["effective_size"] < 10) == (False, True)
    assert "chains disagree" in split["caveat"]
    assert draw(walk, MESSY, 200, "rw").facts["converged"]


def test_the_trace_is_bounded(monkeypatch):
    monkeypatch.setattr(walks, "TRACE_ROWS", 100)
    trace = draw(walk, MESSY, 80, "mh", WalkOptions(chains=2, burn_in=7, thin=9)).table("trace")
    for chain in range(2):
        assert [row["step"] for row in trace if row["chain"] == chain] == list(range(1, 51))


@pytest.mark.parametrize("options", [{"chains": 0}, {"thin": 0}, {"burn_in": -1}])
def test_impossible_options_are_refused(options):
    with pytest.raises(BadInput, match="must be from"):
        WalkOptions(**options)
