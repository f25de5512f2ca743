"""Coupling from the past (Propp and Wilson 1996), for any chain.

A pass runs some start states from time -T to 0 on stored random numbers. If they all end in one
state, starting earlier would end there too, so long as the start states cover every state that the
far past can lead to. No crawler can be sure of that: each method says how it chooses them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crawler.arrays import Ints, Mask
from crawler.errors import PastwalkError
from crawler.sampling.events import Steps

# Given draws and a horizon: each one's state at time 0, and whether its start states agree on it.
Pass = Callable[[Ints, int], Steps[tuple[Ints, Mask]]]


class Coalesced(NamedTuple):
    """For each draw, its state at time 0 and the horizon that it took."""

    states: Ints
    horizons: Ints


def couple_from_the_past(run: Pass, draws: Ints, horizon: int, limit: int) -> Steps[Coalesced]:
    """Double the horizon of the draws that have not coalesced, until they all have."""
    states, horizons = np.zeros((2, len(draws)), np.int64)
    pending = np.arange(len(draws))
    while len(pending):
        if horizon > limit:
            raise PastwalkError(f"the chain did not coalesce within {limit:,} steps")
        states[pending], agreed = yield from run(draws[pending], horizon)
        horizons[pending] = horizon
        pending = pending[~agreed]
        horizon *= 2
    return Coalesced(states, horizons)
