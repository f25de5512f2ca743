"""What a sampling method is asked for."""

from dataclasses import dataclass
from math import sqrt

from crawler.arrays import Keys


@dataclass(frozen=True)
class Goal:
    """A number of draws from the population around some start accounts.

    Attributes:
        starts: Readable accounts.
        count: Draws in all, those before the checkpoint included.
        tolerance: The total-variation distance from uniform that may remain.
        seed: With the view, it decides every draw.
        checkpoint: That of the last finished batch, if any.
        size: That of the population, where it is known, as in an edge list.
    """

    starts: Keys
    count: int
    tolerance: float
    seed: int
    checkpoint: bytes | None = None
    size: int | None = None


def misses_a_region(estimated_size: float, size: int | None) -> bool:
    """Whether an estimate of the population falls further short than noise explains."""
    return estimated_size < 0.8 * (size or 0)


def default_tolerance(count: int) -> float:
    """Keeps the bias under the sample's own noise."""
    return min(0.1, 0.5 / sqrt(count))
