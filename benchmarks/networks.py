"""Generated graphs that are hard on a crawler in different ways. Each is seeded and connected."""

from collections.abc import Callable

import numpy as np

from crawler.arrays import Ints, owners
from crawler.graphs.graph import Graph

Edges = tuple[Ints, Ints]


def heavy_tailed(size: int, mean_degree: int, rng: np.random.Generator) -> Edges:
    """A tree, which keeps it connected, plus random links with a degree tail of index 1.5."""
    children = np.arange(1, size)
    parents = (children * rng.random(size - 1) ** 3).astype(np.int64)
    tails, heads = (size * rng.random((2, size * (mean_degree - 2) // 2)) ** 3).astype(np.int64)
    return np.append(children, tails), np.append(parents, heads)


def with_groups(size: int, share: float, power: float) -> Graph:
    """A share of the accounts in random trees of up to 0.1% of all, each hanging on one link.

    A tree has s accounts with probability proportional to s ** -power.
    """
    rng = np.random.default_rng(1)
    choices = np.arange(1, size // 1000 + 1)
    chances = choices**-power
    sizes = rng.choice(choices, size, p=chances / chances.sum())
    sizes = sizes[np.cumsum(sizes) <= share * size]
    backbone = size - int(sizes.sum())
    members = np.arange(backbone, size)
    roots = (backbone + np.cumsum(sizes) - sizes)[owners(sizes)]
    parents = roots + ((members - roots) * rng.random(len(members))).astype(np.int64)
    parents[members == roots] = rng.integers(backbone, size=len(sizes))
    tails, heads = heavy_tailed(backbone, 8, rng)
    return _graph(size, np.append(tails, members), np.append(heads, parents))


def two_communities(size: int) -> Graph:
    """Two equal halves, with 1% of the links between them."""
    rng, half = np.random.default_rng(2), size // 2
    inside = np.hstack([heavy_tailed(half, 8, rng), np.add(heavy_tailed(half, 8, rng), half)])
    between = rng.integers(half, size=(2, inside.shape[1] // 99)) + np.array([[0], [half]])
    return _graph(size, *np.hstack([inside, between]))


def ring(size: int) -> Graph:
    return _graph(size, np.arange(size), (np.arange(size) + 1) % size)


def social(size: int) -> Graph:
    return _graph(size, *heavy_tailed(size, 8, np.random.default_rng(3)))


def largest_component(graph: Graph) -> Graph:
    labels = graph.components()
    kept = labels == np.bincount(labels).argmax()
    if kept.all():
        return graph
    tails, heads = owners(graph.following.lengths), graph.following.members
    numbers, inside = np.cumsum(kept) - 1, kept[tails]
    ids = [id_ for id_, keep in zip(graph.ids, kept, strict=True) if keep]
    return Graph.from_edges(
        ids, numbers[tails[inside]], numbers[heads[inside]], directed=graph.directed
    )


def twice(graph: Graph) -> Graph:
    """Two copies, joined by one link between two of their least-linked accounts."""
    size, leaf = len(graph), int(graph.neighbours.lengths.argmin())
    edges = np.array([owners(graph.neighbours.lengths), graph.neighbours.members])
    return _graph(2 * size, *np.hstack([edges, edges + size, [[leaf], [leaf + size]]]))


def _graph(size: int, tails: Ints, heads: Ints) -> Graph:
    return Graph.from_edges(list(map(str, range(size))), tails, heads, directed=False)


GENERATED: dict[str, Callable[[], Graph]] = {
    "tree-like": lambda: with_groups(100_000, share=0.3, power=2.0),
    "rare-groups": lambda: with_groups(100_000, share=0.06, power=0.0),
    "two-communities": lambda: two_communities(100_000),
    "ring": lambda: ring(5_000),
    "five-million": lambda: social(5_000_000),
}
