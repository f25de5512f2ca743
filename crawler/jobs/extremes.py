"""The extremes of an edge list, or of a run's draws and trace."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from crawler.analysis.extremes.findings import Tail, Walk, compare_walks, find_tail
from crawler.analysis.extremes.hitting import Maximum, maxima
from crawler.analysis.extremes.sample import Ranked
from crawler.analysis.extremes.walks import Network
from crawler.errors import BadInput
from crawler.report.extremes_text import maxima_text, paragraph, tail_text, walks_text
from crawler.report.results import Degree, RunResults, choose_degree, degree_name
from crawler.report.terminal import plain
from crawler.report.wording import WALK_TITLES

FORMAT = 1


@dataclass(frozen=True)
class Extremes:
    """What `pastwalk extremes` finds. `str` gives what it prints.

    Attributes:
        source: One line on the data.
        degree: What was counted for each account, in words.
        size: The number of accounts or draws.
        weighted: Whether the draws' weights were used.
        largest: The largest degree among them.
        tail: None where too few accounts have links.
        maxima: Quantiles of the largest degree among independent uniform draws.
        walks: Four on an edge list, the run's own where it saved a trace, and otherwise none.
        notes: Caveats, and why anything is missing.
    """

    source: str
    degree: str
    size: int
    weighted: bool
    largest: float
    tail: Tail | None
    maxima: list[Maximum]
    walks: list[Walk]
    notes: list[str]

    def as_json(self) -> dict[str, Any]:
        """Strict JSON: whatever is undefined is None."""
        return {"format": FORMAT, **msgspec.json.decode(msgspec.json.encode(self))}

    def __str__(self) -> str:
        weights = ", with the draws' weights" if self.weighted else ""
        samplers = {WALK_TITLES[walk.name]: walk.maxima for walk in self.walks}
        parts = [
            paragraph(plain(self.source)),
            paragraph(f"Degree: {self.degree}{weights}. The largest is {self.largest:,.0f}."),
            *tail_text(self.tail),
            *(walks_text(self.walks) if self.walks else ()),
            *maxima_text({"Independent uniform draws": self.maxima, **samplers}),
            paragraph(plain(" ".join(self.notes))),
        ]
        return "\n\n".join(filter(None, parts))


def extremes(
    source: Path | str,
    *,
    k: int | None = None,
    degree: Degree = "total",
    directed: bool | None = None,
    seed: int = 0,
) -> Extremes:
    """Measure the degree tail, and how soon walks meet a hub.

    Args:
        source: An edge list, or the folder of a `sample` run.
        k: How many of the largest degrees fix the tail index. By default a bootstrap chooses.
        degree: Followers ("in"), following ("out") or both. An undirected link counts once.
        directed: For an edge list. By default, as the file declares or its links suggest.
        seed: Decides the bootstrap and the walks.
    """
    if degree not in get_args(Degree):
        raise BadInput(f"the degree must be in, out or total, not {degree!r}")
    if k is not None and k < 1:
        raise BadInput("k must be at least 1")
    if seed < 0:
        raise BadInput("the seed must not be negative")
    path = Path(source).expanduser()
    if not path.is_dir():
        return _of_edge_list(path, k, degree, seed, directed=directed)
    if directed is not None:
        raise BadInput(f"{path} is a run's folder, and only an edge list takes a direction")
    return _of_run(path, k, degree, seed)


def _of_edge_list(
    path: Path, k: int | None, degree: Degree, seed: int, *, directed: bool | None
) -> Extremes:
    from crawler.graphs.edgelist import load_edges

    loaded = load_edges(path, directed)
    graph, mutual = loaded.graph, not loaded.graph.directed
    followers, following = (
        rows.lengths.astype(float) for rows in (graph.followers, graph.following)
    )
    degrees = choose_degree(degree, followers, following, mutual=mutual)
    ranked = Ranked.of(degrees)
    tail = find_tail(ranked, k, seed)
    labels = graph.components()
    component = np.flatnonzero(labels == np.bincount(labels).argmax())
    network = Network(graph.neighbours.offsets, graph.neighbours.members, component)
    walks = compare_walks(network, degrees, seed)
    note = (
        f"Walks follow links either way, in the largest component of {len(component):,} accounts."
        if walks
        else "No walks: the largest component has no hubs, as all its degrees are equal."
    )
    return Extremes(
        source=loaded.summary,
        degree=degree_name(degree, mutual=mutual),
        size=len(ranked),
        weighted=False,
        largest=float(ranked.values[0]),
        tail=tail,
        maxima=maxima(ranked, complete=True),
        walks=walks,
        notes=[note],
    )


def _of_run(folder: Path, k: int | None, degree: Degree, seed: int) -> Extremes:
    results = RunResults.from_folder(folder)
    manifest, ranked = results.manifest, results.degrees(degree)
    if ranked is None:
        raise BadInput(f"the run in {folder} has no draws: use the folder of a `sample` run")
    tail, walk = find_tail(ranked, k, seed), results.walk()
    note = "The walk's degrees are its accounts' distinct neighbours."
    if results.trace is None:
        note = (
            "No extremal index or hitting time: they describe a walk's trace, and this run has"
            " none. Use an edge list, or a run by mh, rw or nbrw."
        )
    elif walk is None:
        note = "No extremal index or hitting time: the walk's trace meets too few hubs."
    draws = f"{len(ranked):,} draws by {manifest.method} from {manifest.source}"
    unfinished = "" if manifest.status == "done" else ", unfinished"
    return Extremes(
        source=f"{folder}: {draws}{unfinished}",
        degree=degree_name(degree, mutual=results.mutual),
        size=len(ranked),
        weighted=manifest.weighted,
        largest=float(ranked.values[0]),
        tail=tail,
        maxima=maxima(ranked, complete=False) if tail and not manifest.facts.biased else [],
        walks=[walk] if walk else [],
        notes=[manifest.quality, note],
    )
