"""Reading one list, as a pure function of stored records.

A reader yields the address of each record that it needs and is sent its body. It never learns
whether that came from the cache, so neither timing nor a warm store can change what it returns.
"""

from collections.abc import Generator
from typing import NamedTuple

from crawler.accounts import Profile, Side
from crawler.fetching.records import (
    PROFILE,
    StoredPage,
    decode_page,
    decode_profile,
    page_address,
)
from crawler.store.protocol import Address
from crawler.supply import DroppedList, Paging

ATTEMPTS = 4
OVER_THE_CAP = "it is over the page cap"


class ListRead(NamedTuple):
    """A whole list, or why there is none."""

    pages: list[StoredPage]
    unreadable: str | None = None
    dropped: DroppedList | None = None


Steps = Generator[Address, bytes, ListRead]


class ListReader:
    """One side of one account.

    Attributes:
        cursor: That of the page that it now needs.
        pages_left: About how many pages it still needs.
        profile: The account's, if it has had to look at it.
    """

    __slots__ = ("_max_pages", "_paging", "account", "cursor", "pages_left", "profile", "side")

    def __init__(self, account: int, side: Side, paging: Paging, max_pages: int) -> None:
        self.account = account
        self.side = side
        self.cursor: str | None = None
        self.pages_left = 1
        self.profile: Profile | None = None
        self._paging = paging
        self._max_pages = max_pages

    def read(self) -> Steps:
        if self._paging.counts_in_lists and (
            verdict := self._judge((yield Address(self.account, PROFILE)))
        ):
            return verdict
        for attempt in range(ATTEMPTS):
            self.cursor, pages, cursors = None, [], set()
            while True:
                page = decode_page(
                    (yield page_address(self.account, self.side, attempt, self.cursor))
                )
                if page.unreadable:
                    return ListRead([], page.unreadable)
                if page.broken or page.cursor in cursors:
                    break
                pages.append(page)
                if not page.cursor:
                    return ListRead(pages)
                # A list of one page is no giant, so most accounts need no lookup.
                if not self.profile and (
                    verdict := self._judge((yield Address(self.account, PROFILE)))
                ):
                    return verdict
                if len(pages) >= self._max_pages:
                    return (yield from self._drop(OVER_THE_CAP))
                self.cursor = page.cursor
                cursors.add(page.cursor)
                self.pages_left = max(1, self.pages_left - 1)
            if not pages:
                break
        return (yield from self._drop(page.broken or "its cursors keep looping"))

    def _judge(self, body: bytes) -> ListRead | None:
        self.profile = profile = decode_profile(body)
        if profile.unreadable:
            return ListRead([], profile.unreadable)
        self.pages_left = max(1, -(-(self._count(profile) or 0) // self._paging.page_size))
        return self._dropped(profile, OVER_THE_CAP) if self.pages_left > self._max_pages else None

    def _drop(self, reason: str) -> Steps:
        profile = self.profile or decode_profile((yield Address(self.account, PROFILE)))
        return (
            ListRead([], profile.unreadable)
            if profile.unreadable
            else self._dropped(profile, reason)
        )

    def _dropped(self, profile: Profile, reason: str) -> ListRead:
        return ListRead([], None, DroppedList(profile.id, self.side, self._count(profile), reason))

    def _count(self, profile: Profile) -> int | None:
        return profile.following if self.side is Side.FOLLOWING else profile.followers
