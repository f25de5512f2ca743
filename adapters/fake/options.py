"""How a fake server behaves. Each field is also a flag of `pastwalk serve`."""

from typing import Annotated

from cyclopts import Parameter
from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=0)]
Positive = Annotated[int, Field(gt=0)]

_STRICT = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Limits(BaseModel):
    """What a fake server allows.

    Attributes:
        limit: Requests in each window: for each token and endpoint on X, in all on Bluesky.
        window: Seconds until a spent limit resets.
        real_limits: Use the real service's limit and window instead.
        headers: Declare the limit in each reply's headers.
        page_size: The most entries on a page, if fewer than the API's own maximum.
        latency: Seconds before each reply.
        token: Accept only this token or app password. May be repeated. By default any will do.
    """

    model_config = _STRICT

    limit: Positive = 100_000
    window: Positive = 60
    real_limits: bool = False
    headers: Annotated[bool, Parameter(negative="--no-headers")] = True
    page_size: Positive | None = None
    latency: Seconds = 0
    token: Annotated[tuple[str, ...], Parameter(show_default=False)] = ()


class Faults(BaseModel):
    """What goes wrong. A share is a number from 0 to 1.

    Attributes:
        fault_seed: Decides where the faults fall.
        resets: Share of connections that are reset in place of a reply.
        stalls: Share of replies that hang.
        stall_seconds: How long they hang.
        cut_bodies: Share of bodies that stop half-way.
        garbage: Share of replies that are HTML, or JSON of another shape.
        server_errors: Share of replies that are a 5xx.
        oversized: Share of replies that run to a gigabyte.
        outage_after: Answer 503 to everything, after this many requests.
        outage_seconds: How long the outage lasts.
        stray_429s: Share of requests in the middle of a list that get a 429.
        shared_limit: Requests that another client spends from the limit, for each of yours.
        clock_skew: Seconds by which the server's clock is ahead.
        redirect: Redirect every request to this base URL.
        short_pages: Share of pages that are short, though the list goes on.
        empty_pages: Share of pages that are empty, though the list goes on.
        repeats: Share of pages that repeat entries of the page before.
        looping_cursors: Share of cursors that lead back to themselves, once a list at most.
        expiring_cursors: Share of cursors that expire, once a list at most.
        endless_lists: Share of lists whose cursors always loop.
        wrong_counts: Share of accounts whose counts disagree with their lists.
        one_sided: Share of follows that only one end lists.
        vanishing: Share of requests at which an account turns private, suspended or deleted.
        churn: Share of requests at which a follow changes.
        huge_ids: Give every account an id beyond 2^53.
        giant: Give the most followed account this many more followers, such as 30000000.
        token_lifetime: Seconds until a Bluesky session must be refreshed.
        revoke_after: Refuse all credentials after this many requests.
        spending_cap: Answer 402 once this many entries have been served.
    """

    model_config = _STRICT

    fault_seed: Count = 0

    resets: Share = 0
    stalls: Share = 0
    stall_seconds: Seconds = 600
    cut_bodies: Share = 0
    garbage: Share = 0
    server_errors: Share = 0
    oversized: Share = 0
    outage_after: Count | None = None
    outage_seconds: Seconds = 3600
    stray_429s: Share = 0
    shared_limit: Share = 0
    clock_skew: Annotated[float, Field(ge=-1e9, le=1e9)] = 0
    redirect: Annotated[str, Field(pattern=r"^https?://[!-~]+$")] | None = None

    short_pages: Share = 0
    empty_pages: Share = 0
    repeats: Share = 0
    looping_cursors: Share = 0
    expiring_cursors: Share = 0
    endless_lists: Share = 0

    wrong_counts: Share = 0
    one_sided: Share = 0
    vanishing: Share = 0
    churn: Share = 0
    huge_ids: bool = False
    giant: Annotated[int, Field(ge=0, le=1_000_000_000)] = 0

    token_lifetime: Seconds = 7200
    revoke_after: Count | None = None
    spending_cap: Count | None = None
