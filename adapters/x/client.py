"""The adapter for the X API, version 2."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from adapters.common import as_pasted, quota_from, status_error
from adapters.x.replies import MANY_USERS, ONE_USER, User, read_answer
from crawler.accounts import Profile, Side
from crawler.errors import BadInput
from crawler.fetching.adapter import Credentials, Page, Quota, Reply, Request, Service, Session
from crawler.supply import Paging

_FIELDS = ("user.fields", "created_at,location,protected,public_metrics,verified")
_BUCKETS = ("following", "followers", "lookup", "start", "start_by_name")

_SITE = r"(?:https?://)?(?:www\.|mobile\.|m\.)?(?:x|twitter)\.com/(?:#!/)?"
_REST = r"(?:[/?#&].*)?"
_NAME = r"(?P<name>\w{1,15})"
_ID = r"(?P<id>\d{1,19})"
# Bare digits are an id; an all-digit handle needs its @.
_START_FORMS = [
    re.compile(form, re.ASCII | re.IGNORECASE)
    for form in (
        _ID,
        rf"@?{_NAME}",
        rf"{_SITE}(?:i/user/|intent/\w+\?(?:.*&)?user_id=){_ID}{_REST}",
        rf"{_SITE}intent/\w+\?(?:.*&)?screen_name={_NAME}{_REST}",
        rf"{_SITE}(?!(?:i|intent|home|explore|search|hashtag)\b)@?{_NAME}{_REST}",
    )
]


class XAdapter:
    """Takes a bearer token. Every list entry carries its counts, and is billed."""

    service = Service(
        url="https://api.x.com",
        real_hosts=("x.com", "twitter.com"),
        paging=Paging(page_size=1000, lookup_size=100, counts_in_lists=True),
        viewer="public",
        published_rates=dict.fromkeys(_BUCKETS, 300 / 900),
        entry_price=0.01,
        forbids_size=True,
    )

    def __init__(self, credentials: Credentials) -> None:
        if not credentials.token:
            raise BadInput("the X API needs a bearer token: set PASTWALK_TOKEN or --token-file")

    def start_request(self, typed: str) -> Request:
        pasted = as_pasted(typed)
        match = next(filter(None, (form.fullmatch(pasted) for form in _START_FORMS)), None)
        if match and match.lastgroup == "name":
            path = f"/2/users/by/username/{match['name']}"
            return Request("start", "start_by_name", path, [_FIELDS])
        if match and int(match["id"]) < 2**63:
            return Request("start", "start", f"/2/users/{match['id']}", [_FIELDS])
        raise BadInput(f"the start account {typed!r} is not an X id, @handle or profile URL")

    def parse_start(self, reply: Reply) -> Profile:
        answer = read_answer(ONE_USER, reply)
        if answer.data:
            return _with_counts(answer.data, reply)
        if reason := answer.refusal:
            return Profile("", unreadable=reason)
        raise status_error(reply)

    def list_request(self, account_id: str, side: Side, cursor: str | None) -> Request:
        endpoint = side.name.lower()
        query = [("max_results", "1000"), _FIELDS]
        if cursor:
            query.append(("pagination_token", cursor))
        path = f"/2/users/{quote(account_id, safe='')}/{endpoint}"
        return Request(endpoint, endpoint, path, query)

    def parse_list(self, reply: Reply) -> Page:
        answer = read_answer(MANY_USERS, reply)
        users, meta = answer.data or [], answer.meta
        if not users and not meta.next_token:
            if reason := answer.refusal:
                return Page((), unreadable=reason)
            if answer.problems or (answer.data is None and meta.result_count is None):
                raise status_error(reply)
        if len(users) < (meta.result_count or 0) and not answer.refusal:
            raise status_error(reply)
        return Page([user.profile() for user in users], meta.next_token or None)

    def lookup_request(self, account_ids: Sequence[str]) -> Request:
        return Request("lookup", "lookup", "/2/users", [("ids", ",".join(account_ids)), _FIELDS])

    def parse_lookup(self, account_ids: Sequence[str], reply: Reply) -> list[Profile]:
        answer = read_answer(MANY_USERS, reply)
        found = {}
        for problem in answer.problems:
            if reason := problem.unreadable:
                account_id = problem.resource_id or str(problem.value)
                found[account_id] = Profile(account_id, unreadable=reason)
        found |= {user.id: _with_counts(user, reply) for user in answer.data or ()}
        # X accounts for every id, so silence about one does not mean that it is gone.
        if not found.keys() >= set(account_ids):
            raise status_error(reply)
        return [found[account_id] for account_id in account_ids]

    def quota(self, reply: Reply) -> Quota | None:
        return quota_from(reply, "x-rate-limit")

    def login_request(self, expired: Session | None) -> None:  # noqa: ARG002
        return None

    def parse_login(self, reply: Reply) -> Session:
        raise status_error(reply)


def _with_counts(user: User, reply: Reply) -> Profile:
    if user.public_metrics is None and not user.protected:
        raise status_error(reply)
    return user.profile()
