"""Read the daemon's TOML file. Every mistake is named by its key, before anything starts."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from difflib import get_close_matches
from pathlib import Path
from typing import Any, cast

from pydantic import ValidationError

from crawler.analysis.questions import Questions
from crawler.errors import BadInput
from crawler.fetching.site import Site, is_loopback
from crawler.graphs.unpack import as_text
from crawler.service.config import Api, Config, Http, Job, Schedule, Top
from crawler.settings import (
    Access,
    EstimateSettings,
    JobSettings,
    Model,
    SampleSettings,
    explain,
    read_token,
)
from crawler.store.location import MEMORY, check_redis_url, is_url

MAX_BYTES = 1_000_000
HTTP_TOKEN = "PASTWALK_HTTP_TOKEN"  # noqa: S105
_PATHS = ("log", "token_file", "graph")
_NOT_IN_A_JOB = {
    **dict.fromkeys(Access.model_fields.keys() - {"api"}, "belongs in the job's [apis.NAME] table"),
    **dict.fromkeys(("store", "log"), "belongs at the top of the file, before any table"),
    **dict.fromkeys(("plan", "record", "functions"), "is not for the daemon"),
}


def load_config(path: Path) -> Config:
    """Paths in the file are relative to its folder."""
    try:
        return _config(_read(path), path.absolute().parent)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from None


def _read(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            body = file.read(MAX_BYTES + 1)
        if len(body) > MAX_BYTES:
            raise BadInput(f"is over the limit of {MAX_BYTES:,} bytes")
        return tomllib.loads(as_text(body))
    except OSError as error:
        raise BadInput(error.strerror) from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"is not valid TOML: {error}") from None


def _config(values: dict[str, Any], folder: Path) -> Config:
    top = _table(Top, "", values, folder)
    if top.store == MEMORY:
        raise BadInput("store: the daemon needs a file or a Redis URL")
    store = top.store if is_url(top.store) else str(folder / os.path.expanduser(top.store))  # noqa: PTH111
    if is_url(store):
        with _blaming("store"):
            check_redis_url(store)
    if top.log and not top.log.parent.is_dir():
        raise BadInput(f"log: there is no folder {top.log.parent}")
    http = _table(Http, "http.", top.http, folder)
    with _blaming("http.token_file"):
        token = read_token(http.token_file, HTTP_TOKEN)
    if not token and not is_loopback(http.host):
        raise BadInput(
            f"http.host: {http.host} is not loopback, so it needs a token: "
            f"give http.token_file or {HTTP_TOKEN}"
        )
    apis = {
        name: _table(Api, f"apis.{name}.", {"api": name} | table, folder)
        for name, table in top.apis.items()
    }
    for name, api in apis.items():
        if api.workers and not is_url(store):
            raise BadInput(f"apis.{name}.workers: workers need a Redis store")
        with _blaming(f"apis.{name}"):
            Site(api, offline=api.workers)
    jobs = {name: _job(name, table, apis, folder) for name, table in top.jobs.items()}
    if not jobs:
        raise BadInput("jobs: there is none: add a table such as [jobs.daily]")
    return Config(store, top.log, http, token, top.keep_cache, top.lease, jobs)


def _job(name: str, table: dict[str, Any], apis: Mapping[str, Api], folder: Path) -> Job:
    key = f"jobs.{name}"
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise BadInput(f"{key}: a job's name is up to 64 letters, digits, - and _")
    for misplaced in sorted(table.keys() & _NOT_IN_A_JOB):
        raise BadInput(f"{key}.{misplaced}: {_NOT_IN_A_JOB[misplaced]}")
    timing = {each: table.pop(each) for each in Schedule.model_fields if each in table}
    schedule = _table(Schedule, f"{key}.", timing, folder)
    if schedule.max_age:
        table["max_age"] = schedule.max_age
    elif schedule.every:
        # Or else a sample would describe the network as the one before it did.
        table["max_age"] = min(schedule.every / 2, timedelta(days=7))
    if api := apis.get(str(table.get("api"))):
        table |= api.model_dump(exclude={"workers"})
    elif "api" in table and apis:
        raise BadInput(f"{key}.api: there is no table [apis.{table['api']}]")
    workers = bool(api and api.workers)
    model = SampleSettings if schedule.kind == "sample" else EstimateSettings
    settings = cast("JobSettings", _table(model, f"{key}.", table, folder))
    with _blaming(f"{key}.where"):
        Questions(settings.field, settings.where)
    if settings.graph and not settings.graph.is_file():
        raise BadInput(f"{key}.graph: there is no file {settings.graph}")
    if settings.api:
        with _blaming(f"{key}.api"):
            site = Site(settings, offline=workers)
        with _blaming(f"{key}.max_entries"):
            site.check_budget(settings.max_entries)
        with _blaming(f"{key}.start"):
            for start in settings.start:
                site.adapter.start_request(start)
    return Job(name, settings, schedule, workers)


def _table(model: type[Model], prefix: str, values: dict[str, Any], folder: Path) -> Model:
    for key, value in values.items():
        if key not in model.model_fields:
            alike = get_close_matches(key.lower(), list(model.model_fields), 1)
            hint = f": did you mean {alike[0]}?" if alike else ""
            raise BadInput(f"{prefix}{key}: no such setting{hint}")
        if isinstance(value, bool) and "bool" not in str(model.model_fields[key].annotation):
            raise BadInput(f"{prefix}{key}: should be a number or a text, not true or false")
        if (key, value) == ("log", "-"):
            values[key] = None
        elif key in _PATHS and isinstance(value, str):
            values[key] = folder / os.path.expanduser(value)  # noqa: PTH111
    try:
        return model(**values)
    except ValidationError as error:
        place = prefix if error.errors()[0]["loc"] else f"{prefix[:-1]}: "
        raise BadInput(place + explain(error).replace("a valid dictionary", "a table")) from None


@contextmanager
def _blaming(key: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{key}: {error}") from None
