"""Random numbers as pure functions of a seed and of what they are for.

Storing the seed stores them all: every backward pass sees the same numbers again, and none depends
on the order in which walkers happen to run.
"""

from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from crawler.arrays import Floats, Ints

Streams = NDArray[np.uint64]
# One stream, or an array of them.
Bits = TypeVar("Bits", int, Streams)

# The constants of SplitMix64 (Steele, Lea and Flood 2014).
_GOLDEN, _FIRST, _SECOND = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
_MASK = 2**64 - 1


def stream(seed: int, purpose: str) -> Streams:
    """A single stream, unrelated to that of any other seed or purpose."""
    return np.array([xxh3_64_intdigest(f"{seed}/{purpose}".encode())], np.uint64)


def branch(streams: Bits, labels: Any) -> Bits:  # noqa: ANN401
    """A new stream for each label, such as a draw, a time or an account's key. Broadcasts."""
    if not isinstance(streams, int):
        labels = np.array(labels, np.int64, ndmin=1).view(np.uint64)
    bits: Any = (streams + (labels + 1) * _GOLDEN) & _MASK
    bits = (bits ^ bits >> 30) * _FIRST & _MASK
    bits = (bits ^ bits >> 27) * _SECOND & _MASK
    return bits ^ bits >> 31  # type: ignore[no-any-return]


@overload
def uniform(streams: int, labels: int) -> float: ...
@overload
def uniform(streams: Streams, labels: Ints | int) -> Floats: ...
def uniform(streams: Bits, labels: Ints | int) -> Floats | float:
    """A number in [0, 1) for each label. Broadcasts."""
    return (branch(streams, labels) >> 11) * 2.0**-53
