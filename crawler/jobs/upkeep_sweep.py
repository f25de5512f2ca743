"""Delete the old reads of one scope, while runs go on using it."""

from bisect import bisect_right, insort
from collections.abc import AsyncIterator
from itertools import compress

import numpy as np

from crawler.arrays import NO_INTS, Keys, Mask, distinct
from crawler.fetching.records import listed_keys, names_account
from crawler.jobs.runs import Run, decode_run, load_sightings, state_document
from crawler.store.protocol import Address, Histories, Store

Version = tuple[Address, float]


class Sweep:
    """Two passes over one scope: lists first, then the ids that no surviving list needs."""

    def __init__(self, store: Store, scope: str, cutoff: float) -> None:
        self.deleted = 0
        self.closed: list[Run] = []
        self._store, self._scope, self._cutoff = store, scope, cutoff
        self._met: set[str] = set()
        self._pins: list[float] = []
        # By name, the finished runs that could still be extended: their state, and what they saw.
        self._finished: dict[str, tuple[Run, bytes, Keys]] = {}

    async def run(self) -> None:
        listed, found = NO_INTS, [NO_INTS]
        async for piece in self._pieces(naming=False):
            old = await self._delete(self._unneeded(piece))
            keys = [
                listed_keys(address.part, record.body)
                for address, history in piece.items()
                for record in history
                if (address, record.fetched_at) not in old
            ]
            found.append(np.concatenate([NO_INTS, *keys]))
            if sum(map(len, found)) > len(listed) + 100_000:
                listed, found = distinct(np.concatenate([listed, *found])), []
        listed = distinct(np.concatenate([listed, *found]))
        async for piece in self._pieces(naming=True):
            needed = compress(piece.items(), _among([each.account for each in piece], listed))
            newest = {(address, history[-1].fetched_at) for address, history in needed}
            await self._delete(self._unneeded(piece) - newest)

    async def _pieces(self, *, naming: bool) -> AsyncIterator[Histories]:
        async for piece in self._store.scan(self._scope):
            await self._meet_new_runs()
            yield {at: old for at, old in piece.items() if names_account(at.part) == naming}

    async def _meet_new_runs(self) -> None:
        """A run may start at any time during a sweep."""
        names = set(await self._store.document_names(state_document(""))) - self._met
        self._met |= names
        for state in filter(None, await self._store.documents(sorted(names))):
            run = decode_run(state)
            if run.scope != self._scope:
                continue
            if not run.finished:
                insort(self._pins, run.since)
            elif run.since < self._cutoff and not await self._store.document(lost_view(run)):
                known = b"".join(seen.known for seen in await load_sightings(self._store, run))
                self._finished[run.name] = run, state, distinct(np.frombuffer(known, "<i8"))

    def _unneeded(self, piece: Histories) -> set[Version]:
        """A pin holds the first version from its date on."""
        old = set()
        for address, history in piece.items():
            pins_passed = 0
            for record in history:
                pins = bisect_right(self._pins, date := record.fetched_at)
                if date < self._cutoff and pins == pins_passed:
                    old.add((address, date))
                pins_passed = pins
        return old

    async def _delete(self, versions: set[Version]) -> set[Version]:
        """First close the finished runs that saw them. Return those that were deleted."""
        if not versions:
            return versions
        accounts = np.array([address.account for address, _ in versions])
        dates = np.array([date for _, date in versions])
        for run, state, known in list(self._finished.values()):
            if _among(accounts[(dates >= run.since) & (dates <= run.updated_at)], known).any():
                del self._finished[run.name]
                unchanged = {state_document(run.name): state}
                if not await self._store.write_documents({lost_view(run): b"1"}, unchanged):
                    insort(self._pins, run.since)  # It is being extended.
                    return set()
                self.closed.append(run)
        await self._store.delete(self._scope, list(versions))
        self.deleted += len(versions)
        return versions


def lost_view(run: Run) -> str:
    """The document that bars a finished run from reading more, on what would be another view."""
    return run.document("pruned")


def _among(keys: Keys | list[int], ordered: Keys) -> Mask:
    return np.searchsorted(ordered, keys, "right") > np.searchsorted(ordered, keys)
