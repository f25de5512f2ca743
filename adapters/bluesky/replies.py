"""The bodies that Bluesky sends, and what its errors mean."""

from typing import Annotated

import msgspec

from adapters.common import Count, decode, status_error
from crawler.fetching.adapter import (
    AccessDenied,
    CursorExpired,
    Reply,
    ReplyError,
    TokenExpired,
)

OPT_OUT = "!no-unauthenticated"
DID = r"did:[a-z]+:[a-zA-Z0-9._:%-]*[a-zA-Z0-9._-]"

# Anything else in an Authorization header would be refused in an error that quotes it.
Token = Annotated[str, msgspec.Meta(pattern=r"^[!-~]+\Z")]


class Label(msgspec.Struct, gc=False):
    val: str
    neg: bool = False


class Actor(msgspec.Struct, gc=False):
    did: Annotated[str, msgspec.Meta(min_length=7)]
    handle: str
    labels: tuple[Label, ...] = ()

    @property
    def opted_out(self) -> bool:
        return any(label.val == OPT_OUT and not label.neg for label in self.labels)


class Verification(msgspec.Struct, rename="camel", gc=False):
    verified_status: str = "none"


class DetailedActor(Actor, rename="camel", gc=False):
    """The server leaves out a count that it has never had to tally."""

    display_name: str | None = None
    created_at: str | None = None
    verification: Verification | None = None
    followers_count: Count = 0
    follows_count: Count = 0
    posts_count: Count = 0


class Follows(msgspec.Struct):
    subject: Actor
    follows: list[Actor] | None = None
    followers: list[Actor] | None = None
    cursor: str | None = None


class Profiles(msgspec.Struct):
    profiles: list[DetailedActor]


class Login(msgspec.Struct, rename="camel"):
    access_jwt: Token
    refresh_jwt: Token


class Failure(msgspec.Struct):
    error: str
    message: str = ""


ACTOR = msgspec.json.Decoder(DetailedActor)
FOLLOWS = msgspec.json.Decoder(Follows)
PROFILES = msgspec.json.Decoder(Profiles)
LOGIN = msgspec.json.Decoder(Login)
FAILURE = msgspec.json.Decoder(Failure)

_UNREADABLE = {"AccountTakedown": "suspended", "AccountDeactivated": "deactivated"}
_NOT_FOUND = ("Profile not found", "Actor not found", "Unable to resolve handle")


def unreadable_reason(reply: Reply) -> str:
    """Why the account in a failed request cannot be read. Raise if the reply does not say that."""
    failure = decode(FAILURE, reply)
    # The same names with status 401 speak of the viewer's own account.
    if reply.status == 400:
        if failure.error in _UNREADABLE:
            return _UNREADABLE[failure.error]
        if failure.error in ("InvalidRequest", "HandleNotFound") and failure.message.startswith(
            _NOT_FOUND
        ):
            return "gone"
    raise error_of(reply)


def error_of(reply: Reply) -> ReplyError:
    failure = decode(FAILURE, reply)
    if reply.status not in (400, 401, 403):
        return status_error(reply)
    if failure.error in ("ExpiredToken", "InvalidToken"):
        return TokenExpired("the Bluesky session has expired")
    if failure.error == "AuthFactorTokenRequired":
        return AccessDenied("Bluesky asks for a second factor: use an app password instead")
    if reply.status == 400 and "cursor" in failure.message.lower():
        return CursorExpired("Bluesky no longer takes this cursor")
    if reply.status == 403:
        return AccessDenied("Bluesky forbids this request (HTTP 403)")
    return status_error(reply)
