import asyncio
import json
import re
import socket
from base64 import b64encode
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from prometheus_client.parser import text_string_to_metric_families

from crawler.errors import BadInput
from crawler.service import server
from crawler.service.board import Board, Standing
from crawler.service.config_file import load_config
from crawler.service.metrics import registry_of
from tests.support.daemons import daemon_process

DOCS = Path(__file__).parents[2] / "docs"
JOBS = """
[jobs.a]
graph = "edges.txt"
count = 50
[jobs.idle]
graph = "edges.txt"
count = 1
paused = true
"""


def write_config(folder, http="port = 0"):
    (folder / "edges.txt").write_text("".join(f"{n} {n // 3}\n" for n in range(1, 200)))
    (folder / "daemon.toml").write_text(f'store = "store.db"\n[http]\n{http}\n{JOBS}')
    return folder / "daemon.toml"


def status_of(url, **headers):
    """It blocks the caller's loop, as a job that computes does."""
    try:
        with build_opener(ProxyHandler({})).open(Request(url, headers=headers)) as reply:
            return reply.status
    except HTTPError as error:
        with error:
            return error.code


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with daemon_process(write_config(tmp_path_factory.mktemp("daemon"))) as daemon:
        daemon.wait_for_states(a="done", idle="paused")
        yield daemon


def test_a_job_lists_its_runs_and_serves_their_files(daemon):
    (run,) = json.loads(daemon.get("/jobs/a")[1])["runs"]
    files = {url.rpartition("/")[2]: daemon.get(url) for url in run["files"]}
    assert {status for status, _ in files.values()} == {200}
    assert files["samples.csv"] == daemon.get("/jobs/a/samples.csv")
    assert files["samples.csv"][1].count(b"\n") == 51
    assert json.loads(files["estimates.json"][1]) == run["estimates"]
    assert json.loads(files["manifest.json"][1])["status"] == "done"
    assert b"<html" in files["report.html"][1]


@pytest.mark.parametrize(
    "path",
    ["/jobs/b", "/jobs/idle/samples.csv", "/jobs/a/runs/2/samples.csv", "/jobs/a/other.csv"],
)
def test_what_is_not_there_is_not_found(daemon, path):
    assert daemon.get(path)[0] == 404


def test_it_is_read_only_and_answers_only_to_loopback_names(daemon):
    assert {daemon.get("/jobs/a", method)[0] for method in ("POST", "PUT", "DELETE")} == {405}
    for host in ("localhost", "LOCALHOST:1", "127.0.0.1:8080", "[::1]:8080"):
        assert daemon.get("/readyz", Host=host)[0] == 200
    for host in ("example.org", "localhost.example.org", "127.0.0.1.example.org:80", ""):
        assert daemon.get("/jobs", Host=host)[0] == 403


def test_a_malformed_request_leaves_the_logs_readable(daemon):
    with socket.create_connection(("127.0.0.1", int(daemon.url.rpartition(":")[2]))) as connection:
        connection.sendall(b"hello\r\n\r\n")
        assert b" 400 " in connection.recv(100)
    assert daemon.events("daemon_started")


def test_metrics_follow_the_jobs(daemon):
    families = text_string_to_metric_families(daemon.get("/metrics")[1].decode())
    values = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert values["pastwalk_job_draws", "a"] == 50
    assert values["pastwalk_job_state", "a", "done"] == 1
    assert values["pastwalk_job_state", "idle", "done"] == 0
    assert values["pastwalk_store_bytes",] > 0


def test_the_docs_and_alerts_name_the_real_metrics():
    board = Board({"a": Standing()}, store_bytes=1)
    real = {each.name for each in registry_of(board).collect() if "pastwalk" in each.name}

    def named(page):
        return set(re.findall(r"pastwalk_\w+", (DOCS / page).read_text().replace("_total", "")))

    assert named("daemon.md") == real
    assert named("examples/alerts.yml") <= real


async def test_a_token_guards_all_but_the_probes(tmp_path, monkeypatch):
    monkeypatch.setenv("PASTWALK_HTTP_TOKEN", "sesame")
    async with server.serving(load_config(write_config(tmp_path)), Board(ready=True)) as url:
        assert status_of(f"{url}/healthz") == status_of(f"{url}/readyz") == 200
        assert status_of(f"{url}/metrics") == status_of(f"{url}/jobs/a/samples.csv") == 401
        for wrong in ("Bearer sesam", "Bearer sésame", "Basic é", "sesame"):
            assert status_of(f"{url}/jobs", Authorization=wrong) == 401
        for right in ("Bearer sesame", f"Basic {b64encode(b'anyone:sesame').decode()}"):
            assert status_of(f"{url}/jobs", Authorization=right) == 200


async def test_health_is_answered_beside_a_busy_loop_until_that_is_stuck(tmp_path, monkeypatch):
    async with server.serving(load_config(write_config(tmp_path)), Board()) as url:
        assert status_of(f"{url}/healthz") == status_of(f"{url}/healthz") == 200
        monkeypatch.setattr(server, "HUNG_AFTER_SECONDS", 0)
        assert status_of(f"{url}/healthz") == 503
        await asyncio.sleep(0.001)
        assert status_of(f"{url}/healthz") == 200


async def test_a_port_in_use_is_bad_input(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        config = load_config(write_config(tmp_path, f"port = {taken.getsockname()[1]}"))
        with pytest.raises(BadInput, match="http: cannot listen"):
            await server.serving(config, Board()).__aenter__()
