import numpy as np
import pytest

from crawler.analysis.extremes.findings import compare_walks
from crawler.analysis.extremes.walks import JUMP, WALKS, Network
from crawler.graphs.graph import Graph
from tests.support.degrees import real_graph


def network_of(graph):
    labels = graph.components()
    component = np.flatnonzero(labels == np.bincount(labels).argmax())
    return Network(graph.neighbours.offsets, graph.neighbours.members, component)


def graph_of(tails, heads):
    ids = list(map(str, range(max(*tails, *heads) + 1)))
    return Graph.from_edges(ids, np.array(tails), np.array(heads), directed=False)


def transitions(name, rows):
    """The walk's matrix from its definition, and the account of each state."""
    size, degrees = len(rows.lengths), rows.lengths
    if name == "non-backtracking":
        links = [(tail, head) for tail in range(size) for head in rows[tail]]
        onward = [
            [start == head and (end != tail or degrees[head] == 1) for start, end in links]
            for tail, head in links
        ]
        return onward / np.sum(onward, axis=1, keepdims=True), np.array(links)[:, 1]
    matrix = np.array([np.isin(range(size), rows[row]) / degrees[row] for row in range(size)])
    if name == "pagerank":
        matrix = (1 - JUMP) * matrix + JUMP / size
    if name == "metropolis":
        matrix *= np.minimum(1, degrees[:, None] / degrees)
        matrix += np.diag(1 - matrix.sum(axis=1))
    return matrix, np.arange(size)


@pytest.mark.parametrize("name", WALKS)
def test_searches_agree_with_the_linear_solve(name):
    random = np.random.default_rng(1)
    tails = [*range(1, 40), *random.integers(0, 40, 12)]
    graph = graph_of(tails, [random.integers(max(1, tail)) for tail in tails])
    is_hub = graph.neighbours.lengths == graph.neighbours.lengths.max()
    matrix, accounts = transitions(name, graph.neighbours)
    stationary = np.linalg.matrix_power((matrix + np.eye(len(matrix))) / 2, 2**14)[0]
    low = ~is_hub[accounts]
    steps = np.linalg.solve(np.eye(low.sum()) - matrix[low][:, low], np.ones(low.sum()))

    walk = WALKS[name](network_of(graph), random)
    times, unfinished = walk.search(is_hub, *walk.stationary_start(50_000))
    assert not unfinished
    assert times.mean() == pytest.approx(
        1 + stationary[low] @ steps, abs=4 * times.std() / 50_000**0.5
    )


def test_enron_matches_its_exact_hitting_times(real_graphs):
    graph = real_graph(real_graphs, "enron")
    walks = compare_walks(network_of(graph), graph.neighbours.lengths.astype(float))
    exact = {"simple": 8.96, "non-backtracking": 7.82, "pagerank": 5.72, "metropolis": 458.26}
    assert {walk.hub_degree for walk in walks} == {133}
    for walk in walks:
        found = walk.from_uniform_start
        assert found.mean == pytest.approx(exact[walk.name], abs=4 * found.error)
        assert walk.predicted.mean == pytest.approx(walk.measured.mean, rel=0.35)
        assert (walk.extremal_index.plateau is None) == (walk.name == "metropolis")
    thetas = [walk.extremal_index.intervals for walk in walks]
    assert thetas == pytest.approx([0.375, 0.427, 0.340, 0.265], abs=0.1)


def test_a_search_that_is_given_up_says_so():
    graph = graph_of([*range(1, 3000), 3000], [*range(2999), 1])
    walk = WALKS["simple"](network_of(graph), np.random.default_rng(0))
    times, unfinished = walk.search(graph.neighbours.lengths > 2, *walk.uniform_start(20))
    assert unfinished
    assert len(times) == 20


def test_a_ring_has_no_hubs():
    graph = graph_of(range(10), [*range(1, 10), 0])
    assert compare_walks(network_of(graph), graph.neighbours.lengths.astype(float)) == []
