import asyncio

import pytest

from adapters.bluesky.fake import FakeBluesky
from adapters.fake.network import Status
from adapters.fake.options import Faults, Limits
from adapters.x.fake import FakeX
from crawler.accounts import Profile, Side
from crawler.errors import BadInput, PastwalkError
from crawler.fetching import records
from crawler.fetching.client import Client
from crawler.fetching.run import Run
from crawler.fetching.site import Site
from crawler.store.memory import MemoryStore
from crawler.store.protocol import Address, Record
from crawler.supply import UNCOUNTED, UNREADABLE, Need
from tests.support.engine import (
    Crawl,
    crawl,
    key,
    now,
    repeated_targets,
    site_of,
    small_network,
    source_of,
    star,
    true_lists,
)

SHORT_PAGES = Limits(page_size=3)


@pytest.mark.parametrize("concurrency", [1, 64])
async def test_delivers_the_true_lists_and_fetches_each_page_once(api, concurrency):
    async with (
        api(small_network(), SHORT_PAGES, Faults(huge_ids=True)) as fake,
        source_of(fake, concurrency=concurrency) as source,
    ):
        found = await Crawl(source).everything(fake.id_of(0))
    assert found.lists == true_lists(fake)
    assert repeated_targets(fake) == 0
    assert source.statistics().requests == fake.requests.total()
    assert source.statistics().entries == fake.entries


async def test_a_warm_store_needs_no_request_and_no_login(api):
    store = MemoryStore()
    async with api(small_network(), SHORT_PAGES) as fake:
        first = await crawl(fake, store, identifier="me.test")
        fake.requests.clear()
        second = await crawl(fake, store, Run("again", 0), identifier="me.test")
    assert not fake.requests
    assert (second.lists, second.counts) == (first.lists, first.counts)


async def test_a_run_keeps_its_view_while_a_later_one_reads_afresh(api):
    store = MemoryStore()
    async with api(small_network()) as fake:
        before = await crawl(fake, store)
        fake.network.follow(2, 30)
        fake.network.follow(30, 2)
        later = await crawl(fake, store, Run("later", now()))
        resumed = await crawl(fake, store)
    assert later.lists == true_lists(fake) != before.lists == resumed.lists


async def test_counts_come_free_on_x_and_in_full_batches_on_bluesky(api):
    async with api(star(60)) as fake, source_of(fake) as source:
        found = await Crawl(source).everything()
        leaves = [key(fake, leaf) for leaf in range(1, 61)]
        await found.these(profiles=leaves)
    assert {
        (found.profiles[leaf].following, found.profiles[leaf].followers) for leaf in leaves
    } == {(1, 0)}
    assert fake.requests["lookup"] == (0 if api is FakeX else 3)
    assert found.counts[key(fake, 0)] == (60 if api is FakeX else UNCOUNTED)


async def test_a_partial_batch_waits_while_lists_may_fill_it():
    async with (
        FakeBluesky(star(40), Limits(latency=0.002)) as fake,
        source_of(fake, concurrency=1) as source,
    ):
        await source.resolve(["1"])
        found = await Crawl(source).these([key(fake, 0)])
        leaves = [key(fake, leaf) for leaf in range(1, 26)]
        await found._take(leaves, leaves[:1])  # noqa: SLF001
        await found.these(profiles=leaves)
    assert fake.requests["lookup"] == 1


async def test_unreadable_accounts_keep_only_their_id_and_reason(api):
    store, network = MemoryStore(), star(3)
    network.set_status(1, Status.PRIVATE)
    async with api(network) as fake:
        fake.after(4, lambda: network.set_status(2, Status.GONE))
        found = await crawl(fake, store, concurrency=1)
    private = key(fake, 1)
    assert found.unreadable.keys() == {private, key(fake, 2)}
    assert found.counts[private] == UNREADABLE
    [record] = await store.get(site_of(fake).scope, [Address(private, records.PROFILE)], 0)
    profile = records.decode_profile(record.body)
    assert (profile.id, profile.handle, profile.fields) == (fake.id_of(1), "", {})


async def test_an_account_that_vanishes_in_mid_list_is_unreadable(api):
    async with api(star(20), SHORT_PAGES) as fake:
        fake.after(6, lambda: fake.network.set_status(0, Status.SUSPENDED))
        found = await crawl(fake, concurrency=1)
    assert found.lists == {key(fake, 0): set()}
    assert key(fake, 0) in found.unreadable


