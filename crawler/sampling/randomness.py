"""Random numbers as pure functions of a seed and of what they are for.

Storing the seed stores them all: every backward pass sees the same numbers again, and none depends
on the order in which walkers happen to run.
"""

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from crawler.arrays import Floats, Ints

Streams = NDArray[np.uint64]

# The constants of SplitMix64 (Steele, Lea and Flood 2014).
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


def stream(seed: int, purpose: str) -> Streams:
    """A single stream, unrelated to that of any other seed or purpose."""
    return np.array([xxh3_64_intdigest(f"{seed}/{purpose}".encode())], np.uint64)


def branch(streams: Streams, labels: Ints | int) -> Streams:
    """A new stream for each label, such as a draw, a time or an account's key. Broadcasts."""
    bits = streams + np.array(labels, np.int64, ndmin=1).view(np.uint64) * _GOLDEN + _GOLDEN
    bits ^= bits >> 30
    bits *= _FIRST
    bits ^= bits >> 27
    bits *= _SECOND
    bits ^= bits >> 31
    return bits


def uniform(streams: Streams, labels: Ints | int) -> Floats:
    """A number in [0, 1) for each label. Broadcasts."""
    return (branch(streams, labels) >> 11) * 2.0**-53
