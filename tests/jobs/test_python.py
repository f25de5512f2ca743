"""The Python API, and the runner as the daemon uses it."""

import os
import signal
import threading
from pathlib import Path

import pytest

import crawler
from crawler.accounts import key_of
from crawler.errors import PastwalkError
from crawler.jobs.calls import CrawlOptions, SampleOptions
from crawler.jobs.result import load_result
from crawler.jobs.runner import run_job
from crawler.jobs.runs import delete_run, list_runs, runs_using
from crawler.settings import EstimateSettings, SampleSettings
from crawler.store import opened_store
from crawler.store.memory import MemoryStore
from tests.support.runs import TOKEN, contents, manifest


def settings_of(job):
    return SampleSettings(**{key: value for key, value in job.items() if key != "out"})


async def test_the_blocking_form_works_inside_a_running_loop(job, unbroken, monkeypatch, capfd):
    monkeypatch.delenv("PASTWALK_TOKEN")
    result = crawler.sample(**job | {"out": None}, token=TOKEN)
    assert result.files()["samples.csv"] == unbroken[0]
    assert [row["id"] for row in result.rows] == [profile.id for profile in result.draws]
    assert result.weights is None
    assert "Population" in str(result)
    assert capfd.readouterr() == ("", "")
    assert not Path("run").exists()  # noqa: ASYNC240
    async with opened_store() as store:
        assert await list_runs(store) == []


def test_ctrl_c_stops_the_blocking_form(fake, job):
    threads = threading.active_count()
    fake.after(20, lambda: os.kill(os.getpid(), signal.SIGINT))
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        crawler.sample(**job, concurrency=1)
    signal.signal(signal.SIGINT, earlier)
    assert manifest("run")["status"] == "interrupted"
    assert threading.active_count() == threads


def test_an_estimate_takes_any_function_of_a_profile(graph_job):
    del graph_job["count"]
    crawler.estimate(**graph_job, max_requests=800)
    even = {"even": lambda profile: int(profile.id) % 2 == 0}
    result = crawler.estimate(**graph_job, max_requests=800, functions=even, record="fixture")
    assert result.estimates["even"]["value"] == pytest.approx(0.5, abs=0.05)
    assert result.files() == contents("run")
    assert crawler.replay("fixture").estimates["accounts"] == result.estimates["accounts"]


def test_mistakes_are_bad_input(graph_job):
    with pytest.raises(crawler.BadInput, match="tolerence: no such setting"):
        crawler.sample(**graph_job, tolerence=0.1)
    with pytest.raises(crawler.BudgetSpent):
        crawler.sample(**graph_job, max_requests=10)


def test_every_setting_is_a_typed_keyword_and_every_export_exists():
    assert set(CrawlOptions.__annotations__) == set(EstimateSettings.model_fields)
    assert {*SampleOptions.__annotations__, "count"} == set(SampleSettings.model_fields)
    assert all(callable(getattr(crawler, name)) for name in crawler.__all__)


async def test_a_run_lives_in_the_store_alone(job, unbroken):
    store, statuses = MemoryStore(), []
    await run_job("weekly/1", settings_of(job), store, observe=statuses.append)
    result = await load_result(store, "weekly/1")
    assert result.files()["samples.csv"] == unbroken[0]
    assert (statuses[0].state, statuses[-1].state) == ("running", "done")
    assert statuses[-1].requests == unbroken[1]

    assert await runs_using(store, key_of(result.draws[0].id)) == [result.run]
    assert await runs_using(store, key_of("a stranger")) == []
    await delete_run(store, "weekly/1")
    assert [name for name in await store.document_names("") if "weekly" in name] == []


async def test_two_runners_never_publish_a_draw_twice(graph_job):
    settings = settings_of(graph_job | {"method": "paper", "states": 2})

    class Overtaken(MemoryStore):
        """Lets a rival finish the run just before the first runner publishes its first batch."""

        rival_has_started = False

        async def write_documents(self, documents, *expected):
            if "runs/data/run/batch-0" in documents and not self.rival_has_started:
                self.rival_has_started = True
                await run_job("run", settings, self)
            return await super().write_documents(documents, *expected)

    store = Overtaken()
    with pytest.raises(PastwalkError, match="another process"):
        await run_job("run", settings, store)
    alone = await run_job("alone", settings, store)
    assert (await load_result(store, "run")).draws == alone.draws


def test_a_long_lower_tail_mirrors_a_long_upper_one(graph_job):
    signed = {"up": lambda p: p.followers, "down": lambda p: -p.followers}
    result = crawler.estimate(graph=graph_job["graph"], max_requests=300, seed=1, functions=signed)
    up, down = result.estimates["up"], result.estimates["down"]
    assert up["low"] < up["high"]
    assert (-down["high"], -down["low"]) == pytest.approx((up["low"], up["high"]))
