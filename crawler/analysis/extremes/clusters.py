"""The extremal index theta of an ordered trace. 1/theta is the mean size of a cluster of hubs.

It describes the order in which a walk meets accounts, never the network alone: shuffled degrees
give 1, and degrees in file order measure how the accounts were numbered.
"""

from dataclasses import dataclass
from math import log

import numpy as np

from crawler.analysis.extremes.sample import Ranked
from crawler.arrays import Floats, Mask

_LEVELS = np.linspace(0.9, 0.995, 20)
_MIN_EXCEEDANCES = 50
_MIN_PLATEAU = 8
RUN_LENGTH = 1
BLOCK_LENGTH = 100


@dataclass(frozen=True)
class Plateau:
    """The stability interval: thresholds from `low` to `high` agree on this theta."""

    theta: float
    low: float
    high: float


@dataclass(frozen=True)
class ExtremalIndex:
    """Estimates of theta.

    Attributes:
        theta: That of the plateau, or without one the intervals estimate.
        threshold: The trace's 0.99 quantile, at which the four estimators below are taken.
        blocks_log: The blocks estimator in the form that corrects its downward bias.
        curve: The intervals estimate at each threshold.
    """

    theta: float
    mean_cluster_size: float
    plateau: Plateau | None
    threshold: float
    intervals: float
    runs: float
    blocks: float | None
    blocks_log: float | None
    curve: list[tuple[float, float]]


def gaps(exceeds: Mask) -> Floats:
    return np.diff(np.flatnonzero(exceeds)).astype(float)


def intervals(exceeds: Mask) -> float | None:
    """Ferro and Segers (2003). None for fewer than two exceedances."""
    times = gaps(exceeds)
    if not len(times):
        return None
    if times.max() <= 2:
        first, second = times, times**2
    else:
        first, second = times - 1, (times - 1) * (times - 2)
    return min(1.0, float(2 * first.mean() ** 2 / second.mean()))


def runs(exceeds: Mask, length: int = RUN_LENGTH) -> float:
    """A gap longer than `length` starts a new cluster."""
    times = gaps(exceeds)
    return (1 + int(np.count_nonzero(times > length))) / (1 + len(times))


def blocks(exceeds: Mask, length: int = BLOCK_LENGTH) -> tuple[float | None, float | None]:
    """The plain and the logarithmic estimate. The second needs a block with no exceedance."""
    whole = exceeds[: len(exceeds) // length * length].reshape(-1, length)
    hit, total = int(whole.any(axis=1).sum()), int(whole.sum())
    if not total:
        return None, None
    if hit == len(whole):
        return hit / total, None
    return hit / total, min(1.0, log(1 - hit / len(whole)) / (length * log(1 - total / whole.size)))


def plateau(curve: list[tuple[float, float]]) -> Plateau | None:
    """The longest stretch of the curve whose range is within a tenth of its median."""
    for length in range(len(curve), _MIN_PLATEAU - 1, -1):
        for start in range(len(curve) - length + 1):
            thresholds, thetas = zip(*curve[start : start + length], strict=True)
            median = float(np.median(thetas))
            if max(thetas) - min(thetas) <= median / 10:
                return Plateau(median, thresholds[0], thresholds[-1])
    return None


def extremal_index(trace: Floats, ranked: Ranked) -> ExtremalIndex | None:
    """None if the trace, whose values `ranked` holds, is too short or too even to say."""
    thresholds = sorted(
        u for u in set(map(ranked.quantile, _LEVELS)) if ranked.exceedances(u) >= _MIN_EXCEEDANCES
    )
    highest = ranked.high_threshold(0.99)
    if highest is None:
        return None
    threshold = min(highest, thresholds[-1]) if thresholds else highest
    exceeds = trace > threshold
    estimate = intervals(exceeds)
    if estimate is None or ranked.exceedances(threshold) < _MIN_EXCEEDANCES:
        return None
    curve = [(u, theta) for u in thresholds if (theta := intervals(trace > u))]
    stable = plateau(curve)
    theta = stable.theta if stable else estimate
    return ExtremalIndex(
        theta, 1 / theta, stable, threshold, estimate, runs(exceeds), *blocks(exceeds), curve
    )
