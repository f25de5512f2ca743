"""The life of a fetch: queued, sent, perhaps retried, handed to its run, and released."""

import asyncio
from collections import Counter
from functools import partial
from math import inf

from crawler.errors import PastwalkError
from crawler.fetching.adapter import Page
from crawler.fetching.calls import Call, Outcome, Problem
from crawler.fetching.dispatch import Dispatch
from crawler.fetching.fetch import Fetch, Share
from crawler.fetching.lanes import Lane
from crawler.fetching.retries import Retries
from crawler.fetching.run import Clock, Patience
from crawler.store.protocol import Address, Store


class Scheduler:
    """Serves all runs of one client. Runs that want the same page share one request for it.

    Attributes:
        dispatch: Its queues and lanes.
        store_turn: Held by a run from a miss in the store to `submit`, and from a write to
            `release`. A page is thus always found either in the store or here.
    """

    def __init__(self, host: str, store: Store, clock: Clock, patience: Patience) -> None:
        self.dispatch = Dispatch(store, clock, patience, self._start)
        self.store_turn = asyncio.Lock()
        self._host = host
        self._patience = patience
        self._twins: dict[Address | None, list[Fetch]] = {}
        self._answers: Counter[str] = Counter()
        # By endpoint, the answered call that brought the fewest entries.
        self._cheapest: dict[str, tuple[int, Call]] = {}

    def submit(self, fetch: Fetch) -> None:
        if fetch.address:
            twins = self._twins.setdefault(fetch.address, [])
            page = next((twin.page for twin in twins if twin.page), None) if twins else None
            twins.append(fetch)
            if page:
                self._hand_over(fetch, page)
                return
        self._offer(fetch)

    def promote(self, fetch: Fetch, priority: float) -> None:
        if priority > fetch.priority:
            fetch.priority = priority
            if fetch.is_queued:
                self.dispatch.queue(fetch.call.request.bucket).push(fetch)

    def release(self, fetch: Fetch) -> None:
        """Its answer is stored, so another request may take its place."""
        self._free_slot(fetch)
        if twins := self._twins.get(fetch.address):
            twins.remove(fetch)
            if not twins:
                del self._twins[fetch.address]

    def halt(self, share: Share) -> None:
        """Send nothing more for a run."""
        share.fail(PastwalkError("the source is closed"))
        for queue in self.dispatch.queues.values():
            queue.drop(share)

    def withdraw(self, share: Share) -> None:
        """Drop all that a halted run still wants, also what is on the wire."""
        for task in share.tasks.values():
            task.cancel()
        wanted = [f for twins in self._twins.values() for f in twins if f.share is share]
        for fetch in {*wanted, *share.in_flight}:
            if fetch.is_sent and fetch.lane:
                self._land(fetch, fetch.lane, Outcome(fetch.call.request.endpoint))
            self.release(fetch)
        self.dispatch.shares.discard(share)

    def _offer(self, fetch: Fetch) -> None:
        twins = self._twins.get(fetch.address, ())
        fetch.is_parked = len(twins) > 1 and any(twin.is_sent for twin in twins)
        if not (fetch.is_parked or fetch.share.error):
            self.dispatch.queue(fetch.call.request.bucket).push(fetch)

    def _start(self, fetch: Fetch, lane: Lane) -> None:
        share = fetch.share
        fetch.is_sent, fetch.lane = True, lane
        share.in_flight.add(fetch)
        share.budget.charge(fetch.call.most_entries)
        for twin in self._twins.get(fetch.address, ()):
            if twin.is_queued:
                lane.queue.remove(twin)
                twin.is_parked = True
        if fetch.turn:
            fetch.turn.set_result(lane)
        else:
            share.tasks[fetch] = asyncio.create_task(self._carry(fetch, lane))

    async def _carry(self, fetch: Fetch, lane: Lane) -> None:
        try:
            outcome = await self._send(fetch, lane)
            if fetch.is_control:
                self._free_slot(fetch)
                fetch.share.controls.remove(fetch.call.request.endpoint)
            elif outcome.page is None:
                await Retries(fetch, self._host, self._patience, self._answers).run(
                    outcome, partial(self._send_again, fetch), partial(self._send_control, fetch)
                )
                if fetch.broken:
                    self._hand_over(fetch, None)
        except Exception as error:  # noqa: BLE001
            fetch.share.fail(error)
        finally:
            del fetch.share.tasks[fetch]

    async def _send(self, fetch: Fetch, lane: Lane) -> Outcome:
        is_reserved = fetch.share.budget.is_reserved
        try:
            if not is_reserved:
                await fetch.share.budget.reserve()
                is_reserved = True
            outcome = await lane.send(fetch.call)
        except Exception:
            self._land(fetch, lane, Outcome(fetch.call.request.endpoint, sent=is_reserved))
            raise
        self._land(fetch, lane, outcome)
        return outcome

    async def _send_again(self, fetch: Fetch) -> Outcome | None:
        """None if another run's request has brought the page meanwhile."""
        if fetch.page:
            return None
        fetch.turn, fetch.priority = asyncio.get_running_loop().create_future(), 2.0**62
        self._offer(fetch)
        lane = await fetch.turn
        return await self._send(fetch, lane) if lane else None

    async def _send_control(self, fetch: Fetch) -> None:
        """Ask the same endpoint about another account, to see which of the two is failing."""
        share, endpoint = fetch.share, fetch.call.request.endpoint
        if endpoint in share.controls:
            return
        share.controls.add(endpoint)
        cheapest = self._cheapest.pop(endpoint, None)
        if call := cheapest[1] if cheapest else await share.control_for(fetch):
            self._offer(Fetch(share, call, inf, is_control=True))
        else:
            share.controls.remove(endpoint)

    def _land(self, fetch: Fetch, lane: Lane, outcome: Outcome) -> None:
        fetch.is_sent, page = False, outcome.page
        lane.settle(outcome)
        fetch.share.budget.settle(fetch.call.most_entries, outcome)
        twins = self._twins.get(fetch.address) or [fetch]
        if page is None:
            outcome.in_outage = lane.brake.obstacle == "outage" and outcome.problem is Problem.FAULT
            self._free_slot(fetch)
            for twin in twins:
                if twin.is_parked:
                    self._offer(twin)
            return
        endpoint, size = outcome.endpoint, len(page.entries)
        self._answers[endpoint] += 1
        if endpoint not in self._cheapest or size < self._cheapest[endpoint][0]:
            self._cheapest[endpoint] = size, fetch.call
        if not fetch.is_control:
            for twin in twins:
                if not twin.broken:
                    self._hand_over(twin, page)

    def _hand_over(self, fetch: Fetch, page: Page | None) -> None:
        fetch.page, fetch.is_parked = page, False
        if fetch.turn and not fetch.turn.done():
            fetch.turn.set_result(None)
        fetch.share.arrived.append(fetch)
        fetch.share.news.set()

    def _free_slot(self, fetch: Fetch) -> None:
        if fetch.lane:
            fetch.lane.channel.slots.release()
            fetch.lane = None
            fetch.share.in_flight.remove(fetch)
            if not fetch.share.in_flight or fetch.share.budget.limits_entries:
                # What its budget could not afford beside this request, it may afford now.
                self.dispatch.wake_lanes()
                fetch.share.news.set()
