"""The clients that jobs share, and with them each API's quota."""

from contextlib import AsyncExitStack

from crawler.fetching.client import Client
from crawler.fetching.run import Patience
from crawler.fetching.site import Site
from crawler.service.config import Job
from crawler.settings import Access
from crawler.store.protocol import Store


class Clients(AsyncExitStack):
    def __init__(self, store: Store, store_url: str) -> None:
        super().__init__()
        self._store = store
        self._store_url = store_url
        self._open: dict[tuple[object, ...], Client] = {}

    async def of(self, job: Job) -> Client | None:
        """The token is read each time, so that a new one takes over at a job's next try."""
        if not job.settings.api:
            return None
        site = Site(job.settings, offline=job.workers)
        workers = self._store_url if job.workers else None
        access = (getattr(job.settings, name) for name in Access.model_fields)
        if (key := (site.fingerprint, workers, *access)) not in self._open:
            patience = Patience(from_the_start=True)
            self._open[key] = Client(site, self._store, patience=patience, workers=workers)
            await self.enter_async_context(self._open[key])
        return self._open[key]
