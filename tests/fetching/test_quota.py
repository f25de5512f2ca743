"""Quota and fetch order. Long windows pass in virtual time."""

import asyncio
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.bluesky.fake import FakeBluesky
from adapters.fake.options import Faults, Limits
from adapters.x.fake import FakeX
from crawler.fetching.adapter import Quota
from crawler.fetching.run import Patience, Run
from crawler.fetching.window import Window
from crawler.store.memory import MemoryStore
from crawler.supply import Need
from tests.support.engine import (
    TOKEN,
    Crawl,
    client_of,
    crawl,
    key,
    network_of,
    now,
    repeated_targets,
    source_of,
    star,
    true_lists,
)
from tests.support.waiting import until

virtual_time = pytest.mark.looptime
TIGHT = Limits(limit=15, window=900, latency=0.1)


def list_targets(fake, endpoint="following"):
    return [call.target.split("/")[3] for call in fake.log if call.endpoint == endpoint]


@virtual_time
@pytest.mark.parametrize("skew", [0, -3600.7, 400.4])
async def test_every_window_is_used_up_with_no_429(api, skew):
    async with api(star(60), TIGHT, Faults(clock_skew=skew), clock=now) as fake:
        began = now()
        found = await crawl(fake, concurrency=64)
    assert found.lists == true_lists(fake)
    assert fake.statuses.keys() == {200}
    tightest = fake.requests["followers"] if api is FakeX else fake.requests.total()
    assert now() - began < (tightest - 1) // 15 * 903 + 5


@virtual_time
async def test_spent_quota_survives_a_restart_and_is_not_keyed_by_the_token(api):
    store = MemoryStore()
    async with api(star(40), TIGHT, Faults(clock_skew=-500), clock=now) as fake:
        async with source_of(fake, store) as source:
            crawling = asyncio.create_task(Crawl(source).everything())
            await until(lambda: source.statistics().waiting_for == "quota", every=1)
            assert source.statistics().waiting_until == pytest.approx(now() + 900, abs=5)
            crawling.cancel()
        assert (await crawl(fake, store, concurrency=64)).lists == true_lists(fake)
    assert fake.statuses.keys() == {200}
    names = await store.document_names("")
    assert TOKEN not in str([names, await store.documents(names)])


@virtual_time
@pytest.mark.parametrize("limits", [TIGHT, Limits(limit=50, window=2, latency=0.3)])
async def test_processes_on_one_store_share_one_quota(api, limits):
    store = MemoryStore()
    async with api(star(80), limits, clock=now) as fake:
        runs = [Run(name, 0) for name in "abc"]
        crawls = await asyncio.gather(*(crawl(fake, store, run, concurrency=64) for run in runs))
    assert all(found.lists == true_lists(fake) for found in crawls)
    assert fake.statuses.keys() == {200}


@virtual_time
async def test_a_spent_bucket_holds_up_no_other():
    network = network_of([(0, n) for n in range(1, 9)] + [(n, 0) for n in range(9, 60)])
    limits = Limits(limit=10, window=900, page_size=1)
    async with FakeX(network, limits, clock=now) as fake, source_of(fake, concurrency=1) as source:
        crawling = asyncio.create_task(Crawl(source).everything())
        await asyncio.sleep(10)
        assert (fake.requests["following"], fake.requests["followers"]) == (8, 10)
        await source.supply(Need(profiles=np.array([key(fake, 1)])))
        crawling.cancel()


@virtual_time
async def test_first_goes_what_frees_most_walkers_for_its_requests():
    # Account 2 has 2,500 followers, and so four requests to make. The other leaves have two.
    network = network_of([(n, 0) for n in range(1, 6)] + [(n, 1) for n in range(6, 2506)])
    async with FakeX(network, clock=now) as fake, source_of(fake, concurrency=1) as source:
        await source.resolve(["1"])
        found = await Crawl(source).these([key(fake, 0)])
        walkers = {1: 5, 2: 1, 3: 4, 4: 2, 5: 3}
        await found.these([key(fake, n) for n, count in walkers.items() for _ in range(count)])
    assert list_targets(fake)[1:] == ["4", "6", "2", "5", "3"]


