"""What a run has spent, and whether it may spend more.

The store always holds at least what has been sent, so not even a kill can hide a request. Spending
is reserved there in blocks, and what is left of the last block is given back at a clean stop.
"""

import asyncio
from collections import Counter
from math import inf

import msgspec

from crawler.errors import BudgetSpent
from crawler.fetching.calls import Outcome, Problem
from crawler.fetching.run import Run, spent_document
from crawler.store.protocol import Store

# A block is at most this part of what is left, which bounds what a kill can waste.
_BLOCK_SHARE = 16


class _Spent(msgspec.Struct):
    requests: int = 0
    entries: int = 0
    replies: list[tuple[str, int, int]] = []


class Budget:
    def __init__(self, run: Run, store: Store) -> None:
        self.requests = 0
        self.entries = 0
        self.replies: Counter[tuple[str, int]] = Counter()
        self.limits_entries = run.max_entries is not None
        self._run = run
        self._store = store
        self._max_requests = run.max_requests or inf
        self._max_entries = run.max_entries or inf
        # The most entries that the requests in flight can still bring.
        self._at_stake = 0
        self._stored = _Spent()
        self._writing = asyncio.Lock()

    async def load(self) -> None:
        if body := await self._store.document(spent_document(self._run.name)):
            self._stored = spent = msgspec.json.decode(body, type=_Spent)
            self.requests, self.entries = spent.requests, spent.entries
            self.replies.update({(endpoint, status): n for endpoint, status, n in spent.replies})

    def admits(self, most_entries: int) -> bool:
        entries = self.entries + self._at_stake + most_entries
        return self.requests < self._max_requests and entries <= self._max_entries

    def refusal(self, most_entries: int) -> BudgetSpent:
        if self.requests >= self._max_requests:
            return BudgetSpent(f"the budget of {self._max_requests:,} requests is spent")
        return BudgetSpent(
            f"the budget of {self._max_entries:,} entries is reached: {self.entries:,} are spent, "
            f"and the next request could bring {most_entries:,}"
        )

    def charge(self, most_entries: int) -> None:
        self.requests += 1
        if self.limits_entries:
            self._at_stake += most_entries

    @property
    def is_reserved(self) -> bool:
        stored = self._stored
        return self.requests <= stored.requests and (
            not self._at_stake or self.entries + self._at_stake <= stored.entries
        )

    async def reserve(self) -> None:
        """Return once the store covers all that has been charged."""
        async with self._writing:
            if not self.is_reserved:
                requests, entries = self.requests, self.entries + self._at_stake
                requests += _block(requests, self._max_requests, 16, 256)
                if self.limits_entries:
                    entries += _block(entries, self._max_entries, 2000, 20_000)
                await self._write(requests, entries)

    def settle(self, most_entries: int, outcome: Outcome) -> None:
        at_stake = most_entries if self.limits_entries else 0
        self._at_stake -= at_stake
        if not outcome.sent:
            self.requests -= 1
            return
        self.replies[outcome.endpoint, outcome.status] += 1
        if outcome.page is not None:
            self.entries += len(outcome.page.entries)
        elif outcome.status == 0 or (outcome.status < 300 and outcome.problem is Problem.FAULT):
            # The service may have billed for a reply that was lost or cut off.
            self.entries += at_stake

    async def close(self) -> None:
        async with self._writing:
            await self._write(self.requests, self.entries + self._at_stake)

    async def _write(self, requests: int, entries: int) -> None:
        spent = _Spent(requests, entries, [(*reply, n) for reply, n in self.replies.items()])
        if spent != self._stored:
            document = {spent_document(self._run.name): msgspec.json.encode(spent)}
            await self._store.write_documents(document)
            self._stored = spent


def _block(spent: int, limit: float, least: int, most: int) -> int:
    size = min(max(least, spent // _BLOCK_SHARE), most)
    return int(min(size, (limit - spent) / _BLOCK_SHARE))
