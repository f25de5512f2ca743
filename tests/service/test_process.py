"""Daemons as processes, with real signals and a real Redis."""

import json
import signal
from threading import Event

import pytest
import redis

import crawler
from adapters.fake.mock import mock_network
from adapters.fake.options import Limits
from adapters.x.fake import FakeX
from tests.support.daemons import daemon_process, wait_for
from tests.support.fakes import fake_in_thread

JOB = {"api": "x", "start": "1", "count": 100, "seed": 3}


@pytest.fixture
def fake():
    with fake_in_thread(FakeX(mock_network(400), Limits())) as fake:
        yield fake


@pytest.fixture(scope="module")
def unbroken():
    with fake_in_thread(FakeX(mock_network(400))) as fake:
        return crawler.sample(**JOB, url=fake.url, token="t", store=":memory:").files()


@pytest.fixture
def config(tmp_path, fake, redis_server, monkeypatch):
    monkeypatch.setenv("PASTWALK_TOKEN", "t")
    job = "".join(f"{key} = {value!r}\n" for key, value in JOB.items())
    path = tmp_path / "daemon.toml"
    path.write_text(
        f'store = "{redis_server.url}"\nlease = "1s"\nhttp.port = 0\n'
        f'apis.x.url = "{fake.url}"\n[jobs.a]\n{job}'
    )
    return path


def after_more_requests(fake, action):
    """Act while the fake holds a request back, so that the job cannot have finished."""
    acted = Event()
    fake.after(60, lambda: (action(), acted.set()))
    assert acted.wait(90)


def slow_down(fake):
    fake.limits = Limits(latency=0.3)


def finishes_as_if_unbroken(daemon, fake, unbroken):
    fake.limits = Limits()
    daemon.wait_for_states(a="done")
    assert daemon.get("/jobs/a/samples.csv") == (200, unbroken["samples.csv"])


def test_a_job_goes_on_after_sigterm_and_sigkill(config, fake, unbroken):
    for number, status in ((signal.SIGTERM, 0), (signal.SIGKILL, -9)):
        slow_down(fake)
        with daemon_process(config) as daemon:
            fake.limits = Limits()
            after_more_requests(fake, lambda: daemon.process.send_signal(number))  # noqa: B023
            assert daemon.process.wait(20) == status
    with daemon_process(config) as daemon:
        finishes_as_if_unbroken(daemon, fake, unbroken)
        config.write_text(config.read_text() + '[jobs.b]\napi = "x"\nstart = 1\ncount = 5')
        daemon.process.send_signal(signal.SIGHUP)
        daemon.wait_for_states(b="done")
        assert [line["job"] for line in daemon.events("job_finished")] == ["a", "b"]


def test_a_second_daemon_stands_by_and_a_frozen_first_cannot_publish(config, fake, unbroken):
    fake.outage(600)
    with daemon_process(config) as first:
        first.wait_for_states(a="running")
        with daemon_process(config) as second:
            second.wait_for_states(a="standby")
            first.process.send_signal(signal.SIGSTOP)
            fake.outage(0)
            finishes_as_if_unbroken(second, fake, unbroken)
            first.process.send_signal(signal.SIGCONT)
            finishes_as_if_unbroken(first, fake, unbroken)
            assert first.events("lease_lost")
            assert not first.events("batch_published") + first.events("job_finished")


@pytest.mark.parametrize("durable", [True, False])
def test_work_resumes_after_redis_restarts(config, fake, unbroken, redis_server, durable):
    slow_down(fake)
    with daemon_process(config) as daemon:
        if not durable:
            with redis.Redis.from_url(redis_server.url) as admin:
                admin.config_set("appendonly", "no")
        fake.limits = Limits()
        after_more_requests(fake, redis_server.kill)
        assert (daemon.get("/healthz")[0], daemon.get("/readyz")[0]) == (200, 503)
        redis_server.start()
        finishes_as_if_unbroken(daemon, fake, unbroken)
        assert daemon.get("/readyz")[0] == 200
        assert bool(daemon.events("store_rolled_back")) != durable
        assert json.loads(daemon.get("/jobs/a")[1])["failures"] == 0


def test_sigterm_works_while_redis_is_away(config, fake, redis_server):
    slow_down(fake)
    with daemon_process(config) as daemon:
        fake.limits = Limits()
        after_more_requests(fake, redis_server.kill)
        daemon.process.terminate()
        assert daemon.process.wait(20) == 0
        assert daemon.events("daemon_stopped")


def test_a_job_that_waits_for_its_api_says_what_fails(config, fake):
    config.write_text(config.read_text().replace(fake.url, f"{fake.url}/nothing"))
    with daemon_process(config) as daemon:
        said = wait_for(lambda: (daemon.jobs()["a"]["status"] or {}).get("message"))
    assert "HTTP 404" in said