@virtual_time
async def test_runs_share_the_quota_in_turns_and_a_page_is_fetched_once():
    async with (
        FakeX(star(200), TIGHT, clock=now) as fake,
        client_of(fake) as client,
        client.source(Run("a", 0)) as many,
        client.source(Run("b", 0)) as few,
    ):
        await asyncio.gather(many.resolve(["1"]), few.resolve(["1"]))
        await asyncio.gather(*(Crawl(run).these([key(fake, 0)]) for run in (many, few)))
        crowd = [key(fake, n) for n in range(1, 160)]
        greedy = asyncio.create_task(Crawl(many).these(crowd * 9))
        await Crawl(few).these([key(fake, n) for n in range(160, 200)])
        turns = Counter(int(target) > 160 for target in list_targets(fake)[1:])
        assert turns[True] == 40 == pytest.approx(turns[False], abs=10)
        await asyncio.gather(greedy, Crawl(few).these(crowd))
    assert repeated_targets(fake) == 0


@virtual_time
async def test_a_shared_page_still_comes_when_the_run_that_asked_first_leaves():
    async with (
        FakeX(star(3), Limits(latency=3), clock=now) as fake,
        client_of(fake) as client,
        client.source(Run("stays", 0)) as stays,
    ):
        await stays.resolve(["1"])
        async with client.source(Run("leaves", 0)) as leaves:
            first = asyncio.create_task(Crawl(leaves).everything())
            await asyncio.sleep(0.1)
            second = asyncio.create_task(Crawl(stays).everything())
            await asyncio.sleep(0.1)
            first.cancel()
        assert (await second).lists == true_lists(fake)


@virtual_time
@pytest.mark.parametrize("headers", [True, False])
async def test_a_limit_that_is_shared_or_undeclared_slows_the_run(api, headers):
    limits = Limits(limit=30, window=60, headers=headers)
    async with api(star(50), limits, Faults(shared_limit=0.5), clock=now) as fake:
        found = await crawl(fake, concurrency=4, patience=Patience())
    assert found.lists == true_lists(fake)
    assert fake.statuses[429] < fake.statuses[200] * (0.1 if headers else 1)


async def test_max_rate_paces_all_buckets_together():
    async with FakeX(star(10)) as fake:
        await crawl(fake, max_rate=60)
    assert fake.log[-1].time - fake.log[0].time > 15 / 60


@virtual_time
async def test_a_rate_of_one_request_in_ten_seconds(monkeypatch):
    monkeypatch.setattr("asyncio_throttle.throttler.time", SimpleNamespace(monotonic=now))
    async with FakeX(star(3), clock=now) as fake:
        await asyncio.wait_for(crawl(fake, max_rate=0.1), 200)
    assert np.diff([call.time for call in fake.log]) == pytest.approx(10, abs=0.5)


async def test_a_host_that_declares_no_limit_gets_the_polite_rate():
    async with FakeBluesky(star(1), Limits(headers=False)) as fake:
        client = client_of(fake)
        client.site.is_loopback = False
        async with client, client.source(Run("run", 0)) as source:
            await Crawl(source).everything()
    rate = client.site.service.polite_rate
    assert source.statistics().rates == {"all": rate}
    assert fake.log[-1].time - fake.log[0].time > 2 / rate


@given(st.randoms(use_true_random=True))
def test_no_order_of_claims_arrivals_and_replies_overspends_a_window(random):
    limit, used, window = 6, 0, Window()
    tickets, sent, answers, seen = Counter(), Counter(), [], {"a": [], "b": []}
    for _ in range(150):
        holder = random.choice("ab")
        action = random.choice(["claim", "send", "arrive", "reply"])
        if action == "claim":
            window.report(holder, seen[holder], 0)
            seen[holder] = []
            own = tickets[holder] + sent[holder] + sum(who == holder for who, _ in answers)
            granted = window.spare(own)
            tickets[holder] += granted
            window.held |= {holder: (own + granted, 1)} if own + granted else {}
        elif action == "send":
            sent[holder] += tickets.pop(holder, 0)
        elif action == "arrive" and sent[holder]:
            sent[holder], used = sent[holder] - 1, used + 1
            answers.append((holder, Quota(limit, limit - used, 900)))
        elif action == "reply" and answers:
            who, quota = answers.pop(random.randrange(len(answers)))
            seen[who].append(quota)
        assert used + tickets.total() + sent.total() <= limit


def test_the_tickets_of_a_dead_process_count_as_spent_in_their_window_alone():
    window = Window(limit=15, remaining=10, reset=900, is_over=False, held={"dead": (4, 3)})
    for time, spare in ((1, 6), (5, 6), (900, 15)):
        window.report("heir", [], time)
        assert window.spare(0) == spare
