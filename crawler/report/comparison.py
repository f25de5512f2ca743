"""Samples set beside the truth, where the truth is known."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Comparison:
    """The same figures from several samples. A label that starts with "Share" is a percentage.

    Attributes:
        truth: By label, such as "Mean followers", the population's own value.
        samples: By the name of each sample, its values under the same labels.
    """

    truth: Mapping[str, float]
    samples: Mapping[str, Mapping[str, float]]
