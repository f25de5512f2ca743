"""The one writer of a run's documents.

Each write holds only if the run's state is still what this process last saw. A batch, its
checkpoint and the state that counts it go in one write, so a draw is published exactly once.
"""

import time
from collections import Counter
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from crawler.arrays import NO_INTS, Keys
from crawler.errors import BadInput, PastwalkError
from crawler.jobs.result import Published, Result, load_batches
from crawler.jobs.runs import Leg, Run, Sighting, load_sightings, state_document
from crawler.sampling.events import Batch
from crawler.sampling.view import View
from crawler.store.protocol import Store

_MOST_MARKS = 100


def _plain_number(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise NotImplementedError(type(value))


_encode = msgspec.msgpack.Encoder(enc_hook=_plain_number).encode


class Journal:
    """`run` and `batches` change only once the store has taken the change."""

    def __init__(self, store: Store, run: Run, stored: bytes | None) -> None:
        self.run = run
        self.batches: list[Published] = []
        self.read_before = self._known_before = NO_INTS
        self._store = store
        self._stored = stored
        self._unreadable: dict[int, str] = {}
        # How much of this process's view the store already has.
        self._was_read = np.zeros(0, bool)

    @classmethod
    async def open(cls, store: Store, run: Run, stored: bytes) -> Self:
        """Go on from `stored`, the state document that `run` was made from."""
        journal = cls(store, run, stored)
        journal.batches = await load_batches(store, run)
        if not run.finished:
            seen = await load_sightings(store, run)
            journal.read_before = _sorted_keys([each.read for each in seen])
            journal._known_before = _sorted_keys([each.known for each in seen])
            journal._unreadable = {
                key: why for each in seen for key, why in each.unreadable.items()
            }
        return journal

    @property
    def result(self) -> Result:
        return Result(self.run, tuple(self.batches))

    async def checkpoint(self) -> bytes | None:
        return await self._store.document(self.run.document("checkpoint"))

    async def save(
        self,
        view: View | None = None,
        batch: Batch | None = None,
        **changes: Any,  # noqa: ANN401
    ) -> None:
        """Record the changes, what is new in the view, and the batch."""
        run = replace(self.run, updated_at=time.time(), **changes)
        documents: dict[str, bytes | None] = {}
        seen = self._news(view) if view else None
        if view and seen:
            documents[run.document(f"seen-{run.sightings}")] = _encode(seen)
            run = replace(
                run,
                sightings=run.sightings + 1,
                accounts_read=run.accounts_read + len(seen.read) // 8,
                unreadable=_tally(self._unreadable | seen.unreadable),
            )
        if view and view.dropped:
            lists = {dropped[:2]: dropped for dropped in (*run.dropped, *view.dropped)}
            run = replace(run, dropped=tuple(lists[key] for key in sorted(lists)))
        if batch:
            documents[run.document(f"batch-{run.batches}")] = body = _encode(Published.of(batch))
            documents[run.document("checkpoint")] = batch.checkpoint
            run = _counting(run, batch)
        name = state_document(run.name)
        try:
            documents[name] = state = _encode(run)
        except UnicodeEncodeError as error:
            raise BadInput(f"{error.object!a} is not valid UTF-8: rename it") from None
        if not await self._store.write_documents(documents, {name: self._stored}):
            raise PastwalkError(f"another process has changed the run {run.name} in the store")
        # Decoded again, so that a result is the same before and after a restart.
        self.run, self._stored = msgspec.msgpack.decode(state, type=Run), state
        if batch:
            self.batches.append(msgspec.msgpack.decode(body, type=Published))
        if view and seen:
            self._was_read = view.is_read[: len(view)].copy()
            self._unreadable |= seen.unreadable

    def _news(self, view: View) -> Sighting | None:
        keys, saved = view.keys[: len(view)], len(self._was_read)
        newly_read = view.is_read[: len(view)].copy()
        newly_read[:saved] &= ~self._was_read
        read = _without(keys[newly_read], self.read_before)
        known = _without(keys[saved:], self._known_before) if self.run.scope else NO_INTS
        unreadable = {k: why for k, why in view.unreadable.items() if k not in self._unreadable}
        if not (len(read) or len(known) or unreadable):
            return None
        return Sighting(known.astype("<i8").tobytes(), read.astype("<i8").tobytes(), unreadable)


def _counting(run: Run, batch: Batch) -> Run:
    count, draws = run.count or 0, run.draws + len(batch.profiles)
    same = bool(run.legs) and run.legs[-1].count == count
    leg = Leg(count, run.legs[-1].batches + 1 if same else 1)
    mark = {
        "draws": draws,
        "requests": run.requests,
        "accounts_read": run.accounts_read,
        "bias_estimate": batch.facts["bias_estimate"],
    }
    return replace(
        run,
        legs=(*(run.legs[:-1] if same else run.legs), leg),
        draws=draws,
        marks=(*(run.marks[::2] if len(run.marks) >= _MOST_MARKS else run.marks), mark),
        facts=dict(batch.facts),
        estimates=None,
        refused={},
    )


def _tally(reasons: dict[int, str]) -> dict[str, int]:
    return dict(sorted(Counter(reasons.values()).items()))


def _sorted_keys(packed: list[bytes]) -> Keys:
    return np.sort(np.frombuffer(b"".join(packed), "<i8"))


def _without(keys: Keys, ordered: Keys) -> Keys:
    if not len(ordered):
        return keys
    fresh: Keys = keys[ordered[np.searchsorted(ordered, keys) % len(ordered)] != keys]
    return fresh
