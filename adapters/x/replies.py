"""The bodies that X sends, and what its errors mean."""

from typing import Annotated, Generic, TypeVar

import msgspec

from adapters.common import Count, decode, status_error
from crawler.accounts import FieldValue, Profile
from crawler.fetching.adapter import AccessDenied, CursorExpired, Reply, SpendingCap

Data = TypeVar("Data")


class Metrics(msgspec.Struct, gc=False):
    followers_count: Count
    following_count: Count
    tweet_count: Count | None = None
    post_count: Count | None = None


class User(msgspec.Struct, gc=False):
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=19)]
    username: str = ""
    name: str | None = None
    protected: bool = False
    verified: bool | None = None
    location: str | None = None
    created_at: str | None = None
    public_metrics: Metrics | None = None

    def profile(self) -> Profile:
        if self.protected:
            return Profile(self.id, unreadable="protected")
        if (metrics := self.public_metrics) is None:
            return Profile(self.id, self.username)
        fields: dict[str, FieldValue] = {
            "name": self.name,
            "verified": self.verified,
            "location": self.location,
            "created_at": self.created_at and self.created_at[:10],
            "posts": metrics.tweet_count if metrics.post_count is None else metrics.post_count,
        }
        followers, following = metrics.followers_count, metrics.following_count
        if followers < 0 or following < 0:
            followers, following = max(0, followers), max(0, following)
        return Profile(self.id, self.username, followers, following, None, fields)


class Problem(msgspec.Struct):
    type: str = ""
    title: str = ""
    detail: str = ""
    resource_type: str = "user"
    resource_id: str = ""
    value: object = None
    parameter: str = ""
    parameters: dict[str, object] = {}

    @property
    def kind(self) -> str:
        # The type is a URL, whose host has changed over the years.
        return self.type.rpartition("/")[2]

    def blames(self, parameter: str) -> bool:
        return parameter == self.parameter or parameter in self.parameters

    @property
    def unreadable(self) -> str | None:
        """Why an account cannot be read, if that is what this problem says."""
        if self.resource_type != "user":
            return None
        if self.kind == "not-authorized-for-resource":
            return None if self.title.startswith("Field") else "protected"
        if self.kind in ("resource-not-found", "resource-unavailable"):
            # The detail quotes the name asked for, which may hold any word.
            said = self.detail.partition("[")[0]
            return "suspended" if "suspended" in said else "gone"
        return None


class Meta(msgspec.Struct):
    result_count: Count | None = None
    next_token: str | None = None


class Answer(Problem, Generic[Data]):
    """Any body. A problem comes at the top level, or in `errors`, even beside data."""

    data: Data | None = None
    meta: Meta = msgspec.field(default_factory=Meta)
    errors: list[Problem] = []

    @property
    def problems(self) -> list[Problem]:
        return [self, *self.errors] if self.type or self.title else self.errors

    @property
    def refusal(self) -> str | None:
        """Why the one account that was asked about cannot be read."""
        return next(filter(None, (problem.unreadable for problem in self.problems)), None)


ONE_USER = msgspec.json.Decoder(Answer[User])
MANY_USERS = msgspec.json.Decoder(Answer[list[User]])


def read_answer(decoder: msgspec.json.Decoder[Answer[Data]], reply: Reply) -> Answer[Data]:
    """The body of a reply that holds data or speaks of accounts. Any other raises."""
    answer = decode(decoder, reply)
    if reply.status == 200 and not answer.problems:
        return answer
    kinds = {problem.kind for problem in answer.problems}
    if "usage-capped" in kinds:
        raise SpendingCap("the X project has reached its usage cap")
    if kinds & {"credits", "credits-depleted"}:
        raise SpendingCap("the X account has no credit left")
    if reply.status in (200, 400) and any(p.blames("pagination_token") for p in answer.problems):
        raise CursorExpired("X no longer takes this pagination token")
    if reply.status == 200 or (reply.status in (403, 404) and answer.refusal):
        return answer
    if reply.status == 403 and answer.problems:
        raise AccessDenied("X does not let this token's app call this endpoint (HTTP 403)")
    raise status_error(reply)
