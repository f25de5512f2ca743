"""How heavy a tail is: P(X > x) ~ x^-alpha, with gamma = 1/alpha."""

from dataclasses import dataclass
from math import log, sqrt
from typing import Literal, Self

import numpy as np

from crawler.analysis.extremes.sample import Ranked
from crawler.arrays import Ints

Verdict = Literal["heavy", "light", "undecided"]

# Means of fewer exceedances are mostly noise.
MIN_EXCEEDANCES = 10


@dataclass(frozen=True)
class TailIndex:
    """Only a positive gamma has an alpha. Ties can leave gamma itself undefined."""

    gamma: float | None
    alpha: float | None

    @classmethod
    def of(cls, gamma: float | None) -> Self:
        return cls(gamma, 1 / gamma if gamma and gamma > 0 else None)


@dataclass(frozen=True)
class Bin:
    """The density of the degrees from `low` to `high`, and the fitted power law's in its tail."""

    low: int
    high: int
    density: float
    power_law: float | None


def log_moment(sample: Ranked, k: int, power: int, threshold: float | None = None) -> float:
    """The mean of ln(X/u)^power over the k largest values. By default u is X(k+1)."""
    logs = np.log(sample.values[:k] / (threshold or sample.values[k]))
    return float(np.average(logs**power, weights=sample.weights[:k]))


def hill(sample: Ranked, k: int) -> TailIndex:
    """Hill (1975)."""
    return TailIndex.of(log_moment(sample, k, 1))


def ratio(sample: Ranked, threshold: float) -> TailIndex:
    """Hill's estimator over a threshold. Values that tie with it are left out."""
    above = sample.exceedances(threshold)
    return TailIndex.of(log_moment(sample, above, 1, threshold) if above else None)


def moment(sample: Ranked, k: int) -> TailIndex:
    """Dekkers, Einmahl and de Haan (1989). It holds for light tails too, where gamma <= 0."""
    if sample.values[0] == sample.values[k - 1]:
        return TailIndex.of(None)
    first, second = log_moment(sample, k, 1), log_moment(sample, k, 2)
    return TailIndex.of(first + 1 - 0.5 / (1 - first**2 / second))


def mean_excess(sample: Ranked, threshold: float) -> float:
    """The mean of X - u over X > u: it rises for a heavy tail, and is flat for an exponential."""
    above = sample.exceedances(threshold)
    return float(np.average(sample.values[:above], weights=sample.weights[:above])) - threshold


def verdict(sample: Ranked) -> Verdict:
    """Whether the mean excess rises or falls across the tail, by three standard errors.

    The errors are those of an exponential tail, which is the border between the two.
    """
    low = sample.quantile(0.75)
    high = float(sample.values[min(len(sample) - 1, max(25, round(sqrt(len(sample)))))])
    if high <= low or sample.exceedances(high) < MIN_EXCEEDANCES:
        return "undecided"
    weights = sample.weights[: sample.exceedances(low)]
    contrast = -weights / weights.sum()
    top = weights[: sample.exceedances(high)]
    contrast[: len(top)] += top / top.sum()
    z = log(mean_excess(sample, high) / mean_excess(sample, low)) / sqrt(contrast @ contrast)
    return "heavy" if z > 3 else "light" if z < -3 else "undecided"


def log_spaced(low: float, high: float, points: int) -> Ints:
    """Distinct whole numbers from low to high."""
    return np.unique(np.geomspace(low, high, points).round().astype(np.int64))


def overlay(sample: Ranked, threshold: float, alpha: float | None) -> list[Bin]:
    """Whole-number degrees in logarithmic bins, beside the power law of the paper's equation 12."""
    edges = log_spaced(1, sample.values[0] + 1, 30) - 1
    bins = []
    for below, high in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        share, fitted = sample.share_above(below) - sample.share_above(high), None
        if alpha and below >= threshold:
            tail = (below / threshold) ** -alpha - (high / threshold) ** -alpha
            fitted = sample.share_above(threshold) * tail / (high - below)
        bins.append(Bin(below + 1, high, share / (high - below), fitted))
    return bins
