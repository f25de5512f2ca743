"""Who may ask, and how often: tokens, sessions and rate-limit windows."""

import json
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

from adapters.fake.options import Limits


class Cause(Enum):
    BAD_TOKEN = auto()
    EXPIRED_TOKEN = auto()
    RATE_LIMIT = auto()
    SPENDING_CAP = auto()
    EXPIRED_CURSOR = auto()
    JUNK_CURSOR = auto()
    BAD_PARAMETER = auto()
    NO_ROUTE = auto()


class Refusal(Exception):
    """A request that fails. Each API spells the cause in its own way."""

    def __init__(self, cause: Cause, parameter: str = "") -> None:
        self.cause = cause
        self.parameter = parameter


@dataclass(slots=True)
class Window:
    limit: int
    seconds: int
    reset: float
    used: int = 0

    @property
    def remaining(self) -> int:
        return max(0, self.limit - self.used)


class Gate:
    def __init__(self) -> None:
        self._revoked = False
        self._windows: dict[tuple[str, str], Window] = {}
        self._expiries: dict[str, float] = {}
        self._serials = count()

    def revoke(self) -> None:
        """Refuse all credentials until `restore`."""
        self._revoked = True

    def restore(self) -> None:
        self._revoked = False

    def expire_sessions(self, scope: str = "access") -> None:
        """End every session's "access" token, or its "refresh" token."""
        for token in list(self._expiries):
            if token.endswith(_encode(scope)):
                del self._expiries[token]

    def check_secret(self, secret: str | None, limits: Limits) -> None:
        if self._revoked or not secret or (limits.token and secret not in limits.token):
            raise Refusal(Cause.BAD_TOKEN)

    def check_session(self, token: str | None, scope: str, now: float) -> None:
        if self._revoked or (token and not token.endswith(_encode(scope))):
            raise Refusal(Cause.BAD_TOKEN)
        if token and self._expiries.get(token, now) <= now:
            raise Refusal(Cause.EXPIRED_TOKEN)

    def issue(self, subject: str, scope: str, now: float, lifetime: float) -> str:
        """A JSON Web Token, since clients read its expiry. The scope stands in for a signature."""
        claims = {"sub": subject, "scope": scope, "iat": int(now), "exp": int(now + lifetime)}
        claims["jti"] = str(next(self._serials))
        token = ".".join(map(_encode, ({"typ": "JWT", "alg": "none"}, claims, scope)))
        self._expiries[token] = now + lifetime
        return token

    def window(self, payer: str, bucket: str, limit: int, seconds: int, now: float) -> Window:
        """The current window of a bucket. One opens with the first request after the last."""
        window = self._windows.get((payer, bucket))
        if window is None or now >= window.reset:
            window = self._windows[payer, bucket] = Window(limit, seconds, now + seconds)
        return window


def _encode(part: object) -> str:
    return urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=")
