"""Where a job's accounts come from: an API, or an edge list."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Protocol

from crawler.accounts import Profile
from crawler.arrays import Keys
from crawler.fetching.run import Statistics
from crawler.jobs.runs import Run
from crawler.settings import CrawlSettings
from crawler.store.protocol import Store
from crawler.supply import Source

if TYPE_CHECKING:
    from crawler.fetching.client import Client


class Metered(Source, Protocol):
    def statistics(self) -> Statistics: ...


class Origin(Protocol):
    """An API or an edge list, with the job's budgets.

    Attributes:
        name: As it reads in a sentence.
        scope: Of an API's records in the store.
        checksum: Of an edge list.
        may_count: Whether the number of accounts may be estimated.
        entry_price: Dollars for each list entry.
        notes: What the user should know before the job starts.
    """

    name: str
    scope: str | None = None
    checksum: str | None = None
    may_count: bool = True
    entry_price: float = 0.0
    notes: list[str]

    def open(self, run: Run, read_before: Keys) -> AbstractAsyncContextManager[Metered]:
        """A source for the run, which has already paid for some accounts."""

    def starts(self) -> tuple[str, ...]:
        """As typed."""

    def population(self, starts: Sequence[Profile]) -> str:
        """In a sentence."""

    def size(self, starts: Sequence[Profile]) -> int | None:  # noqa: ARG002
        """That of the population, if it can be known without a crawl."""
        return None

    def rate(self, run: Run, statistics: Statistics) -> float | None:
        """The requests a second that the limits allow, if there are any."""


@asynccontextmanager
async def origin_of(
    settings: CrawlSettings, store: Store, client: "Client | None"
) -> AsyncIterator[Origin]:
    if settings.graph:
        from crawler.graphs.edgelist import load_edges
        from crawler.jobs.graph_origin import GraphOrigin

        edges = await asyncio.to_thread(load_edges, settings.graph, settings.directed)
        origin = GraphOrigin(edges.graph, settings)
        origin.checksum = edges.checksum
        origin.notes.insert(0, edges.summary)
        yield origin
        return
    from crawler.fetching.client import Client
    from crawler.fetching.site import Site
    from crawler.jobs.api_origin import ApiOrigin

    if client:
        yield ApiOrigin(client, settings)
    else:
        async with Client(Site(settings), store) as own:
            yield ApiOrigin(own, settings)


def named_starts(starts: Sequence[Profile]) -> str:
    names = [start.handle or start.id for start in starts]
    if len(names) > 3:
        return f"any of {len(names):,} start accounts"
    return f"the account {' or '.join(names)}"
