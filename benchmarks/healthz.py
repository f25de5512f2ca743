"""How quickly the daemon answers /healthz while its largest job computes, against when it idles.

uv run python -m benchmarks.healthz [--accounts 500000] [--count 100000]
"""

import argparse
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.support.daemons import DaemonProcess, daemon_process

CONFIG = """
store = "store.db"
http.port = 0

[jobs.large]
graph = "edges.txt"
count = {count}
seed = 1
"""


def write_edges(path: Path, accounts: int) -> None:
    """Each account follows three earlier ones, and the earliest most often."""
    tails = np.repeat(np.arange(1, accounts), 3)
    heads = (tails * np.random.default_rng(1).random(len(tails)) ** 2).astype(int)
    path.write_text("".join(map("{} {}\n".format, tails.tolist(), heads.tolist())))


def probe(daemon: DaemonProcess) -> float:
    time.sleep(0.02)
    began = time.perf_counter()
    if daemon.get("/healthz")[0] != 200:
        raise SystemExit("the daemon is not healthy")
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--accounts", type=int, default=500_000)
    parser.add_argument("--count", type=int, default=100_000)
    options = parser.parse_args()
    times: dict[str, list[float]] = {"Loading and sampling": [], "Rendering the report": []}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        write_edges(Path(folder, "edges.txt"), options.accounts)
        config = Path(folder, "daemon.toml")
        config.write_text(CONFIG.format(count=options.count))
        with daemon_process(config) as daemon:
            while not daemon.events("job_idle") + daemon.events("job_retry"):
                times["Loading and sampling"].append(probe(daemon))
            report = pool.submit(daemon.get, "/jobs/large/report.html")
            while not report.done():
                times["Rendering the report"].append(probe(daemon))
            if (job := daemon.jobs()["large"])["state"] != "done" or report.result()[0] != 200:
                raise SystemExit(f"the job did not finish: {job['message']}")
            times["Idle"] = [probe(daemon) for _ in range(100)]
    print("| Daemon | Probes | Median, ms | 99th percentile, ms | Slowest, ms | Median over idle |")
    print("|---" * 6 + "|")
    for state, taken in times.items():
        median, tail, slowest = np.percentile(taken, [50, 99, 100])
        ratio = median / np.median(times["Idle"])
        print(
            f"| {state} | {len(taken)} | {median:.1f} | {tail:.0f} | {slowest:.0f} | {ratio:.1f} |"
        )


if __name__ == "__main__":
    main()
