"""Breadth-first search: the usual crawl, and no sample. It shows how wrong a crawl can be."""

from collections import deque
from math import ceil

import numpy as np

from crawler.accounts import Profile
from crawler.sampling.events import Batch, Forecast, Progress, Steps, look_up, read
from crawler.sampling.goal import Goal
from crawler.sampling.randomness import branch, stream
from crawler.sampling.view import View

_BATCH = 1000
_MOST_READS_AT_ONCE = 64
_CAVEAT = "Biased: breadth-first search favours well-connected accounts near the start."


def bfs(view: View, goal: Goal) -> Steps[None]:
    """List accounts in the order found, and read only as many as it takes to find enough.

    To resume it searches again, which costs no request, and skips the rows that it has given.
    """
    given = int(goal.checkpoint or 0)
    starts = list(dict.fromkeys(view.accounts(goal.starts).tolist()))
    seen, unread, unlisted = set(starts), deque(starts), deque(starts)
    shuffle = stream(goal.seed, "bfs")
    rows = reads = 0
    while rows < goal.count and (unlisted or unread):
        wanted = min(_BATCH, goal.count - rows)
        profiles: list[Profile] = []
        while len(profiles) < wanted and (unlisted or unread):
            lacking = wanted - len(profiles)
            if unlisted:
                taken = [unlisted.popleft() for _ in range(min(lacking, len(unlisted)))]
                found = yield from look_up(view, np.array(taken))
                profiles += [profile for profile in found if not profile.unreadable]
                continue
            expected = ceil(lacking * reads / len(seen) / 2)
            number = min(max(1, expected), len(unread), _MOST_READS_AT_ONCE)
            accounts = np.array([unread.popleft() for _ in range(number)])
            yield from read(view, accounts)
            for account in accounts[:, None]:
                listed = view.neighbour[view.slots(account)]
                listed = listed[np.argsort(branch(shuffle, view.keys[listed]))]
                fresh = [other for other in listed.tolist() if other not in seen]
                seen.update(fresh)
                unread += fresh
                unlisted += fresh
            if not reads:
                more = max(0, ceil((goal.count - given) / len(seen)) - 1)
                yield Forecast(more, 2 * more)
            reads += number
            yield Progress("draws", max(given, rows + len(profiles)))
        skipped, rows = max(0, given - rows), rows + len(profiles)
        if profiles[skipped:]:
            facts = {"exact": False, "bias_estimate": None, "biased": True, "caveat": _CAVEAT}
            yield Batch(profiles[skipped:], {**facts, "steps": reads}, str(rows).encode())
