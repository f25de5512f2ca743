"""The queues of one client, and a lane to each of them for every channel."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterable

from crawler.fetching.fetch import Fetch, Share
from crawler.fetching.lanes import Channel, Lane
from crawler.fetching.pacing import Brake
from crawler.fetching.queues import FairQueue
from crawler.fetching.run import BucketState, Clock, Obstacle, Patience
from crawler.fetching.tickets import Tickets
from crawler.store.protocol import Store


class Dispatch:
    """Calls `start` for each fetch whose turn has come.

    Attributes:
        shares: The runs that it serves.
        queues: By bucket.
    """

    def __init__(
        self, store: Store, clock: Clock, patience: Patience, start: Callable[[Fetch, Lane], None]
    ) -> None:
        self.shares: set[Share] = set()
        self.queues: dict[str, FairQueue] = {}
        self._store = store
        self._clock = clock
        self._patience = patience
        self._start = start
        self._channels: list[Channel] = []
        self._lanes: dict[Lane, asyncio.Task[None]] = {}

    def add_channel(self, channel: Channel) -> None:
        self._channels.append(channel)
        for queue in self.queues.values():
            self._add_lane(channel, queue)

    def queue(self, bucket: str) -> FairQueue:
        if bucket not in self.queues:
            self.queues[bucket] = FairQueue(bucket)
            for channel in self._channels:
                self._add_lane(channel, self.queues[bucket])
        return self.queues[bucket]

    @property
    def outage(self) -> str | None:
        """The latest fault, during an outage."""
        brakes = (lane.brake for lane in self._open_lanes())
        return next((brake.fault for brake in brakes if brake.obstacle == "outage"), None)

    def wake_lanes(self) -> None:
        for queue in self.queues.values():
            queue.news.set()

    def stall(self, bucket: str) -> tuple[float | None, Obstacle] | None:
        """Until when, if known, nothing can be sent in a bucket, and why."""
        stalls = [lane.stall for lane in self._open_lanes() if lane.queue.bucket == bucket]
        if not stalls:
            return None, "workers"
        return min(filter(None, stalls)) if all(stalls) else None

    def quota(self) -> dict[str, BucketState]:
        states: dict[str, BucketState] = {}
        for lane in self._open_lanes():
            if (window := lane.tickets.window).limit:
                reset = window.reset - window.ahead
                limit, left, first = states.get(lane.queue.bucket, (0, 0, reset))
                state = limit + window.limit, left + window.remaining, min(first, reset)
                states[lane.queue.bucket] = BucketState(*state)
        return states

    def rates(self) -> dict[str, float]:
        rates: defaultdict[str, float] = defaultdict(float)
        for lane in self._open_lanes():
            window, pacer = lane.tickets.window, lane.pacer
            limits = [pacer.rate] if pacer else []
            limits += [window.limit / window.length] if window.length > 0 else []
            if limits:
                rates[lane.queue.bucket] += min(limits)
        return dict(rates)

    async def stop(self) -> None:
        await cancel(self._lanes.values())

    async def return_tickets(self) -> None:
        for lane in list(self._lanes):
            await lane.tickets.give_back()

    def _open_lanes(self) -> list[Lane]:
        return [lane for lane in self._lanes if lane.channel.is_open]

    def _add_lane(self, channel: Channel, queue: FairQueue) -> None:
        name = f"quota/{channel.fingerprint}/{queue.bucket}"
        tickets = Tickets(self._store, name, self._clock, channel.server_clock)
        lane = Lane(channel, queue, tickets, Brake(self._patience.longest_pause), self._clock)
        self._lanes[lane] = asyncio.create_task(self._run(lane))

    async def _run(self, lane: Lane) -> None:
        """A store that fails stops the runs of the moment. Later ones find the lane at work."""
        while True:
            try:
                async with asyncio.TaskGroup() as group:
                    group.create_task(lane.dispatch(self._start, self._tell_shares))
                    group.create_task(lane.tickets.keep_lease())
            except ExceptionGroup as errors:
                for share in self.shares:
                    share.fail(errors.exceptions[0])

    def _tell_shares(self) -> None:
        for share in self.shares:
            share.news.set()


async def cancel(tasks: Iterable[asyncio.Task[None]]) -> None:
    """Cancel them, and wait until they have ended."""
    tasks = list(tasks)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
