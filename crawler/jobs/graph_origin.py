"""An edge list as a job's origin. Its requests are what an API would have charged."""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from functools import cached_property
from pathlib import Path

import numpy as np

from crawler.accounts import Profile, keys_of
from crawler.arrays import Ints, Keys, distinct
from crawler.errors import BudgetSpent
from crawler.fetching.run import Statistics
from crawler.graphs.graph import Graph
from crawler.graphs.source import GraphSource
from crawler.jobs.origins import Metered, Origin, named_starts
from crawler.jobs.runs import Run
from crawler.settings import CrawlSettings


class BudgetedGraph(GraphSource):
    """Charges for each account once over a run's restarts, as a cache would."""

    def __init__(self, graph: Graph, settings: CrawlSettings) -> None:
        super().__init__(graph)
        self._max_requests, self._max_entries = settings.max_requests, settings.max_entries
        self._paid = np.zeros(len(graph), bool)
        self._entries = 0

    def restore(self, run: Run, read_before: Keys) -> None:
        self._paid[self.numbers(read_before)] = True
        self.requests, self._entries = Counter(run.requests_by_endpoint), run.entries

    def statistics(self) -> Statistics:
        replies = Counter({(side, 200): pages for side, pages in self.requests.items()})
        return Statistics(requests=replies.total(), entries=self._entries, replies=replies)

    def charge(self, numbers: Ints) -> None:
        numbers = numbers[~self._paid[numbers]]
        pages, entries = self.cost(numbers), int(self.counts[numbers].sum())
        for name, spent, cost, budget in (
            ("requests", self.requests.total(), sum(pages.values()), self._max_requests),
            ("entries", self._entries, entries, self._max_entries),
        ):
            if budget and cost and spent + cost > budget:
                raise BudgetSpent(f"the budget of {budget:,} {name} does not cover the next reads")
        self.requests.update(pages)
        self._entries += entries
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

    def size(self, starts: Sequence[Profile]) -> int:
        labels = self._components
        numbers = self.source.numbers(keys_of(start.id for start in starts))
        return int(np.bincount(labels)[distinct(labels[numbers])].sum())

    def population(self, starts: Sequence[Profile]) -> str:
        size, whole = self.size(starts), len(self.source.graph)
        if size == whole:
            return f"All {size:,} accounts of {self.name}."
        return (
            f"The {size:,} of the {whole:,} accounts of {self.name} that are joined to "
            f"{named_starts(starts)} by a path of links, in either direction."
        )

    def rate(self, run: Run, statistics: Statistics) -> None:  # noqa: ARG002
        return None

    @cached_property
    def _components(self) -> Ints:
        return self.source.graph.components()
