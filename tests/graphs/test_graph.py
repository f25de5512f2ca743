"""Whole graphs in memory."""

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from crawler.graphs.graph import Graph

SIZE = 3000
RANDOM = np.random.default_rng(1)
SHUFFLED = RANDOM.permutation(SIZE)
SHAPES = {
    "no links": ([], []),
    "sparse": RANDOM.integers(SIZE, size=(2, SIZE // 2)),
    "dense": RANDOM.integers(SIZE, size=(2, 3 * SIZE)),
    "a shuffled path": (SHUFFLED[1:], SHUFFLED[:-1]),
    "a star around the last account": (np.arange(SIZE), np.full(SIZE, SIZE - 1)),
}


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_components_are_those_that_scipy_finds(shape, directed):
    tails, heads = np.array(SHAPES[shape], np.int64)
    graph = Graph.from_edges(list(map(str, range(SIZE))), tails, heads, directed=directed)
    links = coo_array((np.ones(len(tails)), (tails, heads)), (SIZE, SIZE))
    labels = connected_components(links, directed=False)[1]
    firsts = np.unique(labels, return_index=True)[1]
    assert graph.components().tolist() == firsts[labels].tolist()
