"""The double bootstrap beside tailestim's, on the same degrees and with equal resamples.

uv run python -m benchmarks.bootstrap com-dblp.ungraph.txt.gz [MORE_EDGE_LISTS]

tailestim runs in a throwaway environment that uv makes.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from crawler.analysis.extremes.bootstrap import RESAMPLES, double_bootstrap
from crawler.analysis.extremes.sample import Ranked
from crawler.analysis.extremes.tails import hill
from crawler.graphs.edgelist import load_edges

# It gets the jitter that ours adds for itself, and one attempt, since a retry draws more resamples.
TAILESTIM = """
import json, sys, time
import numpy as np
from tailestim import HillEstimator

degrees = np.load(sys.argv[1])
degrees = degrees + np.random.default_rng(0).uniform(-0.5, 0.5, len(degrees))
estimator = HillEstimator(r_bootstrap=int(sys.argv[2]), max_resample=1, base_seed=0)
began = time.process_time()
try:
    estimator.fit(degrees)
    result = estimator.get_result()
    choice = f"{result.k_star_:,} ({1 / result.xi_star_:.2f})"
except RuntimeError:
    choice = "asks for a retry"
print(json.dumps([time.process_time() - began, choice]))
"""


def ours(degrees: np.ndarray) -> tuple[float, str]:
    began = time.process_time()
    sample = Ranked.of(degrees)
    chosen = double_bootstrap(sample)
    choice = f"{chosen.k:,} ({hill(sample, chosen.k).alpha:.2f})"
    return time.process_time() - began, choice + ", flagged" * bool(chosen.unstable)


def theirs(degrees: np.ndarray) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "degrees.npy")
        np.save(path, degrees)
        python = [
            "uv",
            "run",
            "--quiet",
            "--isolated",
            "--no-project",
            "--with",
            "tailestim==0.7.0",
            "python",
        ]
        output = subprocess.check_output([*python, "-c", TAILESTIM, path, str(RESAMPLES)])
    return tuple(json.loads(output.splitlines()[-1]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("edges", nargs="+", type=Path)
    paths = parser.parse_args().edges
    print("| Graph | CPU s | tailestim's | Ratio | k (alpha) | tailestim's |\n" + "|---" * 6 + "|")
    for path in paths:
        degrees = load_edges(path).graph.neighbours.lengths
        degrees = degrees[degrees > 0]
        (seconds, choice), (their_seconds, their_choice) = ours(degrees), theirs(degrees)
        print(
            f"| {path.name} | {seconds:.2f} | {their_seconds:.2f} | {seconds / their_seconds:.2f}"
            f" | {choice} | {their_choice} |"
        )


if __name__ == "__main__":
    main()
