"""What waits to be sent: by priority within a run, and in turns between runs."""

import asyncio
import heapq
from collections import deque
from itertools import count

from crawler.fetching.fetch import Fetch, Share


class FairQueue:
    """The fetches of one bucket."""

    def __init__(self, bucket: str) -> None:
        self.bucket = bucket
        self.size = 0
        self.news = asyncio.Event()
        self._heaps: dict[Share, list[tuple[float, int, Fetch]]] = {}
        self._turns: deque[Share] = deque()
        self._arrivals = count()

    def push(self, fetch: Fetch) -> None:
        """Add it, or move it up to its new priority. Its old place is skipped when it comes up."""
        share = fetch.share
        if share not in self._heaps:
            self._heaps[share] = []
            self._turns.append(share)
        heapq.heappush(self._heaps[share], (-fetch.priority, next(self._arrivals), fetch))
        if not fetch.is_queued:
            fetch.is_queued = True
            share.queued[self.bucket] += 1
            self.size += 1
            self.news.set()

    def peek(self) -> Fetch | None:
        """The best fetch of the next run that can afford its best."""
        for _ in range(len(self._turns)):
            share = self._turns[0]
            if share.queued[self.bucket] and not share.error:
                heap = self._heaps[share]
                while not heap[0][2].is_queued:
                    heapq.heappop(heap)
                fetch = heap[0][2]
                if share.budget.admits(fetch.call.most_entries):
                    return fetch
                # A request in flight may cost less than was set aside for it.
                if not share.in_flight:
                    share.fail(share.budget.refusal(fetch.call.most_entries))
            self._turns.rotate(-1)
        return None

    def take(self) -> Fetch | None:
        """Remove what `peek` gives, and end its run's turn."""
        if fetch := self.peek():
            self.remove(fetch)
            self._turns.rotate(-1)
        return fetch

    def remove(self, fetch: Fetch) -> None:
        fetch.is_queued = False
        self.size -= 1
        fetch.share.queued[self.bucket] -= 1
        if not fetch.share.queued[self.bucket]:
            self._heaps[fetch.share].clear()

    def drop(self, share: Share) -> None:
        if share in self._heaps:
            for *_, fetch in self._heaps.pop(share):
                fetch.is_queued = False
            self._turns.remove(share)
            self.size -= share.queued.pop(self.bucket, 0)
