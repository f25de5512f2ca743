import numpy as np
import pytest

from adapters.fake.directory import Directory
from adapters.fake.mock import evolve, mock_network
from adapters.fake.network import Network, Status
from adapters.fake.options import Faults
from adapters.fake.shown import Shown
from crawler.accounts import Side
from crawler.graphs.graph import Graph


def path_of(*names):
    numbers = np.arange(len(names))
    return Network(Graph.from_edges(names, numbers[:-1], numbers[1:], directed=True))


def test_the_mock_is_seeded():
    first, again, other = (mock_network(500, seed).follows() for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_the_mock_is_hard_to_sample_in_the_ways_that_a_real_network_is():
    network = mock_network()
    graph, (tails, heads) = network.graph, network.follows()
    assert graph.followers.lengths.max() > 100 * np.median(graph.followers.lengths)
    mutual = np.isin(tails * len(graph) + heads, heads * len(graph) + tails)
    assert 0.2 < mutual.mean() < 0.7
    location, verified = network.traits["location"], network.traits["verified"]
    assert np.mean(location[tails] == location[heads]) > 0.6
    assert verified[location == "Ottawa"].mean() > 3 * verified[location == "Oslo"].mean()
    assert 0.02 < np.mean(network.status == Status.PRIVATE) < 0.06


@pytest.mark.parametrize("size", [2, 30, 3000])
def test_account_1_of_the_mock_is_a_good_start(size):
    for seed in range(5):
        network = mock_network(size, seed)
        assert len(network.population(network.number("1"))) >= 0.5 * size


def test_days_change_the_mock_but_not_its_size():
    network = mock_network(3000)
    before = network.population(0), network.traits["verified"].mean(), network.graph
    for day in range(30):
        evolve(network, day)
    assert not np.array_equal(network.population(0), before[0])
    assert len(network.population(0)) == pytest.approx(len(before[0]), rel=0.03)
    assert network.traits["verified"].mean() > before[1] + 0.15
    assert network.graph.edge_count == pytest.approx(before[2].edge_count, rel=0.05)
    assert not np.array_equal(network.graph.following[0], before[2].following[0])


def test_the_population_follows_changes():
    network = path_of(*"abcde")
    network.set_status(2, Status.PRIVATE)
    assert network.population(0).tolist() == [0, 1]
    assert network.population(0, private=True).tolist() == [0, 1, 2, 3, 4]
    network.follow(4, 0)
    network.unfollow(0, 1)
    assert network.members(0, Side.FOLLOWERS).tolist() == [4]
    assert network.population(0).tolist() == [0, 3, 4]
    assert network.graph.followers[0].tolist() == [4]


@pytest.mark.parametrize("huge_ids", [False, True])
def test_any_names_get_distinct_ids_and_handles(huge_ids):
    names = ["7", "007", "user7", "George Fox", "george-fox", "李", "王", "9" * 19, "9" * 25]
    directory = Directory(path_of(*names, "9223372000000000001"), huge_ids=huge_ids)
    for number in range(len(names) + 1):
        assert directory.by_id(directory.id(number)) == number
        assert directory.by_handle(directory.handle(number).upper()) == number
        assert len(directory.handle(number)) <= 15
    assert directory.handle(3) == "George_Fox"
    assert (directory.id(1) == "007") != huge_ids


def test_data_faults_bend_what_is_shown_by_their_share():
    network = mock_network(3000)
    network.status[:] = Status.OPEN
    shown = Shown(network, Faults(one_sided=0.2, wrong_counts=0.3))
    following, followers = (
        {(n, member) for n in range(3000) for member in shown.members(n, side, 0, 3000)}
        for side in Side
    )
    one_sided = following ^ {(tail, head) for head, tail in followers}
    assert len(one_sided) / network.graph.edge_count == pytest.approx(0.2, abs=0.02)
    counts = [shown.count(n, Side.FOLLOWING) for n in range(3000)]
    assert 0.2 < np.mean(counts != network.graph.following.lengths) < 0.32


def test_a_giants_fans_exist_only_when_asked_for():
    shown = Shown(path_of("1", "2"), Faults(giant=30_000_000))
    assert shown.count(1, Side.FOLLOWERS) == 30_000_001
    assert shown.members(1, Side.FOLLOWERS, 0, 3) == [0, 2, 3]
    assert shown.members(1, Side.FOLLOWERS, 30_000_000, 9) == [30_000_000, 30_000_001]
    assert shown.members(30_000_001, Side.FOLLOWING, 0, 9) == [1]
    assert shown.status(30_000_002) is Status.GONE
    assert shown.population(1).tolist() == [1]
