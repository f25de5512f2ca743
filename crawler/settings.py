"""What users may set. Flags, the environment, Python calls and the daemon's TOML all fill these."""

import os
import re
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import SplitResult, urlsplit

import webencodings
from cyclopts import Group, Parameter
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from crawler.errors import BadInput

MAX_COUNT = 1_000_000
MIN_TOLERANCE = 0.0005

Method = Literal["cftp", "paper", "mh", "rw", "nbrw", "bfs"]
Model = TypeVar("Model", bound=BaseModel)

JOB = Parameter(group=Group("Job", sort_key=1))
_SOURCE = Parameter(group=Group("Source", sort_key=2))
_LIMITS = Parameter(group=Group("Budgets and limits", sort_key=3))
_ACCESS = Parameter(group=Group("Credentials and storage", sort_key=4))
_FIGURES = Parameter(group=Group("Estimates", sort_key=5))
_BASELINES = Parameter(group=Group("Other methods", sort_key=6))

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_WALKS = ("mh", "rw", "nbrw")
METHODS_OF_OPTION = {
    "states": ("paper",),
    "update": ("paper",),
    "burn_in": _WALKS,
    "thinning": _WALKS,
    "chains": _WALKS,
}


def _seconds(typed: object) -> object:
    if not isinstance(typed, str) or typed.startswith("P"):  # ISO 8601 is pydantic's to read
        return typed
    if typed.rstrip().endswith("M"):
        raise ValueError("M could mean minutes or months: write m for minutes, or days, as in 30d")
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw]?)", typed.strip().lower())):
        raise ValueError("write a duration such as 90s, 15m, 12h, 7d or 2w")
    return float(match[1]) * _SECONDS[match[2] or "s"]


def http_url(text: str) -> SplitResult | None:
    """None if it is not one. The parser's own error would quote what may be a password."""
    try:
        parts = urlsplit(text)
        is_url = parts.scheme in {"http", "https"} and parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if is_url else None


def _base_url(typed: str) -> str:
    if not (parts := http_url(typed.strip())):
        raise ValueError("write a URL such as http://127.0.0.1:8000")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise ValueError("a base URL takes no login, query or fragment")
    return parts.geturl().rstrip("/")


def _path_as_text(typed: object) -> object:
    return str(typed) if isinstance(typed, Path) else typed


def _one_or_more(typed: object) -> object:
    words = typed if isinstance(typed, list | tuple) else [typed]
    return [str(word) if type(word) is int else word for word in words]


Duration = Annotated[
    timedelta,
    BeforeValidator(_seconds),
    Field(gt=timedelta(0), le=timedelta(days=36_500)),
]
Positive = Annotated[int, Field(ge=1, lt=2**63)]
Words = Annotated[
    tuple[str, ...],
    BeforeValidator(_one_or_more),
    Field(max_length=1000),
    Parameter(show_default=False),
]


def read_token(file: Path | None, variable: str) -> str | None:
    """A secret from the file, if one is named, or else from the environment."""
    token = os.environ.get(variable, "")
    if file:
        try:
            with file.expanduser().open("rb") as saved:
                token = webencodings.decode(saved.read(1 << 16), "utf-8")[0]
        except OSError as error:
            raise BadInput(f"cannot read the token file {file}: {error.strerror}") from None
    token = token.strip()
    if (token or file) and not re.fullmatch(r"[!-~]{1,8000}", token):
        raise BadInput(f"{file or variable} must hold the token alone: one word of ASCII text")
    return token or None


