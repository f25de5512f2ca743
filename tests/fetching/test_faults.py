import asyncio
import gzip
import re

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from adapters.bluesky.fake import FakeBluesky
from adapters.fake.options import Faults, Limits
from adapters.x.fake import FakeX
from crawler.accounts import Side
from crawler.errors import BadInput, BudgetSpent, PastwalkError
from crawler.fetching.client import Client
from crawler.fetching.run import Patience, Run
from crawler.fetching.site import Site
from crawler.fetching.wire import MAX_REPLY_BYTES
from crawler.settings import Access
from crawler.store import opened_store
from crawler.store.memory import MemoryStore
from tests.support.engine import (
    HASTY,
    TOKEN,
    Crawl,
    client_of,
    crawl,
    key,
    now,
    repeated_targets,
    small_network,
    source_of,
    star,
    true_lists,
)
from tests.support.programs import free_port
from tests.support.waiting import until

virtual_time = pytest.mark.looptime
SHORT_PAGES = Limits(page_size=3)
TRANSPORT = ("resets", "stalls", "cut_bodies", "garbage", "server_errors", "stray_429s")
PAGING = ("short_pages", "empty_pages", "repeats", "looping_cursors", "expiring_cursors")


def failing_for(api, pattern):
    """A fake that answers 500 to each request whose path and query match."""

    class Failing(api):
        def _unavailable(self, request):
            return web.Response(status=500) if re.search(pattern, request.raw_path) else None

    return Failing


async def resolve_at(url, patience=HASTY):
    site = Site(Access(api="x", url=url), TOKEN)
    async with (
        Client(site, MemoryStore(), patience=patience) as client,
        client.source(Run("run", 0)) as source,
    ):
        return await source.resolve(["1"])


@virtual_time
@pytest.mark.parametrize(
    "shares", [dict.fromkeys(TRANSPORT, 0.08), dict.fromkeys(PAGING, 0.3)], ids=["wire", "paging"]
)
async def test_faults_change_nothing_that_is_delivered(api, shares):
    async with api(small_network(), SHORT_PAGES, clock=now) as fake:
        fake.after(3, lambda: setattr(fake, "faults", Faults(**shares)))
        found = await crawl(fake, patience=Patience(), identifier="me.test")
    assert found.lists == true_lists(fake)
    assert not found.dropped
    assert not found.unreadable
    assert found.source.statistics().requests == fake.requests.total()


@virtual_time
async def test_an_outage_of_an_hour_pauses_the_run_and_costs_few_requests(api):
    faults = Faults(outage_after=30, outage_seconds=3600)
    async with (
        api(small_network(), SHORT_PAGES, faults, clock=now) as fake,
        source_of(fake, patience=Patience()) as source,
    ):
        crawling = asyncio.create_task(Crawl(source).everything())
        await asyncio.sleep(3000)
        assert source.statistics().waiting_for == "outage"
        found = await crawling
    assert (found.lists, found.dropped) == (true_lists(fake), [])
    assert fake.statuses[503] < 2 * 120 + 100


@virtual_time
async def test_a_server_that_goes_away_and_comes_back_costs_no_budget():
    async with FakeX(star(5), clock=now) as fake, source_of(fake, patience=Patience()) as source:
        await source.resolve(["1"])
        await fake.__aexit__()
        crawling = asyncio.create_task(Crawl(source).everything())
        await asyncio.sleep(600)
        await fake.__aenter__()
        assert (await crawling).lists == true_lists(fake)
    assert source.statistics().requests <= fake.requests.total() + 1


@virtual_time
@pytest.mark.parametrize("failing", ["3", r"\d*[37]"], ids=["one", "many"])
async def test_lists_that_always_fail_while_others_work_are_dropped_within_minutes(api, failing):
    pattern = rf"users/{failing}/followers|getFollowers\?actor=did(:|%3A)plc(:|%3A){failing}&"
    async with failing_for(api, pattern)(star(60), clock=now) as fake:
        began = now()
        found = await crawl(fake, patience=Patience())
    assert len(found.dropped) == (1 if failing == "3" else 12)
    assert all(d.side is Side.FOLLOWERS and "keep failing" in d.reason for d in found.dropped)
    assert not found.unreadable
    assert 300 < now() - began < 1200


@virtual_time
async def test_a_failing_list_is_dropped_even_if_it_is_all_that_a_resumed_run_lacks():
    store = MemoryStore()
    async with failing_for(FakeX, "users/3/followers")(star(5), clock=now) as fake:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(crawl(fake, store, patience=Patience()), 5)
        assert len((await crawl(fake, store)).dropped) == 1


@virtual_time
async def test_an_endpoint_that_fails_for_everyone_is_an_outage():
    async with failing_for(FakeX, "followers")(star(5), clock=now) as fake:
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(crawl(fake, patience=Patience()), 7200)


@virtual_time
async def test_one_account_that_fails_a_batch_is_singled_out():
    pattern = r"getProfiles.*plc(:|%3A)7(&|$)"
    async with (
        failing_for(FakeBluesky, pattern)(star(25), clock=now) as fake,
        source_of(fake, patience=Patience()) as source,
    ):
        found = await Crawl(source).everything()
        await found.these(profiles=list(found.lists))
    assert [k for k, profile in found.profiles.items() if profile.unreadable] == [key(fake, 6)]


