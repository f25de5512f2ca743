"""The profiles that an estimate has taken, and what their counts suggest to a tour."""

import numpy as np

from crawler.accounts import Profile
from crawler.arrays import Floats, Ints
from crawler.sampling.events import Progress, Steps, look_up
from crawler.sampling.numbering import make_room, with_room
from crawler.sampling.view import LINKS_OF_SIDES, View

_CHUNK = 20_000
_LEAST_APPEAL = 0.2


class Census:
    """Counts only steer: the estimates are unbiased whatever they say.

    Attributes:
        profiles: Each that was taken, once.
        free: Whether list entries carry profiles, so that taking them costs no request.
    """

    def __init__(self, view: View) -> None:
        self.view = view
        self.free = view.paging.counts_in_lists
        self.profiles: list[Profile] = []
        self._row_plus_one: Ints = np.zeros(0, np.int32)
        self._count: Floats = np.zeros(0)
        self._neighbours: Floats = np.zeros(0)
        self._appeal: Floats = np.zeros(0)

    def rows(self, accounts: Ints) -> Ints:
        """Each account's place in `profiles`, or -1."""
        self._row_plus_one = with_room(self._row_plus_one, len(self.view))
        return self._row_plus_one[accounts] - 1

    def take(self, accounts: Ints) -> Steps[None]:
        missing = self.view.in_key_order(accounts[self.rows(accounts) < 0])
        for first in range(0, len(missing), _CHUNK):
            if first:
                yield Progress("profiles")
            chunk = missing[first : first + _CHUNK]
            self._add(chunk, (yield from look_up(self.view, chunk)))

    def appeal(self, accounts: Ints) -> Floats:
        """How gladly a tour goes to each: less to a dead end, and to one that is dear to read."""
        return self._appeal[self.rows(accounts)] if self.free else np.ones(len(accounts))

    def claims(self, by: Ints, on: Ints, slots: Ints) -> Floats:
        """The part of each account `on` that is counted from its neighbour `by`.

        On true counts, an account's neighbours together claim nearly all of it.
        """
        if not self.free:
            return np.zeros(len(slots))
        by, on = self.rows(by), self.rows(on)
        links = LINKS_OF_SIDES[self.view.sides[slots]]
        visits = self._appeal[by] * self._neighbours[by]
        # An account that is seldom visited claims little, since each visit would weigh much.
        claimed = visits / np.maximum(visits + self._appeal[on], 1e-9)
        parts: Floats = claimed * links / np.maximum(self._count[on], links)
        return parts

    def _add(self, accounts: Ints, profiles: list[Profile]) -> None:
        added = slice(len(self.profiles), len(self.profiles) + len(profiles))
        self.profiles += profiles
        self._row_plus_one[accounts] = np.arange(added.start, added.stop) + 1
        followers = np.array([profile.followers or 0 for profile in profiles])
        following = np.array([profile.following or 0 for profile in profiles])
        readable = np.array([not profile.unreadable for profile in profiles])
        neighbours = np.maximum(1, np.maximum(followers, following))
        pages = 2 + (followers + following) // self.view.paging.page_size
        appeal = readable * np.maximum(_LEAST_APPEAL, 1 - 1 / neighbours) * np.sqrt(2 / pages)
        columns = {"_count": followers + following, "_neighbours": neighbours, "_appeal": appeal}
        make_room(self, tuple(columns), added.stop)
        for name, values in columns.items():
            getattr(self, name)[added] = values
