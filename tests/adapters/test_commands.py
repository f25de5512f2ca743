import json
import os
import re
import shlex
import socket
import subprocess

import pytest

from crawler.cli.main import run
from tests.support.fakes import PASTWALK


@pytest.mark.parametrize("api", ["x", "bluesky"])
def test_the_command_that_serve_prints_samples_its_edge_list(api, tmp_path):
    (tmp_path / "edges.csv").write_text("source,target\nAnn Lee,bo\nbo,7\ncy,bo\nlone,pair\n")
    command = [PASTWALK, "serve", "edges.csv", "--api", api, "--port", "0", "--page-size", "1"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.stdout.readline()
            example = server.stdout.readline().replace("pastwalk", shlex.quote(PASTWALK), 1)
            subprocess.run(example, shell=True, check=True, cwd=tmp_path)
        finally:
            server.terminate()
    assert server.returncode == 0
    rows = (tmp_path / "run/samples.csv").read_text().splitlines()[1:]
    handles = {row.split(",")[1].removesuffix(".bsky.social") for row in rows}
    assert handles == {"Ann_Lee" if api == "x" else "ann-lee", "bo", "user7", "cy"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--api", "myspace"], "bluesky or x"),
        (["--resets", "2"], "--resets"),
        (["--latency", "nan"], "--latency"),
        (["--accounts", "1000000000"], "--accounts"),
        (["--port", "70000"], "--port"),
        (["missing.txt"], "missing.txt"),
    ],
)
def test_serve_refuses_bad_input_in_one_line(arguments, cause, capsys):
    assert run(["serve", *arguments]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_serve_says_when_its_port_is_taken(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert run(["serve", "--accounts", "9", "--port", str(taken.getsockname()[1])]) == 2
    assert "in use" in capsys.readouterr().err


def test_the_demo_beats_breadth_first_and_touches_nothing_else(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pastwalk-demo").mkdir()
    (mine := tmp_path / "pastwalk-demo/report.html").write_text("mine")
    assert run(["demo"]) == 0

    assert mine.read_text() == "mine"
    assert os.listdir(tmp_path) == ["pastwalk-demo"]  # noqa: PTH208
    folder = tmp_path / "pastwalk-demo/run-2"
    assert "Breadth-first" in (folder / "report.html").read_text()
    assert json.loads((folder / "manifest.json").read_text())["requests"] > 1000
    shares = re.findall(r"([\d.]+)% +([\d.]+)% +([\d.]+)%", capsys.readouterr().out)
    assert len(shares) == 3
    for truth, ours, breadth_first in (map(float, row) for row in shares):
        assert abs(ours - truth) < 8 < abs(breadth_first - truth)
