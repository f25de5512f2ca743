"""The dispatchers: one for each quota bucket and credential, so that none holds up another."""

from collections.abc import Callable
from dataclasses import dataclass, field

from crawler.fetching.calls import Call, Outcome, Sender
from crawler.fetching.fetch import Fetch
from crawler.fetching.pacing import Brake, Pacer, Slots
from crawler.fetching.queues import FairQueue
from crawler.fetching.run import Clock, Obstacle
from crawler.fetching.tickets import Tickets
from crawler.fetching.window import ServerClock


@dataclass(eq=False)
class Channel:
    """One credential's way to the server.

    Attributes:
        fingerprint: The credential's.
        sender: Makes the requests.
        slots: For the requests that are sent and not yet stored.
        pacer: Holds all buckets together to a rate.
        polite_pacer: Stands in for it in a bucket that declares no limit.
        is_open: Whether it takes more requests.
    """

    fingerprint: str
    sender: Sender
    slots: Slots
    pacer: Pacer | None
    polite_pacer: Pacer | None
    is_open: bool = True
    server_clock: ServerClock = field(default_factory=ServerClock)


class Lane:
    def __init__(
        self, channel: Channel, queue: FairQueue, tickets: Tickets, brake: Brake, clock: Clock
    ) -> None:
        self.channel = channel
        self.queue = queue
        self.tickets = tickets
        self.brake = brake
        self._clock = clock

    @property
    def pacer(self) -> Pacer | None:
        return self.channel.pacer or (self.tickets.undeclared and self.channel.polite_pacer) or None

    @property
    def stall(self) -> tuple[float, Obstacle] | None:
        """Until when it can send nothing, and why."""
        if refill_at := self.tickets.refill_at:
            return refill_at, "quota"
        if self.brake.seconds_left > 0:
            return self._clock() + self.brake.seconds_left, self.brake.obstacle or "quota"
        return None

    async def dispatch(
        self, start: Callable[[Fetch, "Lane"], None], on_stall: Callable[[], None]
    ) -> None:
        """Choose each request at the last moment, when nothing else stands in its way."""
        queue, channel, tickets, brake = self.queue, self.channel, self.tickets, self.brake
        while True:
            if not (channel.is_open and queue.peek()):
                queue.news.clear()
                await queue.news.wait()
            elif brake.seconds_left > 0:
                on_stall()
                await brake.wait()
            elif not tickets.available:
                await tickets.claim(min(queue.size, channel.slots.size))
                if not tickets.available:
                    on_stall()
                    await tickets.wait()
            else:
                room = await channel.slots.wait()
                if pacer := self.pacer:
                    await pacer.wait()
                    room = 1
                    if not tickets.available:  # They lapse during a long wait.
                        await tickets.claim(1)
                self._fill(room, start)

    def _fill(self, room: int, start: Callable[[Fetch, "Lane"], None]) -> None:
        channel, tickets, brake = self.channel, self.tickets, self.brake
        for _ in range(min(room, channel.slots.free) if channel.is_open else 0):
            if not (tickets.available and brake.seconds_left <= 0 and (fetch := self.queue.take())):
                return
            channel.slots.free -= 1
            tickets.take()
            brake.note_sent()
            start(fetch, self)

    async def send(self, call: Call) -> Outcome:
        sent_at = self._clock()
        outcome = await self.channel.sender.send(call)
        if outcome.date is not None:
            self.channel.server_clock.observe(outcome.date, sent_at, self._clock())
        return outcome

    def settle(self, outcome: Outcome) -> None:
        self.tickets.settle(outcome)
        self.brake.note(outcome)
