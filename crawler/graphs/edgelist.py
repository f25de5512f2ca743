"""Edge lists as people have them, loaded into a graph."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from xxhash import xxh3_128

from crawler.errors import BadInput
from crawler.graphs.graph import Graph


@dataclass(frozen=True)
class EdgeList:
    """A graph, its checksum, and one line that says what was loaded."""

    graph: Graph
    checksum: str
    summary: str


def load_edges(path: Path | str, directed: bool | None = None) -> EdgeList:  # noqa: FBT001
    path = Path(path)
    try:
        body = path.read_bytes()
        text = (gzip.decompress(body) if path.suffix == ".gz" else body).decode()
        pairs = np.loadtxt(
            io.StringIO(text), np.int64, comments=("#", "%"), usecols=(0, 1), ndmin=2
        )
    except (OSError, EOFError, ValueError) as error:
        raise BadInput(f"{path}: {error}") from None
    names, numbers = np.unique(pairs, return_inverse=True)
    ids, (tails, heads) = list(map(str, names.tolist())), numbers.T
    if directed is None:
        directed = text.startswith("# Directed")
    graph = Graph.from_edges(ids, tails, heads, directed=directed)
    if directed and len(graph.neighbours.members) == graph.edge_count:
        graph = Graph(ids, graph.following, graph.following, directed=False)
    checksum = xxh3_128(graph.following.offsets.tobytes() + graph.following.members.tobytes())
    direction = "directed" if graph.directed else "undirected"
    summary = f"{path.name}: {len(graph):,} accounts, {graph.edge_count:,} links, {direction}"
    return EdgeList(graph, checksum.hexdigest(), summary)