async def test_a_list_that_always_loops_is_dropped(api):
    async with api(star(9), SHORT_PAGES, Faults(endless_lists=1)) as fake:
        found = await crawl(fake)
    assert {dropped.reason for dropped in found.dropped} == {"its cursors keep looping"}
    assert fake.requests["followers"] == 8


@pytest.mark.parametrize("refresh_too", [False, True])
async def test_requests_in_flight_share_one_refresh(refresh_too):
    async with FakeBluesky(star(60), Limits(latency=0.01)) as fake:
        fake.after(20, fake.gate.expire_sessions)
        if refresh_too:
            fake.after(20, lambda: fake.gate.expire_sessions("refresh"))
        found = await crawl(fake, identifier="me.test")
    assert found.lists == true_lists(fake)
    assert (fake.requests["login"], fake.requests["refresh"]) == (1 + refresh_too, 1)


@pytest.mark.parametrize(
    ("faults", "error", "words"),
    [
        (Faults(revoke_after=0), BadInput, "check PASTWALK_TOKEN"),
        (Faults(revoke_after=20), PastwalkError, "check PASTWALK_TOKEN"),
        (Faults(spending_cap=30), BudgetSpent, "spending cap"),
    ],
)
async def test_a_refusal_stops_the_run_and_marks_no_account_dead(faults, error, words):
    async with FakeX(small_network(), faults=faults) as fake, client_of(fake) as client:
        with pytest.raises(error, match=words) as raised:
            async with client.source(Run("run", 0)) as source:
                await Crawl(source).everything()
        assert raised.type is error
        fake.faults = Faults()
        fake.gate.restore()
        async with client.source(Run("run", 0)) as source:
            assert (await Crawl(source).everything()).lists == true_lists(fake)
    assert repeated_targets(fake) == 0


async def test_a_wrong_password_costs_one_login():
    async with FakeBluesky(star(3), Limits(token=("another",))) as fake:
        with pytest.raises(BadInput, match="check PASTWALK_TOKEN"):
            await crawl(fake, identifier="me.test")
    assert fake.requests == {"login": 1}


@virtual_time
async def test_an_unreachable_url_is_bad_input_except_to_a_daemon():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(BadInput, match=r"cannot reach .*: the connection was refused"):
        await resolve_at(url)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(resolve_at(url, Patience(from_the_start=True)), 3600)


async def test_no_redirect_is_followed():
    async with (
        FakeX(star(3)) as elsewhere,
        FakeX(star(3), faults=Faults(redirect=elsewhere.url)) as fake,
    ):
        with pytest.raises(BadInput, match=f"redirects to {elsewhere.url}"):
            await crawl(fake)
    assert not elsewhere.requests


async def test_a_reply_is_limited_in_size_also_after_decompression():
    packed = gzip.compress(b" " * (MAX_REPLY_BYTES + 1), 1)

    async def answer(_):
        return web.Response(body=packed, headers={"Content-Encoding": "gzip"})

    async with RawTestServer(answer) as server, FakeX(star(3), faults=Faults(oversized=1)) as fake:
        for url in (str(server.make_url("")), fake.url):
            with pytest.raises(BadInput, match="over the limit of 16 MiB"):
                await resolve_at(url)


async def test_a_token_that_the_server_echoes_stays_out_of_the_error():
    async def answer(request):
        detail = f"no such token:\n\x1b[2J{request.headers['Authorization']}"
        return web.json_response({"title": "Unauthorized", "detail": detail}, status=401)

    async with RawTestServer(answer) as server:
        with pytest.raises(BadInput) as raised:
            await resolve_at(str(server.make_url("")))
    assert TOKEN not in str(raised.value)
    assert str(raised.value).isprintable()


async def test_a_restart_of_redis_pauses_the_run(redis_server):
    async with opened_store(redis_server.url) as store, FakeX(small_network()) as fake:
        fake.after(30, redis_server.kill)
        async with source_of(fake, store, concurrency=4) as source:
            crawling = asyncio.create_task(Crawl(source).everything())
            await until(lambda: source.statistics().waiting_for == "store")
            assert fake.requests.total() <= 34
            redis_server.start()
            assert (await crawling).lists == true_lists(fake)
    assert repeated_targets(fake) == 0


async def test_a_bug_in_an_adapter_stops_the_run(monkeypatch):
    monkeypatch.setattr("adapters.x.client.XAdapter.parse_list", lambda *_: 1 / 0)
    async with FakeX(star(3)) as fake:
        with pytest.raises(ZeroDivisionError):
            await crawl(fake)


async def test_a_store_that_fails_stops_the_run_with_its_reason():
    class FullStore(MemoryStore):
        async def put(self, *arguments):
            if fake.requests.total() > 20:
                raise PastwalkError("the disk is full")
            return await super().put(*arguments)

    async with FakeX(small_network()) as fake:
        with pytest.raises(PastwalkError, match="the disk is full"):
            await crawl(fake, FullStore(), concurrency=4)
    assert fake.requests.total() <= 25
