"""Values in falling order with their weights: the form that every tail statistic starts from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from crawler.arrays import Floats


@dataclass(frozen=True)
class Ranked:
    """X(1) >= X(2) >= ..., with weights that sum to one. To exceed u is to be strictly above it."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: ArrayLike, weights: ArrayLike | None = None) -> Self:
        values = np.asarray(values, float)
        if weights is None:
            return cls(np.sort(values)[::-1].copy(), np.full(len(values), 1 / len(values)))
        weights = np.asarray(weights, float)
        order = np.lexsort((weights, -values))
        return cls(values[order], weights[order] / weights.sum())

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def cumulative(self) -> Floats:
        """The weight of the 0, 1, 2, ... largest values."""
        return np.append(0, np.cumsum(self.weights))

    def exceedances(self, threshold: float) -> int:
        return len(self) - int(np.searchsorted(self.values[::-1], threshold, side="right"))

    def share_above(self, threshold: float) -> float:
        return float(self.cumulative[self.exceedances(threshold)])

    def quantile(self, level: float) -> float:
        """The smallest value with at least this share at or below it."""
        above = np.searchsorted(self.cumulative, 1 - level + 1e-9, side="right") - 1
        return float(self.values[min(int(above), len(self) - 1)])

    def high_threshold(self, level: float) -> float | None:
        """The quantile, or the next value down if nothing exceeds it. None if all are equal."""
        tied = self.exceedances(np.nextafter(self.values[0], -np.inf))
        return min(self.quantile(level), float(self.values[tied])) if tied < len(self) else None
