"""What the clients share: reading bodies, statuses, quota headers and pasted accounts."""

import re
from math import isfinite
from typing import Annotated, TypeVar
from urllib.parse import unquote

import msgspec

from crawler.fetching.adapter import (
    AccessDenied,
    PassingError,
    Quota,
    RateLimited,
    Reply,
    ReplyError,
    SpendingCap,
)

Body = TypeVar("Body")
# A count may be wrong, even negative, but one that does not fit the store is a damaged reply.
Count = Annotated[int, msgspec.Meta(gt=-(2**31), lt=2**31)]

# Copying from a web page brings along invisible marks of text direction, and chat programs add <>.
_WRAPPING = re.compile(r"^[\s<\"']+|[\s>\"']+$|[\u200b-\u200f\u202a-\u202e\u2066-\u2069\ufeff]")


def decode(decoder: msgspec.json.Decoder[Body], reply: Reply) -> Body:
    try:
        return decoder.decode(reply.body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise status_error(reply) from None


def status_error(reply: Reply) -> ReplyError:
    """What a reply means when its body says nothing that the API documents.

    No error quotes a body, since a server may echo the token.
    """
    match reply.status:
        case 401:
            return AccessDenied("the server refused the credentials (HTTP 401)")
        case 402:
            return SpendingCap("the account with the service has no credit left (HTTP 402)")
        case 429:
            return RateLimited("the rate limit is spent (HTTP 429)")
        case 200:
            return PassingError("the reply is not what this API documents (HTTP 200)")
    return PassingError(f"the server answered HTTP {reply.status}")


def quota_from(reply: Reply, prefix: str, *, margin: float = 0) -> Quota | None:
    """Read the headers PREFIX-limit, -remaining and -reset, adding `margin` seconds to the last."""
    headers = reply.headers
    try:
        limit, remaining = int(headers[f"{prefix}-limit"]), int(headers[f"{prefix}-remaining"])
        reset = float(headers[f"{prefix}-reset"]) + margin
    except (KeyError, ValueError):
        return None
    return Quota(limit, max(0, remaining), reset) if limit > 0 and isfinite(reset) else None


def as_pasted(typed: str) -> str:
    """An account's name or URL without what copying and pasting adds."""
    return unquote(_WRAPPING.sub("", typed))
