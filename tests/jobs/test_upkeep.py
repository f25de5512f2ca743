import csv
import re
from datetime import timedelta
from functools import partial

import pytest

import crawler
from adapters.fake.mock import mock_network
from crawler.cli.main import run
from crawler.errors import PastwalkError
from crawler.jobs.upkeep import prune, usage
from crawler.store import opened_store
from crawler.store.protocol import Address, Record
from crawler.store.redis_store import RedisStore
from crawler.store.sqlite_store import SqliteStore
from tests.support.fakes import FAKES, fake_in_thread

EVERYTHING = ("prune", "--older-than", "0.001s")


@pytest.fixture(params=["x", "bluesky"])
def api(request):
    return request.param


@pytest.fixture
def location(api, request, tmp_path):
    """One store for each API keeps the suite short."""
    if api == "x":
        return str(tmp_path / "store" / "db")
    return request.getfixturevalue("redis_server").url


@pytest.fixture
def fake(api):
    with fake_in_thread(FAKES[api](mock_network(200))) as fake:
        yield fake


@pytest.fixture
def settings(api, fake, location):
    return {"api": api, "url": fake.url, "start": "1", "token": "t", "store": location, "seed": 1}


@pytest.fixture
def sample(settings):
    return partial(crawler.sample, **settings, count=30)


@pytest.fixture
def cache(location, capsys):
    def command(*words, status=0):
        capsys.readouterr()
        assert run(["cache", *map(str, words), "--store", location]) == status
        return "".join(capsys.readouterr())

    return command


def test_pruning_keeps_what_an_unfinished_run_sees_until_it_is_dropped(
    sample, cache, fake, tmp_path
):
    with pytest.raises(crawler.BudgetSpent):
        sample(out=tmp_path / "held", max_requests=100)
    unbroken = sample(store=":memory:")
    sample(max_age="0.001s", seed=2)
    assert "Deleted 0 records" in cache("prune")
    assert "Deleted 0 records" not in cache(*EVERYTHING)
    assert f"{tmp_path / 'held'} (budget" in cache()

    lists = {call[1:3] for call in list(fake.log)[:100] if "follow" in call.endpoint}
    fake.log.clear()
    assert sample(out=tmp_path / "held").draws == unbroken.draws
    assert not lists & {call[1:3] for call in fake.log}

    assert "can no longer be extended" in cache(*EVERYTHING)
    assert "record" not in cache()
    assert sample(out=tmp_path / "held").draws == unbroken.draws
    with pytest.raises(crawler.BadInput, match="no longer holds"):
        sample(out=tmp_path / "held", count=40)
    cache("drop", tmp_path / "held")
    assert "0 runs" in cache("size")


async def test_an_old_id_stays_for_as_long_as_a_list_needs_it(settings, location):
    first = await crawler.sample_async(**settings, count=30)
    async with opened_store(location) as store:
        (scope,) = await store.scopes()
        held = {at: old async for piece in store.scan(scope) for at, old in piece.items()}
        ids = {at: old[0] for at, old in held.items() if at.part in {"id", "profile"}}
        await store.delete(scope, [(at, record.fetched_at) for at, record in ids.items()])
        unlisted = Address(1, "id")
        aged = {at: Record(5, record.body) for at, record in ids.items()}
        await store.put(scope, aged | {unlisted: Record(5, b"")}, 0)
        assert (await prune(store, timedelta(days=1))).records == 1
        assert await store.get(scope, [unlisted], 0) == [None]
        assert (await usage(store)).scopes[0].records == len(held)
    assert (await crawler.sample_async(**settings, count=30)).draws == first.draws


def test_a_forgotten_account_is_gone_from_the_disk(sample, cache, api, tmp_path, request):
    drawn = max(sample(out=tmp_path / "run").draws, key=lambda draw: len(draw.handle))
    folder = tmp_path / "store" if api == "x" else request.getfixturevalue("redis_server").folder

    def on_disk():
        files = (path for path in folder.rglob("*") if path.is_file())
        return any(drawn.handle.encode() in path.read_bytes() for path in files)

    assert on_disk()
    said = cache("forget", f"@{drawn.handle.upper()}")
    assert f"Forgot the account {drawn.id}" in said
    assert f"can no longer be repeated:\n- {tmp_path / 'run'}" in said
    assert not on_disk()
    assert "holds no account" in cache("forget", drawn.id, status=2)

    (tmp_path / "run" / "samples.csv").unlink()
    sample(out=tmp_path / "run")
    rows = list(csv.DictReader((tmp_path / "run" / "samples.csv").read_text().splitlines()))
    assert len(rows) == 30
    assert drawn.id not in {row["id"] for row in rows}
    with pytest.raises(crawler.BadInput, match="no longer holds"):
        sample(out=tmp_path / "run", count=40)


def test_the_same_command_finishes_a_forgetting_that_failed(sample, cache, tmp_path, monkeypatch):
    drawn = max(sample(out=tmp_path / "run").draws, key=lambda draw: len(draw.handle))

    async def full_disk(*_, **__):
        raise PastwalkError("the disk is full")

    with monkeypatch.context() as patched:
        for kind in (SqliteStore, RedisStore):
            patched.setattr(kind, "compact", full_disk)
        cache("forget", drawn.handle, status=1)
    assert f"still name it:\n- {tmp_path / 'run'}" in cache("forget", drawn.handle)
    assert "holds no account" in cache("forget", drawn.handle, status=2)


def test_a_crawl_goes_on_after_an_account_is_forgotten(sample, cache, fake, tmp_path):
    with pytest.raises(crawler.BudgetSpent):
        sample(out=tmp_path / "run", max_requests=100)
    last_read = next(call.target for call in reversed(fake.log) if "follow" in call.endpoint)
    for account in (re.search(r"(?:users/|actor=)([^/&]+)", last_read)[1], fake.id_of(0)):
        cache("forget", account)
    assert len(sample(out=tmp_path / "run").draws) == 30
    assert sample(max_age="0.001s").draws == sample(store=":memory:").draws


@pytest.mark.parametrize(
    "words", [["--store", "typo.db"], ["prune", "--older-than", "30"], ["drop", "none"]]
)
def test_a_mistake_gets_one_line(words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert run(["cache", *words]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not (tmp_path / "typo.db").exists()


async def test_a_run_that_is_extended_during_a_prune_keeps_its_view(settings, location, tmp_path):
    extend = partial(crawler.sample_async, **settings, out=tmp_path / "run", method="mh")
    await extend(count=2, burn_in=3, thinning=1)
    async with opened_store(location) as store:
        write = store.write_documents

        async def extend_then_write(*arguments):
            with pytest.raises(crawler.BudgetSpent):
                await extend(count=500, burn_in=3, thinning=1, max_requests=1)
            return await write(*arguments)

        store.write_documents = extend_then_write
        pruned = await prune(store, timedelta(0))
    assert (pruned.records, pruned.closed) == (0, [])
