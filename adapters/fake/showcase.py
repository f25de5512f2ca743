"""What the demo shows: two samples of the mock, and the truth that both are after."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.box import SIMPLE_HEAD
from rich.table import Table

import crawler
from adapters.fake.network import Network
from adapters.x.fake import FakeX
from crawler import Result
from crawler.arrays import Ints
from crawler.report.comparison import Comparison
from crawler.store.location import MEMORY

_START = 0
_DRAWS = 500
# Looser than the default, so that the demo takes seconds.
_TOLERANCE = 0.05


async def draw_both(network: Network, folder: Path, seed: int) -> Sequence[Result]:
    """Ours, which is written to `folder`, and a breadth-first sample of the same size."""
    async with FakeX(network) as fake:
        job: dict[str, Any] = {"api": "x", "url": fake.url, "token": "demo", "store": MEMORY}
        job |= {"start": fake.id_of(_START), "count": _DRAWS, "seed": seed}
        return (
            await crawler.sample_async(**job, tolerance=_TOLERANCE, out=folder, progress=True),
            await crawler.sample_async(**job, method="bfs"),
        )


def compare(network: Network, ours: Result, breadth_first: Result) -> Comparison:
    samples = {
        label: _figures(network, np.array([network.number(draw.id) for draw in result.draws]))
        for label, result in (("pastwalk", ours), ("Breadth-first", breadth_first))
    }
    return Comparison(_figures(network, network.population(_START)), samples)


def table_of(comparison: Comparison) -> Table:
    columns = {"Truth": comparison.truth, **comparison.samples}
    table = Table("", box=SIMPLE_HEAD, show_edge=False)
    for label in columns:
        table.add_column(label, justify="right")
    for row in comparison.truth:
        style = ".1%" if row.startswith("Share") else ",.1f"
        table.add_row(row, *(format(figures[row], style) for figures in columns.values()))
    return table


def _figures(network: Network, accounts: Ints) -> dict[str, float]:
    followers = network.graph.followers.lengths[accounts]
    location = network.traits["location"]
    values = {
        "Mean followers": followers,
        "Mean following": network.graph.following.lengths[accounts],
        "Share with 10 or more followers": followers >= 10,
        "Share verified": network.traits["verified"][accounts],
        f"Share in {location[_START]}, like the start": location[accounts] == location[_START],
    }
    return {label: float(np.mean(column)) for label, column in values.items()}
