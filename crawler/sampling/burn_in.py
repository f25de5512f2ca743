"""Burn-in for the baseline walks, and the pilot that chooses it and the thinning."""

from itertools import count
from math import ceil, isqrt

import numpy as np

from crawler.analysis.diagnostics import autocorrelation_time
from crawler.arrays import Ints
from crawler.sampling.events import Progress, Steps, read
from crawler.sampling.options import WalkOptions
from crawler.sampling.walkers import Chains

_PILOT_LENGTHS = [2**power for power in range(9, 16)]
_FEWEST_MOVES = 10
_LEAST_THINNING = 11


def burn_in(chains: Chains, starts: Ints, options: WalkOptions) -> Steps[tuple[int, int]]:
    """Return the steps burnt and the thinning. A pilot, if one is needed, counts as burn-in."""
    steps, thin = options.burn_in, options.thin
    if steps is None or thin is None:
        origin = chains.positions()
        correlation = yield from _pilot(chains, starts)
        if steps is None:
            steps = chains.clocks[0]
        elif steps < chains.clocks[0]:
            chains.place(origin)
        # A prime, so that the draws of a periodic walk, as on a bipartite graph, miss no side.
        thin = thin or next(filter(_is_prime, count(max(_LEAST_THINNING, ceil(2 * correlation)))))
    while (left := steps - chains.clocks[0]) > 0:
        yield from chains.advance([min(left, chains.stride)] * len(chains))
        yield Progress("burn-in")
    return steps, thin


def _pilot(chains: Chains, starts: Ints) -> Steps[float]:
    """Walk until the chains have forgotten their degree, start and community several times over.

    Return the autocorrelation time, from the last half of the walk.
    """
    view = chains.view
    yield from read(view, starts)
    near = view.neighbour[view.slots(starts)]
    for length in _PILOT_LENGTHS:
        pieces = []
        while (left := length - chains.clocks[0]) > 0:
            piece = yield from chains.advance([min(left, chains.stride)] * len(chains))
            pieces.append(np.array(piece))
            yield Progress("pilot")
        paths = np.hstack(pieces)
        # Keys are random marks. Accounts of one community often share their lowest-keyed neighbour.
        lowest = np.where(view.degree[paths], view.neighbour[view.first_slot[paths]], paths)
        marks = view.keys[np.array([paths, lowest])]
        watched = np.log1p(view.degree[paths]), np.isin(paths, near), *(marks % 1000)
        correlation = max(autocorrelation_time(series.astype(float)) for series in watched)
        moves = np.count_nonzero(np.diff(paths)) / len(chains)
        if moves >= _FEWEST_MOVES and paths.shape[1] >= max(5, 50 / len(chains)) * correlation:
            break
    return correlation


def _is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, isqrt(number) + 1))
