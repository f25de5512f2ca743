"""Reading one list, as a pure function of stored records.

A reader yields the address of each record that it needs and is sent its body. It never learns
whether that came from the cache, so neither timing nor a warm store can change what it returns.
"""

from collections.abc import Generator, Sequence
from typing import TypeVar

from msgspec import Struct

from crawler.accounts import Profile, Side
from crawler.fetching import records
from crawler.fetching.records import PROFILE, StoredPage
from crawler.store.protocol import Address
from crawler.supply import DroppedList, Paging

ATTEMPTS = 4
OVER_THE_CAP = "it is over the page cap"

Result = TypeVar("Result")
Steps = Generator[Address, bytes, Result]


class ListRead(Struct, frozen=True, gc=False):
    """A whole list, or why there is none.

    Attributes:
        pages: None of them, if the list is dropped.
        unreadable: Why the account has no lists.
        dropped: This list, or those of the giants in it, which a method may never ask for.
    """

    pages: Sequence[StoredPage] = ()
    unreadable: str | None = None
    dropped: Sequence[DroppedList] = ()


def over_the_cap(profile: Profile, longest_list: int) -> list[DroppedList]:
    return [
        DroppedList(profile.id, side, size, OVER_THE_CAP)
        for side, size in ((Side.FOLLOWING, profile.following), (Side.FOLLOWERS, profile.followers))
        if size and size > longest_list
    ]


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

    def read(self) -> Steps[ListRead]:
        if self._paging.counts_in_lists and (verdict := (yield from self._judge())):
            return verdict
        for attempt in range(ATTEMPTS):
            self.cursor, pages, cursors = None, [], set()
            while True:
                address = records.page_address(self.account, self.side, attempt, self.cursor)
                page = records.decode_page((yield address))
                if page.unreadable:
                    return ListRead(unreadable=page.unreadable)
                if page.broken or page.cursor in cursors:
                    break
                pages.append(page)
                if not page.cursor:
                    return ListRead(pages, None, (yield from self._giants_in(pages)))
                # A list of one page is no giant, so most accounts need no lookup.
                too_long = OVER_THE_CAP if len(pages) >= self._max_pages else None
                if verdict := (yield from self._judge(too_long)):
                    return verdict
                self.cursor, self.pages_left = page.cursor, max(1, self.pages_left - len(pages))
                cursors.add(page.cursor)
            if not pages:
                break
        return (yield from self._judge(page.broken or "its cursors keep looping")) or ListRead()

    def _judge(self, reason_to_drop: str | None = None) -> Steps[ListRead | None]:
        """The end of the read, unless the profile lets it go on."""
        if not self.profile:
            self.profile = records.decode_profile((yield Address(self.account, PROFILE)))
        profile = self.profile
        if profile.unreadable:
            return ListRead(unreadable=profile.unreadable)
        size = profile.following if self.side is Side.FOLLOWING else profile.followers
        self.pages_left = max(1, -(-(size or 0) // self._paging.page_size))
        if reason := OVER_THE_CAP if self.pages_left > self._max_pages else reason_to_drop:
            return ListRead(dropped=[DroppedList(profile.id, self.side, size, reason)])
        return None

    def _giants_in(self, pages: list[StoredPage]) -> Steps[list[DroppedList]]:
        longest_list, dropped = self._max_pages * self._paging.page_size, []
        for page in pages:
            for giant in page.keys_counted_over(longest_list):
                profile = records.decode_profile((yield Address(giant, PROFILE)))
                dropped += over_the_cap(profile, longest_list)
        return dropped
