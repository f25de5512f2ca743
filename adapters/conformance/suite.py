"""What the engine relies on, checked over HTTP against the adapter's own fake server."""

# ruff: noqa: PT027, S101
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import ClassVar
from unittest import IsolatedAsyncioTestCase

import numpy as np
from aiohttp import ClientSession

from adapters.conformance.caller import Caller
from adapters.fake.network import Network, Serials, Status
from adapters.fake.options import Faults, Limits
from adapters.fake.server import FakeApi
from crawler.accounts import Profile, Side
from crawler.errors import BadInput
from crawler.fetching import adapter as protocol
from crawler.fetching.adapter import Adapter, Credentials, PassingError, Reply, Request
from crawler.graphs.graph import Graph

# Everyone follows the hub, which follows back its friend. The loner has no links.
HUB, FRIEND, PRIVATE, SUSPENDED, GONE, LONER = range(6)
_NONSENSE = (b"", b"{}", b"[]", b"null", b"\xff\xfe", b"<html>Not found</html>", b'{"error":1}')


class Suite(IsolatedAsyncioTestCase):
    """Set these on a subclass.

    Attributes:
        adapter: The class under test.
        fake: A server for its API.
        credentials: What to give the adapter.
        reads_private: Whether these credentials can read private accounts.
    """

    adapter: ClassVar[type[Adapter]]
    fake: ClassVar[type[FakeApi]]
    credentials: ClassVar[Credentials] = Credentials("s3cret-token")
    reads_private: ClassVar[bool] = False

    async def asyncSetUp(self) -> None:
        self.paging = self.adapter(self.credentials).service.paging
        size = 2 * self.paging.page_size + 10
        self.fans = np.setdiff1d(np.arange(size), [HUB, LONER])
        tails, heads = np.append(self.fans, HUB), np.append(np.full(size - 2, HUB), FRIEND)
        network = Network(Graph.from_edges(Serials(size), tails, heads, directed=True))
        network.status[[PRIVATE, SUSPENDED, GONE]] = Status.PRIVATE, Status.SUSPENDED, Status.GONE
        self.server = await self.enterAsyncContext(self.fake(network, None, Faults(huge_ids=True)))
        self.ids = [self.server.id_of(number) for number in range(size)]
        self.unreadable = [SUSPENDED, GONE] if self.reads_private else [PRIVATE, SUSPENDED, GONE]
        http = await self.enterAsyncContext(ClientSession())
        self.api = Caller(self.adapter, self.credentials, http, self.server.url)
        await self.api.log_in()

    async def test_a_start_is_found_by_id_or_by_handle_as_pasted(self) -> None:
        handle = self.server.handle_of(HUB)
        for typed in (self.ids[HUB], handle, f"@{handle}", f" @{handle.upper()}\n"):
            found = await self.api.start(typed)
            assert (found.id, found.handle, found.unreadable) == (self.ids[HUB], handle, None)
            assert (found.followers, found.following) == (len(self.fans), 1)

    async def test_typed_text_cannot_change_the_request(self) -> None:
        for typed in ("", "../../admin", "a?b=c", "a#b", "a b", "a\r\nHost: b", "é", "a" * 9999):
            with suppress(BadInput):
                assert (await self.api.start(typed)).unreadable, typed

    async def test_both_lists_come_whole_in_full_pages(self) -> None:
        assert self._readable(await self.api.whole_list(self.ids[HUB], Side.FOLLOWERS)) == {
            self.ids[fan] for fan in self.fans if fan not in self.unreadable
        }
        assert self.server.requests["followers"] == 3
        (friend,) = await self.api.whole_list(self.ids[HUB], Side.FOLLOWING)
        assert friend.id == self.ids[FRIEND]
        if self.paging.counts_in_lists:
            assert (friend.followers, friend.following) == (1, 1)

    async def test_an_empty_list_is_readable(self) -> None:
        for side in Side:
            page = await self.api.page(self.ids[LONER], side)
            assert (list(page.entries), page.cursor, page.unreadable) == ([], None, None)

    async def test_only_a_missing_cursor_ends_a_list(self) -> None:
        clean = await self.api.whole_list(self.ids[HUB], Side.FOLLOWERS)
        self.server.faults = Faults(huge_ids=True, short_pages=1, empty_pages=0.6, repeats=0.3)
        messy = await self.api.whole_list(self.ids[HUB], Side.FOLLOWERS)
        assert self._readable(messy) == self._readable(clean)

    async def test_an_unreadable_account_is_only_an_id_and_a_reason(self) -> None:
        listed = await self.api.whole_list(self.ids[HUB], Side.FOLLOWERS)
        for account_id in (self.ids[number] for number in self.unreadable):
            seen = [await self.api.start(account_id), *await self.api.look_up([account_id])]
            for profile in seen + [entry for entry in listed if entry.id == account_id]:
                assert profile.unreadable
                assert profile == Profile(profile.id, unreadable=profile.unreadable)
            page = await self.api.page(account_id, Side.FOLLOWING)
            assert page.unreadable
            assert not page.entries

    async def test_a_full_lookup_answers_for_each_id_in_order(self) -> None:
        numbers = range(self.paging.lookup_size)[::-1]
        profiles = await self.api.look_up([self.ids[number] for number in numbers])
        for number, profile in zip(numbers, profiles, strict=True):
            assert profile.id == self.ids[number]
            assert bool(profile.unreadable) == (number in self.unreadable)
            assert profile.unreadable or profile.following == (number != LONER)

    async def test_a_damaged_reply_says_nothing_about_any_account(self) -> None:
        for request, parse in self._calls():
            reply = await self.api.send(request)
            cuts = [reply.body[:length] for length in (1, len(reply.body) // 2, -1)]
            damaged = [(status, body) for status in (200, 403, 404) for body in (*_NONSENSE, *cuts)]
            for status, body in [*damaged, (500, reply.body), (503, b"")]:
                with self.assertRaises(PassingError, msg=f"HTTP {status}: {body[:40]!r}"):
                    parse(Reply(status, {}, body))

    async def test_the_quota_counts_down_to_a_rate_limit(self) -> None:
        self.server.limits = Limits(limit=2, window=600)
        request, parse = next(self._calls())
        for remaining in (1, 0):
            quota = self.api.adapter.quota(await self.api.send(request))
            assert quota
            assert (quota.limit, quota.remaining) == (2, remaining)
        with self.assertRaises(protocol.RateLimited):
            parse(await self.api.send(request))
        assert quota
        assert 500 < quota.reset - self.server.now() <= 602
        self.server.faults = Faults(huge_ids=True, clock_skew=quota.reset - self.server.now())
        parse(await self.api.send(request))
        assert self.api.adapter.quota(Reply(200, {}, b"")) is None

    async def test_revoked_credentials_stop_every_call(self) -> None:
        self.server.gate.revoke()
        for request, parse in self._calls():
            reply = await self.api.send(request)
            with self.assertRaises(protocol.AccessDenied):
                parse(reply)

    async def test_an_expired_session_is_refreshed(self) -> None:
        self.server.gate.expire_sessions()
        if self.api.session:
            with self.assertRaises(protocol.TokenExpired):
                await self.api.page(self.ids[HUB], Side.FOLLOWING)
        await self.api.log_in()
        assert (await self.api.page(self.ids[HUB], Side.FOLLOWING)).entries

    async def test_an_expired_cursor_is_recognised(self) -> None:
        first = await self.api.page(self.ids[HUB], Side.FOLLOWERS)
        self.server.pager.expire_cursors()
        with self.assertRaises(protocol.CursorExpired):
            await self.api.page(self.ids[HUB], Side.FOLLOWERS, first.cursor)

    async def test_the_token_stays_out_of_urls_and_of_what_is_stored(self) -> None:
        shown = [self.api.adapter.service, *(request for request, _ in self._calls())]
        assert not self.credentials.token or self.credentials.token not in repr(shown)

    def _calls(self) -> Iterator[tuple[Request, Callable[[Reply], object]]]:
        adapter, hub = self.api.adapter, self.ids[HUB]
        yield adapter.list_request(hub, Side.FOLLOWING, None), adapter.parse_list
        yield adapter.start_request(hub), adapter.parse_start
        yield adapter.lookup_request([hub]), partial(adapter.parse_lookup, [hub])

    @staticmethod
    def _readable(entries: list[Profile]) -> set[str]:
        return {entry.id for entry in entries if not entry.unreadable}
