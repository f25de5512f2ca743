"""Requests a second of a whole sample, beside a bare aiohttp loop over the same URLs.

uv run python -m benchmarks.throughput [EDGES] [--api bluesky] [--latency 0.05]

The server is `pastwalk serve` in another process. Imports are outside the timing.
"""

import argparse
import asyncio
import json
import tempfile
import time
from collections import deque
from collections.abc import Awaitable
from pathlib import Path
from statistics import median

import aiohttp
from yarl import URL

from adapters.fake.mock import mock_network
from adapters.fake.network import Network
from crawler import sample_async
from crawler.graphs.edgelist import load_edges
from crawler.settings import Access
from tests.support.fakes import FAKES, fake_in_subprocess
from tests.support.redis_server import RedisServer

TOKEN = "benchmark"


def network_at(edges: Path | None) -> Network:
    return Network(load_edges(edges).graph) if edges else mock_network()


async def sample(api: str, url: str, store: object, count: int, **settings: object) -> dict:
    source = {"api": api, "url": url, "start": "1", "token": TOKEN}
    result = await sample_async(**source, count=count, seed=1, store=str(store), **settings)
    return result.manifest


async def targets_of(arguments: argparse.Namespace) -> list[str]:
    async with FAKES[arguments.api](network_at(arguments.edges)) as fake:
        fake.log = deque()
        await sample(arguments.api, fake.url, ":memory:", arguments.count)
    return [call.target for call in fake.log]


async def bare_loop(url: str, targets: list[str]) -> dict:
    left = iter(targets)

    async def fetch_all(session: aiohttp.ClientSession) -> None:
        for target in left:
            async with session.get(URL(url + target, encoded=True)) as reply:
                json.loads(await reply.read())

    async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {TOKEN}"}) as session:
        await asyncio.gather(*(fetch_all(session) for _ in range(Access().concurrency)))
    return {"requests": len(targets)}


def timed(work: Awaitable[dict]) -> tuple[float, float]:
    """Requests a second, and this process's CPU microseconds for each."""
    began, cpu = time.perf_counter(), time.process_time()
    requests = asyncio.run(work)["requests"]
    return requests / (time.perf_counter() - began), (time.process_time() - cpu) / requests * 1e6


def measure(arguments: argparse.Namespace, url: str, targets: list[str]) -> dict:
    api, count = arguments.api, arguments.count
    with tempfile.TemporaryDirectory() as folder:
        redis = RedisServer(Path(folder))
        redis.start()
        try:
            return {
                "Bare aiohttp loop": timed(bare_loop(url, targets)),
                "`sample`, SQLite": timed(sample(api, url, Path(folder, "store.db"), count)),
                "`sample`, Redis": timed(sample(api, url, redis.url, count)),
            }
        finally:
            redis.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", nargs="?", type=Path, help="default: the mock")
    parser.add_argument("--api", choices=FAKES, default="x")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--latency", type=float, default=0, help="in seconds")
    arguments = parser.parse_args()
    targets = asyncio.run(targets_of(arguments))
    edges = [arguments.edges] if arguments.edges else []
    limits = "--limit", 10**9, "--latency", arguments.latency
    with fake_in_subprocess(*edges, "--api", arguments.api, *limits) as url:
        asyncio.run(bare_loop(url, targets))  # The server caches the profiles that it renders.
        rounds = [measure(arguments, url, targets) for _ in range(arguments.rounds)]
    print(f"{len(targets):,} requests; medians of {arguments.rounds} rounds\n")
    print("| Client | Requests a second | Of the bare loop | CPU µs a request |\n|---|---|---|---|")
    for name in rounds[0]:
        rate, cpu = (median(times[name][column] for times in rounds) for column in (0, 1))
        share = median(times[name][0] / times["Bare aiohttp loop"][0] for times in rounds)
        print(f"| {name} | {rate:,.0f} | {share:.0%} | {cpu:,.0f} |")


if __name__ == "__main__":
    main()
