"""What the trips so far say of the bias.

A trip of L ticks stands for L / T draws at horizon T, but only its first T ticks can be drawn. The
excess, (L - T) / T, is draws missed, and their share bounds the total-variation distance. A round's
horizon is fixed before it runs, so the sum of the excesses is an unbiased estimate of the draws
that the rounds missed, however the core and the horizon changed between them.
"""

from collections.abc import Sequence
from functools import cached_property
from math import sqrt
from typing import Self

import msgspec
import numpy as np

from crawler.arrays import Floats
from crawler.sampling.chain import TICKS
from crawler.sampling.passes import Round

# In ticks, each about 6% above the last.
HORIZONS = np.unique((TICKS * np.cumprod(np.full(260, 1.06))).astype(np.int64))

# Standard errors added to every estimate of the draws missed.
_MARGIN = 0.5
# A group behind one link shows only if a trip happens to enter it. So no claim is smaller than one
# more trip would make it, through a group of this share of the accounts, within these sizes.
_HIDDEN_SHARE, _HIDDEN_SIZES = 0.001, (25, 100)
# Below this flow scale, the link to such a group carries less than its width.
_FULL_FLOW_SCALE = 0.5
# In places of HORIZONS: half the horizon, and the reach of the smoothing of a sparse tail.
_HALVING, _BLUR = 12, 4


class Tally(msgspec.Struct, array_like=True, dict=True):
    """What one round showed.

    Attributes:
        horizon: Its place in HORIZONS.
        core_size: The size of the core when it began.
        exposure: The ticks for which it watched each unit of stationary weight.
        watched: The ticks for which it watched the whole population.
        evidence: What those ticks are worth against a region that no trip entered.
        launches: The launches that it tried.
        demand: Summed over those, the flow scale that would have filled the launcher's links.
        requests: What it added to the core's cost.
        lengths: The ticks of each trip longer than the shortest horizon.
    """

    horizon: int
    core_size: int
    exposure: float
    watched: float
    evidence: float
    launches: int
    demand: float
    requests: int
    lengths: list[int]

    @classmethod
    def of(cls, done: Round, requests: int) -> Self:
        chain = done.chain
        exposure = done.tries * chain.horizon / chain.atom_weight
        watched = chain.known * exposure + int(done.lengths.sum())
        return cls(
            horizon=int(HORIZONS.searchsorted(chain.horizon)),
            core_size=chain.core_size,
            exposure=exposure,
            watched=watched,
            evidence=watched * evidence_per_tick(chain.flow_scale, watched / exposure),
            launches=len(done.lengths),
            demand=done.demand,
            requests=requests,
            lengths=done.lengths[done.lengths > HORIZONS[0]].tolist(),
        )

    @cached_property
    def excess(self) -> Floats:
        """For each horizon, the ticks of trips beyond it, and the variance of that sum."""
        lengths = np.sort(np.array(self.lengths, float))[::-1]
        longer = np.searchsorted(-lengths, -HORIZONS)
        sums, squares = (np.append(0, np.cumsum(each))[longer] for each in (lengths, lengths**2))
        excess = sums - longer * HORIZONS
        return np.array([excess, np.maximum(squares - HORIZONS * (sums + excess), 0)])


class Outlook:
    """All rounds pooled. A round counts for less the more the core has grown since."""

    def __init__(self, tallies: Sequence[Tally], core_size: int) -> None:
        weights = np.array([tally.core_size / core_size for tally in tallies])
        columns = [(t.exposure, t.watched, t.launches, t.demand, t.requests) for t in tallies]
        exposure, watched, launches, demand, requests = (weights[:, None] * columns).sum(axis=0)
        self.population = float(watched / exposure)
        self.demand = float((demand + 0.5) / (launches + 1))
        self.requests_per_launch = float((requests + 1) / (launches + 1))
        excess = np.array([tally.excess for tally in tallies])
        excess *= np.stack([weights, weights**2], axis=1)[:, :, None]
        self.shares_beyond, variances = excess.sum(axis=0) / [[watched], [watched**2]]
        self._margins = _MARGIN * np.sqrt(variances)
        # For plans, never for claims: each horizon's worst round counts half, as one freak trip
        # would otherwise set the price of all the rest.
        usual = excess.sum(axis=0) - excess.max(axis=0) * [[1 / 2], [3 / 4]]
        self._usual_shares = usual[0] / watched
        self._usual_margins = _MARGIN * np.sqrt(usual[1]) / watched

    @property
    def biases(self) -> Floats:
        """For each horizon."""
        biases: Floats = np.maximum(
            self.shares_beyond + self._margins, _foretold(self.shares_beyond)
        )
        return biases

    def horizon_for(self, bias: float) -> int:
        """The place of the shortest horizon that should have no more than this bias."""
        shares = self._usual_shares
        blurred = (_shifted(shares, -_BLUR) + shares + _shifted(shares, _BLUR)) / 3
        expected = np.maximum(blurred + self._usual_margins, _foretold(shares))
        return int(np.count_nonzero(expected[:-1] > bias))


def _foretold(shares: Floats) -> Floats:
    """Each share as the many shorter trips foretell it.

    For a tail that halves as the horizon doubles, it is the plain continuation. It doubles a flat
    tail, most of which is likely to lie beyond the longest trip seen.
    """
    half, quarter = _shifted(shares, -_HALVING), _shifted(shares, -2 * _HALVING)
    kept = half / np.maximum(quarter, 1e-12)
    foretold: Floats = 2 * half * kept * kept
    return foretold


def _shifted(shares: Floats, places: int) -> Floats:
    return shares.take(np.arange(len(shares)) + places, mode="clip")


def evidence_per_tick(flow_scale: float, population: float) -> float:
    """Evidence of n means that one trip through a hidden group would be a bias of 1 / n."""
    hidden = float(np.clip(_HIDDEN_SHARE * population, *_HIDDEN_SIZES))
    return min(flow_scale / _FULL_FLOW_SCALE, 1) / (hidden * TICKS)


def bias_of(rounds: Sequence[tuple[Tally, float]], outlook: Outlook) -> float:
    """The mean bias of some rounds, each given with its draws: the largest of three readings.

    Their own trips give the unbiased one. The pool remembers the long trips of rounds that were set
    aside, so that trying again cannot pass by luck alone. And little evidence supports no small
    claim.
    """
    draws = sum(count for _, count in rounds)
    if not draws:
        return 1.0
    missed = sum(t.excess[0, t.horizon] / HORIZONS[t.horizon] for t, _ in rounds)
    variance = sum(t.excess[1, t.horizon] / HORIZONS[t.horizon] ** 2 for t, _ in rounds)
    missed += _MARGIN * sqrt(variance + 1)
    biases = outlook.biases
    pooled = sum(count * biases[t.horizon] for t, count in rounds) / draws
    unseen = 1 / sum(t.evidence for t, _ in rounds)
    return round(min(float(max(missed / (missed + draws), pooled, unseen)), 1.0), 9)
