"""An edge list as a job's origin. Its requests are what an API would have charged."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np

from crawler.accounts import Profile, keys_of
from crawler.arrays import Ints, Keys
from crawler.errors import BudgetSpent
from crawler.fetching.run import Statistics
from crawler.graphs.graph import Graph
from crawler.graphs.source import GraphSource
from crawler.jobs.origins import Metered, Origin, named_starts
from crawler.jobs.runs import Run
from crawler.settings import CrawlSettings
from crawler.supply import Delivery, Need


class BudgetedGraph(GraphSource):
    """Charges for each account once over a run's restarts, as a cache would."""

    def __init__(self, graph: Graph, settings: CrawlSettings) -> None:
        super().__init__(graph)
        self._budgets = {"requests": settings.max_requests, "entries": settings.max_entries}
        self._paid = np.zeros(len(graph), bool)
        self._spent: Counter[str] = Counter()
        self._replies: Counter[tuple[str, int]] = Counter()

    def restore(self, run: Run, read_before: Keys) -> None:
        self._paid[self.numbers(read_before)] = True
        self._spent = Counter(requests=run.requests, entries=run.entries)
        self._replies.update({(side, 200): n for side, n in run.requests_by_endpoint.items()})

    async def supply(self, need: Need) -> Delivery:
        numbers = self.numbers(need.reads)
        self._charge(np.unique(numbers[~self._paid[numbers]]))
        return self.deliver(need)

    def statistics(self) -> Statistics:
        spent = self._spent
        return Statistics(
            requests=spent["requests"], entries=spent["entries"], replies=self._replies
        )

    def _charge(self, numbers: Ints) -> None:
        sides = {"following": self.graph.following, "followers": self.graph.followers}
        lengths = {side: rows.lengths[numbers] for side, rows in sides.items()}
        pages = {
            (side, 200): int(np.maximum(1, -(-length // self.paging.page_size)).sum())
            for side, length in lengths.items()
        }
        cost = {"requests": sum(pages.values()), "entries": int(sum(map(np.sum, lengths.values())))}
        for name, budget in self._budgets.items():
            if budget and cost[name] and self._spent[name] + cost[name] > budget:
                raise BudgetSpent(f"the budget of {budget:,} {name} does not cover the next reads")
        self._spent.update(cost)
        self._replies.update(pages)
        self._paid[numbers] = True


class GraphOrigin(Origin):
    def __init__(self, graph: Graph, settings: CrawlSettings) -> None:
        self.source = BudgetedGraph(graph, settings)
        self.name = f"the edge list {Path(settings.graph or '').name}"
        ignored = settings.max_pages != CrawlSettings.model_fields["max_pages"].default
        self.notes = ["An edge list has no pages: no list is dropped."] * ignored
        self._typed_starts = settings.start

    def open(self, run: Run, read_before: Keys) -> AbstractAsyncContextManager[Metered]:
        self.source.restore(run, read_before)
        return nullcontext(self.source)

    def starts(self) -> tuple[str, ...]:
        """By default, the best-connected account of the largest component."""
        if self._typed_starts:
            return self._typed_starts
        graph, labels = self.source.graph, self._components
        degrees = graph.neighbours.lengths * (labels == np.bincount(labels).argmax())
        return (graph.ids[int(degrees.argmax())],)

    def population(self, starts: Sequence[Profile]) -> str:
        labels = self._components
        numbers = self.source.numbers(keys_of(start.id for start in starts))
        size = np.count_nonzero(np.isin(labels, labels[numbers]))
        if size == len(labels):
            return f"All {size:,} accounts of {self.name}."
        return (
            f"The {size:,} of the {len(labels):,} accounts of {self.name} that are joined to "
            f"{named_starts(starts)} by a path of links, in either direction."
        )

    def rate(self, run: Run, statistics: Statistics) -> None:  # noqa: ARG002
        return None

    @cached_property
    def _components(self) -> Ints:
        return self.source.graph.components()