class Access(BaseModel):
    """How to reach an API.

    Attributes:
        api: The API to crawl: x, bluesky, or an installed adapter.
        url: Its base URL, if not the real service's.
        token_file: A file that holds the token or app password, in place of PASTWALK_TOKEN.
        identifier: The login name for an app password, in place of PASTWALK_IDENTIFIER.
        contact: Your email or URL for the User-Agent, in place of PASTWALK_CONTACT.
        max_rate: The most requests a second. The server's own limits always hold.
        concurrency: The most requests in flight.
        allow_http: Send the token over plain HTTP to a host other than this one.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    api: Annotated[str | None, _SOURCE] = None
    url: Annotated[Annotated[str, AfterValidator(_base_url)] | None, _SOURCE] = None
    token_file: Annotated[Path | None, _ACCESS] = None
    identifier: Annotated[str | None, _ACCESS] = Field(
        default_factory=lambda: os.environ.get("PASTWALK_IDENTIFIER") or None
    )
    contact: Annotated[str | None, _ACCESS] = Field(
        default_factory=lambda: os.environ.get("PASTWALK_CONTACT") or None
    )
    max_rate: Annotated[float | None, Field(gt=0), _LIMITS] = None
    concurrency: Annotated[int, Field(ge=1, le=1024), _LIMITS] = 32
    allow_http: Annotated[bool, _ACCESS] = False

    def token(self) -> str | None:
        return read_token(self.token_file, "PASTWALK_TOKEN")


class CrawlSettings(Access):
    """What every crawling job takes.

    Attributes:
        start: An account to start from: an id, a handle or a profile URL. May be repeated.
        graph: An edge list to read directly, in place of an API.
        directed: Whether each row of the edge list is a one-way follow, if the file does not say.
        seed: Decides every draw. Without it, one is chosen and recorded.
        store: The cache: a SQLite file or redis://HOST. Default: PASTWALK_STORE, or a file in
            your data folder.
        max_requests: Stop at this many requests, retries and restarts included.
        max_entries: Stop at this many list entries and profiles, which X bills.
        max_pages: Drop a list that is longer than this many pages, and keep its account.
        max_age: Use cached data only if it is younger than this when the run starts.
        record: Write all that the run used to this fixture, for `pastwalk replay`.
        field: A profile field to estimate the mean or shares of. May be repeated.
        where: A subgroup to estimate within, such as "followers>=100". May be repeated.
        functions: From Python only, more figures to estimate: the mean of each over profiles.
    """

    start: Annotated[Words, _SOURCE] = ()
    graph: Annotated[Path | None, _SOURCE] = None
    directed: Annotated[bool | None, _SOURCE, Parameter(negative="--undirected")] = None
    seed: Annotated[int | None, Field(ge=0, lt=2**63), JOB] = None
    store: Annotated[str | None, BeforeValidator(_path_as_text), _ACCESS] = None
    max_requests: Annotated[Positive | None, _LIMITS] = None
    max_entries: Annotated[Positive | None, _LIMITS] = None
    max_pages: Annotated[Positive, _LIMITS] = 1000
    max_age: Annotated[Duration, _LIMITS] = timedelta(days=7)
    record: Annotated[Path | None, _ACCESS] = None
    field: Annotated[Words, _FIGURES] = ()
    where: Annotated[Words, _FIGURES] = ()
    functions: Annotated[
        dict[str, Callable[[Any], float | None]], Field(exclude=True), Parameter(parse=False)
    ] = {}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.api is None) == (self.graph is None):
            raise ValueError("give one source: an api with a start account, or a graph")
        if self.api is not None and not self.start:
            raise ValueError("an api needs a start account")
        if self.graph and self.url:
            raise ValueError("a url goes with an api, not with a graph")
        if self.api and self.directed is not None:
            raise ValueError("only a graph can be marked directed or undirected")
        return self


class SampleSettings(CrawlSettings):
    """A number of draws.

    Attributes:
        count: How many accounts to draw, with replacement. Raise it to extend a run.
        tolerance: The bias that may remain, as a total-variation distance from uniform.
            Default: min(0.1, 0.5/sqrt(count)).
        plan: Stop after the pilots, with a forecast of requests and hours.
        method: cftp measures its bias. paper and the walks are approximate, and bfs is biased.
        states: For paper, the number of start states. Default: 16.
        update: For paper, the update function. Default: mh.
        burn_in: For the walks, the steps to discard at the start of each chain.
        thinning: For the walks, the steps between draws.
        chains: For the walks, the number of chains.
    """

    count: Annotated[int, Field(ge=1, le=MAX_COUNT), JOB]
    tolerance: Annotated[float | None, Field(ge=MIN_TOLERANCE, le=0.5), JOB] = None
    plan: Annotated[bool, JOB] = False
    method: Annotated[Method, _BASELINES] = "cftp"
    states: Annotated[int | None, Field(ge=2, le=100_000), _BASELINES] = None
    update: Annotated[Literal["mh", "rw"] | None, _BASELINES] = None
    burn_in: Annotated[int | None, Field(ge=0, le=10**7), _BASELINES] = None
    thinning: Annotated[int | None, Field(ge=1, le=10**6), _BASELINES] = None
    chains: Annotated[int | None, Field(ge=1, le=1000), _BASELINES] = None

    @model_validator(mode="after")
    def _options_fit_the_method(self) -> Self:
        for option, methods in METHODS_OF_OPTION.items():
            if getattr(self, option) is not None and self.method not in methods:
                raise ValueError(f"{option} goes with method {'|'.join(methods)}")
        return self


class EstimateSettings(CrawlSettings):
    """Population figures for a budget.

    Attributes:
        max_requests: The budget to spend, retries and restarts included.
    """

    max_requests: Annotated[Positive, JOB]


JobSettings = SampleSettings | EstimateSettings


def explain(error: ValidationError) -> str:
    """The first mistake, as "key: reason". The value stays out, since it may be a secret."""
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").removeprefix("Input ")
    reason = {"extra_forbidden": "no such setting", "missing": "is required"}.get(
        first["type"], reason
    )
    key = ".".join(map(str, first["loc"]))
    return f"{key}: {reason}" if key else reason


def check(model: type[Model], /, **values: Any) -> Model:  # noqa: ANN401
    try:
        return model(**values)
    except ValidationError as error:
        raise BadInput(explain(error)) from None
