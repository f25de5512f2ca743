"""Pages and cursors, with the paging faults."""

import re
from collections import Counter
from typing import NamedTuple

from adapters.fake.gate import Cause, Refusal
from adapters.fake.luck import Luck
from adapters.fake.shown import Shown
from crawler.accounts import Side


class Cursor(NamedTuple):
    """A place in a list. It names an account, so changes elsewhere in the list do not move it."""

    first: int = 0
    page: int = 0
    generation: int = 0

    @classmethod
    def read(cls, text: str) -> "Cursor":
        if not re.fullmatch("[0-9A-F]{24}", text):
            raise Refusal(Cause.JUNK_CURSOR)
        return cls(*(int(text[start : start + 8], 16) for start in (0, 8, 16)))

    def __str__(self) -> str:
        return "".join(f"{part:08X}" for part in self)


class Pager:
    def __init__(self, luck: Luck) -> None:
        self._luck = luck
        self._generation = 0
        self._expiries: Counter[tuple[int, Side]] = Counter()
        self._looped: set[tuple[int, Side]] = set()

    def expire_cursors(self) -> None:
        """Refuse every cursor that has been given out so far."""
        self._generation += 1

    def page(
        self, shown: Shown, number: int, side: Side, text: str | None, size: int
    ) -> tuple[list[int], str | None]:
        """The accounts on a page, and the cursor of the next."""
        faults, list_ = shown.faults, (number, side)
        if text and list_ not in self._expiries and self._luck.happens(faults.expiring_cursors):
            self._expiries[list_] += 1
        generation = self._generation + self._expiries[list_]
        cursor = Cursor.read(text) if text else Cursor(generation=generation)
        if cursor.generation != generation:
            raise Refusal(Cause.EXPIRED_CURSOR)
        if text and self._luck.happens(faults.stray_429s):
            raise Refusal(Cause.RATE_LIMIT)

        if self._luck.happens(faults.empty_pages):
            return [], str(cursor._replace(page=cursor.page + 1))
        members = shown.members(number, side, cursor.first, size + 1)
        if shown.is_endless(number, side):
            return members[:size], str(Cursor(0, 1, generation))
        if len(members) > 1 and self._luck.happens(faults.short_pages):
            size = self._luck.randrange(1, min(size + 1, len(members)))
        if len(members) <= size:
            return members, None
        if text and list_ not in self._looped and self._luck.happens(faults.looping_cursors):
            self._looped.add(list_)
            return members[:size], text
        resume = self._luck.randint(1, size) if self._luck.happens(faults.repeats) else size
        return members[:size], str(Cursor(members[resume], cursor.page + 1, generation))
