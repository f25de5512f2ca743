"""Array types, and operations on rows of uneven length laid end to end."""

import numpy as np
from numpy.typing import NDArray

Keys = NDArray[np.int64]
Ints = NDArray[np.signedinteger]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

NO_INTS: NDArray[np.int64] = np.empty(0, np.int64)


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The positions first, first + 1, ... of each row, end to end."""
    ends = np.cumsum(lengths, dtype=np.int64)
    positions: Ints = np.repeat(firsts - (ends - lengths), lengths)
    return positions + np.arange(len(positions))


def owners(lengths: Ints) -> Ints:
    """The row number of each element of rows laid end to end."""
    return np.repeat(np.arange(len(lengths)), lengths)
