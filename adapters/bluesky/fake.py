"""A server that speaks Bluesky's API, both as the public host and as a user's own."""

import re
from functools import cached_property, partial
from math import ceil

import msgspec
from aiohttp import web

from adapters.bluesky.replies import DID, OPT_OUT
from adapters.fake.gate import Cause, Refusal, Window
from adapters.fake.listener import Answer, Route
from adapters.fake.network import Status
from adapters.fake.server import FakeApi, page_size
from crawler.accounts import Side

_DID_PREFIX, _DOMAIN = "did:plc:", ".bsky.social"
_ACTOR = re.compile(rf"{DID}|[a-zA-Z0-9-]+(\.[a-zA-Z0-9-]+)+")
_LOGIN_LIMIT = (30, 300)
_REFRESH_LIFETIME = 90 * 86_400

_REFUSED = {
    Cause.BAD_TOKEN: (401, "AuthenticationRequired", "Invalid identifier or password"),
    Cause.EXPIRED_TOKEN: (400, "ExpiredToken", "Token has expired"),
    Cause.RATE_LIMIT: (429, "RateLimitExceeded", "Rate Limit Exceeded"),
    Cause.SPENDING_CAP: (402, "PaymentRequired", "No credit left"),
    Cause.EXPIRED_CURSOR: (400, "InvalidRequest", "Malformed cursor"),
    Cause.JUNK_CURSOR: (500, "InternalServerError", "Internal Server Error"),
    Cause.BAD_PARAMETER: (400, "InvalidRequest", "Invalid params"),
    Cause.NO_ROUTE: (501, "MethodNotImplemented", "Method Not Implemented"),
}


class _Login(msgspec.Struct):
    identifier: str
    password: str


