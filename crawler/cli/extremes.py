"""`pastwalk extremes`."""

import json as json_format
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter


def extremes(
    source: Path,
    /,
    *,
    k: int | None = None,
    degree: Literal["in", "out", "total"] = "total",
    directed: Annotated[bool | None, Parameter(negative="--undirected")] = None,
    seed: int = 0,
    json: bool = False,
) -> None:
    """Measure the degree tail, and how soon walks meet a hub.

    Args:
        source: An edge list, or the folder of a `sample` run.
        k: How many of the largest degrees fix the tail index. By default a bootstrap chooses.
        degree: Followers (in), following (out) or both. An undirected link counts once.
        directed: How to read an edge list. By default, as it declares or its links suggest.
        seed: Decides the bootstrap and the walks.
        json: Print every figure and curve as JSON.
    """
    from crawler.jobs import extremes as job

    found = job.extremes(source, k=k, degree=degree, directed=directed, seed=seed)
    text = json_format.dumps(found.as_json(), indent=2) if json else str(found)
    sys.stdout.write(f"{text}\n")
