"""The adapter for Bluesky."""

import re
from collections.abc import Sequence
from hashlib import sha256

from adapters.bluesky import replies
from adapters.bluesky.replies import DID, Actor, DetailedActor, error_of, unreadable_reason
from adapters.common import as_pasted, decode, quota_from, status_error
from crawler.accounts import FieldValue, Profile, Side
from crawler.errors import BadInput
from crawler.fetching.adapter import (
    AccessDenied,
    Credentials,
    Page,
    Quota,
    Reply,
    Request,
    Service,
    Session,
)
from crawler.supply import Paging

_LISTS = {
    Side.FOLLOWING: "/xrpc/app.bsky.graph.getFollows",
    Side.FOLLOWERS: "/xrpc/app.bsky.graph.getFollowers",
}
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"
_HANDLE = re.compile(rf"(?:{_LABEL}\.)+(?=[a-z]){_LABEL}")
_START = re.compile(
    r"""(?:at://|(?:https?://)?[\w.-]+/profile/) @?([^/?\#]+) (?:[/?\#].*)?  # in a URL
        | (?:https?://)? @?([^/?\#]+) /?                                    # alone""",
    re.IGNORECASE | re.VERBOSE,
)


class BlueskyAdapter:
    """Anonymous, or logged in with a name and an app password. Lists carry no counts."""

    def __init__(self, credentials: Credentials) -> None:
        self._identifier = as_pasted(credentials.identifier or "").removeprefix("@").lower()
        self._password = credentials.token or ""
        if self._identifier and not self._password:
            raise BadInput(
                "a Bluesky login needs its app password: set PASTWALK_TOKEN or --token-file"
            )
        # The viewer is stored and published, so it does not spell out an e-mail address.
        digest = sha256(self._identifier.encode()).hexdigest()[:12]
        viewer = f"login {digest}" if "@" in self._identifier else self._identifier
        self.service = Service(
            url="https://bsky.social" if viewer else "https://public.api.bsky.app",
            real_hosts=("bsky.app", "bsky.social", "bsky.network"),
            paging=Paging(page_size=100, lookup_size=25, counts_in_lists=False),
            viewer=viewer or "anonymous",
            published_rates={"all": 3000 / 300, "login": 30 / 300},
            needs_contact=True,
            anonymous=not viewer,
        )

    def start_request(self, typed: str) -> Request:
        query = [("actor", _actor(typed))]
        return Request("start", "all", "/xrpc/app.bsky.actor.getProfile", query)

    def parse_start(self, reply: Reply) -> Profile:
        if reply.status != 200:
            return Profile("", unreadable=unreadable_reason(reply))
        return self._detailed(decode(replies.ACTOR, reply))

    def list_request(self, account_id: str, side: Side, cursor: str | None) -> Request:
        query = [("actor", account_id), ("limit", "100")]
        if cursor:
            query.append(("cursor", cursor))
        return Request(side.name.lower(), "all", _LISTS[side], query)

    def parse_list(self, reply: Reply) -> Page:
        if reply.status != 200:
            return Page((), unreadable=unreadable_reason(reply))
        page = decode(replies.FOLLOWS, reply)
        actors = page.followers if page.follows is None else page.follows
        if actors is None:
            raise status_error(reply)
        if subject := self._opted_out(page.subject):
            return Page((), unreadable=subject.unreadable)
        entries = [
            (actor.labels and self._opted_out(actor)) or Profile(actor.did, actor.handle)
            for actor in actors
        ]
        return Page(entries, page.cursor or None)

    def lookup_request(self, account_ids: Sequence[str]) -> Request:
        query = [("actors", account_id) for account_id in account_ids]
        return Request("lookup", "all", "/xrpc/app.bsky.actor.getProfiles", query)

    def parse_lookup(self, account_ids: Sequence[str], reply: Reply) -> list[Profile]:
        if reply.status != 200:
            raise error_of(reply)
        actors = decode(replies.PROFILES, reply).profiles
        found = {actor.did: self._detailed(actor) for actor in actors}
        # Leaving an account out is how Bluesky says that it is gone, so the rest must be right.
        if not found.keys() <= set(account_ids):
            raise status_error(reply)
        return [found.get(did) or Profile(did, unreadable="gone") for did in account_ids]

    def quota(self, reply: Reply) -> Quota | None:
        # The reset is rounded down to a whole second.
        return quota_from(reply, "ratelimit", margin=1)

    def login_request(self, expired: Session | None) -> Request | None:
        if self.service.anonymous:
            return None
        if expired and expired.refresh:
            path = "/xrpc/com.atproto.server.refreshSession"
            return Request("refresh", "all", path, method="POST", bearer=expired.refresh)
        login = {"identifier": self._identifier, "password": self._password}
        path = "/xrpc/com.atproto.server.createSession"
        return Request("login", "login", path, method="POST", json=login)

    def parse_login(self, reply: Reply) -> Session:
        if reply.status != 200:
            error = error_of(reply)
            if reply.status == 400 and decode(replies.FAILURE, reply).error.startswith("Account"):
                error = AccessDenied("the Bluesky account of this login is not active")
            raise error
        login = decode(replies.LOGIN, reply)
        return Session(login.access_jwt, login.refresh_jwt)

    def _opted_out(self, actor: Actor) -> Profile | None:
        """All that is kept of an account that this viewer should not see. The server shows it."""
        if actor.labels and self.service.anonymous and actor.opted_out:
            return Profile(actor.did, unreadable="opted out")
        return None

    def _detailed(self, actor: DetailedActor) -> Profile:
        fields: dict[str, FieldValue] = {
            "name": actor.display_name,
            "verified": bool(actor.verification and actor.verification.verified_status == "valid"),
            "created_at": actor.created_at and actor.created_at[:10],
            "posts": actor.posts_count,
        }
        followers, following = max(0, actor.followers_count), max(0, actor.follows_count)
        profile = Profile(actor.did, actor.handle, followers, following, None, fields)
        return self._opted_out(actor) or profile


def _actor(typed: str) -> str:
    """The DID or handle in what was typed. As in the app, "ann" is short for ann.bsky.social."""
    if found := _START.fullmatch(as_pasted(typed)):
        name = found[1] or found[2]
        if re.fullmatch(DID, name):
            return name
        handle = name.lower() if "." in name else f"{name.lower()}.bsky.social"
        if len(handle) <= 253 and _HANDLE.fullmatch(handle):
            return handle
    raise BadInput(f"the start account {typed!r} is not a Bluesky handle, DID or profile URL")
