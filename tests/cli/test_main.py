"""Help, bad input and exit statuses."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from adapters.fake.network import Network, Status
from adapters.fake.options import Limits
from adapters.x.fake import FakeX
from tests.support.fakes import fake_in_thread
from tests.support.programs import free_port
from tests.support.runs import TOKEN, graph_of, pastwalk, succeed

COMMANDS = "demo sample estimate extremes report replay serve daemon worker watch cache".split()  # noqa: SIM905
HEAVY = {"numpy", "scipy", "aiohttp", "redis", "matplotlib", "pyarrow"}


@pytest.fixture(scope="module")
def fake():
    network = Network(graph_of([(0, 1), (1, 2)]))
    network.set_status(2, Status.PRIVATE)
    with fake_in_thread(FakeX(network, Limits(token=(TOKEN,)))) as server:
        yield server


@pytest.fixture
def job(fake, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PASTWALK_TOKEN", TOKEN)
    return {"api": "x", "url": fake.url, "start": 1, "count": 5, "out": "run"}


def test_help_names_every_command_and_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "crawler", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(f" {name} " in done.stdout for name in COMMANDS)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in imported
    assert not imported & HEAVY


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    assert f"Usage: pastwalk {name}" in succeed(name, "--help").out


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"start": "nobody"}, "nobody"),
        ({"start": 3}, "protected"),
        ({"start": "caf\udce9"}, "UTF-8"),
        ({"start": None}, "start account"),
        ({"start": "[red]\x1b[2J\nx"}, "[red]"),
        ({"api": "myspace"}, "myspace"),
        ({"api": None}, "one source"),
        ({"graph": "edges.txt"}, "one source"),
        ({"api": None, "url": None, "graph": "missing.txt"}, "missing.txt"),
        ({"url": "127.0.0.1:80"}, "--url"),
        ({"url": f"http://me:{TOKEN}@127.0.0.1"}, "--url"),
        ({"url": f"http://127.0.0.1:{TOKEN}"}, "--url"),
        ({"url": "http://127.0.0.1:{closed}"}, "127.0.0.1"),
        ({"store": f"redis://:{TOKEN}@127.0.0.1:{{closed}}"}, "redis://127.0.0.1"),
        ({"store": "."}, "store"),
        ({"count": None}, "--count is required"),
        ({"count": 0}, "--count"),
        ({"count": "many"}, "--count"),
        ({"count": 10**12}, "1000000"),
        ({"tolerance": "nan"}, "--tolerance"),
        ({"tolerance": 0}, "--tolerance"),
        ({"max_rate": -1}, "--max-rate"),
        ({"max_age": "soon"}, "7d"),
        ({"method": "magic"}, "'cftp'"),
        ({"states": 4}, "paper"),
        ({"where": "verified"}, "subgroup"),
        ({"token": TOKEN}, "--token"),
        ({"token_file": "missing"}, "token file"),
        ({"log": "no/such/folder"}, "cannot write the log"),
        ({"out": __file__}, "is a file"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
def test_bad_input_gets_one_line_and_leaves_nothing(job, change, reason):
    typed = {
        name: value.format(closed=free_port()) if isinstance(value, str) else value
        for name, value in change.items()
    }
    outcome = pastwalk("sample", **job | typed)
    assert outcome.status == 2
    assert reason in outcome.complaint
    assert outcome.err == f"{outcome.complaint}\n"
    assert outcome.complaint.isprintable()
    assert TOKEN not in outcome.err
    assert not Path("run").exists()


@pytest.mark.parametrize("token", ["", "wrong-token", "two words"])
def test_a_bad_token_is_bad_input(job, monkeypatch, token):
    monkeypatch.setenv("PASTWALK_TOKEN", token)
    outcome = pastwalk("sample", **job)
    assert outcome.status == 2
    assert re.search("token|credentials", outcome.complaint, re.IGNORECASE)
    assert not token or token not in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_token_file_may_be_saved_on_windows(job, monkeypatch, encoding):
    monkeypatch.setenv("PASTWALK_TOKEN", "wrong-token")
    Path("token.txt").write_bytes(f"\ufeff{TOKEN}\r\n".encode(encoding))
    succeed("sample", **job, token_file="token.txt")


@pytest.mark.parametrize("words", [["smple"], ["replay"], ["watch", "a", "b"], ["sample", "--out"]])
def test_a_command_line_that_does_not_parse_is_bad_input(words):
    outcome = pastwalk(*words)
    assert outcome.status == 2
    assert outcome.err == f"{outcome.complaint}\n"


def test_a_closed_pipe_gives_no_traceback(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n")
    reading, writing = os.pipe()
    os.close(reading)
    command = [
        sys.executable,
        "-m",
        "crawler",
        "sample",
        "--graph=edges.txt",
        "--count=1",
        "--out=a",
    ]
    done = subprocess.run(
        command, cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE, check=False
    )
    os.close(writing)
    assert done.returncode == 141
    assert b"Error" not in done.stderr
