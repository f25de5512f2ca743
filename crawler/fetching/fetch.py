"""What passes between a run and the scheduler that it shares with other runs."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from crawler.fetching.adapter import Page
from crawler.fetching.budget import Budget
from crawler.fetching.calls import Call
from crawler.store.protocol import Address

if TYPE_CHECKING:
    from crawler.fetching.lanes import Lane


@dataclass(eq=False, slots=True)
class Share:
    """One run's dealings with the scheduler.

    Attributes:
        budget: What it may spend.
        control_for: Gives the same call for another account, if it knows one.
        arrived: Its finished fetches. It must store them, and then release them.
        queued: By bucket, how many of its fetches wait for their turn.
        in_flight: Its fetches that are sent and not yet released.
        controls: The endpoints for which a control request is under way.
        tasks: Those that send and retry for it.
        error: Why nothing more is sent for it.
        news: Set when it has something to attend to.
    """

    budget: Budget
    control_for: Callable[["Fetch"], Awaitable[Call | None]]
    arrived: list["Fetch"] = field(default_factory=list)
    queued: Counter[str] = field(default_factory=Counter)
    in_flight: set["Fetch"] = field(default_factory=set)
    controls: set[str] = field(default_factory=set)
    tasks: dict["Fetch", asyncio.Task[None]] = field(default_factory=dict)
    error: BaseException | None = None
    news: asyncio.Event = field(default_factory=asyncio.Event)

    def fail(self, error: BaseException) -> None:
        self.error = self.error or error
        self.news.set()


@dataclass(eq=False, slots=True)
class Fetch:
    """A call that a run wants answered.

    Attributes:
        share: That run.
        call: What to send.
        priority: Waiting walkers for each request that they still need.
        address: Where the answer belongs, unless it is a lookup's.
        is_control: Whether it only asks if the endpoint works. Its answer is not kept.
        page: The answer.
        broken: Why there will never be one.
        is_queued: Whether it waits for its turn.
        is_parked: Whether it waits for another run's request for the same page.
        is_sent: Whether it is on the wire.
        turn: What a retry awaits while it is queued or parked.
        lane: The one that sent it, until it is released.
    """

    share: Share
    call: Call
    priority: float
    address: Address | None = None
    is_control: bool = False
    page: Page | None = None
    broken: str | None = None
    is_queued: bool = False
    is_parked: bool = False
    is_sent: bool = False
    turn: asyncio.Future["Lane | None"] | None = None
    lane: "Lane | None" = None
