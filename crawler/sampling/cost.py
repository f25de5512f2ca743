"""What a run's needs cost, had nothing been cached."""

import numpy as np

from crawler.sampling.events import Forecast
from crawler.sampling.view import View


def extrapolate(view: View, growth: float) -> Forecast:
    """The cost of `growth` times the work so far, for a walk that returns to few accounts.

    Reads that name nothing new show that the network is small, and that bounds the cost.
    """
    read = np.flatnonzero(view.is_read)
    pages = 2 + view.degree[read] // view.paging.page_size
    mentions = np.bincount(view.neighbour[: view.slot_count], minlength=len(view))
    once, twice = (np.count_nonzero(mentions[~view.is_read[: len(view)]] == n) for n in (1, 2))
    # Chao's (1984) estimate of the accounts that no list has named yet.
    unread = len(view) - len(read) + once**2 / (2 * (twice + 1))
    accounts = min(growth * len(read), unread)
    return Forecast(round(accounts), round(accounts * pages.mean()))
