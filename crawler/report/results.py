"""A run's files, read back for analysis."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

import msgspec
import numpy as np

from crawler.analysis.extremes.findings import Walk, study_trace
from crawler.analysis.extremes.sample import Ranked
from crawler.arrays import Floats
from crawler.errors import BadInput
from crawler.graphs.unpack import as_text, read_unpacked
from crawler.report.manifest import NEWEST_FORMAT, Interval, Manifest
from crawler.report.numbers import read_numbers

Degree = Literal["in", "out", "total"]
Parsed = TypeVar("Parsed")

_FILES = ("manifest.json", "estimates.json", "samples.csv", "trace.csv", "coalescence.csv")
_WALKS = {"mh": "metropolis", "rw": "simple", "nbrw": "non-backtracking"}


@dataclass(frozen=True)
class RunResults:
    """What a run has published. A table that it does not have is None.

    Attributes:
        samples: The columns followers and following, and weight where the method has weights.
        trace: A walk's degrees step by step, one chain after another.
        coalescence_steps: The steps that each draw of the published method took.
    """

    manifest: Manifest
    estimates: dict[str, Interval]
    samples: dict[str, Floats] | None
    trace: Floats | None
    coalescence_steps: Floats | None

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        if not (folder / _FILES[0]).is_file():
            raise BadInput(f"{folder} is not the folder of a run: it holds no {_FILES[0]}")
        files = {}
        for name in _FILES:
            try:
                if (folder / name).exists():
                    files[name] = read_unpacked(folder / name)
            except BadInput as error:
                raise BadInput(f"{folder / name}: {error}") from None
        return cls.from_files(files, folder)

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], folder: Path = Path()) -> Self:
        """From each file's content by name. The folder serves only to name a damaged one."""

        def parsed(name: str, parse: Callable[[bytes], Parsed]) -> Parsed | None:
            try:
                return parse(files[name]) if name in files else None
            except (BadInput, msgspec.DecodeError, RecursionError) as error:
                raise BadInput(f"{folder / name}: {error}") from None

        manifest = parsed("manifest.json", _manifest)
        if manifest is None:
            raise BadInput(f"{folder} holds no manifest.json")
        if manifest.draws and "samples.csv" not in files:
            raise BadInput(f"{folder} has lost its samples.csv: the run's command writes it again")
        return cls(
            manifest,
            parsed("estimates.json", _estimates) or {},
            parsed("samples.csv", lambda body: _samples(body, manifest)) or None,
            parsed("trace.csv", _trace),
            parsed("coalescence.csv", lambda body: read_numbers(body, ["steps"])["steps"]),
        )

    @property
    def mutual(self) -> bool:
        """Whether the draws come from an undirected network, as far as they show."""
        samples = self.samples
        return bool(samples and np.array_equal(samples["followers"], samples["following"]))

    def degrees(self, degree: Degree) -> Ranked | None:
        if not self.samples:
            return None
        followers, following = self.samples["followers"], self.samples["following"]
        values = choose_degree(degree, followers, following, mutual=self.mutual)
        return Ranked.of(values, self.samples.get("weight"))

    def walk(self) -> Walk | None:
        """The extremes of the saved trace. Draws alone, however many, say nothing of a walk."""
        if self.trace is None or not len(self.trace) or self.manifest.method not in _WALKS:
            return None
        weights = 1 / np.maximum(1, self.trace) if self.manifest.weighted else None
        return study_trace(
            _WALKS[self.manifest.method], self.trace, self.manifest.facts.chains or 1, weights
        )


def choose_degree(degree: Degree, followers: Floats, following: Floats, *, mutual: bool) -> Floats:
    """An undirected link counts once, so there all three degrees are the same."""
    if degree == "total" and not mutual:
        return followers + following
    return following if degree == "out" else followers


def degree_name(degree: Degree, *, mutual: bool) -> str:
    names = {"in": "followers", "out": "following", "total": "followers + following"}
    return "neighbours" if mutual else names[degree]


def _manifest(body: bytes) -> Manifest:
    content = msgspec.json.decode(as_text(body), type=dict[str, Any])
    if not isinstance(content.get("format"), int):
        raise BadInput("it is not the manifest of a pastwalk run")
    if content["format"] > NEWEST_FORMAT:
        raise BadInput("a newer pastwalk wrote it: upgrade pastwalk")
    return msgspec.convert(content, Manifest)


def _estimates(body: bytes) -> dict[str, Interval]:
    return msgspec.json.decode(as_text(body), type=dict[str, Interval])


def _samples(body: bytes, manifest: Manifest) -> dict[str, Floats]:
    columns = read_numbers(body, ["followers", "following", *["weight"] * manifest.weighted])
    rows = len(columns["followers"])
    # While a run goes on, its table can be a batch ahead of its manifest.
    if rows < manifest.draws or (rows > manifest.draws and manifest.status == "done"):
        raise BadInput(f"it holds {rows:,} rows, but the run made {manifest.draws:,} draws")
    return {name: column[: manifest.draws] for name, column in columns.items() if manifest.draws}


def _trace(body: bytes) -> Floats:
    columns = read_numbers(body, ["chain", "step", "degree"])
    order = np.lexsort((columns["step"], columns["chain"]))
    chain, step, degree = (column[order] for column in columns.values())
    if np.any((np.diff(chain) == 0) & (np.diff(step) != 1)):
        raise BadInput("steps are missing or repeated, so it is no longer a walk's trace")
    return degree
