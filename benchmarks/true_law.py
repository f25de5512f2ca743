"""The true law of a sampler's draws on a connected graph, by power iteration.

The chains are written again here, as flows over the whole graph, so they also check the product's.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array

from crawler.arrays import Floats, Ints, owners, spans
from crawler.graphs.source import GraphSource
from crawler.sampling.cftp import Sampler
from crawler.sampling.chain import IN_ORDER, TICKS, Chain
from crawler.sampling.planning import Plan


def distance_from_uniform(weights: Floats) -> Floats:
    """Total variation, for each column."""
    return np.abs(weights / weights.sum(axis=0, dtype=float) - 1 / len(weights)).sum(axis=0) / 2


class Truth:
    def __init__(self, source: GraphSource) -> None:
        self.source, self.rows = source, source.graph.neighbours
        self.size, self.degree, self.far = len(source.graph), self.rows.lengths, self.rows.members
        self.near = owners(self.degree).astype(np.int32)

    @cached_property
    def reverse(self) -> Ints:
        """For each slot, the same link's slot at its far end."""
        return np.argsort(self.far, kind="stable")

    @cached_property
    def previous(self) -> Ints:
        """For each slot, the one before it when an account's slots go round in order of key."""
        rank = np.argsort(np.argsort(self.source.keys))
        order = np.argsort(self.near.astype(np.int64) * self.size + rank[self.far])
        before, offsets = np.roll(order, 1), self.rows.offsets
        before[offsets[:-1]] = order[offsets[1:] - 1]
        previous = np.empty_like(order)
        previous[order] = before
        return previous

    def cftp_law(self, chain: Chain) -> Floats:
        """Each account's chance of being the draw of a walker that leaves the atom at -horizon."""
        accounts = chain.core.account[: chain.known]
        numbers = self.source.numbers(chain.view.keys[accounts])
        known, budget = np.zeros(self.size, bool), np.zeros(self.size)
        known[numbers], budget[numbers] = True, list(map(chain.budget, accounts.tolist()))
        width = np.where(self.degree == 1, chain.leaf_width, 1.0)
        due = TICKS / (self.degree * width)
        # In order of holding time, so that accounts with the same delay are one slice.
        outside = np.flatnonzero(~known)
        outside = outside[np.argsort(due[outside], kind="stable")]
        law = np.zeros(self.size)
        if len(outside):
            law[outside] = self._occupancy(chain, outside, known, budget, width, due[outside])
        law[known] = (1 - law.sum()) / chain.atom_weight
        law[outside] *= np.minimum(due[outside], 1)
        return law / law.sum()

    def _occupancy(
        self, chain: Chain, outside: Ints, known: Ints, budget: Floats, width: Floats, due: Floats
    ) -> Floats:
        degree = self.degree[outside]
        slots, firsts = spans(self.rows.offsets[outside], degree), np.cumsum(degree) - degree
        near, far = self.near[slots], self.far[slots]
        inward = known[far]
        outward_width = np.bincount(far[inward], width[near[inward]], self.size)
        launched = width[near] * np.minimum(1, budget[far] / np.maximum(outward_width[far], 1e-9))
        flow = np.where(inward, launched, np.minimum(width[near], width[far]))
        crossing = (flow / width[near]).astype(np.float32)
        launch = (inward * flow / TICKS / chain.atom_weight).astype(np.float32)
        place = np.zeros(len(self.far), np.int32)
        place[slots] = np.arange(len(slots))
        partner, previous = place[self.reverse[slots]], place[self.previous[slots]]
        incoming = np.where(inward, 0, crossing[partner])

        hold = np.repeat(np.maximum(due, 1), degree)
        delays, edges = np.unique(hold.astype(int), return_index=True)
        parts = [slice(*pair) for pair in zip(edges, [*edges[1:], len(slots)], strict=True)]
        # Those who came in over the last ticks, for as long as any may still be holding.
        pasts = [np.zeros((d + 2, p.stop - p.start), np.float32) for d, p in zip(delays, parts)]  # noqa: B905
        longer = (hold % 1).astype(np.float32)
        others = np.repeat(np.maximum(degree - 1, 1), degree).astype(np.float32)
        stays = np.repeat(degree > 1, degree)
        leaving, held = np.zeros(len(slots), np.float32), np.zeros(len(slots))
        for tick in range(chain.horizon):
            for delay, part, past in zip(delays, parts, pasts, strict=True):
                on_time, late = (past[(tick - d) % len(past)] for d in (delay, delay + 1))
                leaving[part] = on_time + longer[part] * (late - on_time)
            aimed = np.repeat(np.add.reduceat(leaving, firsts), degree) - leaving * stays
            aimed = (1 - IN_ORDER) * aimed / others + IN_ORDER * leaving[previous]
            arriving = aimed - aimed * crossing + aimed[partner] * incoming
            arriving += np.float32(1 - held.sum()) * launch
            held += arriving - leaving
            for part, past in zip(parts, pasts, strict=True):
                past[tick % len(past)] = arriving[part]
        return np.add.reduceat(held, firsts)

    def thinning(self, kind: str, tolerance: float, starts: Ints, most: int) -> tuple[int, float]:
        """The steps, at most so many, after which a walk is within the tolerance, and its distance.

        The distance is that of the weighted law, averaged over the starts.
        """
        law = np.zeros((self.size, len(starts)), np.float32)
        law[starts, np.arange(len(starts))] = 1
        weights = (np.ones(self.size) if kind == "mh" else 1 / self.degree).astype(np.float32)
        laws = self._non_backtracking(law) if kind == "nbrw" else self._reversible(kind, law)
        check = 1
        for steps, law in enumerate(laws, 1):
            if steps == check:
                distance = float(distance_from_uniform(law * weights[:, None]).mean())
                if distance <= tolerance or steps == most:
                    break
                check = min(most, steps + 1 + steps // 25)
        return steps, distance

    def _links(self, chances: Floats) -> csr_array:
        links = (chances.astype(np.float32), self.far, self.rows.offsets.astype(np.int32))
        return csr_array(links, (self.size, self.size))

    def _reversible(self, kind: str, law: Floats) -> Iterator[Floats]:
        from_far = self.degree[self.far]
        into = self._links(
            1 / (np.maximum(from_far, self.degree[self.near]) if kind == "mh" else from_far)
        )
        into = (into + diags_array(1 - into.sum(axis=0))).tocsr()
        while True:
            law = into @ law
            yield law

    def _non_backtracking(self, law: Floats) -> Iterator[Floats]:
        degree = self.degree[self.near, None].astype(np.float32)
        aimed = law[self.near] / degree
        while True:
            arrived = aimed[self.reverse]
            law = np.add.reduceat(arrived, self.rows.offsets[:-1])
            aimed = (law[self.near] - arrived * (degree > 1)) / np.maximum(degree - 1, 1)
            yield law


class AuditedSampler(Sampler):
    """Keeps the chain of each round."""

    @cached_property
    def chains(self) -> list[Chain]:
        return []

    def freeze(self, plan: Plan) -> Chain:
        self.chains.append(super().freeze(plan))
        return self.chains[-1]

    def true_distance(self, truth: Truth, rounds: int) -> float:
        """The mean over the published draws, from the chains of so many evenly spaced ones."""
        ledger = self.ledger
        if not ledger.inexact:
            return 0.0
        numbers = np.repeat(*zip(*ledger.kept, strict=True))
        places = (np.arange(rounds) + np.random.default_rng(self.goal.seed).random()) / rounds
        audited, times = np.unique(numbers[(places * len(numbers)).astype(int)], return_counts=True)
        distances = [distance_from_uniform(truth.cftp_law(self.chains[n])) for n in audited]
        return float(np.average(distances, weights=times)) * ledger.inexact / ledger.published
