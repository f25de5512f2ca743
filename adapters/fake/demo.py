"""`pastwalk demo`."""

import os
import sys
from itertools import chain, count
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

import crawler


def demo(
    *,
    out: Path = Path("pastwalk-demo"),
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 1,
) -> None:
    """Sample a generated network over HTTP, and show the sample beside the truth.

    It needs no account and no network, and leaves your own store alone.

    Args:
        out: The folder for the sample and its report. A later run gets a new folder within it.
        seed: Decides the draws.
    """
    import asyncio

    from rich.console import Console

    from adapters.fake.mock import mock_network
    from adapters.fake.showcase import compare, draw_both, table_of
    from crawler.report.terminal import plain

    folder, network = _unused_folder(out), mock_network()
    sys.stderr.write(f"Sampling a Twitter-like mock of {len(network):,} accounts over HTTP.\n")
    ours, breadth_first = asyncio.run(draw_both(network, folder, seed))
    comparison = compare(network, ours, breadth_first)
    sys.stdout.write(f"{ours}\n\n")
    Console().print(table_of(comparison))
    page = crawler.write_report(folder, comparison=comparison)
    sys.stdout.write(f"\nThe report is {plain(str(page))}, and the draws are beside it.\n")


def _unused_folder(out: Path) -> Path:
    from crawler.jobs.folder import OUTPUTS

    folders = chain([out], (out / f"run-{serial}" for serial in count(2)))
    return next(f for f in folders if not any(os.path.lexists(f / name) for name in OUTPUTS))
