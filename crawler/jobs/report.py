"""Write a run's report into its folder."""

from pathlib import Path

from crawler.jobs.folder import write_atomically
from crawler.jobs.result import REPORT
from crawler.report.comparison import Comparison
from crawler.report.results import RunResults


def report(folder: Path | str, *, comparison: Comparison | None = None) -> Path:
    """Write report.html, one page that needs nothing else, and return its path.

    Args:
        folder: That of a `sample` or `estimate` run, finished or not.
        comparison: Figures to show beside the truth, where that is known.
    """
    folder = Path(folder).expanduser()
    results = RunResults.from_folder(folder)
    from crawler.report.page import render_report

    path = folder / REPORT
    write_atomically(path, render_report(results, comparison).encode())
    return path
