"""A graph in memory as a source, with the requests that an API would have charged."""

from collections import Counter
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from crawler.accounts import Profile, Side, key_of, keys_of
from crawler.arrays import Ints, Keys, distinct, owners, spans
from crawler.errors import BadInput
from crawler.graphs.graph import Graph
from crawler.supply import NO_LISTS, UNCOUNTED, Delivery, Lists, Need, Paging

GRAPH_PAGING = Paging(page_size=1000, lookup_size=100, counts_in_lists=True)


class GraphSource:
    """Delivers at once. `requests` counts by endpoint what the same crawl costs under `paging`."""

    def __init__(self, graph: Graph, paging: Paging = GRAPH_PAGING) -> None:
        self.graph = graph
        self.paging = paging
        self.requests: Counter[str] = Counter()
        self.keys = keys_of(graph.ids)
        self._by_key = np.argsort(self.keys)
        self._sorted_keys = self.keys[self._by_key]
        lengths = graph.following.lengths, graph.followers.lengths
        self.counts = np.add(*lengths, dtype=np.int32)
        # An empty list takes a page too.
        self._lengths = np.maximum(np.stack(lengths, axis=1, dtype=np.int32), 1)
        self._looked_up = np.zeros(len(graph), bool)

    def restarted(self, paging: Paging) -> Self:
        """The same graph for a new crawl, without hashing its ids again."""
        source = copy(self)
        source.paging, source.requests = paging, Counter()
        source._looked_up = np.zeros_like(self._looked_up)  # noqa: SLF001
        return source

    def numbers(self, keys: Keys) -> Ints:
        """The graph's own numbers for these accounts."""
        return self._by_key[self._sorted_keys.searchsorted(keys) % len(self.keys)]

    def profile(self, number: int) -> Profile:
        graph = self.graph
        followers, following = graph.followers.lengths[number], graph.following.lengths[number]
        return Profile(graph.ids[number], graph.ids[number], int(followers), int(following))

    async def resolve(self, starts: Sequence[str]) -> list[Profile]:
        return [self.profile(self._find(start)) for start in starts]

    async def supply(self, need: Need) -> Delivery:
        return self.deliver(need)

    def deliver(self, need: Need) -> Delivery:
        lists = self._lists(distinct(need.reads)) if len(need.reads) else NO_LISTS
        if not len(need.profiles):
            return Delivery(lists)
        numbers = self.numbers(wanted := distinct(need.profiles))
        self._count_lookups(numbers)
        profiles = map(self.profile, numbers.tolist())
        return Delivery(lists, dict(zip(wanted.tolist(), profiles, strict=True)))

    def cost(self, numbers: Ints) -> dict[str, int]:
        """By endpoint, the pages of these accounts' lists."""
        following, followers = self._pages(numbers).sum(axis=0).tolist()
        return {"following": following, "followers": followers}

    def charge(self, numbers: Ints) -> None:
        """Count the requests that reading these accounts takes."""
        self.requests.update(self.cost(numbers))
        if not self.paging.counts_in_lists:
            # The engine checks a list that goes on against the page cap.
            for side in self._pages(numbers).T:
                self._count_lookups(numbers[side > 1])

    def _pages(self, numbers: Ints) -> Ints:
        pages: Ints = (self._lengths.take(numbers, 0) - 1) // self.paging.page_size + 1
        return pages

    def _count_lookups(self, numbers: Ints) -> None:
        if not self.paging.counts_in_lists:
            fresh = np.count_nonzero(~self._looked_up[numbers])
            self.requests["lookup"] += -(-int(fresh) // self.paging.lookup_size)
            self._looked_up[numbers] = True

    def _lists(self, accounts: Keys) -> Lists:
        rows, numbers = self.graph.neighbours, self.numbers(accounts)
        self.charge(numbers)
        lengths = rows.lengths[numbers]
        links = spans(rows.offsets[numbers], lengths)
        listed = rows.members[links].astype(np.intp)
        counted = self.paging.counts_in_lists
        counts = self.counts[listed] if counted else np.full(len(listed), UNCOUNTED)
        return Lists(accounts, lengths, self.keys[listed], self._sides[links], counts)

    @cached_property
    def _sides(self) -> Ints:
        """Which lists hold each of the graph's neighbours."""
        graph = self.graph
        if not graph.directed:
            return np.broadcast_to(np.int8(sum(Side)), len(graph.neighbours.members))
        neighbours, following, followers = (
            owners(rows.lengths) * len(graph) + rows.members
            for rows in (graph.neighbours, graph.following, graph.followers)
        )
        sides = np.zeros(len(neighbours), np.int8)
        sides[np.searchsorted(neighbours, following)] |= Side.FOLLOWING.value
        sides[np.searchsorted(neighbours, followers)] |= Side.FOLLOWERS.value
        return sides

    def _find(self, typed: str) -> int:
        name = typed.strip().removeprefix("@")
        for spelling in (typed, name):
            number = int(self.numbers(np.array([key_of(spelling)]))[0])
            if self.graph.ids[number] == spelling:
                return number
        ids = self.graph.ids
        alike = [number for number, id_ in enumerate(ids) if id_.casefold() == name.casefold()]
        if len(alike) > 1:
            spellings = " or ".join(repr(ids[number]) for number in alike)
            raise BadInput(f"the start account {typed!r} could be {spellings}")
        if not alike:
            raise BadInput(f"the start account {typed!r} is not in the graph")
        return alike[0]
