"""`pastwalk report`."""

import sys
from pathlib import Path


def report(folder: Path, /) -> None:
    """Write a run's report.html, one page to attach to a paper.

    Args:
        folder: The folder of a `sample` or `estimate` run, finished or not.
    """
    from crawler.jobs import report as job

    sys.stdout.write(f"{job.report(folder)}\n")
