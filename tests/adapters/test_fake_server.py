"""Each switch does what it says, since a fault that never happens would pass any test."""

import asyncio
from collections import Counter
from contextlib import asynccontextmanager
from email.utils import parsedate_to_datetime
from itertools import count

import aiohttp
import pytest

from adapters.fake.mock import mock_network
from adapters.fake.options import Faults, Limits
from adapters.x.fake import FakeX

FOLLOWERS = "/2/users/1/followers"
NOW = 1_800_000_000


@asynccontextmanager
async def serving(limits=None, clock=lambda: NOW, **faults):
    async with (
        FakeX(mock_network(1000), limits, Faults(**faults), clock=clock) as fake,
        aiohttp.ClientSession(fake.url, headers={"Authorization": "Bearer t"}) as http,
    ):
        yield fake, http


async def outcome(http, path=FOLLOWERS):
    """The status of a well-formed reply, or how it failed."""
    try:
        async with http.get(path, allow_redirects=False) as response:
            if response.status != 200:
                return response.status
            return 200 if "data" in await response.json() else "garbage"
    except aiohttp.ClientPayloadError:
        return "cut"
    except aiohttp.ClientError:
        return "reset"
    except (ValueError, TypeError):
        return "garbage"


async def pages(http, most=60):
    found, query = [], {"max_results": 10}
    while len(found) < most:
        async with http.get(FOLLOWERS, params=query) as response:
            body = await response.json()
        cursor = body.get("meta", {}).get("next_token")
        found.append((response.status, [user["id"] for user in body.get("data", ())], cursor))
        if not cursor:
            break
        query["pagination_token"] = cursor
    return found


@pytest.mark.parametrize(
    ("fault", "seen"),
    [
        ({"resets": 1}, {"reset"}),
        ({"stalls": 1, "stall_seconds": 0}, {"reset", "cut"}),
        ({"cut_bodies": 1}, {"cut", "garbage"}),
        ({"garbage": 1}, {"garbage"}),
        ({"server_errors": 0.7}, {200, 500, 502, 503, 504}),
        ({"outage_after": 3}, {200, 503}),
        ({"revoke_after": 3}, {200, 401}),
        ({"spending_cap": 100}, {200, 402}),
        ({"redirect": "http://127.0.0.1:1"}, {307}),
    ],
)
async def test_a_transport_or_account_fault(fault, seen):
    async with serving(**fault) as (_, http):
        assert {await outcome(http) for _ in range(30)} == seen


async def test_faults_fall_by_their_seed():
    async def run(seed):
        async with serving(server_errors=0.5, fault_seed=seed) as (_, http):
            return [await outcome(http) for _ in range(20)]

    assert await run(1) == await run(1) != await run(2)


async def test_an_oversized_reply_keeps_coming():
    async with serving(oversized=1) as (_, http), http.get(FOLLOWERS) as response:
        assert len(await response.content.readexactly(20 * 2**20)) == 20 * 2**20


async def test_paging_faults_lose_no_entry():
    async with serving() as (fake, http):
        clean = await pages(http)
        entries = [entry for _, page, _ in clean for entry in page]
        for fault, shows in {
            "short_pages": lambda found: any(0 < len(page) < 10 for _, page, _ in found[:-1]),
            "empty_pages": lambda found: any(not page and cursor for _, page, cursor in found),
            "repeats": lambda found: sum(len(page) for _, page, _ in found) > len(entries),
            "looping_cursors": lambda found: len({cursor for *_, cursor in found}) < len(found),
        }.items():
            fake.faults = Faults(**{fault: 0.6})
            found = await pages(http)
            assert shows(found), fault
            assert not shows(clean), fault
            assert {entry for _, page, _ in found for entry in page} == set(entries), fault


@pytest.mark.parametrize(("fault", "status"), [("expiring_cursors", 400), ("stray_429s", 429)])
async def test_a_refusal_in_the_middle_of_a_list(fault, status):
    async with serving(**{fault: 1}) as (_, http):
        assert [status for status, *_ in await pages(http)] == [200, status]


async def test_an_endless_list_never_ends():
    async with serving(endless_lists=1) as (_, http):
        assert len(await pages(http, 100)) == 100


async def test_windows_and_outages_go_by_the_servers_own_clock():
    now = [NOW]
    async with serving(Limits(real_limits=True), lambda: now[0], clock_skew=-500) as (fake, http):
        async with http.get(FOLLOWERS) as response:
            assert parsedate_to_datetime(response.headers["Date"]).timestamp() == NOW - 500
            assert int(response.headers["x-rate-limit-reset"]) == NOW - 500 + 900
        assert Counter([await outcome(http) for _ in range(300)]) == {200: 299, 429: 1}
        fake.outage(1000)
        now[0] += 999
        assert await outcome(http) == 503
        now[0] += 1
        assert await outcome(http) == 200


async def test_a_limit_may_be_hidden_and_shared():
    async with serving(Limits(limit=10, headers=False), shared_limit=1) as (_, http):
        async with http.get(FOLLOWERS) as response:
            assert "x-rate-limit-limit" not in response.headers
        assert [await outcome(http) for _ in range(5)] == [200] * 4 + [429]


@pytest.mark.looptime
async def test_latency_passes_in_the_loops_time(looptime):
    async with serving(Limits(latency=200)) as (_, http):
        assert await asyncio.gather(outcome(http), outcome(http)) == [200, 200]
        assert 200 <= looptime < 300


async def test_it_counts_what_it_serves_and_changes_on_cue():
    async with serving(vanishing=1, churn=1) as (fake, http):
        serials, before = count(1), fake.network.graph
        fake.after(2, lambda: next(serials))
        fake.after(9, lambda: next(serials))
        served = sum(len(page) for _, page, _ in await pages(http, 3))
        async with http.get("/_stats") as response:
            totals = await response.json()
        assert totals == {"requests": {"followers": 3}, "statuses": {"200": 3}, "entries": served}
        assert next(serials) == 2
        assert {(call.token, call.status) for call in fake.log} == {("t", 200)}
        assert fake.network.version == 6
        assert fake.network.graph is not before
