import asyncio
import copy
from contextlib import suppress

import pytest

from adapters.fake.options import Faults, Limits
from adapters.x.fake import FakeX
from crawler.errors import BudgetSpent
from crawler.fetching.run import Run
from crawler.store.memory import MemoryStore
from tests.support.engine import crawl, now, repeated_targets, small_network, star, true_lists

FLAKY = Faults(resets=0.1, server_errors=0.1, cut_bodies=0.1)


@pytest.mark.looptime
async def test_max_requests_is_hard_over_retries_logins_and_restarts(api):
    store = MemoryStore()
    async with api(small_network(), faults=FLAKY, clock=now) as fake:
        for most in (1, 30, 30, 70):
            with pytest.raises(BudgetSpent, match=f"budget of {most} requests"):
                await crawl(fake, store, Run("run", 0, max_requests=most), identifier="me.test")
            assert fake.requests.total() == most
        assert (await crawl(fake, store, identifier="me.test")).lists == true_lists(fake)


async def test_a_budget_that_is_just_enough_finishes():
    async with FakeX(star(10)) as fake:
        assert (await crawl(fake, run=Run("run", 0, max_requests=23))).lists == true_lists(fake)


@pytest.mark.looptime
async def test_a_spent_budget_does_not_wait_for_quota():
    async with FakeX(star(30), Limits(limit=10, window=900), clock=now) as fake:
        began = now()
        with pytest.raises(BudgetSpent):
            await crawl(fake, run=Run("run", 0, max_requests=21))
    assert now() - began < 10


@pytest.mark.parametrize("faults", [Faults(), FLAKY], ids=["clean", "flaky"])
async def test_max_entries_is_hard_at_any_concurrency(api, faults):
    async with api(small_network(1000), faults=faults) as fake:
        most = 1600 if api is FakeX else 700
        with pytest.raises(BudgetSpent, match="entries"):
            await crawl(fake, run=Run("run", 0, max_entries=most), concurrency=64)
    assert fake.entries <= most
    assert faults == FLAKY or fake.entries > most - (1000 if api is FakeX else 100)


@pytest.mark.looptime
@pytest.mark.parametrize("moment", [2, 9, 40, 77])
async def test_a_kill_hides_no_spending_and_loses_only_what_was_in_flight(moment):
    """A copy of the store, taken as a request arrives, is what a kill at that moment leaves."""
    store, left = MemoryStore(), []
    run = Run("run", 0, max_requests=1000, max_entries=50_000)
    async with FakeX(small_network(60), Limits(page_size=5), clock=now) as fake:
        fake.after(moment, lambda: left.append(copy.deepcopy(store)))
        await crawl(fake, store, run, concurrency=4)
        whole = fake.requests.total()
        fake.requests.clear()
        resumed = await crawl(fake, left[0], run, concurrency=4)
    assert resumed.lists == true_lists(fake)
    sent = moment + fake.requests.total()
    assert sent <= whole + 4
    assert sent <= resumed.source.statistics().requests <= sent + 20


async def test_the_store_is_not_written_for_each_request():
    class CountingStore(MemoryStore):
        writes = 0

        async def write_documents(self, *arguments):
            self.writes += 1
            return await super().write_documents(*arguments)

    store = CountingStore()
    async with FakeX(star(300)) as fake:
        await crawl(fake, store, Run("run", 0, max_requests=10_000, max_entries=10**7))
    assert store.writes < fake.requests.total() / 8


async def test_stopping_keeps_the_replies_that_are_about_to_arrive():
    store = MemoryStore()
    async with FakeX(small_network(), Limits(latency=0.01)) as fake:
        crawling = asyncio.create_task(crawl(fake, store))
        fake.after(20, crawling.cancel)
        with suppress(asyncio.CancelledError):
            await crawling
        found = await crawl(fake, store)
    assert repeated_targets(fake) == 0
    assert found.source.statistics().requests == fake.requests.total()
