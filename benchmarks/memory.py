"""Peak memory over its allowance, and time for each link, as jobs grow. For Linux."""

import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from ctypes import CDLL
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import cyclopts

import crawler
from benchmarks.networks import social
from crawler.graphs.source import GraphSource
from crawler.sampling.cftp import cftp
from crawler.sampling.goal import Goal
from crawler.sampling.offline import run_offline
from crawler.sampling.view import LINKS_OF_SIDES, View
from tests.support.fakes import fake_in_subprocess

BYTES_PER_ACCOUNT, BYTES_PER_LINK = 200, 16
TOLERANCE = 0.02

# Known accounts, cached links, peak bytes and CPU seconds.
Usage = tuple[int, int, int, float]


class Meter:
    """Counts from now."""

    def __init__(self) -> None:
        # Freed memory that the allocator still holds would hide what is taken next.
        CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
        self._bytes, self._seconds = self._peak(), time.process_time()

    def spent(self) -> tuple[int, float]:
        return self._peak() - self._bytes, time.process_time() - self._seconds

    @staticmethod
    def _peak() -> int:
        return 1024 * int(re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def from_graph(accounts: int, draws: int) -> Usage:
    """The graph itself counts as start-up."""
    source = GraphSource(social(accounts))
    view, meter = View(source.paging), Meter()
    steps = cftp(view, Goal(source.keys[:1], draws, TOLERANCE, seed=1))
    events, _ = run_offline(steps, view, source.deliver)
    spent = meter.spent()
    links = int(LINKS_OF_SIDES[view.sides[: view.slot_count]].sum())
    return events[-1].facts["known_accounts"], links, *spent


def over_http(url: str, draws: int) -> Usage:
    """A run that stops at its fifth request counts as start-up."""
    with tempfile.TemporaryDirectory() as folder:
        job = {"api": "x", "url": url, "start": "1", "token": "any", "store": f"{folder}/store.db"}
        try:
            crawler.sample(**job, count=draws, max_requests=5)
        except crawler.BudgetSpent:
            meter = Meter()
        manifest = crawler.sample(**job, count=draws, tolerance=TOLERANCE, seed=1).manifest
        return manifest["facts"]["known_accounts"], manifest["entries"], *meter.spent()


def report(source: str, accounts: int, draws: int, *job: object) -> None:
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        known, links, peak, seconds = fresh.submit(*job, draws).result()
    allowed = BYTES_PER_ACCOUNT * known + BYTES_PER_LINK * links
    print(
        f"| {source} | {accounts:,} | {draws:,} | {known:,} | {links:,} | {peak / 1e6:,.0f} "
        f"| {peak / allowed:.2f} | {seconds / links * 1e6:.1f} |",
        flush=True,
    )


def main(
    *,
    accounts: tuple[int, ...] = (500_000, 5_000_000),
    draws: tuple[int, ...] = (1000, 100_000),
    http_draws: tuple[int, ...] = (1000,),
) -> None:
    """Print a Markdown table. Each row is a fresh process."""
    print("| Source | Accounts | Draws | Known | Links | Peak MB | Of allowance | CPU µs a link |")
    print("|---" * 8 + "|")
    for size, count in product(accounts, draws):
        report("graph", size, count, from_graph, size)
    for size, count in product(accounts, http_draws):
        with fake_in_subprocess("--accounts", size, "--limit", 10**9) as url:
            report("HTTP, SQLite", size, count, over_http, url)


if __name__ == "__main__":
    cyclopts.run(main)
