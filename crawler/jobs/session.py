"""A job on its own, as a command or a call runs it: with its folder, store and display."""

from contextlib import AsyncExitStack
from pathlib import Path

from msgspec.structs import replace

from crawler.errors import BadInput
from crawler.jobs.folder import locked
from crawler.jobs.monitor import Observer
from crawler.jobs.result import Result
from crawler.jobs.runner import discard_if_unstarted, name_for, run_job
from crawler.jobs.runs import delete_run
from crawler.report.status import Status
from crawler.settings import JobSettings
from crawler.store import opened_store
from crawler.store.location import MEMORY


async def run_alone(
    settings: JobSettings,
    folder: Path | None,
    *,
    progress: bool = False,
    log: Observer | None = None,
    token: str | None = None,
) -> Result:
    """Without a folder nothing could resume the run, so the store keeps only what it fetched."""
    async with AsyncExitStack() as stack:
        observers = [log] if log else []
        if folder:
            stack.enter_context(locked(folder))
        if progress:
            from rich.console import Console

            from crawler.report.dashboard import Dashboard

            observers.append(stack.enter_context(Dashboard(Console(stderr=True))).show)

        def observe(status: Status) -> None:
            for observer in observers:
                observer(replace(status, job=str(folder or "pastwalk")))

        location = settings.store or (MEMORY if settings.graph and not folder else None)
        store = await stack.enter_async_context(opened_store(location))
        name, client = await name_for(folder, store), None
        if not folder:
            stack.push_async_callback(delete_run, store, name)
        if settings.api:
            from crawler.fetching.client import Client
            from crawler.fetching.site import Site

            client = await stack.enter_async_context(Client(Site(settings, token), store))
        try:
            return await run_job(
                name, settings, store, client=client, folder=folder, observe=observe
            )
        except BadInput:
            if folder:
                await discard_if_unstarted(name, folder, store)
            raise
