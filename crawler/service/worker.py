"""A worker: sends the calls that a daemon hands out, with a credential of its own."""

import asyncio
import os
import signal
import socket
from contextlib import aclosing

import msgspec
import structlog
from docket import CurrentExecution, Execution, Worker

from crawler.errors import PastwalkError
from crawler.fetching.calls import Call, Outcome
from crawler.fetching.http import HttpSender
from crawler.fetching.pacing import Pacer
from crawler.fetching.retries import refusal
from crawler.fetching.run import Patience
from crawler.fetching.site import Site
from crawler.fetching.workers import HEARTBEAT, answer, docket_of, roll_prefix, send
from crawler.service.tasks import race
from crawler.store import opened_store

_ROLL_CALL = 30


class Errands:
    """The task that a worker runs.

    Attributes:
        refusal: Why the server no longer takes the credential.
        stopping: Set with it.
    """

    def __init__(self, site: Site, sender: HttpSender, stopping: asyncio.Event) -> None:
        self.refusal: PastwalkError | None = None
        self.stopping = stopping
        self.requests = 0
        self._host = site.host
        self._sender = sender
        self._pacer = Pacer(site.access.max_rate) if site.access.max_rate else None
        self._has_answers = False

    async def send(
        self,
        call: bytes,
        inbox: str,
        number: int,
        execution: Execution = CurrentExecution(),  # noqa: B008
    ) -> None:
        outcome = None
        try:
            # A dead worker may have sent it already. Only the daemon can count a second request.
            if not execution.redelivered:
                outcome = await self._send(msgspec.msgpack.decode(call, type=Call))
        except Exception:  # noqa: BLE001
            structlog.get_logger().exception("call_failed")
        await answer(execution.docket, inbox, number, outcome)

    async def _send(self, call: Call) -> Outcome:
        if self._pacer:
            await self._pacer.wait()
        outcome = await self._sender.send(call)
        self.requests += outcome.sent
        self._has_answers |= outcome.page is not None
        if error := refusal(outcome, self._host, mid_run=self._has_answers):
            self.refusal = error
            self.stopping.set()
        return outcome


async def run_worker(site: Site, store_url: str) -> None:
    """Run until SIGTERM or SIGINT, or until the server refuses the credential."""
    log, stopping = structlog.get_logger(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    roll_name = roll_prefix(site.scope) + site.fingerprint
    concurrency = site.access.concurrency
    async with (
        opened_store(store_url) as store,
        aclosing(HttpSender(site, Patience.timeout)) as sender,
        docket_of(roll_name, store_url) as docket,
    ):
        errands = Errands(site, sender, stopping)
        docket.register(errands.send, names=[send.__name__])

        async def stay_on_the_roll() -> None:
            while True:
                await store.write_documents({roll_name: b""})
                await asyncio.sleep(_ROLL_CALL)

        name = f"{socket.gethostname()}#{os.getpid()}/{concurrency}"
        async with Worker(
            docket, name, concurrency, 3 * HEARTBEAT, HEARTBEAT, schedule_automatic_tasks=False
        ) as worker:
            log.info("worker_started", scope=site.scope, credential=site.fingerprint)
            await race(worker.run_forever(), stay_on_the_roll(), stopping.wait())
    log.info("worker_stopped", requests=errands.requests)
    if errands.refusal:
        raise errands.refusal