async def test_a_giant_keeps_its_account_and_loses_its_list(api):
    async with api(small_network(), faults=Faults(giant=30_000_000)) as fake:
        found = await crawl(fake)
    [dropped] = found.dropped
    assert (dropped.account_id, dropped.side) == (fake.id_of(0), Side.FOLLOWERS)
    assert dropped.size > 30_000_000
    assert not found.unreadable
    assert {side for _, side in found.lists[key(fake, 0)]} == {Side.FOLLOWING}
    assert max(found.counts.values()) < 40
    assert fake.requests["followers"] == len(found.lists) - (api is FakeX)


async def test_a_giant_is_reported_even_if_nobody_reads_it(api):
    async with api(star(3), faults=Faults(giant=30_000_000)) as fake, source_of(fake) as source:
        await source.resolve(["2"])
        found = await Crawl(source).these([key(fake, 1)])
        assert len(found.dropped) == (api is FakeX)
        await found.these(profiles=[key(fake, 0)])
    assert [dropped[:3] for dropped in found.dropped] == [
        (fake.id_of(0), Side.FOLLOWERS, 30_000_003)
    ]


async def test_pages_past_the_cap_drop_a_list_whose_count_is_too_low(api):
    async with api(star(20), SHORT_PAGES) as fake:
        found = await crawl(fake, run=Run("run", 0, max_pages=4))
    assert [(dropped.size, dropped.side) for dropped in found.dropped] == [(20, Side.FOLLOWERS)]
    assert fake.requests["followers"] == 4


async def test_wrong_counts_skip_no_list(api):
    async with api(small_network(), faults=Faults(wrong_counts=1)) as fake:
        assert (await crawl(fake)).lists == true_lists(fake)


@pytest.mark.parametrize("start", ["999", "2"])
async def test_an_unknown_or_private_start_is_bad_input(api, start):
    network = star(3)
    network.set_status(1, Status.PRIVATE)
    async with api(network) as fake, source_of(fake) as source:
        with pytest.raises(BadInput, match=f"the start account '{start}' is"):
            await source.resolve(["1", start])


async def test_a_forgotten_account_is_gone_but_a_lost_one_is_an_error(api):
    store = MemoryStore()
    async with api(star(3)) as fake:
        scope, leaf = site_of(fake).scope, key(fake, 1)
        await crawl(fake, store)
        async for histories in store.scan(scope):
            own = [(a, versions[0].fetched_at) for a, versions in histories.items()]
        await store.delete(scope, [version for version in own if version[0].account == leaf])
        with pytest.raises(PastwalkError, match="has lost the id"):
            await crawl(fake, store)
        part, body = records.FORGOTTEN
        await store.put(scope, {Address(leaf, part): Record(now(), body)}, 0)
        fake.requests.clear()
        assert (await crawl(fake, store)).unreadable == {leaf: "gone"}
    assert not fake.requests


async def test_offline_serves_the_store_and_names_what_is_missing(api):
    store = MemoryStore()
    async with api(star(3)) as fake, source_of(fake, store) as source:
        await source.resolve(["1"])
        live = await Crawl(source).these([key(fake, 0)])
    site = Site(site_of(fake).access, offline=True)
    async with Client(site, store) as client, client.source(Run("replay", 0)) as source:
        assert (await Crawl(source).these([key(fake, 0)])).lists == live.lists
        with pytest.raises(PastwalkError, match="was not recorded"):
            await Crawl(source).everything()


async def test_a_cancelled_supply_loses_nothing():
    async with FakeX(star(3), Limits(latency=0.05)) as fake, source_of(fake) as source:
        await source.resolve(["1"])
        waiting = asyncio.create_task(Crawl(source).these([key(fake, 0)]))
        await asyncio.sleep(0)
        waiting.cancel()
        assert (await source.supply(Need())).lists.lengths.tolist() == [3]


async def test_more_accounts_than_can_be_open_at_once(monkeypatch):
    monkeypatch.setattr("crawler.fetching.wants._MOST_OPEN", 4)
    monkeypatch.setattr("crawler.fetching.parcel._MOST_ENTRIES", 5)
    monkeypatch.setattr("crawler.fetching.rounds._LARGEST_ROUND", 3)
    store = MemoryStore()
    async with FakeX(small_network(), SHORT_PAGES) as fake:
        for _cold_then_warm in range(2):
            assert (await crawl(fake, store)).lists == true_lists(fake)


async def test_a_run_judges_a_list_by_the_profile_that_the_store_had_first():
    store = MemoryStore()
    async with FakeX(star(3)) as fake:
        leaf, giant = key(fake, 1), Profile(fake.id_of(1), "", 10**7, 1)
        earlier = {Address(leaf, records.PROFILE): Record(now(), records.encode_profile(giant))}
        await store.put(site_of(fake).scope, earlier, 0)
        found = await crawl(fake, store)
    assert [dropped[:3] for dropped in found.dropped] == [(giant.id, Side.FOLLOWERS, 10**7)]
