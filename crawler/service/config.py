"""What the daemon's TOML file may say, beside the settings that the commands take."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field, StrictBool, StrictInt

from crawler.settings import (
    Access,
    Duration,
    JobSettings,
)
from crawler.store.location import default_location


def _with_unit(typed: object) -> object:
    if not isinstance(typed, str) or typed.strip()[-1:].isdigit():
        raise ValueError('write a duration with its unit, such as "15m", "12h" or "7d"')
    return typed


Span = Annotated[Duration, BeforeValidator(_with_unit)]


class _Table(BaseModel, frozen=True, extra="forbid"):
    pass


class Http(_Table, frozen=True):
    host: str = Field("127.0.0.1", min_length=1)
    port: StrictInt = Field(8080, ge=0, le=65535)
    token_file: Path | None = None


class Api(Access):
    workers: StrictBool = False


class Schedule(_Table, frozen=True):
    kind: Literal["sample", "estimate"] = "sample"
    every: Span | None = None
    max_age: Span | None = None
    keep: StrictInt | None = Field(None, ge=1)
    paused: StrictBool = False


class Top(_Table, frozen=True):
    store: str = Field(default_factory=default_location, min_length=1, repr=False)
    log: Path | None = None
    keep_cache: Span = timedelta(days=7)
    lease: Span = timedelta(seconds=20)
    http: dict[str, Any] = {}
    apis: dict[str, dict[str, Any]] = {}
    jobs: dict[str, dict[str, Any]] = {}


@dataclass(frozen=True)
class Job:
    name: str
    settings: JobSettings
    schedule: Schedule
    workers: bool = False


@dataclass(frozen=True, repr=False)
class Config:
    store: str
    log: Path | None
    http: Http
    http_token: str | None
    keep_cache: timedelta
    lease: timedelta
    jobs: dict[str, Job]
