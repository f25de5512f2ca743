"""What `sample` and `estimate` share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from crawler.errors import BadInput
from crawler.report.terminal import plain
from crawler.settings import JOB, JobSettings

Out = Annotated[Path, JOB, Parameter(help="The run's folder. The same command again resumes it.")]
Log = Annotated[
    Path | None,
    JOB,
    Parameter(
        help="Append JSON logs to this file, or with - write them in place of the display.",
        allow_leading_hyphen=True,
    ),
]


async def crawl(settings: JobSettings, out: Path, log: Path | None) -> None:
    import asyncio
    import signal

    from crawler.jobs.session import run_alone

    observer = None
    if log:
        from crawler.jobs.logs import JobLog, configure_logs

        _check_log(log, settings)
        if log.parent == out:
            out.mkdir(parents=True, exist_ok=True)  # noqa: ASYNC240
        configure_logs(log)
        observer = JobLog(str(out))
    job = asyncio.create_task(run_alone(settings, out, progress=log != Path("-"), log=observer))
    with suppress(RuntimeError):  # no signals on Windows' loop, or off the main thread
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, job.cancel)
    try:
        result = await job
    except asyncio.CancelledError:
        raise KeyboardInterrupt("interrupted: the same command goes on from here") from None
    show(str(result), out)


def show(summary: str, out: Path) -> None:
    from crawler.jobs.result import ESTIMATES, REPORT

    lines = [summary, f"Results are in {plain(str(out))}"]
    report, estimates = out / REPORT, out / ESTIMATES
    with suppress(FileNotFoundError):
        if report.stat().st_mtime < estimates.stat().st_mtime:
            lines.append("Its report.html is now out of date: `pastwalk report` writes it again.")
    print(*lines, sep="\n")  # noqa: T201


def _check_log(log: Path, settings: JobSettings) -> None:
    for used in filter(None, (settings.graph, settings.token_file, settings.store)):
        if Path(str(used)).expanduser().resolve() == log.resolve():
            raise BadInput(f"--log: the run uses {log} for something else: name another file")
