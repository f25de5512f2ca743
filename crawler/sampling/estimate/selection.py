"""Sampling with unequal chances and a fixed size."""

import numpy as np

from crawler.arrays import Floats, Ints


def capped(sizes: Floats, number: int) -> Floats:
    """Chances in proportion to the sizes, none over 1, that add up to the number if they can."""
    if number >= np.count_nonzero(sizes):
        return (sizes > 0).astype(float)
    largest = -np.sort(-sizes)[:number]
    rest = sizes.sum() - np.cumsum(largest) + largest
    scale = ((number - np.arange(number)) / rest).max()
    chances: Floats = np.minimum(1, sizes * scale)
    return chances


def systematic(expected: Floats, number: float) -> Ints:
    """Indices, each as often on average as `expected` says, and in all as near as can be."""
    reached = (np.cumsum(expected) + number).astype(np.int64)
    return np.searchsorted(reached, np.arange(reached.max(initial=0)), side="right")
