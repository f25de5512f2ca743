"""One request and what came of it, in a form that can travel to a worker and back."""

from enum import Enum, auto
from typing import Literal, Protocol

import msgspec

from crawler.fetching.adapter import Page, Quota, Request

LOGIN = "login"


class Call(msgspec.Struct, array_like=True, gc=False):
    """A request, with the most entries that it can cost and what it takes to read the reply."""

    kind: Literal["start", "list", "lookup"]
    request: Request
    most_entries: int
    account_ids: tuple[str, ...] = ()


class Problem(Enum):
    FAULT = auto()
    UNREACHABLE = auto()
    RATE_LIMITED = auto()
    # The request went on a login, or found that one is due, or was lost with its worker.
    TRY_AGAIN = auto()
    CURSOR_EXPIRED = auto()
    ACCESS_DENIED = auto()
    SPENDING_CAP = auto()


class Outcome(msgspec.Struct, array_like=True, gc=False):
    """What came of a call.

    Attributes:
        endpoint: The one that was called.
        status: 0 if no whole reply came.
        page: The answer. The profiles of a start or a lookup are its entries.
        problem: Why there is no answer.
        message: The same in words, free of secrets.
        sent: False if the server cannot have seen the request.
        quota: The bucket, as the reply describes it.
        date: The server's time, rounded down to a second.
        retry_after: The seconds that the server asks for.
        in_outage: Whether the requests before it failed too.
    """

    endpoint: str
    status: int = 0
    page: Page | None = None
    problem: Problem | None = None
    message: str = ""
    sent: bool = True
    quota: Quota | None = None
    date: float | None = None
    retry_after: float | None = None
    in_outage: bool = False


class Sender(Protocol):
    """A way to make calls with one credential."""

    async def send(self, call: Call) -> Outcome:
        """Make at most one request, so that budgets and quota can count on it."""
