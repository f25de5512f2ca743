"""Settings become a new run, or go on with a stored one if they cannot change its draws."""

import platform
import secrets
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from crawler.errors import BadInput
from crawler.jobs.origins import Origin
from crawler.jobs.runs import Run
from crawler.sampling.goal import default_tolerance
from crawler.settings import METHODS_OF_OPTION, JobSettings, SampleSettings
from crawler.store.location import shown

_PERSONAL = {"token_file", "identifier", "contact"}
_OPAQUE = {"scope": "another host or login", "edges": "another edge list or direction"}


def new_run(name: str, settings: JobSettings, origin: Origin, folder: Path | None) -> Run:
    now = time.time()
    sample = settings if isinstance(settings, SampleSettings) else None
    return Run(
        name=name,
        job="sample" if sample else "estimate",
        place=str(folder.resolve()) if folder else None,
        scope=origin.scope,
        since=now - settings.max_age.total_seconds(),
        identity=_identity(settings, origin),
        settings=_public(settings),
        versions={
            "pastwalk": version("pastwalk"),
            "python": platform.python_version(),
            "numpy": np.__version__,
        },
        source=origin.name,
        seed=secrets.randbelow(2**32) if settings.seed is None else settings.seed,
        count=sample.count if sample else None,
        tolerance=_tolerance(sample) if sample else None,
        plan=None if sample else settings.max_requests,
        may_count=origin.may_count,
        started_at=now,
        updated_at=now,
    )


def resumed(stored: Run, asked: Run, *, ask_again: bool) -> Run:
    """The stored run under the new settings. It stays finished unless they ask for more."""
    place = f"in {asked.place}" if asked.place else stored.name
    if difference := _difference(stored, asked):
        raise BadInput(
            f"the run {place} was started with {difference}: "
            "give its settings again to resume it, or start a new run elsewhere"
        )
    # An extension that has published nothing yet may be taken back.
    least = stored.legs[-1].count if stored.legs else stored.count
    if (asked.count or 0) < (least or 0):
        where = f", given in {stored.place}" if stored.place != asked.place else ""
        raise BadInput(f"the run {place} has the count {least}{where}, which can only be raised")
    run = replace(stored, count=asked.count, plan=_plan(stored, asked), place=asked.place)
    ask_again |= any(stored.settings[key] != asked.settings[key] for key in ("field", "where"))
    if stored.finished and (run.count, run.plan) == (stored.count, stored.plan) and not ask_again:
        return run
    return replace(run, settings=asked.settings, status="running", message=None, finished_at=None)


def _difference(stored: Run, asked: Run) -> str | None:
    was, now = stored.identity.copy(), asked.identity.copy()
    for key in ("seed", "tolerance"):
        if asked.settings.get(key) is not None:
            was[key], now[key] = getattr(stored, key), getattr(asked, key)
    for key, value in was.items():
        if now.get(key) != value:
            if key in _OPAQUE:
                return _OPAQUE[key]
            return f"{_spelled(key, value)}, not {_spelled(key, now.get(key))}"
    return None


def _spelled(key: str, value: object) -> str:
    words = " ".join(value) if isinstance(value, list) else value
    name = key.replace("_", "-")
    return f"no {name}" if words is None or words == "" else f"{name} {words}"


def _plan(stored: Run, asked: Run) -> int | None:
    """A raised budget finishes the same tours, unless what it leaves would pay for more."""
    if not (stored.plan and asked.plan) or asked.plan <= stored.settings["max_requests"]:
        return stored.plan
    return max(stored.plan, asked.plan - stored.requests)


def _identity(settings: JobSettings, origin: Origin) -> dict[str, Any]:
    is_sample = isinstance(settings, SampleSettings)
    return {
        "command": "sample" if is_sample else "estimate",
        "api": settings.api,
        "scope": origin.scope,
        "edges": origin.checksum,
        "start": list(settings.start),
        "method": getattr(settings, "method", "tours"),
        **{option: getattr(settings, option, None) for option in METHODS_OF_OPTION},
        "max_pages": settings.max_pages,
        "max_age": f"{settings.max_age.total_seconds() / 86_400:g}d",
    }


def _tolerance(settings: SampleSettings) -> float:
    return settings.tolerance or default_tolerance(settings.count)


def _public(settings: JobSettings) -> dict[str, Any]:
    public = settings.model_dump(mode="json", exclude=_PERSONAL | {"plan"})
    return public | {"store": settings.store and shown(settings.store)}
