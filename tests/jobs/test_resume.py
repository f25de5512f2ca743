"""Whatever stops a run, the same command finishes it with the bytes of an unbroken one."""

import os
import signal
from pathlib import Path
from random import Random
from threading import Event

import msgspec
import pytest

from crawler.jobs.fixture import read_fixture
from tests.support.runs import (
    TOKEN,
    contents,
    exit_status,
    manifest,
    pastwalk,
    rows,
    samples,
    start_process,
    succeed,
)

CONCURRENCY = 4


def stop_at_request(fake, number, sent, **options):
    started = Event()
    fake.after(number, lambda: started.wait() and os.kill(process.pid, sent))
    process = start_process("sample", **options)
    started.set()
    return exit_status(process)


def test_kills_at_seeded_requests_lose_only_what_was_in_flight(fake, job, store, unbroken):
    expected, requests = unbroken
    job |= {"store": store, "concurrency": CONCURRENCY}
    random = Random(store.partition(":")[0])
    points = sorted(random.sample(range(1, requests - 20, 20), 10))
    for point in points:
        ahead = max(1, point - fake.requests.total())
        assert stop_at_request(fake, ahead, signal.SIGKILL, **job) == -signal.SIGKILL
    succeed("sample", **job)
    assert samples("run") == expected
    assert fake.requests.total() <= requests + len(points) * CONCURRENCY
    assert manifest("run")["requests"] >= fake.requests.total()


@pytest.mark.parametrize("moment", ["before a save", "after a save", "within a file"])
def test_a_kill_at_every_write_publishes_each_draw_once(graph_job, moment):
    graph_job |= {"method": "paper", "states": 2, "count": 2}
    succeed("sample", **graph_job | {"out": "unbroken"})
    for number in range(1, 100):
        graph_job["out"] = out = Path(f"run-{number}")
        if exit_status(start_process("sample", **graph_job, die_at=(moment, number))) == 0:
            break
        if (out / "samples.csv").exists():
            assert samples("unbroken").startswith(samples(out))
            assert samples(out).endswith(b"\n")
        succeed("sample", **graph_job)
        assert samples(out) == samples("unbroken")
        assert [row["draw"] for row in rows(out, "coalescence.csv")] == [
            row["draw"] for row in rows("unbroken", "coalescence.csv")
        ]
    assert number > 5


@pytest.mark.parametrize("method", ["cftp", "nbrw", "bfs"])
def test_a_run_goes_on_from_its_checkpoint(graph_job, method):
    graph_job |= {"method": method, "count": 550, "tolerance": 0.3}
    succeed("sample", **graph_job | {"out": "unbroken"})
    # The first saves are of the run, its starts, its forecast and its first batch.
    killed = start_process("sample", **graph_job, die_at=("before a save", 5))
    assert exit_status(killed) == -signal.SIGKILL
    assert manifest("run")["status"] == "running"
    assert rows("run")
    succeed("sample", **graph_job)
    for name in ("samples.csv", "estimates.json"):
        assert contents("run")[name] == contents("unbroken")[name]
    assert manifest("run")["accounts_read"] == manifest("unbroken")["accounts_read"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_stops_cleanly(fake, job, unbroken, sent):
    assert stop_at_request(fake, unbroken[1] // 2, sent, **job) == 130
    assert manifest("run")["status"] == "interrupted"
    succeed("sample", **job)
    assert samples("run") == unbroken[0]


def test_a_seed_that_was_not_given_is_chosen_once(graph_job):
    graph_job["seed"] = None
    assert pastwalk("sample", **graph_job, max_requests=50).status == 3
    seed = manifest("run")["seed"]
    succeed("sample", **graph_job)
    succeed("sample", **graph_job | {"out": "again", "seed": seed})
    assert samples("again") == samples("run")
    assert manifest("again")["requests"] == manifest("run")["requests"]
    succeed("sample", **graph_job | {"out": "other"})
    assert manifest("other")["seed"] != seed


def test_a_store_that_cannot_grow_stops_the_run(job, unbroken):
    assert exit_status(start_process("sample", **job, largest_file=200_000)) == 1
    assert manifest("run")["status"] != "done"
    succeed("sample", **job)
    assert samples("run") == unbroken[0]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_a_full_disk_under_the_folder_loses_no_draw(fake, job, unbroken):
    Path("run").mkdir()
    fake.after(5, lambda: Path("run/.samples.csv.partial").symlink_to("/dev/full"))
    outcome = pastwalk("sample", **job)
    assert outcome.status == 1
    assert "No space left" in outcome.complaint
    succeed("sample", **job)
    assert (samples("run"), fake.requests.total()) == unbroken


def test_a_redis_restart_does_not_change_the_sample(fake, job, redis_server, unbroken):
    fake.after(unbroken[1] // 2, lambda: (redis_server.kill(), redis_server.start()))
    succeed("sample", **job, store=redis_server.url)
    assert samples("run") == unbroken[0]


def test_two_processes_share_a_store(job, store, unbroken):
    processes = [start_process("sample", **job | {"out": out}, store=store) for out in "ab"]
    assert [exit_status(process) for process in processes] == [0, 0]
    assert samples("a") == samples("b") == unbroken[0]


def test_a_second_process_in_the_folder_is_refused(fake, job, unbroken):
    statuses = []
    fake.after(5, lambda: statuses.append(exit_status(start_process("sample", **job))))
    succeed("sample", **job)
    assert statuses == [2]
    assert samples("run") == unbroken[0]


def test_the_token_reaches_no_file_and_no_output(fake, job, tmp_path):
    job |= {"log": "log.jsonl", "record": "fixture", "store": "store.db"}
    fake.after(50, fake.gate.revoke)
    revoked = pastwalk("sample", **job)
    assert revoked.status != 0
    assert manifest("run")["status"] == "failed"
    fake.gate.restore()
    done = succeed("sample", **job)
    assert manifest("run")["left_out"]["unreadable"] == {}

    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    written.append(msgspec.msgpack.encode(read_fixture(Path("fixture"))))
    assert {call.token for call in fake.log} == {TOKEN}
    assert not any(TOKEN.encode() in content for content in written)
    assert TOKEN not in f"{revoked}{done}"
