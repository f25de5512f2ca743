"""Requests a second of a whole sample, beside a bare aiohttp loop over the same URLs.

uv run python -m benchmarks.throughput [EDGES] [--api bluesky] [--latency 0.05]

The server is `pastwalk serve` in another process. Start-up is outside the timing: for the command,
that is what it takes when run again, with nothing left to do.
"""

import argparse
import asyncio
import json
import os
import subprocess
import tempfile
import time
from collections import deque
from collections.abc import Awaitable
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

import aiohttp
from yarl import URL

from adapters.fake.listener import Call
from adapters.fake.mock import mock_network
from adapters.fake.network import Network
from crawler import sample_async
from crawler.graphs.edgelist import load_edges
from crawler.settings import Access
from tests.support import runs
from tests.support.fakes import FAKES, PASTWALK, fake_in_subprocess
from tests.support.redis_server import RedisServer

TOKEN = "benchmark"
BARE = "Bare aiohttp loop"


def network_at(edges: Path | None) -> Network:
    return Network(load_edges(edges).graph) if edges else mock_network()


async def sample(api: str, url: str, store: object, count: int, **settings: object) -> dict:
    source = {"api": api, "url": url, "start": "1", "token": TOKEN}
    result = await sample_async(**source, count=count, seed=1, store=str(store), **settings)
    return result.manifest


async def calls_of(arguments: argparse.Namespace) -> list[Call]:
    async with FAKES[arguments.api](network_at(arguments.edges)) as fake:
        fake.log = deque()
        await sample(arguments.api, fake.url, ":memory:", arguments.count)
    return list(fake.log)


async def bare_loop(url: str, calls: list[Call]) -> dict:
    left = iter(calls)

    async def fetch_all(session: aiohttp.ClientSession) -> None:
        for call in left:
            async with session.get(URL(url + call.target, encoded=True)) as reply:
                json.loads(await reply.read())
            assert reply.status == call.status, "the loop must get the sample's replies"

    headers = {"Authorization": f"Bearer {token}"} if (token := calls[0].token) else {}
    async with aiohttp.ClientSession(headers=headers) as session:
        await asyncio.gather(*(fetch_all(session) for _ in range(Access().concurrency)))
    return {"requests": len(calls)}


def rate_of(work: Awaitable[dict]) -> float:
    began = time.perf_counter()
    return asyncio.run(work)["requests"] / (time.perf_counter() - began)


def rate_of_command(api: str, url: str, store: object, count: int, out: Path) -> float:
    flags = {"api": api, "url": url, "start": 1, "count": count, "seed": 1, "store": store}
    command = runs.command_line(PASTWALK, "sample", out=out, **flags)
    environment = os.environ | {"PASTWALK_TOKEN": TOKEN}
    run = partial(subprocess.run, command, env=environment, check=True, capture_output=True)
    whole, start_up = repeat(run, number=1, repeat=2)
    return runs.manifest(out)["requests"] / (whole - start_up)


def measure(arguments: argparse.Namespace, url: str, calls: list[Call]) -> dict[str, float]:
    api, count = arguments.api, arguments.count
    with tempfile.TemporaryDirectory() as scratch:
        redis = RedisServer(folder := Path(scratch))
        second_database = str(URL(redis.url).with_path("1"))
        redis.start()
        try:
            return {
                BARE: rate_of(bare_loop(url, calls)),
                "Command, SQLite": rate_of_command(api, url, folder / "a.db", count, folder / "a"),
                "Command, Redis": rate_of_command(api, url, redis.url, count, folder / "b"),
                "Python, SQLite": rate_of(sample(api, url, folder / "c.db", count)),
                "Python, Redis": rate_of(sample(api, url, second_database, count)),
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
    calls = asyncio.run(calls_of(arguments))
    edges = [arguments.edges] if arguments.edges else []
    limits = "--limit", 10**9, "--latency", arguments.latency
    with fake_in_subprocess(*edges, "--api", arguments.api, *limits) as url:
        asyncio.run(bare_loop(url, calls))  # The server caches the profiles that it renders.
        rounds = [measure(arguments, url, calls) for _ in range(arguments.rounds)]
    print(f"{len(calls):,} requests; medians of {arguments.rounds} rounds\n")
    print("| Client | Requests a second | Of the bare loop |\n|---|---|---|")
    for name in rounds[0]:
        share = median(rates[name] / rates[BARE] for rates in rounds)
        print(f"| {name} | {median(rates[name] for rates in rounds):,.0f} | {share:.0%} |")


if __name__ == "__main__":
    main()
