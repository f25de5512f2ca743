"""Erase one account from the store."""

import time
from collections.abc import AsyncIterator
from typing import NamedTuple

import msgspec

from crawler.accounts import Profile, key_of
from crawler.errors import BadInput
from crawler.fetching.records import FORGOTTEN, profile_in
from crawler.jobs.result import Result, load_batches
from crawler.jobs.runs import Run, list_runs, runs_using
from crawler.jobs.upkeep_sweep import lost_view
from crawler.store.protocol import Address, Record, Store


class Forgotten(NamedTuple):
    """What forgetting an account did.

    Attributes:
        unrepeatable: The runs that came across it.
        drew_it: The runs whose stored draws of it are now blank. Their folders still name it.
        name_it: The runs that still name it, as a start or as the owner of a dropped list.
        left_to_do: What else the operator must do before the disk holds no copy.
    """

    id: str
    records: int
    unrepeatable: list[Run]
    drew_it: list[Run]
    name_it: list[Run]
    left_to_do: str | None


class _Note(msgspec.Struct):
    """Lets the same command finish after a failure, when the store no longer names the account."""

    key: int
    drew_it: list[str]


async def forget(store: Store, account: str) -> Forgotten:
    """Erase the profile, lists and draws of an account, given by id, handle or profile URL."""
    runs = [run for run in await list_runs(store) if run.scope]
    note_name = f"upkeep/forgetting/{key_of(account)}"
    stored = await store.document(note_name)
    note, records = stored and msgspec.msgpack.decode(stored, type=_Note), 0
    if account_id := await _identify(store, runs, account):
        drew = [run.name for run in runs if await _blank_draws(store, run, account_id)]
        note = _Note(key_of(account_id), drew + (note.drew_it if note else []))
        await store.write_documents({note_name: msgspec.msgpack.encode(note)})
        records = sum([await _erase(store, scope, account_id) for scope in await store.scopes()])
    if not note:
        raise BadInput(f"the store {store.location} holds no account {account}")
    drew_it = [run for run in runs if run.name in note.drew_it]
    name_it = [run for run in runs if note.key in map(key_of, _named_in_manifest(run))]
    unrepeatable = await runs_using(store, note.key)
    await store.write_documents({lost_view(run): b"1" for run in unrepeatable if run.finished})
    left_to_do = await store.compact(erase=True)
    await store.write_documents({note_name: None})
    return Forgotten(account_id or account, records, unrepeatable, drew_it, name_it, left_to_do)


def _named_in_manifest(run: Run) -> list[str]:
    return [start.id for start in run.starts] + [each.account_id for each in run.dropped]


async def _identify(store: Store, runs: list[Run], typed: str) -> str | None:
    word = typed.strip()
    if "/" in word:
        word = word.partition("?")[0].rstrip("/").rpartition("/")[2]
    handle, by_handle = word.removeprefix("@").casefold(), set()
    async for profile in _profiles(store, runs):
        if profile.id and profile.id == word:
            return word
        if handle and profile.handle.casefold() == handle:
            by_handle.add(profile.id)
    if len(by_handle) > 1:
        raise BadInput(f"{typed} could be {' or '.join(sorted(by_handle))}: give the id")
    return next(iter(by_handle), None)


async def _profiles(store: Store, runs: list[Run]) -> AsyncIterator[Profile]:
    """Results outlast the cache, so they are searched too."""
    for scope in await store.scopes():
        async for piece in store.scan(scope):
            for address, history in piece.items():
                for record in history:
                    if profile := profile_in(address.part, record.body):
                        yield profile
    for run in runs:
        for profile in (*run.starts, *Result(run, await load_batches(store, run)).draws):
            yield profile


async def _blank_draws(store: Store, run: Run, account_id: str) -> bool:
    """The row and its counts stay: to drop it would bend the sample."""
    blanked = {}
    for name, batch in zip(run.batch_documents(), await load_batches(store, run), strict=True):
        if any(draw.id == account_id for draw in batch.profiles):
            draws = [
                Profile("", "", draw.followers, draw.following) if draw.id == account_id else draw
                for draw in batch.profiles
            ]
            blanked[name] = msgspec.msgpack.encode(msgspec.structs.replace(batch, profiles=draws))
    return bool(blanked) and await store.write_documents(blanked)


async def _erase(store: Store, scope: str, account_id: str) -> int:
    key, spelled, versions = key_of(account_id), account_id.encode(), []
    async for piece in store.scan(scope):
        for address, history in piece.items():
            for record in history:
                profile = spelled in record.body and profile_in(address.part, record.body)
                if address.account == key or (profile and profile.id == account_id):
                    versions.append((address, record.fetched_at))
    if versions:
        await store.delete(scope, versions)
        # Other accounts' lists still hold its key, which must lead somewhere.
        part, body = FORGOTTEN
        await store.put(scope, {Address(key, part): Record(time.time(), body)}, 0)
    return len(versions)
