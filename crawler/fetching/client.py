"""The engine for one API and credential. Any number of runs share its quota, in turns."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.util import find_spec
from typing import Self

from crawler.errors import BadInput, PastwalkError
from crawler.fetching.calls import Sender
from crawler.fetching.dispatch import cancel
from crawler.fetching.lanes import Channel
from crawler.fetching.pacing import Pacer, Slots
from crawler.fetching.run import Clock, Patience, Run
from crawler.fetching.scheduler import Scheduler
from crawler.fetching.site import Site
from crawler.fetching.source import ApiSource
from crawler.store.protocol import Store

_CLOSING_SECONDS = 1


class Client:
    """Use it with `async with`.

    With `workers`, a Redis URL, they send its requests. Otherwise, on an offline site, it serves
    from the store alone.
    """

    def __init__(
        self,
        site: Site,
        store: Store,
        *,
        clock: Clock | None = None,
        patience: Patience = Patience(),  # noqa: B008
        workers: str | None = None,
    ) -> None:
        self.site = site
        self._store = store
        self._clock = clock or (lambda: time.time())  # noqa: PLW0108
        self._patience = patience
        self._scheduler = Scheduler(site.host, store, self._clock, patience)
        self._pacer = Pacer(site.access.max_rate) if site.access.max_rate else None
        self._closing = AsyncExitStack()
        self._workers = workers
        self._cache_only = site.offline and not workers

    async def __aenter__(self) -> Self:
        if self._workers:
            self._follow(self._workers)
        elif not self.site.offline:
            from crawler.fetching.http import HttpSender

            sender = HttpSender(self.site, self._patience.timeout)
            self._closing.push_async_callback(sender.aclose)
            self._add_channel(self.site.fingerprint, sender)
        return self

    async def __aexit__(self, *_: object) -> None:
        async with self._closing:
            await self._scheduler.dispatch.stop()
            # Tickets that cannot be given back lapse by themselves.
            with suppress(TimeoutError, PastwalkError):
                async with asyncio.timeout(_CLOSING_SECONDS):
                    await self._scheduler.dispatch.return_tickets()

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

    def _add_channel(self, fingerprint: str, sender: Sender) -> Channel:
        polite = None if self.site.is_loopback else Pacer(self.site.service.polite_rate)
        channel = Channel(
            fingerprint, sender, Slots(self.site.access.concurrency), self._pacer, polite
        )
        self._scheduler.dispatch.add_channel(channel)
        return channel

    def _follow(self, url: str) -> None:
        require_docket()
        from crawler.fetching.workers import follow_workers

        wake = self._scheduler.dispatch.wake_lanes
        following = follow_workers(url, self.site, self._store, self._add_channel, wake)
        self._closing.push_async_callback(cancel, [asyncio.create_task(following)])


def require_docket() -> None:
    if not find_spec("docket"):
        raise BadInput("workers need an extra: install pastwalk[workers]")
