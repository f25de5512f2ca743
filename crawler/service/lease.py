"""The right to run a job, which one daemon holds at a time.

The holder keeps changing a pulse. Another daemon takes over after it has seen the same pulse many
times in a row, so neither a wrong clock nor an outage of the store ends a lease. A holder that was
only frozen can do no harm when it wakes: each of its writes is conditional on the lease.
"""

import asyncio
import secrets
from typing import NoReturn, cast

from crawler.errors import PastwalkError
from crawler.store.protocol import ANYTHING, Documents, Store

_PULSES_PER_TERM = 10


class LeaseLost(PastwalkError):
    """Another daemon now runs the job."""


class Lease:
    def __init__(self, store: Store, job: str, seconds: float) -> None:
        self._store = store
        self._holder, self._pulse = f"leases/{job}/holder", f"leases/{job}/pulse"
        self._me = secrets.token_bytes(16)
        self._interval = seconds / _PULSES_PER_TERM
        self.store = cast("Store", _Fenced(store, {self._holder: self._me}))

    async def take(self, *, wait: bool) -> bool:
        """With `wait`, return only once the holder has let go or has fallen silent."""
        names = [self._holder, self._pulse]
        last, silences = None, 0
        while True:
            seen = await self._store.documents(names)
            last, silences = seen, silences + 1 if seen == last else 0
            if seen[0] in {None, self._me} or silences >= _PULSES_PER_TERM:
                unchanged = dict(zip(names, seen, strict=True))
                if await self._store.write_documents({self._holder: self._me}, unchanged):
                    return True
            if not wait:
                return False
            await asyncio.sleep(self._interval)

    async def keep(self) -> NoReturn:
        while True:
            await asyncio.sleep(self._interval)
            await self.store.write_documents({self._pulse: secrets.token_bytes(8)})

    async def release(self) -> None:
        nothing = {self._holder: None, self._pulse: None}
        await self._store.write_documents(nothing, {self._holder: self._me})


class _Fenced:
    """Writes documents only under the lease. Records need no fence: the first version wins."""

    def __init__(self, store: Store, fence: Documents) -> None:
        self._store = store
        self._fence = fence

    async def write_documents(self, documents: Documents, expected: Documents = ANYTHING) -> bool:
        if await self._store.write_documents(documents, {**expected, **self._fence}):
            return True
        if await self._store.documents(list(self._fence)) != list(self._fence.values()):
            raise LeaseLost("another daemon has taken over the job")
        return False

    swap_document = Store.swap_document

    def __getattr__(self, name: str) -> object:
        return getattr(self._store, name)
