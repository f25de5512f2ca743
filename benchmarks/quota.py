"""How much of the tightest bucket's quota a sample uses, at 100 ms of latency.

uv run python -m benchmarks.quota [EDGES]

The services' real limits run in virtual time, where computing takes no time. A short window runs
in real time, where it does.
"""

import argparse
import asyncio
import time
from collections import Counter, deque
from pathlib import Path
from unittest.mock import patch

import looptime

from adapters.fake.options import Limits
from adapters.fake.server import FakeApi
from benchmarks.throughput import network_at, sample
from tests.support.fakes import FAKES, fake_in_thread

LATENCY = 0.1
REAL_TIME_WINDOW, REAL_TIME_WINDOWS = 30, 3


def row(api: str, fake: FakeApi, manifest: dict, clock: str) -> str:
    limit, window = fake.allowance()
    buckets = Counter(call.endpoint if api == "x" else "all" for call in fake.log)
    [(tightest, total)] = buckets.most_common(1)
    times = [call.time for call in fake.log if tightest in {"all", call.endpoint}]
    # The last window is cut short by the end of the run, so count up to its first request.
    # On X a window begins at a whole second.
    before_last = (total - 1) // limit * limit
    used = before_last / (limit * (times[before_last] - int(times[0])) / window)
    lists = {call.target for call in fake.log if call.endpoint == "following"}
    first_pages = sum("cursor" not in target and "token" not in target for target in lists)
    needless = len(fake.log) - len({call.target for call in fake.log})
    needless += max(0, first_pages - manifest["accounts_read"])
    cells = [api, f"{limit:,} in {window} s", clock, f"{len(fake.log):,}", f"{used:.1%}"]
    return f"| {' | '.join(cells)} | {fake.statuses[429]} | {needless} |"


async def in_virtual_time(api: str, arguments: argparse.Namespace) -> tuple[FakeApi, dict]:
    loop, epoch = asyncio.get_running_loop(), time.time()
    limits = Limits(real_limits=True, latency=LATENCY)
    with patch("time.time", new=lambda: epoch + loop.time()):
        async with FAKES[api](network_at(arguments.edges), limits, clock=time.time) as fake:
            fake.log = deque()
            return fake, await sample(api, fake.url, ":memory:", arguments.count)


def in_real_time(arguments: argparse.Namespace, requests: int) -> tuple[FakeApi, dict]:
    limit = int(requests / (REAL_TIME_WINDOWS + 0.05))
    limits = Limits(limit=limit, window=REAL_TIME_WINDOW, latency=LATENCY)
    with fake_in_thread(FAKES["x"](network_at(arguments.edges), limits)) as fake:
        fake.log = deque()
        return fake, asyncio.run(sample("x", fake.url, ":memory:", arguments.count))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", nargs="?", type=Path, help="default: the mock")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--virtual-only", action="store_true")
    arguments = parser.parse_args()
    print("| API | Limit | Time | Requests | Quota used | 429s | Needless fetches |")
    print("|---|---|---|---|---|---|---|")
    fakes = {}
    for api in FAKES:
        with asyncio.Runner(loop_factory=looptime.new_event_loop) as runner:
            fakes[api], manifest = runner.run(in_virtual_time(api, arguments))
        print(row(api, fakes[api], manifest, "virtual"), flush=True)
    if not arguments.virtual_only:
        print(row("x", *in_real_time(arguments, max(fakes["x"].requests.values())), "real"))


if __name__ == "__main__":
    main()
