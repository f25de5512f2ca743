"""Real runs on a small heavy-tailed network, for the tests of what reads them."""

import numpy as np

import crawler


def write_network(path, size=3000):
    """Each account follows two earlier ones, the earliest most often."""
    random = np.random.default_rng(5)
    tails = np.repeat(np.arange(1, size), 2)
    heads = (tails * random.random(len(tails)) ** 3).astype(int)
    np.savetxt(path, np.column_stack([tails, heads]), "%d", header="Directed graph")
    return path


def sample_into(folder, **settings):
    folder.mkdir(exist_ok=True)
    graph = settings.pop("graph", None) or write_network(folder / "edges.txt")
    crawler.sample(graph=graph, out=folder / "run", store=":memory:", seed=1, **settings)
    return folder / "run"
