import asyncio
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from crawler.errors import BadInput, PastwalkError
from crawler.store import open_store, opened_store
from crawler.store.protocol import FORMAT, Address, Record
from crawler.store.sqlite_file import SqliteFile

# Races for 200 addresses, and prints the version of each that it ended up with.
RACER = """
import asyncio, sys
from crawler.store import opened_store
from crawler.store.protocol import Address, Record

async def race(path, name):
    async with opened_store(path) as store:
        for account in range(200):
            address, mine = Address(account, "page"), Record(1, name.encode())
            print((await store.put("x", {address: mine}, 0)).get(address, mine).body)

asyncio.run(race(*sys.argv[1:]))
"""


async def test_the_default_store_is_private_and_lasts(tmp_path):
    async with opened_store() as store:
        await store.write_documents({"note": b"kept"})
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.glob("data/*/*")}
    assert modes == dict.fromkeys(["store.db", "store.db-wal", "store.db-shm"], 0o600)
    async with opened_store() as store:
        assert await store.document("note") == b"kept"


@pytest.mark.parametrize("content", [b"\n", b"1 2\n", b"1 2\n" * 1000, None])
async def test_another_kind_of_file_is_refused_and_left_alone(tmp_path, content):
    path = tmp_path / "theirs"
    if content:
        path.write_bytes(content)
    else:
        with closing(sqlite3.connect(path)) as theirs:
            theirs.execute("CREATE TABLE records (name)")
    before = path.read_bytes()
    with pytest.raises(BadInput, match="not a pastwalk store"):
        await open_store(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


async def test_a_place_that_cannot_hold_a_store_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BadInput, match="is not a file"):
        await open_store(tmp_path)
    with pytest.raises(BadInput, match="cannot open"):
        await open_store(tmp_path / "file" / "store.db")


async def test_a_newer_format_is_refused(tmp_path):
    await (await open_store(tmp_path / "db")).close()
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(BadInput, match="upgrade"):
        await open_store(tmp_path / "db")


def test_processes_that_share_a_new_store_agree_on_every_record(tmp_path):
    racers = [
        subprocess.Popen(
            [sys.executable, "-c", RACER, tmp_path / "db", name], stdout=subprocess.PIPE
        )
        for name in "abc"
    ]
    views = [racer.communicate()[0].split() for racer in racers]
    assert len(views[0]) == 200
    assert views[0] == views[1] == views[2]


@pytest.mark.looptime
async def test_a_write_waits_for_a_lock_without_blocking_the_loop(tmp_path):
    async with opened_store(tmp_path / "db") as store:
        with closing(sqlite3.connect(tmp_path / "db")) as other:
            other.execute("BEGIN IMMEDIATE")
            write = asyncio.create_task(store.write_documents({"a": b"1"}))
            await asyncio.sleep(0.02)
            assert not write.done()
            assert not store.reachable
        assert await write
        assert store.reachable


async def test_a_full_disk_is_explained_and_damages_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    first, batch = (
        Address(0, "page"),
        {Address(n, "more"): Record(1, bytes(9000)) for n in range(999)},
    )
    async with opened_store(tmp_path / "db") as store:
        await store.put("x", {first: Record(1, b"safe")}, 0)
        limits = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, limits[1]))
        try:
            with pytest.raises(PastwalkError, match="is full") as failure:
                await store.put("x", batch, 0)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert failure.value.exit_status == 1
        assert await store.get("x", [first], 0) == [Record(1, b"safe")]
        assert await store.put("x", batch, 0) == {}


async def test_erasing_waits_for_a_flush_that_is_under_way(tmp_path, monkeypatch):
    flushed = threading.Event()
    monkeypatch.setattr(SqliteFile, "_flush", lambda _: (time.sleep(0.5), flushed.set()))
    async with opened_store(tmp_path / "db") as store:
        await store.put("x", {Address(n, "p"): Record(1, b"name") for n in range(5000)}, 0)
        assert await store.compact(erase=True) is None
        assert flushed.is_set()


async def test_erasing_leaves_no_trace_on_disk(tmp_path):
    async with opened_store(tmp_path / "db") as store, opened_store(tmp_path / "db"):
        await store.put("x", {Address(n, "p"): Record(1, b"name-%d." % n) for n in range(999)}, 0)
        await store.delete("x", [(Address(500, "p"), 1)])
        assert await store.compact(erase=True) is None
        on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert b"name-501." in on_disk
    assert b"name-500." not in on_disk
