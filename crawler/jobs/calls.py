"""The Python API. Each keyword is the command's flag of the same name."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from datetime import timedelta
from pathlib import Path
from typing import Literal, TypedDict, Unpack

from crawler.accounts import Profile
from crawler.jobs.blocking import blocking
from crawler.jobs.folder import locked
from crawler.jobs.result import Result
from crawler.jobs.session import run_alone
from crawler.settings import EstimateSettings, Method, SampleSettings, check


class CrawlOptions(TypedDict, total=False):
    """The fields of `crawler.settings.CrawlSettings`, as a call may spell them."""

    api: str | None
    url: str | None
    start: str | int | Sequence[str | int]
    graph: Path | str | None
    directed: bool | None
    seed: int | None
    store: Path | str | None
    token_file: Path | str | None
    identifier: str | None
    contact: str | None
    allow_http: bool
    max_requests: int | None
    max_entries: int | None
    max_pages: int
    max_age: timedelta | str | float
    max_rate: float | None
    concurrency: int
    record: Path | str | None
    field: str | Sequence[str]
    where: str | Sequence[str]
    functions: Mapping[str, Callable[[Profile], float | None]]


class SampleOptions(CrawlOptions, total=False):
    """The fields that `crawler.settings.SampleSettings` adds."""

    tolerance: float | None
    plan: bool
    method: Method
    states: int | None
    update: Literal["mh", "rw"] | None
    burn_in: int | None
    thinning: int | None
    chains: int | None


async def sample_async(
    *,
    count: int,
    out: Path | str | None = None,
    token: str | None = None,
    progress: bool = False,
    **options: Unpack[SampleOptions],
) -> Result:
    """Draw accounts, from `api` and `start` or from `graph`.

    Args:
        count: How many accounts to draw, with replacement.
        out: A folder for the results. With one, the same call resumes the run.
        token: The token or app password, in place of PASTWALK_TOKEN.
        progress: Show progress on standard error.
        **options: The other flags of `pastwalk sample`.

    Raises:
        BadInput: An option, file, account or credential cannot work as given.
        BudgetSpent: The run stopped at a budget or a spending cap.
        PastwalkError: It failed in another way.
    """
    settings = check(SampleSettings, count=count, **options)
    return await run_alone(settings, _folder(out), progress=progress, token=token)


async def estimate_async(
    *,
    out: Path | str | None = None,
    token: str | None = None,
    progress: bool = False,
    **options: Unpack[CrawlOptions],
) -> Result:
    """Spend `max_requests` on population figures. The arguments and errors are as for `sample`.

    `functions` maps a name to any function of a profile, whose mean is then estimated too.
    """
    settings = check(EstimateSettings, **options)
    return await run_alone(settings, _folder(out), progress=progress, token=token)


async def replay_async(fixture: Path | str, *, out: Path | str | None = None) -> Result:
    """Run a recorded crawl again, with no network and no waiting."""
    from crawler.jobs import recording

    folder = _folder(out)
    with locked(folder) if folder else nullcontext():
        return await recording.replay(Path(fixture), folder)


def _folder(out: Path | str | None) -> Path | None:
    return None if out is None else Path(out).expanduser()


sample = blocking(sample_async)
estimate = blocking(estimate_async)
replay = blocking(replay_async)
