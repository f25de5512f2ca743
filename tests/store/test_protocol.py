"""One suite for every store."""

import asyncio
import random

import pytest

from crawler.store import opened_store
from crawler.store.memory import MemoryStore
from crawler.store.protocol import SCAN_SIZE, Address, Record

PAGE = Address(2**63 - 1, "followers/0")
PROFILE = Address(7, "profile")


@pytest.fixture(params=["memory", "sqlite", "redis"])
def location(request, tmp_path):
    if request.param == "redis":
        return request.getfixturevalue("redis_server").url
    return {"memory": ":memory:", "sqlite": tmp_path / "new" / "store.db"}[request.param]


@pytest.fixture
async def store(location):
    async with opened_store(location) as store:
        yield store


async def everything(store, scope):
    return {address: old async for piece in store.scan(scope) for address, old in piece.items()}


async def test_a_run_keeps_its_view_whatever_others_add(store):
    first, second = Record(110.25, b"\0first"), Record(210.5, b"")
    assert await store.put("x", {PAGE: first}, since=100) == {}
    assert await store.get("x", [PAGE], since=200) == [None]
    assert await store.put("x", {PAGE: second}, since=200) == {}
    assert await store.put("x", {PAGE: Record(300, b"late")}, since=100) == {PAGE: first}
    assert await store.get("x", [PAGE, PROFILE, PAGE], since=110.25) == [first, None, first]
    assert await store.get("x", [PAGE], since=200) == [second]
    assert await store.get("another viewer", [PAGE], since=0) == [None]


async def test_a_slow_clock_cannot_slip_a_version_under_a_pinned_one(store):
    await store.put("x", {PAGE: Record(150, b"pinned")}, since=100)
    await store.put("x", {PAGE: Record(120, b"from a slow clock")}, since=200)
    assert await store.get("x", [PAGE], since=100) == [Record(150, b"pinned")]
    assert await store.get("x", [PAGE], since=200) == [Record(200, b"from a slow clock")]


async def test_empty_calls(store):
    assert await store.get("x", [], 0) == await store.documents([]) == []
    assert await store.put("x", {}, 0) == await everything(store, "x") == {}
    assert await store.write_documents({})
    await store.delete("x", [])
    assert await store.scopes() == []


async def test_documents_are_listed_by_a_literal_prefix(store):
    await store.write_documents({"a%*/é": b"1", "a%*/b": b"", "ab": b"3", 'q"\\': b"4"})
    assert await store.document_names("a%*") == ["a%*/b", "a%*/é"]
    assert await store.documents(["a%*/b", "none", 'q"\\']) == [b"", None, b"4"]
    await store.write_documents({"a%*/é": None, "never written": None})
    assert await store.document_names("") == ["a%*/b", "ab", 'q"\\']


async def test_a_guarded_write_is_all_or_none(store):
    assert await store.swap_document("lease", None, b"")
    assert not await store.swap_document("lease", None, b"mine")
    assert not await store.write_documents({"a": b"1", "lease": None}, {"lease": b"", "b": b""})
    assert await store.document_names("") == ["lease"]
    assert await store.write_documents({"a": b"1", "lease": None}, {"lease": b"", "b": None})
    assert await store.document_names("") == ["a"]


async def test_competing_swaps_count_right(store):
    async def add_one():
        while True:
            seen = await store.document("count")
            await asyncio.sleep(0)
            if await store.swap_document("count", seen, b"%d" % (int(seen or 0) + 1)):
                return

    await asyncio.gather(*(add_one() for _ in range(20)))
    assert await store.document("count") == b"20"


async def test_large_batches_are_scanned_whole_and_their_space_comes_back(store):
    records = {
        Address(n // 3, f"part {n % 3}"): Record(1, b"%200d" % n) for n in range(10 * SCAN_SIZE)
    }
    empty = await store.size()
    await store.put("x", records, 0)
    assert await store.put("x", dict.fromkeys(records, Record(2, b"late")), 0) == records
    assert await store.get("x", list(records), 0) == list(records.values())
    assert await everything(store, "x") == {address: [one] for address, one in records.items()}
    full = await store.size()
    await store.delete("x", [(address, 1) for address in records])
    await store.compact()
    assert await store.scopes() == []
    assert await store.size() - empty < (full - empty) / 3


async def test_random_calls_agree_with_the_memory_store(store):
    chance, model = random.Random(1), MemoryStore()
    addresses = [Address(account, part) for account in range(4) for part in ("a", "é")]
    for step in range(400):
        scope, since = chance.choice("xy"), (step - chance.randrange(60)) / 7
        some = chance.sample(addresses, 3)
        records = {address: Record(step / 7, chance.randbytes(step % 9)) for address in some}
        assert await store.put(scope, records, since) == await model.put(scope, records, since)
        assert await store.get(scope, addresses, since) == await model.get(scope, addresses, since)
        if step % 10 == 0:
            held = await everything(model, scope)
            assert await everything(store, scope) == held
            doomed = [(address, chance.choice(held[address]).fetched_at) for address in some]
            await store.delete(scope, doomed)
            await model.delete(scope, doomed)
    assert await store.scopes() == ["x", "y"]