class FakeBluesky(FakeApi):
    """All clients and all endpoints share one limit, as they do behind one address."""

    real_limit = (3000, 300)
    needs_token = False

    def id_of(self, number: int) -> str:
        return _DID_PREFIX + self.shown.directory.id(number)

    def number_of(self, account_id: str) -> int | None:
        return self.shown.directory.by_id(account_id.removeprefix(_DID_PREFIX))

    def handle_of(self, number: int) -> str:
        return self.shown.directory.handle(number).lower().replace("_", "-") + _DOMAIN

    def route(self, path: str) -> Route | None:
        return self._routes.get(path.removeprefix("/xrpc/"))

    def admit(self, route: Route, token: str | None) -> Window:
        if route.endpoint == "login":
            return self.gate.window("", route.bucket, *_LOGIN_LIMIT, self.now())
        if route.endpoint == "refresh":
            self.gate.check_session(token or "none", "refresh", self.now())
        else:
            self.gate.check_session(token, "access", self.now())
        return self.gate.window("", route.bucket, *self.allowance(), self.now())

    def quota_headers(self, window: Window, status: int) -> dict[str, str]:
        headers = {
            "RateLimit-Limit": str(window.limit),
            "RateLimit-Remaining": str(window.remaining),
            "RateLimit-Reset": str(int(window.reset)),
            "RateLimit-Policy": f"{window.limit};w={window.seconds}",
        }
        if status == 429:
            headers["Retry-After"] = str(ceil(window.reset - self.now()))
        return headers

    def refuse(self, refusal: Refusal) -> Answer:
        status, error, message = _REFUSED[refusal.cause]
        return status, {"error": error, "message": f"{message} {refusal.parameter}".strip()}

    def describe(self, number: int, fields: str) -> object:
        shown, did, traits = self.shown, self.id_of(number), self.shown.traits(number)
        name = shown.directory.handle(number).capitalize()
        actor: dict[str, object] = {"did": did, "handle": self.handle_of(number)}
        actor |= {"displayName": name, "labels": []}
        if shown.status(number) is Status.PRIVATE:
            uri = f"at://{did}/app.bsky.actor.profile/self"
            label = {"src": did, "uri": uri, "val": OPT_OUT, "cts": "2026-01-01T00:00:00.000Z"}
            actor["labels"] = [label]
        if "created_at" in traits:
            actor["createdAt"] = f"{traits['created_at']}T00:00:00.000Z"
        if traits.get("verified"):
            statuses = {"verifiedStatus": "valid", "trustedVerifierStatus": "none"}
            actor["verification"] = {"verifications": [], **statuses}
        if fields == "counts":
            actor["followersCount"] = shown.count(number, Side.FOLLOWERS)
            actor["followsCount"] = shown.count(number, Side.FOLLOWING)
            actor["postsCount"] = traits.get("posts", 0)
        return actor

    @cached_property
    def _routes(self) -> dict[str, Route]:
        following, followers = (partial(self._list, side) for side in Side)
        return {
            "app.bsky.graph.getFollows": Route("following", "all", following),
            "app.bsky.graph.getFollowers": Route("followers", "all", followers),
            "app.bsky.actor.getProfiles": Route("lookup", "all", self._get_profiles),
            "app.bsky.actor.getProfile": Route("start", "all", self._get_profile),
            "com.atproto.identity.resolveHandle": Route("start", "all", self._resolve_handle),
            "com.atproto.server.createSession": Route("login", "login", self._create_session),
            "com.atproto.server.refreshSession": Route("refresh", "all", self._session),
        }

    def _list(self, side: Side, request: web.BaseRequest, _: bytes) -> Answer:
        size, actor = page_size(request, "limit", 50, 100), request.query.get("actor", "")
        if (number := self._find_active(actor)) is None:
            return _invalid(f"Actor not found: {actor}")
        members, cursor = self.page(number, side, request.query.get("cursor"), size)
        name = "follows" if side is Side.FOLLOWING else "followers"
        body = {"subject": self.renderer("")(number), name: self.profiles(members, "")}
        return 200, body | {"cursor": cursor} if cursor else body

    def _get_profiles(self, request: web.BaseRequest, _: bytes) -> Answer:
        actors = request.query.getall("actors", [])
        if not 1 <= len(actors) <= 25:
            raise Refusal(Cause.BAD_PARAMETER, "actors")
        found = [number for number in map(self._find_active, actors) if number is not None]
        return 200, {"profiles": self.profiles(found, "counts")}

    def _get_profile(self, request: web.BaseRequest, _: bytes) -> Answer:
        number = self._find(request.query.get("actor", ""))
        if self.shown.status(number) is Status.SUSPENDED:
            return 400, {"error": "AccountTakedown", "message": "Account has been suspended"}
        if number is None or self.shown.status(number) is Status.GONE:
            return _invalid("Profile not found")
        return 200, self.profiles([number], "counts")[0]

    def _resolve_handle(self, request: web.BaseRequest, _: bytes) -> Answer:
        if (number := self._find_active(request.query.get("handle", ""))) is None:
            return _invalid("Unable to resolve handle")
        return 200, {"did": self.id_of(number)}

    def _create_session(self, request: web.BaseRequest, body: bytes) -> Answer:
        try:
            login = msgspec.json.decode(body, type=_Login)
        except (msgspec.DecodeError, UnicodeDecodeError):
            raise Refusal(Cause.BAD_PARAMETER, "body") from None
        self.gate.check_secret(login.password, self.limits)
        return self._session(request, body)

    def _session(self, *_: object) -> Answer:
        """Any name logs in, as the hub. With no `didDoc`, a client stays on this host."""
        did, now = self.id_of(self.shown.hub), self.now()
        return 200, {
            "did": did,
            "handle": self.handle_of(self.shown.hub),
            "accessJwt": self.gate.issue(did, "access", now, self.faults.token_lifetime),
            "refreshJwt": self.gate.issue(did, "refresh", now, _REFRESH_LIFETIME),
        }

    def _find(self, actor: str) -> int | None:
        if not _ACTOR.fullmatch(actor):
            raise Refusal(Cause.BAD_PARAMETER, "actor")
        if actor.startswith("did:"):
            return self.number_of(actor)
        return self.shown.directory.by_handle(actor.lower().removesuffix(_DOMAIN).replace("-", "_"))

    def _find_active(self, actor: str) -> int | None:
        number = self._find(actor)
        return number if self.shown.status(number) <= Status.PRIVATE else None


def _invalid(message: str) -> Answer:
    return 400, {"error": "InvalidRequest", "message": message}
