"""Sending through `pastwalk worker`s, with one docket for each credential that they hold.

Only calls and their outcomes pass through Redis. Priority, quota, budgets and retries stay with the
client, so a call that is lost with its worker is one more request to count and to send again.
"""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from datetime import timedelta

import msgspec
from docket import Docket, ExecutionCancelled
from redis.exceptions import RedisError
from xxhash import xxh3_64_hexdigest

from crawler.errors import PastwalkError
from crawler.fetching.calls import Call, Outcome, Problem, Sender
from crawler.fetching.lanes import Channel
from crawler.fetching.site import Site
from crawler.store.protocol import Store

HEARTBEAT = timedelta(seconds=1)
# Workers of another format get other names, and so are never found.
_FORMAT = 1
_POLL = 0.5
_LONGEST_CALL = 180
_REFUSALS = {Problem.ACCESS_DENIED, Problem.SPENDING_CAP}


def roll_prefix(scope: str) -> str:
    """With a fingerprint, it names an empty document by which clients find a docket."""
    return f"workers/{_FORMAT}/{xxh3_64_hexdigest(scope.encode())}/"


def docket_of(roll_name: str, url: str) -> Docket:
    name = "pastwalk-" + roll_name.replace("/", "-")
    return Docket(name, url, HEARTBEAT, missed_heartbeats=4, execution_ttl=timedelta(seconds=30))


async def send(call: bytes) -> bytes | None:
    """Names the task. A worker registers its own function under this name."""
    raise NotImplementedError


def _lost(call: Call) -> Outcome:
    return Outcome(call.request.endpoint, problem=Problem.TRY_AGAIN, message="a worker was lost")


class Crew:
    """The workers that hold one credential."""

    channel: Channel

    def __init__(self, docket: Docket, others_work: Callable[[], bool]) -> None:
        self._docket = docket
        self._others_work = others_work
        self._names: set[str] = set()
        self._refused: set[str] = set()
        self._deadlines: set[asyncio.Timeout] = set()

    async def send(self, call: Call) -> Outcome:
        try:
            outcome = await self._exchange(call)
        except (TimeoutError, RedisError, OSError, ExecutionCancelled):
            return _lost(call)
        if outcome.problem in _REFUSALS:
            # These workers now stop. The run stops with the last credential.
            self._refused, self.channel.is_open = self._refused | self._names, False
            if self._others_work():
                outcome.problem = Problem.TRY_AGAIN
        return outcome

    async def count_heads(self, most_concurrency: int) -> None:
        """A worker's name ends in its concurrency."""
        self._names = {worker.name for worker in await self._docket.workers()}
        self._refused &= self._names
        room = sum(int(name.rpartition("/")[2]) for name in self._names - self._refused)
        self.channel.is_open = room > 0
        if room:
            self.channel.slots.resize(min(room, most_concurrency))
        while self._deadlines and not self._names:
            if not (deadline := self._deadlines.pop()).expired():
                deadline.reschedule(0)

    async def _exchange(self, call: Call) -> Outcome:
        execution = await self._docket.add(send)(msgspec.msgpack.encode(call))
        try:
            async with asyncio.timeout(_LONGEST_CALL) as deadline:
                self._deadlines.add(deadline)
                try:
                    answer = await execution.get_result()
                finally:
                    self._deadlines.discard(deadline)
        except TimeoutError:
            await self._docket.cancel(execution.key)
            raise
        return msgspec.msgpack.decode(answer, type=Outcome) if answer else _lost(call)


async def follow_workers(
    url: str,
    site: Site,
    store: Store,
    add_channel: Callable[[str, Sender], Channel],
    on_change: Callable[[], None],
) -> None:
    """Keep a channel open for each credential that has a living worker."""
    crews: dict[str, Crew] = {}

    def any_works() -> bool:
        return any(crew.channel.is_open for crew in crews.values())

    async with AsyncExitStack() as dockets:
        while True:
            with suppress(RedisError, OSError, PastwalkError):
                for name in await store.document_names(roll_prefix(site.scope)):
                    if name not in crews:
                        docket = await dockets.enter_async_context(docket_of(name, url))
                        crews[name] = crew = Crew(docket, any_works)
                        crew.channel = add_channel(name.rpartition("/")[2], crew)
                        crew.channel.is_open = False
                    await crews[name].count_heads(site.access.concurrency)
            on_change()
            await asyncio.sleep(_POLL)
