"""The engine for one API and credential. Any number of runs share its quota, in turns."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Self

from crawler.errors import PastwalkError
from crawler.fetching.calls import Sender
from crawler.fetching.lanes import Channel
from crawler.fetching.pacing import Pacer
from crawler.fetching.run import Clock, Patience, Run
from crawler.fetching.scheduler import Scheduler
from crawler.fetching.site import Site
from crawler.fetching.source import ApiSource
from crawler.store.protocol import Store

_CLOSING_SECONDS = 1


class Client:
    """Use it with `async with`. On an offline site it serves from the store alone."""

    def __init__(
        self,
        site: Site,
        store: Store,
        *,
        clock: Clock | None = None,
        patience: Patience = Patience(),  # noqa: B008
    ) -> None:
        self.site = site
        self._store = store
        self._clock = clock or (lambda: time.time())  # noqa: PLW0108
        self._patience = patience
        self._scheduler = Scheduler(site.host, store, self._clock, patience)
        self._pacer = Pacer(site.access.max_rate) if site.access.max_rate else None
        self._closing = AsyncExitStack()
        self._cache_only = site.offline

    async def __aenter__(self) -> Self:
        if not self.site.offline:
            from crawler.fetching.http import HttpSender

            sender = HttpSender(self.site, self._patience.timeout)
            self._closing.push_async_callback(sender.close)
            self.add_channel(self.site.fingerprint, sender, self.site.access.concurrency)
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._closing:
            await self._scheduler.dispatch.stop()
            # Tickets that cannot be given back lapse by themselves.
            with suppress(TimeoutError, PastwalkError):
                async with asyncio.timeout(_CLOSING_SECONDS):
                    await self._scheduler.dispatch.return_tickets()

    def add_channel(self, fingerprint: str, sender: Sender, concurrency: int) -> Channel:
        polite = None if self.site.is_loopback else Pacer(self.site.service.polite_rate)
        channel = Channel(fingerprint, sender, concurrency, self._pacer, polite)
        self._scheduler.dispatch.add_channel(channel)
        return channel

    @asynccontextmanager
    async def source(self, run: Run) -> AsyncIterator[ApiSource]:
        if not self._cache_only:
            self.site.check_budget(run.max_entries)
        source = ApiSource(
            run, self.site, self._store, self._scheduler, self._clock, cache_only=self._cache_only
        )
        await source.open()
        try:
            yield source
        finally:
            await source.close()
