"""The double bootstrap for Hill's k (Danielsson, de Haan, Peng and de Vries 2001).

A resample matters only through how often it takes each value, so it is one multinomial draw and
needs no sorting. Values of nearly equal rank share a cell, about sqrt(rank)/4 of them: that moves a
statistic by a small part of its own noise, and makes the cost grow as the root of n.
"""

from dataclasses import dataclass
from math import isqrt, log, sqrt

import numpy as np

from crawler.analysis.extremes.sample import Ranked
from crawler.analysis.extremes.tails import MIN_EXCEEDANCES
from crawler.arrays import Floats, Ints

MIN_VALUES = 50
RESAMPLES = 500


@dataclass(frozen=True)
class Bootstrap:
    """The chosen k, and the minimisers at the two resample sizes.

    Attributes:
        unstable: Why k is not to be trusted, if it is not.
    """

    k: int
    k1: int
    k2: int
    resamples: int
    unstable: str | None


def double_bootstrap(sample: Ranked, seed: int = 0, resamples: int = RESAMPLES) -> Bootstrap:
    """Choose k for a sample with at least MIN_VALUES positive values."""
    random = np.random.default_rng(seed)
    n = sample.exceedances(0)
    values = sample.values[:n]
    if np.array_equal(values, values.round()):
        # Ties would make the criterion jagged.
        values = values + random.uniform(-0.5, 0.5, n)
    sample = Ranked.of(values, sample.weights[:n])
    n1 = int(n / sqrt(2))
    minimisers, at_an_end = [], False
    for size in (n1, n1**2 // n):
        ks, errors = criterion(sample, size, resamples, random)
        best = int(errors.argmin())
        minimisers.append(int(ks[best]))
        # Noise moves a minimum that lies at an end a little way in.
        at_an_end |= not 1.05 * ks[0] < ks[best] < 0.95 * ks[-1]
    k1, k2 = minimisers
    # The prefactor is that of Qi (2008).
    a, b = log(k1), log(n1)
    k = round((a / (2 * b - a)) ** ((b - a) / b) * k1**2 / k2)
    unstable = None
    if at_an_end:
        unstable = "the error is least at an end of the range searched"
    elif k2 > k1:
        unstable = "the smaller resamples ask for the larger k"
    return Bootstrap(min(max(k, MIN_EXCEEDANCES), n // 2), k1, k2, resamples, unstable)


def criterion(
    sample: Ranked, size: int, resamples: int, random: np.random.Generator
) -> tuple[Ints, Floats]:
    """The mean of (M2 - 2 M1^2)^2 over resamples of this size, for sqrt(size) <= k <= size/2.

    Below that range its minimum follows the few largest values, not the tail.
    """
    firsts = _cell_starts(len(sample))
    widths = np.diff(firsts, append=len(sample))
    logs = np.log(sample.values / sample.values[0])
    # By cell, the means of w, w ln X and w (ln X)^2.
    terms = np.array([np.add.reduceat(sample.weights * logs**j, firsts) / widths for j in range(3)])
    levels = terms[1] / terms[0]
    ks = _cell_starts(size // 2 + 1)
    ks = ks[ks > isqrt(size - 1)]
    errors = np.zeros(len(ks))
    for _ in range(resamples):
        counts = random.multinomial(size, widths / len(sample))
        taken = np.cumsum(counts)
        cell = np.searchsorted(taken, ks, side="right")
        surplus = taken[cell] - ks
        total, first, second = (
            np.cumsum(term * counts)[cell] - surplus * term[cell] for term in terms
        )
        level = levels[cell]
        m1 = first / total - level
        m2 = (second - 2 * level * first) / total + level**2
        errors += (m2 - 2 * m1**2) ** 2
    return ks, errors / resamples


def _cell_starts(size: int) -> Ints:
    return np.unique(np.arange(8 * sqrt(size)).astype(np.int64) ** 2 // 64)
