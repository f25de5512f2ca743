"""Start or resume a named run."""

import secrets
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.analysis.questions import Questions
from crawler.errors import BadInput, PastwalkError
from crawler.jobs.admission import new_run, resumed
from crawler.jobs.folder import claim_on, export
from crawler.jobs.job import Job
from crawler.jobs.journal import Journal
from crawler.jobs.monitor import Monitor, Observer
from crawler.jobs.origins import origin_of
from crawler.jobs.result import MANIFEST, Result
from crawler.jobs.runs import Run, decode_run, delete_run, load_run, state_document
from crawler.settings import JobSettings, SampleSettings
from crawler.store.protocol import Store

if TYPE_CHECKING:
    from crawler.fetching.client import Client


async def run_job(
    name: str,
    settings: JobSettings,
    store: Store,
    *,
    client: "Client | None" = None,
    folder: Path | None = None,
    observe: Observer | None = None,
) -> Result:
    """Take the run as far as it can go. A finished one makes no request.

    Args:
        name: The run's name in the store. Budgets are cumulative for each name.
        settings: What to do. Those that decide the draws must stay as they were.
        store: Holds the cache and all of the run's state.
        client: One that several jobs share. By default, the settings open one.
        folder: Where to keep a copy of the results. The caller holds its lock.
        observe: Gets the status a few times a second, and at the end.
    """
    questions = Questions(settings.field, settings.where, settings.functions)
    if settings.record:
        from crawler.jobs.fixture import check_destination

        check_destination(settings.record)
    async with origin_of(settings, store, client) as origin:
        journal = await _admit(new_run(name, settings, origin, folder), settings, store, folder)
        monitor = Monitor(journal, origin, observe)
        if journal.run.finished:
            monitor.tell()
        else:
            plan_only = isinstance(settings, SampleSettings) and settings.plan
            await Job(journal, origin, monitor, questions, folder, plan_only).run()
        if settings.record and journal.run.finished:
            from crawler.jobs.recording import record

            await record(journal.result, settings.record, origin, store)
    return journal.result


async def _admit(asked: Run, settings: JobSettings, store: Store, folder: Path | None) -> Journal:
    """Every refusal comes here, before anything has changed."""
    stored = await store.document(state_document(asked.name))
    if not stored:
        return Journal(store, asked, None)
    if not (earlier := decode_run(stored)).starts:
        # Until its starts are found a run has no view, so a mistyped one may be corrected.
        seed = earlier.seed if settings.seed is None else settings.seed
        return Journal(store, replace(asked, seed=seed), stored)
    run = resumed(earlier, asked, ask_again=bool(settings.functions))
    has_all_draws = run.count is not None and run.draws >= run.count
    reads_again = settings.record or not (run.finished or has_all_draws)
    if reads_again and await store.document(run.document("pruned")):
        raise BadInput("the cache no longer holds this run's reads: start a new run")
    journal = await Journal.open(store, run, stored)
    if folder:
        export(Result(earlier, journal.batches), folder)
    return journal


async def name_for(folder: Path | None, store: Store) -> str:
    """That of the folder's run, or a new one."""
    claim = claim_on(folder) if folder else None
    if claim is None:
        return secrets.token_hex(8)
    if claim.starts and not await load_run(store, claim.run):
        raise BadInput(
            f"the run in {folder} is not in the store {store.location}: give the store that it "
            "was started with, or start a new run in another folder"
        )
    return claim.run


async def discard_if_unstarted(name: str, folder: Path, store: Store) -> None:
    """After bad input, leave no trace of a run that never found its starts."""
    with suppress(PastwalkError, OSError):
        if (run := await load_run(store, name)) and not run.starts:
            (folder / MANIFEST).unlink()
            await delete_run(store, name)
