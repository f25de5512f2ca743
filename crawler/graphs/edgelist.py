"""Edge lists as people have them, loaded into a graph."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from xxhash import xxh3_128

from crawler.arrays import Ints, Mask, run_starts
from crawler.errors import BadInput
from crawler.graphs import doubts
from crawler.graphs.columns import Column, read_columns
from crawler.graphs.graph import Graph
from crawler.graphs.ids import Ids, number_accounts
from crawler.graphs.layout import Layout, find_layout, is_matrix_market
from crawler.graphs.unpack import as_text, read_unpacked

# SNAP, KONECT and Matrix Market, in that order.
_DECLARES = r"^\s*#\s*{}\b|\A\s*%\s*{}\b|\A\s*%+\s*MatrixMarket.*\s{}\b"
_DIRECTED = re.compile(
    _DECLARES.format("directed", "asym", "general"), re.IGNORECASE | re.MULTILINE
)
_UNDIRECTED = re.compile(
    _DECLARES.format("undirected", "sym", "(skew-)?(symmetric|hermitian)"),
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class EdgeList:
    """A loaded file.

    Attributes:
        graph: Its accounts are numbered in order of id, whatever the order of the rows.
        checksum: Of the ids, links and direction, so that a file saved again keeps it.
        summary: One line: accounts, links, direction and why, and what was dropped.
    """

    graph: Graph
    checksum: str
    summary: str


class _Links(NamedTuple):
    layout: Layout
    ids: Ids
    ends: Ints
    # By row, where a Type column says which links are undirected.
    mutual: Mask | None


def load_edges(path: Path | str, directed: bool | None = None) -> EdgeList:  # noqa: FBT001
    """Read a row for each link: a follower, the account followed, and perhaps more columns.

    Args:
        path: Text in any common layout, plain or packed with gzip, zip, bzip2 or xz.
        directed: By default, as the file declares, or else as its links suggest.

    Raises:
        BadInput: The file is damaged, ambiguous or too large.
    """
    path = Path(path)
    try:
        links = _read_links(as_text(read_unpacked(path.expanduser())).encode())
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None
    pa.default_memory_pool().release_unused()
    graph, reason = _build(links, directed=directed)
    if not graph.edge_count:
        raise BadInput(f"{path}: it holds no link between two different accounts")
    summary = f"{path.name}: {_describe(graph, reason, links)}"
    return EdgeList(graph, _checksum(graph, links.ids), summary)


def _read_links(body: bytes) -> _Links:
    layout = find_layout(body)
    kind = [place for place, name in enumerate(layout.names) if name == "type"][:1]
    tails, heads, *kinds = read_columns(body, layout, [*layout.ends, *kind])
    if not len(tails):
        raise BadInput("it holds no links")
    doubts.check_declarations(layout, len(tails))
    ids, ends = number_accounts(tails, heads)
    doubts.check_ids(body, layout, ids)
    doubts.check_comments(body, layout, ids)
    doubts.check_top(layout, ids, ends)
    doubts.check_bottom(ids, ends)
    return _Links(layout, ids, ends, _mutual(kinds[0]) if kinds else None)


def _mutual(kinds: Column) -> Mask | None:
    """Gephi's Type column. Other files use that name for other things."""
    kinds = pc.utf8_lower(kinds)
    if not pc.all(pc.is_in(kinds, pa.array(["directed", "undirected", "mutual"]))).as_py():
        return None
    return np.asarray(pc.not_equal(kinds, pa.scalar("directed")), bool)


def _declared(links: _Links) -> bool | None:
    if links.mutual is not None:
        return not links.mutual.all()
    if _UNDIRECTED.search(links.layout.comments):
        return False
    follows = any(name.startswith("follow") for name in links.layout.names[:2])
    return True if follows or _DIRECTED.search(links.layout.comments) else None


def _build(links: _Links, *, directed: bool | None) -> tuple[Graph, str]:
    """The graph, and the reason for its direction."""
    ids, ends = links.ids, links.ends
    if directed is not None:
        return Graph.from_edges(ids, *ends, directed=directed), "as asked"
    declared = _declared(links)
    undirected = Graph.from_edges(ids, *ends, directed=False)
    if declared is False:
        return undirected, "as the file declares"
    if links.mutual is not None:
        ends = np.hstack([ends, ends[::-1, links.mutual]])
    follows = _distinct_follows(len(ids), ends)
    if follows == 2 * undirected.edge_count:
        return undirected, "as every link is listed both ways"
    if follows == undirected.edge_count and not declared:
        return undirected, "as no link is listed both ways; --directed overrides this"
    del undirected
    reason = "as only some links are listed both ways; --undirected overrides this"
    return Graph.from_edges(
        ids, *ends, directed=True
    ), "as the file declares" if declared else reason


def _distinct_follows(size: int, ends: Ints) -> int:
    tails, heads = ends[:, ends[0] != ends[1]]
    codes = tails.astype(np.int64) * size + heads
    codes.sort()
    return int(np.count_nonzero(run_starts(codes)))


def _describe(graph: Graph, reason: str, links: _Links) -> str:
    layout, (tails, heads) = links.layout, links.ends
    loops = int(np.count_nonzero(tails == heads))
    titles = [row for row in layout.skipped if row != layout.header]
    counts = {
        "self-loop": loops,
        "repeat": len(tails) - loops - graph.edge_count,
        "title line": len(titles) - is_matrix_market(layout.comments),
    }
    dropped = [_counted(count, noun) for noun, count in counts.items() if count > 0]
    return (
        f"{_counted(len(graph), 'account')}, {_counted(graph.edge_count, 'link')},"
        f" {'directed' if graph.directed else 'undirected'} ({reason});"
        f" dropped {', '.join(dropped) or 'nothing'}"
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _checksum(graph: Graph, ids: Ids) -> str:
    digest = xxh3_128(bytes([graph.directed]))
    for id_batch in ids.batches():
        digest.update("\0".join(id_batch).encode() + b"\0")
    digest.update(graph.following.offsets.astype("<i8", copy=False).data)
    digest.update(graph.following.members.astype("<i4", copy=False).data)
    return digest.hexdigest()
