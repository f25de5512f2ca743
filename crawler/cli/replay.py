"""`pastwalk replay`."""

from pathlib import Path

from crawler.cli.crawling import show


async def replay(fixture: Path, /, *, out: Path) -> None:
    """Run a recorded crawl again, offline.

    Args:
        fixture: A file that `--record` wrote.
        out: The folder for the results.
    """
    from crawler.jobs.calls import replay_async

    show(f"Replayed with no request. As recorded:\n{await replay_async(fixture, out=out)}", out)
