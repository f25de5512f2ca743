"""Sending through `pastwalk worker`s, with one docket for each credential that they hold.

Only calls and their outcomes pass through Redis. Priority, quota, budgets and retries stay with the
client, so a call that is lost with its worker is one more request to count and to send again.
"""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from datetime import timedelta
from itertools import count

import msgspec
from docket import Docket
from redis.exceptions import RedisError
from xxhash import xxh3_64_hexdigest

from crawler.errors import PastwalkError
from crawler.fetching.calls import Call, Outcome, Problem, Sender
from crawler.fetching.dispatch import cancel
from crawler.fetching.lanes import Channel
from crawler.fetching.site import Site
from crawler.store.protocol import Store

HEARTBEAT = timedelta(seconds=1)
# Workers of another format get other names, and so are never found.
_FORMAT = 1
_POLL = 0.5
_LONGEST_CALL = 180
_REFUSALS = {Problem.ACCESS_DENIED, Problem.SPENDING_CAP}
_decode_answer = msgspec.msgpack.Decoder(tuple[int, Outcome | None]).decode


def roll_prefix(scope: str) -> str:
    """With a fingerprint, it names an empty document by which clients find a docket."""
    return f"workers/{_FORMAT}/{xxh3_64_hexdigest(scope.encode())}/"


def docket_of(roll_name: str, url: str) -> Docket:
    name = "pastwalk-" + roll_name.replace("/", "-")
    return Docket(name, url, HEARTBEAT, missed_heartbeats=4, execution_ttl=timedelta(0))


async def send(call: bytes, inbox: str, number: int) -> None:
    """Names the task. A worker registers its own function under this name."""
    raise NotImplementedError


async def answer(docket: Docket, inbox: str, number: int, outcome: Outcome | None) -> None:
    """Docket's own results take a connection each, which costs more than the request."""
    async with docket.redis() as redis:
        if await redis.rpush(inbox, msgspec.msgpack.encode((number, outcome))) == 1:
            await redis.expire(inbox, _LONGEST_CALL)


class Crew:
    """The workers that hold one credential."""

    channel: Channel

    def __init__(self, docket: Docket, others_work: Callable[[], bool]) -> None:
        self._docket = docket
        self._others_work = others_work
        self._names: set[str] = set()
        self._refused: set[str] = set()
        self._inbox = docket.key(f"outcomes:{secrets.token_hex(8)}")
        self._numbers = count()
        self._awaited: dict[int, asyncio.Future[Outcome | None]] = {}

    async def send(self, call: Call) -> Outcome:
        outcome = await self._exchange(call)
        if outcome is None:
            return Outcome(call.request.endpoint, problem=Problem.TRY_AGAIN)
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
        self.channel.slots.resize(min(room or 1, most_concurrency))
        if not self._names:
            self._settle(dict.fromkeys(self._awaited))

    async def read_inbox(self) -> None:
        while True:
            try:
                async with self._docket.redis() as redis:
                    if first := await redis.blpop([self._inbox], 1):
                        bodies = [first[1], *(await redis.lpop(self._inbox, 1024) or ())]
                        self._settle(dict(map(_decode_answer, bodies)))
            except (RedisError, OSError):
                self.channel.is_open = False
                self._settle(dict.fromkeys(self._awaited))
                await asyncio.sleep(_POLL)

    def _settle(self, outcomes: dict[int, Outcome | None]) -> None:
        for number, outcome in outcomes.items():
            if (awaited := self._awaited.get(number)) and not awaited.done():
                awaited.set_result(outcome)

    async def _exchange(self, call: Call) -> Outcome | None:
        """None if it is unknown what became of the call."""
        number, outcome = next(self._numbers), None
        self._awaited[number] = asyncio.Future()
        try:
            with suppress(RedisError, OSError):
                add = self._docket.add(send)
                execution = await add(msgspec.msgpack.encode(call), self._inbox, number)
                with suppress(TimeoutError):
                    async with asyncio.timeout(_LONGEST_CALL):
                        outcome = await self._awaited[number]
                if outcome is None:
                    await self._docket.cancel(execution.key)
        finally:
            del self._awaited[number]
        return outcome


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
                        dockets.push_async_callback(
                            cancel, [asyncio.create_task(crew.read_inbox())]
                        )
                    await crews[name].count_heads(site.access.concurrency)
            on_change()
            await asyncio.sleep(_POLL)
