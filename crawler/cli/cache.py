"""`pastwalk cache`."""

import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated, TypeVar

from cyclopts import App, Parameter
from pydantic import TypeAdapter, ValidationError

from crawler.errors import BadInput
from crawler.report.terminal import counted, plain
from crawler.settings import Duration, explain

if TYPE_CHECKING:
    from crawler.jobs.runs import Run
    from crawler.store.protocol import Store

Outcome = TypeVar("Outcome")
Location = Annotated[
    str | None,
    Parameter(help="A SQLite file or redis://HOST. Default: PASTWALK_STORE, or the usual file."),
]

cache = App(name="cache", help="Show the store's size, prune it, or forget an account.")


@cache.default
@cache.command
def size(*, store: Location = None) -> None:
    """Show what the store holds. This is the default."""
    from crawler.jobs.upkeep import usage

    location, found = _on(store, usage)
    _say(f"{location}: {_bytes(found.bytes)}, {counted(len(found.runs), 'run')}")
    for scope, records, length, oldest, newest in found.scopes:
        dates = f"read from {_day(oldest)} to {_day(newest)}"
        _say(f"{scope}: {counted(records, 'record')}, {_bytes(length)}, {dates}")
    _list("Runs:", found.runs)
    if found.risk:
        _say(f"Warning: {found.risk}.")


@cache.command
def prune(*, older_than: str = "7d", store: Location = None) -> None:
    """Delete old reads. Results stay, and so does all that an unfinished run sees.

    Args:
        older_than: The age from which a read goes, such as 12h or 30d.
        store: The store.
    """
    from crawler.jobs import upkeep

    if older_than.strip()[-1:].isdigit():
        raise BadInput(f"--older-than: give a unit, such as {older_than}d or {older_than}h")
    try:
        age = TypeAdapter(Duration).validate_python(older_than)
    except ValidationError as error:
        raise BadInput(f"--older-than: {explain(error)}") from None
    _, pruned = _on(store, lambda opened: upkeep.prune(opened, age))
    sizes = f"{_bytes(pruned.bytes_before)} to {_bytes(pruned.bytes_after)}"
    _say(f"Deleted {counted(pruned.records, 'record')}. The store went from {sizes}.")
    _list("These finished runs keep their results, but can no longer be extended:", pruned.closed)


@cache.command
def forget(account: str, /, *, store: Location = None) -> None:
    """Erase an account's profile, lists and draws from the store.

    Args:
        account: Its id, handle or profile URL.
        store: The store.
    """
    from crawler.jobs import upkeep_forget

    _, gone = _on(store, lambda opened: upkeep_forget.forget(opened, account))
    _say(f"Forgot the account {gone.id}: erased {counted(gone.records, 'record')}.")
    _list("These runs can no longer be repeated:", gone.unrepeatable)
    _list("These runs drew it. Their folders and fixtures still name it:", gone.drew_it)
    _list(
        "These runs name it in their manifests until you `pastwalk cache drop` them:", gone.name_it
    )
    if gone.left_to_do:
        _say(f"Warning: {gone.left_to_do}.")


@cache.command
def drop(run: str, /, *, store: Location = None) -> None:
    """Delete a run from the store, so that what it pins can be pruned. Its folder stays.

    Args:
        run: Its folder, or its name as `pastwalk cache` lists it.
        store: The store.
    """
    from crawler.jobs import upkeep

    _list("Dropped:", _on(store, lambda opened: upkeep.drop(opened, run))[1])


def _on(location: str | None, work: Callable[["Store"], Awaitable[Outcome]]) -> tuple[str, Outcome]:
    import asyncio

    from crawler.store import opened_store
    from crawler.store.location import is_url

    if location and not is_url(location) and not os.path.exists(os.path.expanduser(location)):  # noqa: PTH110, PTH111
        raise BadInput(f"there is no store {location}")

    async def opened() -> tuple[str, Outcome]:
        async with opened_store(location) as store:
            return store.location, await work(store)

    return asyncio.run(opened())


def _list(title: str, runs: Sequence["Run"]) -> None:
    if runs:
        _say(title)
    for run in runs:
        state = f"{run.status}, {counted(run.draws, 'draw')}" if run.count else run.status
        _say(f"- {run.place or run.name} ({state}, {_day(run.updated_at)})")


def _say(line: str) -> None:
    sys.stdout.write(f"{plain(line)}\n")


def _bytes(number: int) -> str:
    from rich.filesize import decimal

    return decimal(number)


def _day(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d}"
