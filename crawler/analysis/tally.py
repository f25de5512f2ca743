"""Population totals as weighted sums over profiles, and their 95% intervals.

A total is a part that was counted plus the sum over independent units: draws, or tours. Social
networks are heavy-tailed, so a sample that missed the rare large units shows both a low mean and a
low variance, and a normal interval fails just when it is needed. Each end of an interval here is
therefore worked out as if one more unit had come, half as extreme again as the worst on that side.
"""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from crawler.analysis.diagnostics import autocorrelation_time
from crawler.analysis.variables import Variable
from crawler.arrays import Floats, Ints, Mask

_Z = 1.96
_STRETCH = 1.5


class Interval(NamedTuple):
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Tally:
    """How many accounts of the population each profile stands for.

    Attributes:
        counted: By profile, the weight that is not left to chance.
        member: By term, a profile.
        weight: By term.
        unit: By term, the draw or tour that it belongs to.
        stratum: By unit. The units of a stratum are alike, and fixed in number.
        grain: The least weight to allow for what one more unit might have met.
        chains: Where units come from walks, the number of chains that gave them in turn.
        bias: The total-variation distance by which the units' law may be off.
    """

    counted: Floats
    member: Ints
    weight: Floats
    unit: Ints
    stratum: Ints
    grain: float = 0.0
    chains: int = 0
    bias: float = 0.0

    def size(self) -> Interval:
        """The number of accounts."""
        size, sizes = self._sum(np.ones(len(self.counted)))
        down, up = self._margins(sizes, 0.0, self._typical_weight)
        return Interval(size, max(min(size, float(self.counted.sum())), size - down), size + up)

    def mean(self, variable: Variable) -> tuple[Interval, float]:
        """The mean, and the number of independent accounts that its evidence is worth."""
        _, values, included, is_share = variable
        size, sizes = self._sum(included)
        if size <= 0:
            return Interval(np.nan, np.nan, np.nan), 0.0
        total, totals = self._sum(values * included)
        mean = total / size
        # A share of 0 or 1 shows no variance, yet the next account may differ.
        least, most = (0, 1) if is_share else (values[included].min(), values[included].max())
        mean = float(np.clip(mean, least, most))
        residuals = (totals - mean * sizes) / size
        one = self._typical_weight / size
        below, above = one * (mean - least), one * (most - mean)
        if not is_share:
            # The far end of a long tail is rare, and the residuals already allow for it.
            below = above = min(below, above)
        down, up = self._margins(residuals, below, above)
        if self.bias:
            # For a share near a half this is the bias itself, the most that it can move one.
            spread = sqrt(max(0.0, self._sum((values - mean) ** 2 * included)[0] / size))
            allowance = 2 * self.bias * spread * self._sum(np.ones_like(included))[0] / size
            down, up = down + allowance, up + allowance
        low = max(mean - down, 0.0 if least >= 0 else -np.inf)
        high = min(mean + up, 1.0 if is_share else 0.0 if most <= 0 else np.inf)
        noise = max(float((sizes**2).sum()) / size**2, one**2) * self._correlation(residuals)
        return Interval(mean, low, high), round(1 / noise, 6) if noise else np.inf

    def _sum(self, values: Floats | Mask) -> tuple[float, Floats]:
        by_unit = np.bincount(self.unit, self.weight * values[self.member], len(self.stratum))
        return float((self.counted * values).sum() + by_unit.sum()), by_unit.astype(float)

    def _margins(self, by_unit: Floats, down: float, up: float) -> tuple[float, float]:
        """How far below and above a sum the truth may lie, given the least that a unit may add."""
        units = np.bincount(self.stratum)[self.stratum]
        others = (np.bincount(self.stratum, by_unit)[self.stratum] - by_unit) / (units - 1).clip(1)
        # Measured from the mean of the others, a unit that is alone in its stratum still counts.
        residuals = (by_unit - others) * np.sqrt((units - 1).clip(1) / units)
        correlation = self._correlation(residuals)
        variance = correlation * float((residuals**2).sum())
        down = correlation * max(down, -_STRETCH * float(residuals.min(initial=0)))
        up = correlation * max(up, _STRETCH * float(residuals.max(initial=0)))
        return down + _Z * sqrt(variance + down**2), up + _Z * sqrt(variance + up**2)

    def _correlation(self, residuals: Floats) -> float:
        if not self.chains:
            return 1.0
        rounds = len(residuals) // self.chains
        return autocorrelation_time(residuals[: rounds * self.chains].reshape(-1, self.chains).T)

    @cached_property
    def _typical_weight(self) -> float:
        """The weight of the term that stands for a typical account."""
        sizes = np.abs(self.weight)
        return max(self.grain, float((sizes**2).sum() / sizes.sum()) if sizes.any() else 0.0)
