"""The first hitting time H of a threshold, counted from 1, and the largest value in n steps."""

from dataclasses import dataclass
from math import ceil, log, sqrt
from typing import Self

import numpy as np

from crawler.analysis.extremes.clusters import gaps, intervals
from crawler.analysis.extremes.sample import Ranked
from crawler.analysis.extremes.tails import log_spaced, ratio
from crawler.arrays import Ints, Mask

# Above this share of exceedances, 1/(theta rho) is no longer near its limit.
_COMMON = 0.1
_MIN_EXCEEDANCES = 20


@dataclass(frozen=True)
class Prediction:
    """H from a stationary start, as a trace predicts it.

    Attributes:
        rho: The share of steps above the threshold.
        theta: The intervals estimate at that threshold.
        mean: 1/(theta rho), the paper's equation 5. Where hubs are common it is
            E[T(T+1)] / (2 E[T]) over the gaps T, which holds for any stationary trace.
        paper_mean: 1/(theta^3 rho), its equations 6 and 14, which overstate H.
    """

    rho: float
    theta: float
    mean: float
    paper_mean: float

    def quantile(self, probability: float) -> int:
        """Of the geometric law with this mean."""
        return ceil(log(1 - probability) / log(1 - 1 / self.mean)) if self.mean > 1 else 1


@dataclass(frozen=True)
class Measured:
    """The mean of independent hitting times, and its standard error.

    Attributes:
        unfinished: The walkers that were stopped before a hub. With any, the mean is a lower bound.
    """

    mean: float
    error: float
    unfinished: int

    @classmethod
    def of(cls, times: Ints, unfinished: int) -> Self:
        return cls(float(times.mean()), float(times.std(ddof=1)) / sqrt(len(times)), unfinished)


@dataclass(frozen=True)
class Chance:
    """The law of H at a number of steps.

    Attributes:
        at: The predicted P(H = steps), geometric with the predicted mean.
        within: The predicted P(H <= steps).
        measured_within: The share of observed hitting times that are no longer.
        paper_at: The paper's equations 7 and 15. They sum to 1/theta^2, so they are no law.
    """

    steps: int
    at: float
    within: float
    measured_within: float
    paper_at: float


@dataclass(frozen=True)
class Maximum:
    """With this probability, none of `steps` values is above `degree`."""

    steps: int
    probability: float
    degree: float
    extrapolated: bool


def predict(exceeds: Mask) -> Prediction | None:
    """None if the trace has too few exceedances to say."""
    theta, times = intervals(exceeds), gaps(exceeds)
    if theta is None or len(times) < _MIN_EXCEEDANCES:
        return None
    rho = float(exceeds.mean())
    mean = 1 / (theta * rho) if rho < _COMMON else float(times @ (times + 1) / (2 * times.sum()))
    return Prediction(rho, theta, mean, 1 / (theta**3 * rho))


def waits(exceeds: Mask) -> Ints:
    """H from each step of a trace, up to its last exceedance."""
    positions = np.flatnonzero(exceeds)
    following = np.repeat(positions, np.diff(positions, prepend=-1))
    return following - np.arange(len(following)) + 1


def distribution(prediction: Prediction, times: Ints) -> list[Chance]:
    rate, theta, rho = 1 / prediction.mean, prediction.theta, prediction.rho
    return [
        Chance(
            steps=j,
            at=rate * (1 - rate) ** (j - 1),
            within=1 - (1 - rate) ** j,
            measured_within=float(np.mean(times <= j)),
            paper_at=rho / theta * (1 - theta * rho) ** (j - 1),
        )
        for j in log_spaced(1, 6 * prediction.mean, 30).tolist()
    ]


def maximum(
    sample: Ranked, steps: int, probability: float, theta: float, *, complete: bool
) -> Maximum:
    """From P(max <= u) ~ F(u)^(n theta) (Leadbetter 1983).

    Past the largest value of a sample, unless it is the `complete` population, a power law fitted
    above its 0.95 quantile takes over.
    """
    level = probability ** (1 / (steps * theta))
    degree, threshold = sample.quantile(level), sample.high_threshold(0.95)
    if complete or not threshold or 1 - level >= sample.weights[0]:
        return Maximum(steps, probability, degree, extrapolated=False)
    expected = steps * theta * sample.share_above(threshold) / -log(probability)
    fitted = threshold * expected ** (ratio(sample, threshold).gamma or 0)
    return Maximum(steps, probability, max(degree, fitted), extrapolated=True)


def maxima(sample: Ranked, theta: float = 1.0, *, complete: bool) -> list[Maximum]:
    return [
        maximum(sample, steps, probability, theta, complete=complete)
        for steps in (100, 1_000, 10_000)
        for probability in (0.5, 0.9, 0.99)
    ]
