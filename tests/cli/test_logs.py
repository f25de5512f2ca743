"""The JSON logs, the display, and `pastwalk watch`."""

import io
import json
import logging
import re
import time
from pathlib import Path

import pytest
import structlog
from msgspec.structs import replace
from rich.console import Console

from adapters.fake.network import Network
from adapters.fake.options import Limits
from adapters.x.fake import FakeX
from crawler.jobs.follow import follow
from crawler.jobs.logs import JobLog, configure_logs, read_status
from crawler.report.dashboard import Dashboard
from crawler.report.status import QuotaLeft, Status
from tests.support.fakes import fake_in_thread
from tests.support.runs import TOKEN, graph_of, pastwalk, succeed

WAITING = Status(
    job="weekly",
    phase="draws",
    draws=250,
    count=1000,
    requests=1234,
    requests_by_endpoint={"followers": {"200": 1230, "429": 4}},
    quota={"followers": QuotaLeft(0, 300, 2e9)},
    waiting_for="quota",
    waiting_until=2e9,
    seconds_left=3 * 3600,
)


@pytest.fixture(autouse=True)
def own_folder_and_logs(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASTWALK_TOKEN", TOKEN)
    yield
    structlog.reset_defaults()
    for handler in logging.getLogger("pastwalk").handlers:
        handler.close()


def logged():
    return [json.loads(line) for line in Path("log").read_text().splitlines()]


def test_a_run_logs_documented_fields_that_watch_reads_back():
    network = Network(graph_of([(n, n + 1) for n in range(5)]))
    with fake_in_thread(FakeX(network, Limits(limit=4, window=2))) as fake:
        run = succeed("sample", api="x", url=fake.url, start=1, count=9, out="run", log="log")
    assert "waiting for quota until" in run.err
    first, *_, last = (line for line in logged() if "state" in line)
    assert (first["event"], last["event"]) == ("job_started", "job_finished")
    assert (last["job"], last["draws"], last["requests"]) == ("run", 9, fake.requests.total())
    assert last["requests_by_endpoint"]["followers"] == {"200": 6}
    assert last["quota"]["followers"]["limit"] == 4

    documented = (Path(__file__).parents[2] / "docs" / "logs.md").read_text()
    names = {*last, *(line["event"] for line in logged())}
    assert {name for name in names if f"`{name}`" not in documented} == set()
    assert "run: done, 9 of 9 draws" in succeed("watch", "log", once=True).out


def test_logs_can_take_the_place_of_the_display():
    Path("edges.txt").write_text("1 2\n")
    lines = succeed("sample", "--log", "-", graph="edges.txt", count=1, out="run").err.splitlines()
    assert json.loads(lines[-1])["event"] == "job_finished"
    assert all(json.loads(line)["job"] == "run" for line in lines)


def test_the_volume_is_bounded_by_time(monkeypatch):
    configure_logs(Path("log"))
    log, began = JobLog("weekly"), time.time()
    for tick in range(240):
        monkeypatch.setattr(time, "time", lambda tick=tick: began + tick / 4)
        log(replace(WAITING, requests=tick, notes=("once",)))
    assert [line["event"] for line in logged()] == ["job_started", "note"] + ["progress"] * 5


def test_watch_skips_junk_on_standard_input(monkeypatch):
    configure_logs(Path("log"))
    JobLog("weekly")(WAITING)
    good = Path("log").read_bytes()
    junk = [
        b"",
        b"Traceback",
        b"\xff\xfe{",
        b"[1]",
        b'{"event": 3}',
        good[:60],
        b'{"a":' + b"[" * 99_999,
    ]
    junk += [good.replace(b"250", b'"x"'), good.replace(b"2000000000.0", b"1e300")]
    assert not any(map(read_status, junk))
    stream = b"\n".join([*junk, b"daemon-1  | " + good])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stream)))
    assert "weekly: draws, 250 of 1,000 draws, 1,234 requests, waiting" in succeed("watch", "-").out


def test_watch_says_when_there_is_nothing_to_watch():
    Path("notes").write_text("no logs here\n")
    assert "no log file" in pastwalk("watch", "missing").complaint
    assert "no log line" in pastwalk("watch", "notes", once=True).complaint


def test_a_log_is_followed_through_rotation_truncation_and_half_lines():
    log = Path("log")
    log.write_bytes(b"one\ntw")
    lines = follow(log)
    assert next(lines) == b"one\n"
    with log.open("ab") as file:
        file.write(b"o\n")
    log.rename("log.1")
    log.write_bytes(b"a long third line\n")
    assert [next(lines), next(lines)] == [b"two\n", b"a long third line\n"]
    log.write_bytes(b"four\n")
    assert next(lines) == b"four\n"
    lines.close()


def test_the_writer_follows_rotation_too():
    configure_logs(Path("log"))
    log = JobLog("weekly")
    log(WAITING)
    Path("log").rename("log.1")
    log(replace(WAITING, state="failed"))
    assert [(line["event"], line["level"]) for line in logged()] == [("job_stopped", "error")]


@pytest.mark.parametrize("terminal", [True, False])
def test_outside_text_stays_text(terminal):
    hostile = "[/red]:smile:\x1b]0;title\x07\x9b2J"
    status = replace(WAITING, job=hostile, phase=hostile, message=hostile, notes=(hostile,))
    screen = io.StringIO()
    console = Console(file=screen, force_terminal=terminal, width=200, _environ={"TERM": "xterm"})
    with Dashboard(console, keep=True) as dashboard:
        dashboard.show(status)
    text = re.sub(r"\x1b\[[\d;?]*[mKAhl]", "", screen.getvalue())
    assert text.count("[/red]:smile: ]0;title 2J") >= 4
    assert not re.search("[\x1b\x07\x9b]", text)
    assert "about 3 hours left" in text
    assert ("followers 0/300" in text) == terminal
