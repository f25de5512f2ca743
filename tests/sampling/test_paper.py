from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawler.errors import PastwalkError
from crawler.sampling.coupling import equal_intervals, metropolis_intervals, with_offsets
from crawler.sampling.events import Forecast
from crawler.sampling.links import Links
from crawler.sampling.offline import run_offline
from crawler.sampling.options import PaperOptions
from crawler.sampling.paper import paper
from crawler.sampling.view import View
from tests.support.messy import MessyNetwork, MessySource, messy_networks
from tests.support.methods import component, draw, looks_uniform, star, transitions, undirected

# A triangle with a tail, and a leaf on its hub.
KITE = undirected([(0, 1), (1, 2), (2, 0), (0, 3), (3, 4), (0, 5)])
MESSY = MessyNetwork.random(3, 25, density=2.5)


def ring(size):
    return undirected(pairwise([*range(size), 0]))


def test_the_update_function_of_example_1():
    # The example moves from state 1 with 0.4 each way, which is 1/k for neighbours of k = 2.5.
    network = undirected([(0, 1), (1, 2)])
    network.counts = [5, 4, 5]
    source = MessySource(network)
    view = View(source.paging)
    accounts = view.accounts(source.keys)
    links = Links(view, accounts[1:2])
    run_offline(links.read(accounts), view, source.deliver)
    first, second = view.in_key_order(accounts[::2])
    update = metropolis_intervals(links)
    moves = [update(accounts[1], number) for number in (0.001, 0.4, 0.401, 0.8, 0.801, 1.0)]
    assert moves == [first, first, second, second, accounts[1], accounts[1]]


@settings(max_examples=25)
@given(messy_networks, st.booleans())
def test_equations_10_and_15_carry_the_same_flow_both_ways(network, counts_in_lists):
    def rule(links):
        return with_offsets(links.cells, metropolis_intervals(links), seed=4)

    matrix, _ = transitions(rule, network, 600, counts_in_lists=counts_in_lists)
    assert matrix.sum(axis=1) == pytest.approx(1)
    assert matrix == pytest.approx(matrix.T, abs=2 / 600)


def test_equation_7_gives_each_neighbour_an_equal_interval():
    matrix, degrees = transitions(equal_intervals, KITE, 12)
    for account, listed in enumerate(KITE.following):
        assert matrix[account, listed].tolist() == [1 / degrees[account]] * len(listed)


@pytest.mark.parametrize("states", [6, 16])
def test_it_is_exact_from_the_whole_of_a_small_graph(states):
    drawn = draw(paper, KITE, 900, PaperOptions(states))
    assert drawn.facts["exact"]
    assert looks_uniform(drawn.accounts, range(6))


def test_the_random_walk_update_is_exact_only_with_its_weights():
    drawn = draw(paper, KITE, 900, PaperOptions(update="rw"))
    kept = np.random.default_rng(0).random(900) < drawn.weights
    assert looks_uniform(np.extract(kept, drawn.accounts).tolist(), range(6))
    assert not looks_uniform(drawn.accounts, range(6))


def test_it_is_exact_on_a_messy_graph():
    network = MessyNetwork.random(12, 10, density=2.5, mess=0.2)
    drawn = draw(paper, network, 500, counts_in_lists=False)
    assert len(component(network)) > 4
    assert looks_uniform(drawn.accounts, component(network))


def test_from_few_states_it_says_that_it_is_approximate_and_gives_its_steps():
    drawn = draw(paper, MESSY, 9, PaperOptions(states=3))
    table = drawn.table("coalescence")
    assert not drawn.facts["exact"]
    assert "approximate" in drawn.facts["caveat"]
    assert [row["draw"] for row in table] == list(range(1, 10))
    assert all(row["steps"].bit_count() == 1 and row["start_states"] >= 3 for row in table)
    assert drawn.facts["median_steps"] == np.median([row["steps"] for row in table])


@pytest.mark.parametrize("counts_in_lists", [True, False])
@pytest.mark.parametrize(
    "options", [PaperOptions(4), PaperOptions(20), PaperOptions(99), PaperOptions(4, "rw")]
)
def test_neither_deliveries_nor_restarts_change_the_draws(options, counts_in_lists):
    run = {"counts_in_lists": counts_in_lists}
    whole = draw(paper, MESSY, 8, options, **run)
    assert draw(paper, MESSY, 8, options, dribble=1, **run).events == whole.events
    rest = draw(paper, MESSY, 8, options, checkpoint=whole.batches[2].checkpoint, dribble=2, **run)
    assert rest.accounts == whole.accounts[3:]
    assert rest.table("coalescence") == whole.table("coalescence")[3:]
    for drawn in (whole, rest):
        assert sum(isinstance(event, Forecast) for event in drawn.events) == 1


@pytest.mark.parametrize(
    ("network", "update"),
    [(MessyNetwork.clean(1, []), "mh"), (star(4), "mh"), (star(30), "mh"), (ring(21), "rw")],
)
def test_awkward_shapes_coalesce(network, update):
    drawn = draw(paper, network, 5, PaperOptions(update=update))
    assert len(drawn.accounts) == 5


@pytest.mark.parametrize(
    ("network", "update"), [(star(1), "mh"), (ring(8), "mh"), (star(40), "rw")]
)
def test_a_periodic_chain_ends_with_a_message(network, update):
    with pytest.raises(PastwalkError, match=r"cannot coalesce.*bipartite"):
        draw(paper, network, 5, PaperOptions(update=update))


def test_a_large_bipartite_network_is_not_walked_for_long():
    pairs = np.random.default_rng(0).integers(400, size=(2400, 2)) * 2 + [0, 1]
    with pytest.raises(PastwalkError, match="bipartite"):
        draw(paper, undirected(map(tuple, pairs.tolist())), 1, PaperOptions(update="rw"))


def test_starts_that_are_not_connected_end_with_a_message():
    apart = undirected([(0, 1), (1, 2), (3, 4), (4, 5)])
    with pytest.raises(PastwalkError, match="not connected"):
        draw(paper, apart, 5, starts=[0, 3])
