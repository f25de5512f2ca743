"""Record and replay.

After a change to the sampler or to a record's format, record the shipped fixture again with
`uv run python -m tests.jobs.test_replay`.
"""

import shutil
import socket
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from msgspec.structs import replace

import crawler
from adapters.fake.mock import mock_network
from adapters.x.fake import FakeX
from crawler.jobs.fixture import read_fixture, write_fixture
from tests.support.fakes import FAKES, fake_in_thread
from tests.support.runs import contents, manifest, pastwalk, samples, succeed

SHIPPED = Path(__file__).with_name("mock.fixture")


@pytest.fixture
def offline(monkeypatch):
    def cut_the_network():
        monkeypatch.delenv("PASTWALK_TOKEN")
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
        shutil.rmtree("data", ignore_errors=True)

    return cut_the_network


def test_the_shipped_fixture_still_gives_its_draws(offline):
    offline()
    outcome = pastwalk("replay", SHIPPED, out="run")
    assert outcome.status == 0, f"{outcome.err}\n{__doc__}"
    assert samples("run") == SHIPPED.with_suffix(".csv").read_bytes()
    assert not Path("data").exists()


def test_a_fixture_holds_what_came_before_a_resume_an_extension_or_from_the_cache(
    fake, job, offline
):
    succeed("sample", **job | {"out": "warm", "seed": 1, "count": 5})
    assert pastwalk("sample", **job, max_requests=20, record="fixture").status == 3
    assert not Path("fixture").exists()
    succeed("sample", **job | {"count": 50})
    succeed("sample", **job | {"count": 80})
    requests = fake.requests.total()
    succeed("sample", **job | {"count": 80}, record="fixture")
    assert fake.requests.total() == requests

    offline()
    for _ in range(2):
        succeed("replay", "fixture", out="replayed")
    for name in ("samples.csv", "estimates.json"):
        assert contents("replayed")[name] == contents("run")[name]
    assert manifest("replayed")["population"] == manifest("run")["population"]
    assert "another run" in pastwalk("replay", "fixture", out="run").complaint


@pytest.mark.parametrize(
    ("api", "command", "options"),
    [
        ("bluesky", "sample", {"count": 10, "identifier": "1"}),
        ("x", "sample", {"count": 10, "method": "nbrw"}),
        ("x", "estimate", {"max_requests": 400}),
    ],
)
def test_other_jobs_replay(offline, api, command, options):
    with fake_in_thread(FAKES[api](mock_network(150))) as fake:
        succeed(command, api=api, url=fake.url, start=1, seed=1, out="a", record="f", **options)
    offline()
    succeed("replay", "f", out="b")
    assert contents("a") | {"manifest.json": ""} == contents("b") | {"manifest.json": ""}


def test_a_run_on_an_edge_list_replays_without_it(graph_job):
    succeed("sample", **graph_job, record="fixture")
    graph_job["graph"].unlink()
    succeed("replay", "fixture", out="replayed")
    assert samples("replayed") == samples("run")


def overwritten(at, new):
    return lambda whole: whole[:at] + new + whole[at + len(new) :]


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        (lambda whole: whole[:-1], "cut short"),
        (lambda whole: whole[:25], "cut short"),
        (lambda whole: whole + b"\n", "damaged"),
        (overwritten(500, b"\0\1\2\3"), "damaged"),
        (overwritten(17, b"\0\2"), "newer pastwalk"),
        (overwritten(19, b"\1"), "over the limit"),
        (overwritten(23, b"\0\0\0\1"), "damaged"),
        (lambda _: b"", "not a fixture"),
        (lambda _: b"id,handle\n", "not a fixture"),
    ],
)
def test_a_damaged_fixture_is_a_clear_error(damage, reason):
    Path("fixture").write_bytes(damage(SHIPPED.read_bytes()))
    outcome = pastwalk("replay", "fixture", out="run")
    assert outcome.status == 2
    assert reason in outcome.complaint
    assert not Path("run").exists()


def test_a_missing_reply_or_other_draws_are_clear_errors():
    whole = read_fixture(SHIPPED)
    for fixture in (replace(whole, records=whole.records[::2]), replace(whole, digest="other")):
        write_fixture(Path("fixture"), fixture)
        assert "cannot replay" in pastwalk("replay", "fixture", out="run").complaint
        assert not Path("run").exists()


def test_recording_never_overwrites_another_file(fake, job):
    Path("notes.txt").write_text("mine")
    for destination in ("notes.txt", "no/such/folder", ".", "run/samples.csv"):
        assert pastwalk("sample", **job, record=destination).status == 2
    assert Path("notes.txt").read_text() == "mine"
    assert not fake.requests


if __name__ == "__main__":
    with fake_in_thread(FakeX(mock_network(500))) as server, TemporaryDirectory() as scratch:
        source = {"api": "x", "url": server.url, "token": "any", "store": ":memory:"}
        crawler.sample(**source, start=1, count=20, seed=1, out=scratch, record=SHIPPED)
        SHIPPED.with_suffix(".csv").write_bytes(samples(scratch))
