"""`pastwalk watch`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from crawler.errors import BadInput


def watch(
    log: Annotated[Path, Parameter(allow_leading_hyphen=True)] = Path("-"),
    /,
    *,
    once: bool = False,
) -> None:
    """Show a live dashboard from the JSON logs.

    Args:
        log: A log file, which is followed through rotation, or - for standard input.
        once: Show what the file holds now, and exit.
    """
    from rich.console import Console

    from crawler.jobs.follow import follow, lines
    from crawler.jobs.logs import read_status
    from crawler.report.dashboard import Dashboard

    piped = log == Path("-")
    if piped and sys.stdin.isatty():
        raise BadInput("name a log file, or pipe the logs in")
    if not piped and (log.is_dir() or not log.exists()):
        raise BadInput(f"there is no log file {log}")
    found = False
    with suppress(KeyboardInterrupt), Dashboard(Console(), keep=True) as dashboard:
        for line in lines(sys.stdin.buffer) if piped else follow(log, forever=not once):
            if entry := read_status(line):
                dashboard.show(*entry)
                found = True
        if not found:
            raise BadInput(f"{'the input' if piped else log} holds no log line of a job")
