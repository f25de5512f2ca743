import asyncio
import socket
import traceback

import pytest
import redis

from crawler.errors import BadInput, PastwalkError
from crawler.store import open_store, opened_store, redis_link
from crawler.store.location import shown
from crawler.store.protocol import FORMAT, Address, Record, StoreRolledBack
from tests.support.programs import free_port
from tests.support.waiting import until

PAGE = Address(1, "page")


@pytest.fixture
def admin(redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        yield client


async def refusal(location):
    with pytest.raises(BadInput) as failure:
        await open_store(location)
    return "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    "url",
    [
        "redis://:hunter2@{place}/0",
        "redis://user:hunter2/hunter2@{place}/0",
        "redis://:hunter2#hunter2@{place}",
        "redis://:hunter2?hunter2@{place}",
        "redis://:hunter2@hunter2@{place}",
        "redis://:[hunter2@{place}",
        "redis://{place}?password=hunter2",
        "redis://{place}?password=hunter2@hunter2",
        "redis://{place}?pasword=hunter2",
        "redis://:hunter2@{place}/zero",
        "redis:/:hunter2@{place}",
        "postgres://user:hunter2@{place}",
        "user:hunter2@{place}",
        "{place}",
    ],
)
async def test_a_bad_url_is_refused_without_its_password(url, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = url.format(place=f"127.0.0.1:{free_port()}")
    assert "hunter2" not in shown(url) + await refusal(url)
    assert not list(tmp_path.iterdir())


async def test_a_password_is_used_and_never_shown(redis_server, admin):
    admin.config_set("requirepass", "p/w")
    assert "another user or password" in await refusal(redis_server.url)
    async with opened_store(redis_server.url.replace("//", "//:p%2Fw@")) as store:
        assert store.location == redis_server.url


async def test_a_server_that_never_answers_is_refused(monkeypatch):
    monkeypatch.setattr(redis_link, "OPENING_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "does not answer" in await refusal(f"redis://127.0.0.1:{silent.getsockname()[1]}")


async def test_eviction_and_a_newer_format_are_refused(redis_server, admin):
    admin.set("pastwalk:format", FORMAT + 1)
    assert "upgrade" in await refusal(redis_server.url)
    admin.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    assert "noeviction" in await refusal(redis_server.url)


async def test_calls_wait_out_a_restart(redis_server):
    async with opened_store(redis_server.url) as store:
        await store.put("x", {PAGE: Record(1, b"before")}, 0)
        redis_server.kill()
        calls = asyncio.gather(
            store.get("x", [PAGE], 0),
            store.put("y", {PAGE: Record(2, b"during")}, 0),
            store.swap_document("a", None, b"1"),
        )
        await until(lambda: not store.reachable)
        redis_server.start()
        assert await calls == [[Record(1, b"before")], {}, True]
        assert store.reachable


async def test_a_swap_whose_answer_is_lost_happens_once_and_says_so(redis_server):
    lost = []

    async def relay(client_in, client_out):
        server_in, server_out = await asyncio.open_connection("127.0.0.1", redis_server.port)

        async def forward():
            while request := await client_in.read(65536):
                server_out.write(request)
            server_out.close()

        forwarding = asyncio.create_task(forward())
        while answer := await server_in.read(65536):
            if answer.startswith(b"*2\r\n:") and not lost:
                lost.append(answer)
                break
            client_out.write(answer)
        client_out.close()
        await forwarding

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as proxy:
        url = f"redis://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
        async with opened_store(url) as store:
            assert await store.swap_document("a", None, b"1")
            assert not await store.swap_document("a", None, b"1")
    assert lost


async def test_a_restart_that_loses_writes_is_noticed(redis_server, admin):
    async with opened_store(redis_server.url) as store:
        assert await store.risk() is None
        admin.config_set("appendonly", "no")
        assert "appendonly" in await store.risk()
        await store.put("x", {PAGE: Record(1, b"lost")}, 0)
        redis_server.kill()
        redis_server.start()
        with pytest.raises(StoreRolledBack):
            await store.write_documents({"checkpoint": b"built on what was lost"})
    async with opened_store(redis_server.url) as store:
        assert await store.document("checkpoint") is None
        assert await store.put("x", {PAGE: Record(2, b"again")}, 0) == {}


async def test_a_scan_across_a_restart_misses_nothing(redis_server):
    records = {Address(n, "page"): Record(1, b"") for n in range(3000)}
    async with opened_store(redis_server.url) as store:
        await store.put("x", records, 0)
        pieces = store.scan("x")
        seen = set(await anext(pieces))
        redis_server.kill()
        redis_server.start()
        assert seen | {address async for piece in pieces for address in piece} == set(records)


async def test_a_full_server_is_explained_and_can_still_be_pruned(redis_server, admin):
    async with opened_store(redis_server.url) as store:
        await store.put("x", {PAGE: Record(1, b"old")}, 0)
        await store.put("x", {PAGE: Record(3, b"new")}, 2)
        admin.config_set("maxmemory", 1)
        with pytest.raises(PastwalkError, match="out of memory"):
            await store.put("y", {PAGE: Record(1, b"more")}, 0)
    async with opened_store(redis_server.url) as store:
        await store.delete("x", [(PAGE, 1)])
        assert await store.get("x", [PAGE], 0) == [Record(3, b"new")]


async def test_erasing_leaves_no_trace_on_disk(redis_server):
    async with opened_store(redis_server.url) as store:
        await store.put("x", {PAGE: Record(1, b"goes"), Address(2, "page"): Record(1, b"stays")}, 0)
        await store.delete("x", [(PAGE, 1)])
        assert await store.compact(erase=True) is None
    on_disk = b"".join(path.read_bytes() for path in redis_server.folder.rglob("*.*"))
    assert b"stays" in on_disk
    assert b"goes" not in on_disk
