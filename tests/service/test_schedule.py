"""Whole daemons in virtual time, on the fake X."""

import asyncio
import time
from itertools import pairwise

import pytest
from structlog.testing import capture_logs

from adapters.fake.mock import mock_network
from adapters.fake.options import Limits
from adapters.x.fake import FakeX
from benchmarks.soak import EPOCH, IDLE_CYCLES, soak
from crawler.jobs.result import load_result
from crawler.jobs.runs import list_runs
from crawler.service.daemon import Daemon
from crawler.service.tasks import stop
from crawler.store import open_store, opened_store
from tests.support.waiting import until

pytestmark = pytest.mark.looptime(noop_cycles=IDLE_CYCLES)
HOUR = 3600


class Rig:
    def __init__(self, folder, fake, store):
        self.path, self.fake, self.store = folder / "daemon.toml", fake, store
        self.task = None

    def write(self, **jobs):
        top = f'store = "store.db"\nlease = "10m"\n[apis.x]\nurl = "{self.fake.url}"\n'
        tables = (f'[jobs.{name}]\napi = "x"\n{text}\n' for name, text in jobs.items())
        self.path.write_text(top + 'token_file = "token"\n' + "".join(tables))

    async def start(self, **jobs):
        self.write(**jobs)
        self.daemon = Daemon(self.path)
        self.task = asyncio.create_task(self.daemon.run(await open_store(self.store.location)))

    async def reload(self, **jobs):
        self.write(**jobs)
        self.daemon.reload()
        await asyncio.sleep(1)

    async def reach(self, **states):
        def there():
            assert not self.task.done()
            return all(self.daemon.board.jobs[job].state == states[job] for job in states)

        await until(there, 48 * HOUR, every=5)


def job(count=20, start="1", **more):
    values = {"start": start, "count": count, "seed": 1} | more
    return "\n".join(f"{key} = {value!r}".replace("True", "true") for key, value in values.items())


@pytest.fixture
async def rig(tmp_path, monkeypatch):
    loop = asyncio.get_running_loop()
    monkeypatch.setattr(time, "time", lambda: EPOCH + loop.time())
    (tmp_path / "token").write_text("good")
    fake = FakeX(mock_network(300), Limits(limit=50, window=60, token=("good",)), clock=time.time)
    async with fake, opened_store(tmp_path / "store.db") as store:
        rig = Rig(tmp_path, fake, store)
        with capture_logs() as rig.logs:
            yield rig
            await stop([rig.task])


async def test_a_continuous_job_publishes_a_fresh_sample_each_period(rig):
    await rig.start(a=job(every="1h", keep=2))
    await asyncio.sleep(2.9 * HOUR)
    runs = await list_runs(rig.store)
    assert [(run.name, run.status) for run in runs] == [("a/000002", "done"), ("a/000003", "done")]
    assert [round((run.started_at - EPOCH) / HOUR, 2) for run in runs] == [1, 2]
    assert all(run.requests > 50 for run in runs)
    assert runs[0].seed != runs[1].seed
    assert not await rig.store.document_names("runs/data/a/000001")


async def test_a_run_that_outgrows_its_period_goes_on_under_the_next_budget(rig):
    await rig.start(a=job(every="1h", max_requests=60))
    spent = [0]
    await asyncio.sleep(HOUR - 1)
    while not (runs := await list_runs(rig.store))[0].finished:
        spent.append(rig.fake.requests.total())
        assert [run.status for run in runs] == ["budget"]
        await asyncio.sleep(HOUR)
    assert len(spent) > 2
    assert rig.daemon.board.jobs["a"].replies.total() == rig.fake.requests.total()
    assert {after - before for before, after in pairwise(spent)} == {60}


async def test_a_budget_is_not_carried_into_the_next_period(rig):
    rig.fake.outage(HOUR + 10)
    await rig.start(a=job(every="1h", max_requests=200, count=200))
    await asyncio.sleep(HOUR)
    before = rig.fake.requests.total()
    await asyncio.sleep(HOUR - 1)
    assert 100 < rig.fake.requests.total() - before <= 200


async def test_failures_stay_with_their_job_and_are_tried_again(rig):
    await rig.start(good=job(), lost=job(start="999999"))
    await rig.reach(good="done", lost="failed")
    assert "999999" in rig.daemon.board.jobs["lost"].message
    rig.fake.gate.revoke()
    await rig.reload(good=job(), lost=job(max_age="1s"))
    await rig.reach(good="done", lost="failed")
    rig.fake.gate.restore()
    await rig.reach(lost="done")


async def test_a_new_token_takes_over_without_a_reload(rig):
    rig.path.with_name("token").write_text("bad")
    await rig.start(a=job())
    await rig.reach(a="failed")
    rig.path.with_name("token").write_text("good")
    await rig.reach(a="done")


async def test_jobs_on_one_api_share_its_cache_and_quota(rig):
    await rig.start(a=job(), b=job(seed=2))
    await rig.reach(a="done", b="done")
    lists = [(call.endpoint, call.target) for call in rig.fake.log if "follow" in call.endpoint]
    assert len(lists) == len(set(lists)) > 100
    assert 429 not in rig.fake.statuses


async def test_a_job_can_be_paused_resumed_and_removed(rig):
    await rig.start(a=job(200), b=job(200, seed=2))
    await until(lambda: rig.fake.requests.total() > 20)
    await rig.reload(a=job(200, paused=True))
    await rig.reach(a="paused")
    assert list(rig.daemon.board.jobs) == ["a"]
    requests = rig.fake.requests.total()
    await asyncio.sleep(HOUR)
    assert rig.fake.requests.total() == requests
    await rig.reload(a=job(200))
    await rig.reach(a="done")
    assert [run.status for run in await list_runs(rig.store)] == ["done", "interrupted"]


async def test_an_edit_extends_a_run_or_starts_another_and_never_overwrites(rig):
    await rig.start(a=job(20))
    await rig.reach(a="done")
    first = (await load_result(rig.store, "a/000001")).draws
    for edit in (job(30), job(30, start="2"), job(10, start="2")):
        await rig.reload(a=edit)
        await rig.reach(a="done")
    assert [run.draws for run in await list_runs(rig.store)] == [30, 30, 10]
    assert (await load_result(rig.store, "a/000001")).draws[:20] == first


async def test_a_bad_edit_leaves_the_jobs_alone(rig):
    await rig.start(a=job())
    await until(lambda: rig.fake.requests.total() > 20)
    await rig.reload(a=job(count=0))
    await rig.reach(a="done")
    assert not rig.daemon.board.config_ok
    events = [line["event"] for line in rig.logs]
    assert (events.count("config_rejected"), events.count("job_started")) == (1, 1)


async def test_a_short_soak(tmp_path):
    with capture_logs():
        days = [day async for day in soak(tmp_path, 5, 300, 60, keep_cache="1d")]
    assert [day.result.run.draws for day in days] == [60] * 5
    assert sum(day.covered for day in days) >= 4
    assert days[-1].cached_records < 1.25 * days[2].cached_records
    assert days[-1].objects < 1.02 * days[2].objects
