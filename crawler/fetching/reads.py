"""Reading one list, as a pure function of stored records.

Each step returns the address of the next record that the list needs, or None at its end. It never
learns whether a record came from the cache, so neither timing nor a warm store changes the result.
"""

from msgspec import Struct

from crawler.accounts import Profile, Side
from crawler.fetching.records import PROFILE, StoredPage, page_address
from crawler.store.protocol import Address
from crawler.supply import DroppedList, Paging

ATTEMPTS = 4
OVER_THE_CAP = "it is over the page cap"
_FOLLOWING = Side.FOLLOWING


class ListRead(Struct, eq=False):
    """One side of one account, under way or finished.

    Attributes:
        pages: By the cursor that follows each. None are left if the list is dropped.
        cursor: That of the page that it needs next.
        pages_left: About how many pages it still needs, and 0 once it is finished.
        attempt: How often it has begun again.
        profile: The account's, if it has had to look at it.
        reason_to_drop: Unless that profile shows a better one.
        giants: Entries over the page cap, whose profiles it still needs.
        unreadable: Why the account has no lists.
        dropped: This list, or those of the giants in it, which a method may never ask for.
    """

    account: int
    side: Side
    pages: dict[str | None, StoredPage] = {}
    cursor: str | None = None
    pages_left: int = 1
    attempt: int = 0
    profile: Profile | None = None
    reason_to_drop: str | None = None
    giants: tuple[int, ...] = ()
    unreadable: str | None = None
    dropped: tuple[DroppedList, ...] = ()


class ListReader:
    """The steps of every list of one run.

    Attributes:
        longest_list: The most entries that the page cap allows.
    """

    def __init__(self, paging: Paging, max_pages: int) -> None:
        self.longest_list = max_pages * paging.page_size
        self._page_size = paging.page_size
        self._counts_in_lists = paging.counts_in_lists
        self._max_pages = max_pages

    def begin(self, read: ListRead) -> Address:
        # Where a profile takes a lookup, it can wait: a list of one page is no giant.
        if self._counts_in_lists:
            return Address(read.account, PROFILE)
        return page_address(read.account, read.side, 0, None)

    def after_page(self, read: ListRead, page: StoredPage) -> Address | None:
        if page.unreadable:
            read.unreadable = page.unreadable
            return None
        cursor = page.cursor or None
        if page.broken or cursor in read.pages:
            had_pages, read.pages, read.cursor, read.giants = bool(read.pages), {}, None, ()
            read.attempt += 1
            if had_pages and read.attempt < ATTEMPTS:
                return page_address(read.account, read.side, read.attempt, None)
            read.reason_to_drop = page.broken or "its cursors keep looping"
        else:
            read.pages[cursor], read.cursor = page, cursor
            read.giants += page.keys_counted_over(self.longest_list)
            if not cursor:
                return Address(read.giants[0], PROFILE) if read.giants else None
            if len(read.pages) >= self._max_pages:
                read.reason_to_drop = OVER_THE_CAP
        if read.profile:
            return self.after_profile(read, read.profile)
        return Address(read.account, PROFILE)

    def after_profile(self, read: ListRead, profile: Profile) -> Address | None:
        """It is the account's own until the last page has come, and a giant's from then on."""
        if None in read.pages:
            read.dropped += self.over_the_cap(profile)
            read.giants = read.giants[1:]
            return Address(read.giants[0], PROFILE) if read.giants else None
        read.profile, read.unreadable = profile, profile.unreadable
        if read.unreadable:
            return None
        size = profile.following if read.side is _FOLLOWING else profile.followers
        if reason := OVER_THE_CAP if size and size > self.longest_list else read.reason_to_drop:
            read.pages, read.dropped = {}, (DroppedList(profile.id, read.side, size, reason),)
            return None
        if size and size > self._page_size:
            read.pages_left = max(1, -(-size // self._page_size) - len(read.pages))
        return page_address(read.account, read.side, read.attempt, read.cursor)

    def over_the_cap(self, profile: Profile) -> tuple[DroppedList, ...]:
        following, followers = sizes = profile.following or 0, profile.followers or 0
        if following <= self.longest_list >= followers:
            return ()
        return tuple(
            DroppedList(profile.id, side, size, OVER_THE_CAP)
            for side, size in zip(Side, sizes, strict=True)
            if size > self.longest_list
        )
