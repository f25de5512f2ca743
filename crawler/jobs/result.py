"""What a run has found, in memory and as the files of its folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple, Self

import msgspec

from crawler.accounts import Profile
from crawler.errors import PastwalkError
from crawler.jobs.manifest import manifest_of
from crawler.jobs.runs import Run, load_run
from crawler.jobs.summary import summarize
from crawler.jobs.tables import Row, columns_of, to_csv
from crawler.sampling.events import Batch
from crawler.store.protocol import Store

MANIFEST, SAMPLES, ESTIMATES = "manifest.json", "samples.csv", "estimates.json"
REPORT = "report.html"


class Published(msgspec.Struct, frozen=True):
    """A batch as the store keeps it."""

    profiles: list[Profile]
    weights: list[float] | None
    tables: dict[str, list[dict[str, Any]]]

    @classmethod
    def of(cls, batch: Batch) -> Self:
        weights = None if batch.weights is None else [float(weight) for weight in batch.weights]
        tables = {name: [dict(row) for row in rows] for name, rows in batch.tables.items()}
        return cls(list(batch.profiles), weights, tables)


class Table(NamedTuple):
    rows: Sequence[Row]
    columns: list[str]


@dataclass(frozen=True, repr=False)
class Result:
    """A run's draws, estimates and manifest. `str` gives its summary."""

    run: Run
    batches: Sequence[Published]

    @property
    def draws(self) -> list[Profile]:
        """In draw order, with repeats."""
        return [profile for batch in self.batches for profile in batch.profiles]

    @property
    def weights(self) -> list[float] | None:
        """One for each draw, or None where all draws count the same."""
        return [weight for batch in self.batches for weight in batch.weights or ()] or None

    @property
    def rows(self) -> list[Row]:
        """The rows of samples.csv, as `pandas.DataFrame` takes them."""
        return list(map(_row, self.draws, self.weights or repeat(None)))

    @property
    def manifest(self) -> dict[str, Any]:
        return manifest_of(self.run)

    @property
    def estimates(self) -> dict[str, dict[str, float]]:
        """Each figure's `value`, and the `low` and `high` ends of its 95% interval."""
        return self.run.estimates or {}

    def tables(self) -> dict[str, Table]:
        """The CSV files by name."""
        rows: dict[str, list[Row]] = {SAMPLES: self.rows} if self.batches else {}
        for batch in self.batches:
            for name, added in batch.tables.items():
                rows.setdefault(f"{name}.csv", []).extend(added)
        return {name: Table(table, columns_of(table)) for name, table in rows.items() if table}

    def documents(self) -> dict[str, bytes]:
        """The JSON files by name. The manifest comes last, since it vouches for the others."""
        contents = {ESTIMATES: self.run.estimates, MANIFEST: self.manifest}
        return {
            name: msgspec.json.format(msgspec.json.encode(content)) + b"\n"
            for name, content in contents.items()
            if content is not None
        }

    def files(self) -> dict[str, bytes]:
        """The files of the run's folder by name."""
        return {name: to_csv(*table) for name, table in self.tables().items()} | self.documents()

    def __str__(self) -> str:
        return "\n".join(summarize(self.manifest, self.estimates))

    def __repr__(self) -> str:
        return f"<Result of {self.run.job}, {self.run.status}: {self.run.draws:,} draws>"


def _row(profile: Profile, weight: float | None) -> Row:
    row: dict[str, Any] = {
        "id": profile.id,
        "handle": profile.handle,
        "followers": profile.followers,
        "following": profile.following,
    }
    if weight is not None:
        row["weight"] = weight
    for name, value in sorted(profile.fields.items()):
        row[f"field_{name}" if name in row or name == "weight" else name] = value
    return row


async def load_batches(store: Store, run: Run) -> list[Published]:
    bodies = [body for body in await store.documents(run.batch_documents()) if body]
    if len(bodies) < run.batches:
        raise PastwalkError(f"the store {store.location} has lost draws of the run {run.name}")
    return [msgspec.msgpack.decode(body, type=Published) for body in bodies]


async def load_result(store: Store, name: str) -> Result | None:
    """What the run has published so far."""
    run = await load_run(store, name)
    return Result(run, await load_batches(store, run)) if run else None
