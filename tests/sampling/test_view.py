from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest, pearsonr

from crawler.sampling.cells import UNWALKABLE
from crawler.sampling.events import read
from crawler.sampling.numbering import Numbering
from crawler.sampling.offline import run_offline
from crawler.sampling.randomness import branch, stream, uniform
from crawler.sampling.view import View
from tests.support.messy import MessySource, messy_networks


@given(messy_networks, st.integers(0, 9))
def test_a_slot_is_walkable_if_both_ends_list_the_same_follow(network, dribble):
    source = MessySource(network, dribble=dribble)
    view = View(source.paging)
    accounts = view.accounts(source.keys)
    run_offline(read(view, accounts), view, source.deliver)
    owner, slots = np.repeat(accounts, view.degree[accounts]), view.slots(accounts)
    back = view.way_back(owner, slots)
    near, far, back = (each[back != UNWALKABLE] for each in (owner, view.neighbour[slots], back))
    assert (view.neighbour[view.first_slot[far] + back] == near).all()
    number = np.argsort(accounts)
    expected = [(x, y) for x in range(len(accounts)) for y in sorted(network.walkable(x))]
    assert sorted(zip(number[near].tolist(), number[far].tolist(), strict=True)) == expected


@given(messy_networks, st.sampled_from([1, 48]))
def test_one_slot_at_a_time_finds_the_same_way_back(network, short_list):
    source = MessySource(network)
    whole, single = View(source.paging), View(source.paging)
    for view in whole, single:
        run_offline(read(view, accounts := view.accounts(source.keys)), view, source.deliver)
    owner, slots = np.repeat(accounts, whole.degree[accounts]), whole.slots(accounts)
    with patch("crawler.sampling.cells._SHORT_LIST", short_list):
        found = list(map(single.cells.way_back, owner.tolist(), slots.tolist()))
    assert found == whole.way_back(owner, slots).tolist()


def test_numbers_are_dense_and_stable_through_collisions_and_growth():
    rng, numbering, seen = np.random.default_rng(0), Numbering(), {}
    for _ in range(12):
        keys = rng.integers(0, 9000, 1500) << rng.choice([0, 5], 1500)
        for key, number in zip(keys.tolist(), numbering.numbers(keys).tolist(), strict=True):
            assert seen.setdefault(key, number) == number
    assert sorted(seen.values()) == list(range(numbering.size))
    assert numbering.keys[list(seen.values())].tolist() == list(seen)


def test_random_numbers_are_uniform_and_unrelated_across_labels():
    draws = branch(stream(1, "test"), np.arange(50_000))
    first, second = uniform(draws, 0), uniform(draws, 1)
    assert kstest(first, "uniform").pvalue > 0.01 > kstest(first**1.05, "uniform").pvalue
    assert pearsonr(first, second).pvalue > 0.01
    assert pearsonr(first[1:], first[:-1]).pvalue > 0.01


@given(st.integers(0, 2**64 - 1), st.integers(-(2**63), 2**63 - 1))
def test_one_stream_gives_the_numbers_of_an_array_of_them(bits, label):
    streams = np.array([bits], np.uint64)
    assert [branch(bits, label)] == branch(streams, label).tolist()
    assert [uniform(bits, label)] == uniform(streams, label).tolist()
