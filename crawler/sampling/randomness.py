"""Random numbers as pure functions of a seed and of what they are for.

Storing the seed stores them all: every backward pass sees the same numbers again, and none depends
on the order in which walkers happen to run.
"""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from crawler.arrays import Floats, Ints

Streams = NDArray[np.uint64]

# The constants of SplitMix64 (Steele, Lea and Flood 2014), as arrays: numbers are cast at each use.
_GOLDEN = np.array(0x9E3779B97F4A7C15, np.uint64)
_FIRST = np.array(0xBF58476D1CE4E5B9, np.uint64)
_SECOND = np.array(0x94D049BB133111EB, np.uint64)
_11, _27, _30, _31 = (np.array(shift, np.uint64) for shift in (11, 27, 30, 31))


def stream(seed: int, purpose: str) -> Streams:
    """A single stream, unrelated to that of any other seed or purpose."""
    return np.array([xxh3_64_intdigest(f"{seed}/{purpose}".encode())], np.uint64)


def branch(streams: Streams, labels: Ints | int) -> Streams:
    """A new stream for each label, such as a draw, a time or an account's key. Broadcasts."""
    bits = streams + (np.array(labels, np.int64, ndmin=1).view(np.uint64) * _GOLDEN + _GOLDEN)
    bits ^= bits >> _30
    bits *= _FIRST
    bits ^= bits >> _27
    bits *= _SECOND
    bits ^= bits >> _31
    return bits


def uniform(streams: Streams, labels: Ints | int) -> Floats:
    """A number in [0, 1) for each label. Broadcasts."""
    return (branch(streams, labels) >> _11) * 2.0**-53
