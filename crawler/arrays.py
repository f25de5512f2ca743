"""Array types, and operations on rows of uneven length laid end to end."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.int64]
Ints = NDArray[np.signedinteger]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Integer = TypeVar("Integer", bound=np.signedinteger)

NO_INTS: NDArray[np.int64] = np.empty(0, np.int64)


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The positions first, first + 1, ... of each row, end to end."""
    positions: Ints = (firsts - lengths.cumsum(dtype=np.int64) + lengths).repeat(lengths)
    return positions + np.arange(len(positions))


def owners(lengths: Ints) -> Ints:
    """The row number of each element of rows laid end to end."""
    return np.arange(len(lengths)).repeat(lengths)


def run_starts(values: Ints) -> Mask:
    """Where each run of equal values begins."""
    starts = np.empty(len(values), bool)
    starts[:1] = True
    np.not_equal(values[1:], values[:-1], starts[1:])
    return starts


def distinct(values: NDArray[Integer]) -> NDArray[Integer]:
    """In order. On integers, `np.unique` takes several times as long."""
    values = np.sort(values)
    return values[run_starts(values)]
