"""An API as a job's origin."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from urllib.parse import urlsplit

from crawler.accounts import Profile, Side
from crawler.arrays import Keys
from crawler.fetching import run as fetching
from crawler.fetching.client import Client
from crawler.fetching.site import Site
from crawler.jobs.origins import Metered, Origin, named_starts
from crawler.jobs.runs import Run
from crawler.settings import Access, CrawlSettings
from crawler.store.protocol import Store
from crawler.supply import Source


class ApiOrigin(Origin):
    def __init__(self, client: Client, settings: CrawlSettings) -> None:
        site = client.site
        self._client = client
        self._settings = settings
        self.name = f"{settings.api} at {urlsplit(site.url).netloc}"
        self.scope = site.scope
        self.may_count = not (site.is_real and site.service.forbids_size)
        self.entry_price = site.service.entry_price
        self.notes = [note] if (note := site.check_budget(settings.max_entries)) else []

    def open(self, run: Run, read_before: Keys) -> AbstractAsyncContextManager[Metered]:  # noqa: ARG002
        settings = self._settings
        budgets = settings.max_requests, settings.max_entries
        return self._client.source(fetching.Run(run.name, run.since, settings.max_pages, *budgets))

    def starts(self) -> tuple[str, ...]:
        return self._settings.start

    def population(self, starts: Sequence[Profile]) -> str:
        return (
            f"The readable accounts on {self.name} that are joined to {named_starts(starts)} "
            "by a path of follows, in either direction. A follow that only one end lists counts "
            "only once the run has read that end."
        )

    def rate(self, run: Run, statistics: fetching.Statistics) -> float | None:
        site = self._client.site
        published = site.service.published_rates if site.is_real else {}
        # Lists take nearly all requests, about half on each side.
        buckets = {site.adapter.list_request(run.starts[0].id, side, None).bucket for side in Side}
        rates = [statistics.rates.get(name) or published.get(name) for name in buckets]
        limits = [len(buckets) * rate for rate in rates if rate]
        return min(filter(None, [*limits, self._settings.max_rate]), default=None)


@asynccontextmanager
async def offline_source(run: Run, store: Store) -> AsyncIterator[Source]:
    """The run's view, from the store alone. It opens no socket, so any URL will do."""
    site = Site(Access(api=run.identity["api"], url="http://127.0.0.1"), offline=True)
    reading = fetching.Run(run.name, run.since, run.identity["max_pages"])
    async with Client(site, store) as client, client.source(reading) as source:
        await source.resolve(run.identity["start"])
        yield source
