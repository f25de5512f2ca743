"""The terminal display of jobs, live from a run or rebuilt from its logs."""

import time
from collections.abc import Iterator
from typing import Self

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from crawler.report.status import Status
from crawler.report.terminal import clock, counted, duration, plain

_STYLES = {"done": "green", "failed": "red", "budget": "yellow", "interrupted": "yellow"}
_AWAITED = {"outage": "the API to answer", "store": "the store"}
_SECONDS_BETWEEN_LINES = 30
_SILENCE = 60


class Dashboard:
    """Redraws in place on a terminal. Anywhere else it prints a plain line now and then."""

    def __init__(self, console: Console, *, keep: bool = False) -> None:
        """With `keep`, the last picture stays, and a job's end gets a plain line too."""
        self._console = console
        self._keep = keep
        self._jobs: dict[str, tuple[Status, float]] = {}
        self._printed: dict[str, tuple[str, float]] = {}
        self._noted: set[str] = set()
        self._live = Live(
            console=console, get_renderable=self._picture, transient=not keep, redirect_stdout=False
        )

    def __enter__(self) -> Self:
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, status: Status, at: float | None = None) -> None:
        """Take a job's status, as it was `at` some time or is now."""
        at = time.time() if at is None else at
        self._jobs[status.job] = status, at
        for note in status.notes:
            if note not in self._noted:
                self._noted.add(note)
                self._print(note)
        is_under_way = status.state == "running" and (status.phase != "start" or status.waiting_for)
        if self._console.is_interactive or not (self._keep or is_under_way):
            return
        stage, printed_at = self._printed.get(status.job, ("", 0))
        # A job's first wait is news. Later ones, like its many phases, wait their turn.
        now = "waiting" if status.waiting_for else status.state
        is_news = now != stage and (stage, now) != ("waiting", "running")
        if is_news or at - printed_at >= _SECONDS_BETWEEN_LINES:
            self._printed[status.job] = now, at
            self._print(f"{clock(at)} {one_line(status)}")

    def _print(self, line: str) -> None:
        self._console.print(Text(plain(line)), soft_wrap=True)

    def _picture(self) -> RenderableType:
        jobs = sorted(self._jobs.copy().values(), key=lambda job: job[0].state != "running")
        if not jobs:
            return Text("Waiting for a job's log lines…" if self._keep else "Starting…", "dim")
        brief = 9 * len(jobs) > self._console.height
        return Group(*(_panel(status, at, brief=brief) for status, at in jobs))


def one_line(status: Status) -> str:
    parts = [_stage(status), _draws(status), counted(status.requests, "request")]
    parts += [_outlook(status), status.message or ""]
    return f"{status.job}: {', '.join(filter(None, parts))}"


def _panel(status: Status, at: float, *, brief: bool) -> RenderableType:
    style = _STYLES.get(status.state, "cyan")
    silence = time.time() - at
    silent = status.state == "running" and silence > _SILENCE
    warning = f"  no news for {duration(silence)}" if silent else ""
    if brief:
        line = (plain(one_line(status)), style), (warning, "red")
        return Text.assemble(*line, no_wrap=True, overflow="ellipsis")
    title = (plain(status.job), "bold"), "  ", (plain(_stage(status)), style), (warning, "red")
    rows = Table.grid(padding=(0, 2))
    rows.add_column(style="dim", no_wrap=True, min_width=10)
    if status.count:
        bar = Table.grid(padding=(0, 2))
        drawn = ProgressBar(status.count, status.draws, 28, complete_style=style)
        bar.add_row(drawn, Text(_draws(status)))
        rows.add_row("  draws", bar)
    for label, parts in _details(status):
        if text := plain(" · ".join(filter(None, parts))):
            rows.add_row(f"  {label}", Text(text))
    return Group(Text.assemble(*title), rows, "")


def _details(status: Status) -> Iterator[tuple[str, list[str]]]:
    figures = {"estimate": status.bias_estimate, "tolerance": status.tolerance}
    bias = [f"{name} {figure:.2g}" for name, figure in figures.items() if figure is not None]
    yield "bias", [*bias, f"horizon {status.horizon:,.0f}" if status.horizon else ""]
    replies = status.requests_by_endpoint
    by_endpoint = [f"{endpoint} {sum(each.values()):,}" for endpoint, each in replies.items()]
    failed = sum(n for each in replies.values() for code, n in each.items() if code != "200")
    yield "requests", [f"{status.requests:,}", *by_endpoint, f"{failed:,} not OK" if failed else ""]
    cached = f"{status.cache_hit_rate:.0%} from the cache" if status.cache_hit_rate else ""
    queued = f"{status.queue_depth:,} queued" if status.queue_depth else ""
    yield "accounts", [f"{status.accounts_read:,} read", cached, queued]
    if status.state == "running":
        yield "quota", [f"{name} {q.left:,}/{q.limit:,}" for name, q in status.quota.items()]
    yield "outlook", [_outlook(status), status.message or ""]


def _stage(status: Status) -> str:
    if status.state == "running":
        return status.phase
    return "stopped at a budget" if status.state == "budget" else status.state


def _draws(status: Status) -> str:
    return f"{status.draws:,} of {counted(status.count, 'draw')}" if status.count else ""


def _outlook(status: Status) -> str:
    if status.state != "running":
        return ""
    until = f" until {clock(status.waiting_until)}" if status.waiting_until else ""
    reason = status.waiting_for
    waiting = reason and f"waiting for {_AWAITED.get(reason, reason)}{until}"
    left = status.seconds_left and f"about {duration(status.seconds_left)} left"
    return ", ".join(part for part in (waiting, left) if part)
