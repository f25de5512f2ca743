import asyncio
import os
import signal
import subprocess
from collections import Counter
from select import select

import pytest
import redis

from adapters.fake.options import Limits
from adapters.x.fake import FakeX
from crawler.cli.main import run
from crawler.errors import PastwalkError
from crawler.fetching.client import Client
from crawler.fetching.run import Run
from crawler.fetching.site import Site
from crawler.settings import Access
from crawler.store import opened_store
from tests.support.engine import HASTY, Crawl, repeated_targets, small_network, true_lists
from tests.support.fakes import PASTWALK
from tests.support.waiting import until


@pytest.fixture
def hire(redis_server):
    """Start a worker with a token."""
    hired = []

    def start(fake, token, *flags):
        command = [PASTWALK, "worker", "--api", "x", "--url", fake.url, "--concurrency", "4"]
        command += flags
        environment = os.environ | {"PASTWALK_TOKEN": token, "PASTWALK_STORE": redis_server.url}
        hired.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))
        return hired[-1]

    yield start
    for worker in hired:
        worker.kill()
        worker.communicate()


@pytest.fixture
async def directed(redis_server):
    """Crawl a fake through workers, once `ready` of them are at work."""
    async with opened_store(redis_server.url) as store:

        async def crawl(fake, ready):
            with redis.Redis.from_url(redis_server.url) as raw:
                await until(lambda: sum(map(raw.zcard, raw.keys("*:workers"))) >= ready, every=0.1)
            site = Site(Access(api="x", url=fake.url), offline=True)
            async with (
                Client(site, store, patience=HASTY, workers=redis_server.url) as client,
                client.source(Run("run", 0)) as source,
            ):
                return await Crawl(source).everything()

        yield crawl


async def test_each_credential_has_one_quota_and_none_passes_through_redis(
    hire, directed, redis_server
):
    async with FakeX(small_network(20), Limits(limit=6, window=1)) as fake:
        workers = [hire(fake, token) for token in ("secret-one", "secret-one", "secret-two")]
        found = await directed(fake, ready=3)
    assert found.lists == true_lists(fake)
    assert fake.statuses == {200: 41}
    assert min(Counter(call.token for call in fake.log).values()) > 5
    assert len({call.token for call in fake.log}) == 2
    written = b"".join(file.read_bytes() for file in redis_server.folder.rglob("*.aof"))
    assert b"/2/users/" in written
    assert b"secret-" not in written
    workers[0].send_signal(signal.SIGTERM)
    assert await asyncio.to_thread(workers[0].wait) == 0


@pytest.mark.parametrize("other_token", ["secret-one", "secret-two"])
async def test_a_worker_killed_in_mid_list_loses_nothing(hire, directed, other_token):
    async with FakeX(small_network(20), Limits(page_size=2, latency=0.02)) as fake:
        victim, _ = hire(fake, "secret-one"), hire(fake, other_token)
        fake.after(25, victim.kill)
        found = await directed(fake, ready=2)
    assert found.lists == true_lists(fake)
    assert repeated_targets(fake) <= 4
    assert found.source.statistics().requests >= fake.requests.total()


async def test_a_dash_for_the_log_means_standard_error(hire, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    async with FakeX(small_network()) as fake:
        worker = hire(fake, "token", "--log", "-")
        await until(lambda: select([worker.stderr], [], [], 0)[0], every=0.1)
    assert "worker_started" in worker.stderr.readline()
    assert not list(tmp_path.iterdir())


async def test_work_goes_on_after_a_restart_of_redis(hire, directed, redis_server):
    async with FakeX(small_network(20)) as fake:
        hire(fake, "token")
        fake.after(15, redis_server.kill)
        fake.after(15, lambda: asyncio.get_running_loop().call_later(0.3, redis_server.start))
        assert (await directed(fake, ready=1)).lists == true_lists(fake)


async def test_a_refused_worker_stops_and_the_run_stops_with_the_last(hire, directed):
    async with FakeX(small_network(60), Limits(token=("good-token",), latency=0.01)) as fake:
        good, bad = hire(fake, "good-token"), hire(fake, "bad-token")
        fake.after(80, fake.gate.revoke)
        with pytest.raises(PastwalkError, match="check PASTWALK_TOKEN"):
            await directed(fake, ready=2)
        assert fake.statuses[200] > 60
        assert [await asyncio.to_thread(worker.wait) for worker in (good, bad)] == [1, 2]
        assert "check PASTWALK_TOKEN" in good.stderr.readlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--api", "x"], "needs the daemon's Redis"),
        (["--store", "redis://127.0.0.1:1"], "api must"),
    ],
)
def test_bad_input(arguments, cause, capsys):
    assert run(["worker", *arguments]) == 2
    assert cause in capsys.readouterr().err
