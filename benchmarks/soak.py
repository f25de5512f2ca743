"""A continuous job on a changing mock for 30 days of virtual time, with faults and restarts.

uv run python -m benchmarks.soak [--days 30] [--accounts 5000] [--count 300]
"""

import argparse
import asyncio
import gc
import random
import resource
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import looptime

from adapters.fake.mock import evolve, mock_network
from adapters.fake.network import Network
from adapters.fake.options import Faults, Limits
from adapters.x.fake import FakeX
from crawler.jobs.logs import configure_logs
from crawler.jobs.result import Result, load_result
from crawler.jobs.upkeep import usage
from crawler.service.daemon import Daemon
from crawler.service.rounds import run_name
from crawler.service.tasks import sleep_until, stop
from crawler.store import open_store, opened_store

EPOCH, DAY = 1_800_000_000, 86_400
# Loopback delivers at once, so the loop need not look many times before it skips ahead.
IDLE_CYCLES = 1
FAULTS = Faults(
    resets=0.003, cut_bodies=0.003, garbage=0.003, server_errors=0.003, stray_429s=0.0005,
    stalls=0.0005, short_pages=0.01, repeats=0.01, clock_skew=90,
)  # fmt: skip
CONFIG = """
store = "store.db"
keep_cache = "{keep_cache}"
lease = "10m"

[apis.x]
url = "{url}"
token_file = "token"

[jobs.daily]
api = "x"
start = "1"
count = {count}
seed = 1
every = "1d"
max_requests = 100_000
"""


@dataclass
class Day:
    """How things stand at the end of a day."""

    number: int
    trouble: str
    result: Result
    truth: float
    cached_records: int
    store_bytes: int
    objects: int
    resident_bytes: int

    @property
    def estimate(self) -> dict[str, float]:
        return self.result.estimates["verified_share"]

    @property
    def covered(self) -> bool:
        return self.estimate["low"] <= self.truth <= self.estimate["high"]


class Restartable:
    def __init__(self, config: Path) -> None:
        self.config = config

    async def start(self) -> None:
        daemon = Daemon(self.config)
        self.store = await open_store(daemon.config.store)
        self.task = asyncio.create_task(daemon.run(self.store))

    async def stop(self, *, crash: bool = False) -> None:
        """A crash closes the store first, so that nothing is saved and the lease stays."""
        if self.task.done():
            self.task.result()
        if crash:
            await self.store.close()
        await stop([self.task])


async def soak(
    folder: Path, days: int, accounts: int, count: int, keep_cache: str = "7d"
) -> AsyncIterator[Day]:
    """Needs a loop on virtual time."""
    loop, chance = asyncio.get_running_loop(), random.Random(1)
    network, began = mock_network(accounts), loop.time()

    def clock() -> float:
        return EPOCH + loop.time() - began

    with patch("time.time", clock):
        async with FakeX(network, Limits(limit=900, window=900), FAULTS, clock=clock) as fake:
            (folder / "token").write_text("soak")
            config = folder / "daemon.toml"
            config.write_text(CONFIG.format(url=fake.url, count=count, keep_cache=keep_cache))
            daemon = Restartable(config)
            await daemon.start()
            try:
                for day in range(1, days + 1):
                    trouble = ("restart", "crash", "outage", "none")[day % 4]
                    await _in_mid_run(fake, chance.randrange(10, count), trouble, daemon)
                    await sleep_until(EPOCH + day * DAY - 60)
                    fake.log.clear()
                    yield await _look(folder, day, trouble, network)
                    evolve(network, day)
            finally:
                await daemon.stop()


async def _in_mid_run(fake: FakeX, requests: int, trouble: str, daemon: Restartable) -> None:
    reached = asyncio.Event()
    fake.after(requests, reached.set)
    await asyncio.wait_for(reached.wait(), DAY)
    if trouble == "outage":
        fake.outage(3600)
    elif trouble != "none":
        await daemon.stop(crash=trouble == "crash")
        await asyncio.sleep(300)
        await daemon.start()


async def _look(folder: Path, day: int, trouble: str, network: Network) -> Day:
    async with opened_store(folder / "store.db") as store:
        result, found = await load_result(store, run_name("daily", day)), await usage(store)
    if not result or not result.run.finished:
        raise SystemExit(f"the run of day {day} did not finish: {result}")
    truth = network.traits["verified"][network.population(network.number("1"))].mean()
    records = sum(scope.records for scope in found.scopes)
    gc.collect()
    return Day(
        day, trouble, result, truth, records, found.bytes, len(gc.get_objects()), _resident()
    )


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


async def _report(days: int, accounts: int, count: int) -> None:
    print("| Day | Trouble | Requests | Verified: truth | Estimate (95%) | Cached records ", end="")
    print("| Store, MB | Memory, MB | Python objects |\n" + "|---" * 9 + "|")
    covered = 0
    with tempfile.TemporaryDirectory() as folder:
        configure_logs(Path(folder, "daemon.log"))
        async for day in soak(Path(folder), days, accounts, count):
            covered += day.covered
            estimate = "{value:.3f} ({low:.3f} to {high:.3f})".format(**day.estimate)
            print(
                f"| {day.number} | {day.trouble} | {day.result.run.requests:,} | {day.truth:.3f} "
                f"| {estimate} | {day.cached_records:,} | {day.store_bytes / 1e6:.1f} "
                f"| {day.resident_bytes / 1e6:.0f} | {day.objects:,} |",
                flush=True,
            )
    print(f"\nThe interval held the truth on {covered} of {days} days.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("days", 30), ("accounts", 5000), ("count", 300)):
        parser.add_argument(f"--{name}", type=int, default=default)
    with asyncio.Runner(
        loop_factory=lambda: looptime.new_event_loop(noop_cycles=IDLE_CYCLES)
    ) as runner:
        runner.run(_report(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
