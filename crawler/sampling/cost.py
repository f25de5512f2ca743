"""A forecast for the methods that walk."""

import numpy as np

from crawler.sampling.events import Forecast
from crawler.sampling.view import View

_READS_PER_STEP = 0.3


def extrapolate(view: View, steps_left: float, steps_taken: int) -> Forecast:
    """The cost of more steps at the rate of those taken on this view, up to the network's size."""
    read = np.flatnonzero(view.is_read)
    accounts = steps_left * (len(read) / steps_taken if steps_taken else _READS_PER_STEP)
    mentions = np.bincount(view.neighbour[: view.slot_count], minlength=len(view))
    unread = mentions[~view.is_read[: len(view)]]
    if steps_taken or not len(unread):
        # Chao's (1984) estimate of the accounts that no list has named yet.
        unnamed = (unread == 1).sum() ** 2 / (2 * (unread == 2).sum() + 2)
        accounts = min(accounts, len(unread) + unnamed)
    pages = 2 + view.degree[read] // view.paging.page_size
    return Forecast(round(accounts), round(accounts * pages.mean()))
