"""The Adapter protocol: how one API spells requests, pages, errors and quota.

An adapter only translates, and does no I/O. Paging, retries, caching and limits are the engine's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from msgspec import Struct

from crawler.accounts import Profile, Side
from crawler.supply import Paging


class Request(Struct, frozen=True, array_like=True, gc=False):
    """A call to make.

    Attributes:
        endpoint: A short, stable name for logs, such as "followers".
        bucket: The quota that it spends. Endpoints that share a limit share a bucket.
        path: Below the base URL, already percent-encoded.
        query: Not yet encoded.
        method: The HTTP method.
        json: The body, if any.
        bearer: A token to send in place of the session's.
    """

    endpoint: str
    bucket: str
    path: str
    query: Sequence[tuple[str, str]] = ()
    method: str = "GET"
    json: Mapping[str, str] | None = None
    bearer: str | None = None


class Reply(Struct, frozen=True, array_like=True, gc=False):
    """A server's answer. Header names match in any letter case."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class Page(Struct, frozen=True, array_like=True, gc=False):
    """Part of a list. Only a missing cursor ends it; `unreadable` says why there is none."""

    entries: Sequence[Profile]
    cursor: str | None = None
    unreadable: str | None = None


class Quota(Struct, frozen=True, array_like=True, gc=False):
    """A bucket as a reply's headers describe it. It is full again by `reset`, in server time."""

    limit: int
    remaining: int
    reset: float


@dataclass(frozen=True)
class Credentials:
    """A token or an app password, and the login name that goes with a password."""

    token: str | None = field(default=None, repr=False)
    identifier: str | None = None


@dataclass(frozen=True)
class Session:
    """What a login returned."""

    access: str = field(repr=False)
    refresh: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Service:
    """What the engine must know of an API, for one set of credentials.

    Attributes:
        url: The real service's base URL.
        real_hosts: Its host names. Each also stands for its subdomains.
        paging: What one request gives.
        viewer: Who sees the network, where that changes what is seen. Never a secret.
        published_rates: Requests a second in each bucket, as the service documents them.
        polite_rate: Requests a second for a host that declares no limit.
        entry_price: Dollars that the real service bills for each list entry or profile.
        needs_contact: Whether the real service asks for a contact in the User-Agent.
        forbids_size: Whether the real service's terms forbid estimating its number of accounts.
        anonymous: Whether to send no token, even if one is set: it may be another service's.
    """

    url: str
    real_hosts: tuple[str, ...]
    paging: Paging
    viewer: str
    published_rates: Mapping[str, float]
    polite_rate: float = 5.0
    entry_price: float = 0.0
    needs_contact: bool = False
    forbids_size: bool = False
    anonymous: bool = False


class ReplyError(Exception):
    """A reply that is no answer. It never says anything about an account."""


class PassingError(ReplyError):
    """A 5xx, or a body that is not what the API documents. Ask again."""


class RateLimited(ReplyError):
    """The bucket is spent. Ask again after its reset."""


class TokenExpired(ReplyError):
    """Refresh the session, then ask again."""


class CursorExpired(ReplyError):
    """The server no longer takes this cursor. Start the list again."""


class AccessDenied(ReplyError):
    """The credentials are wrong, revoked, or lack this endpoint. Stop."""


class SpendingCap(ReplyError):
    """The account with the service has no credit left. Stop."""


class Adapter(Protocol):
    """One API. Register the class under the entry point group `pastwalk.adapters`.

    Each `parse_` method raises a ReplyError for a reply that is no answer.
    """

    service: Service

    def __init__(self, credentials: Credentials) -> None:
        """Raise BadInput if the API cannot be used with these credentials."""

    def start_request(self, typed: str) -> Request:
        """Find an account by id, handle or profile URL. Raise BadInput if it is none of them."""

    def parse_start(self, reply: Reply) -> Profile:
        """The account with its counts. An unknown one is unreadable, and its id may be empty."""

    def list_request(self, account_id: str, side: Side, cursor: str | None) -> Request: ...

    def parse_list(self, reply: Reply) -> Page: ...

    def lookup_request(self, account_ids: Sequence[str]) -> Request: ...

    def parse_lookup(self, account_ids: Sequence[str], reply: Reply) -> list[Profile]:
        """One profile for each id, in order: with its counts, or unreadable."""

    def quota(self, reply: Reply) -> Quota | None: ...

    def login_request(self, expired: Session | None) -> Request | None:
        """Log in, or refresh a session. None if the token, if any, is sent as it is."""

    def parse_login(self, reply: Reply) -> Session:
        """Raise TokenExpired if a refresh is refused but a new login may work."""
