"""One worker beside four with a token each, against a server that limits each token.

uv run python -m benchmarks.workers
"""

import argparse
import asyncio
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from crawler.fetching.client import Client
from crawler.fetching.site import Site
from crawler.jobs.runner import run_job
from crawler.settings import SampleSettings
from crawler.store import opened_store
from tests.support.fakes import PASTWALK, fake_in_subprocess, stats
from tests.support.redis_server import RedisServer


async def sample(settings: SampleSettings, redis_url: str) -> tuple[float, bytes]:
    async with (
        opened_store(redis_url) as store,
        Client(Site(settings, offline=True), store, workers=redis_url) as client,
    ):
        began = time.perf_counter()
        result = await run_job("benchmark", settings, store, client=client)
        return time.perf_counter() - began, result.files()["samples.csv"]


def with_workers(workers: int, arguments: argparse.Namespace) -> tuple[float, bytes, dict]:
    limits = "--limit", arguments.limit, "--window", arguments.window
    with ExitStack() as stack:
        url = stack.enter_context(fake_in_subprocess("--accounts", arguments.accounts, *limits))
        redis = RedisServer(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        redis.start()
        stack.callback(redis.kill)
        command = [PASTWALK, "worker", "--api", "x", "--url", url, "--store", redis.url]
        hired = []
        for number in range(workers):
            environment = os.environ | {"PASTWALK_TOKEN": f"token-{number}"}
            worker = subprocess.Popen(command, env=environment, stderr=subprocess.PIPE)
            hired.append(stack.enter_context(worker))
            stack.callback(worker.kill)
        for worker in hired:
            worker.stderr.readline()
        settings = SampleSettings(api="x", url=url, start="1", count=arguments.count, seed=1)
        return *asyncio.run(sample(settings, redis.url)), stats(url)["statuses"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=1000, help="the size of the mock")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--limit", type=int, default=20, help="for each token and endpoint")
    parser.add_argument("--window", type=int, default=3, help="in seconds")
    arguments = parser.parse_args()
    print("| Workers and tokens | Requests | 429s | Seconds | Times sooner | Same sample |")
    print("|---|---|---|---|---|---|")
    runs = {}
    for workers in (1, 4):
        seconds, samples, statuses = runs[workers] = with_workers(workers, arguments)
        print(
            f"| {workers} | {sum(statuses.values()):,} | {statuses.get('429', 0)} | {seconds:.1f} "
            f"| {runs[1][0] / seconds:.2f} | {'yes' if samples == runs[1][1] else 'NO'} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
