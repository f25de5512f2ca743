"""Replies written from X's documentation, apart from the fake server."""

import json

import pytest

from adapters.x.client import XAdapter
from crawler.accounts import Profile, Side
from crawler.errors import BadInput
from crawler.fetching.adapter import (
    AccessDenied,
    Credentials,
    CursorExpired,
    Page,
    PassingError,
    RateLimited,
    Reply,
    SpendingCap,
)

TOKEN = "AAAA%2Fs3cret"
X = XAdapter(Credentials(TOKEN))
ANN = {
    "id": "9007199254740993",
    "name": "Ann",
    "username": "ann",
    "protected": False,
    "verified": True,
    "created_at": "2013-12-14T04:35:55.000Z",
    "public_metrics": {"followers_count": 12, "following_count": 7, "tweet_count": 3},
}
HUGE = {"followers_count": 10**30, "following_count": 7}


def reply(body, status=200):
    return Reply(status, {}, json.dumps(body).encode())


def problem(kind, host="api.x.com", **more):
    about = {"resource_id": "42", "value": "42", "resource_type": "user"}
    return {"type": f"https://{host}/2/problems/{kind}", "title": "Error"} | about | more


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("12", "12"),
        ("9007199254740993", "9007199254740993"),
        ("@12", "by/username/12"),
        ("Ann_B", "by/username/Ann_B"),
        (" @ann\u00a0", "by/username/ann"),
        ("\u202a@ann\u202c", "by/username/ann"),
        ("x.com/12", "by/username/12"),
        ("https://x.com/ann?s=21&t=a_b", "by/username/ann"),
        ("<https://X.com/ann/>", "by/username/ann"),
        ("https://mobile.twitter.com/@ann/followers", "by/username/ann"),
        ("http://twitter.com/#!/ann", "by/username/ann"),
        ("https://x.com/ann/status/1234", "by/username/ann"),
        ("https://x.com/i/user/12", "12"),
        ("https://twitter.com/intent/user?user_id=12", "12"),
        ("https://x.com/intent/follow?lang=en&screen_name=ann", "by/username/ann"),
    ],
)
def test_a_start_as_people_paste_it(typed, path):
    assert X.start_request(typed).path == f"/2/users/{path}"


@pytest.mark.parametrize(
    "typed",
    ["@", "ann.bsky.social", "https://example.test/ann", "x.com/i/lists/5", "9" * 19, "9.007e15"],
)
def test_what_is_no_account_is_refused(typed):
    with pytest.raises(BadInput, match="not an X id"):
        X.start_request(typed)


def test_it_says_where_a_missing_token_goes():
    with pytest.raises(BadInput, match="PASTWALK_TOKEN"):
        XAdapter(Credentials())


def test_a_page_keeps_ids_counts_and_fields():
    page = X.parse_list(reply({"data": [ANN], "meta": {"result_count": 1, "next_token": "N" * 16}}))
    fields = {"name": "Ann", "verified": True, "location": None, "created_at": "2013-12-14"}
    ann = Profile("9007199254740993", "ann", 12, 7, fields=fields | {"posts": 3})
    assert page == Page([ann], "N" * 16)


def test_an_id_stays_within_its_path_segment():
    assert X.list_request("../a?b", Side.FOLLOWERS, None).path == "/2/users/..%2Fa%3Fb/followers"


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (problem("resource-not-found"), "gone"),
        (problem("resource-not-found", host="api.twitter.com"), "gone"),
        (problem("resource-not-found", detail="Could not find user: [suspended]."), "gone"),
        (problem("resource-not-found", detail="User has been suspended: [42]."), "suspended"),
        (problem("resource-unavailable", detail="User has been suspended"), "suspended"),
        (problem("not-authorized-for-resource"), "protected"),
    ],
)
def test_each_way_to_say_that_an_account_cannot_be_read(error, reason):
    for answer in (reply({"errors": [error]}), reply({"errors": [error]}, 404), reply(error, 404)):
        assert X.parse_start(answer).unreadable == reason
        assert X.parse_list(answer).unreadable == reason
        assert X.parse_lookup(["42"], answer) == [Profile("42", unreadable=reason)]


def test_errors_beside_data_spoil_nothing():
    answer = reply({"data": [ANN], "errors": [problem("resource-not-found")]})
    assert [entry.id for entry in X.parse_list(answer).entries] == [ANN["id"]]
    assert [p.unreadable for p in X.parse_lookup(["42", ANN["id"]], answer)] == ["gone", None]


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (429, {"errors": [{"code": 88, "message": "Rate limit exceeded"}]}, RateLimited),
        (429, {"title": "Too Many Requests", "type": "about:blank"}, RateLimited),
        (429, problem("usage-capped"), SpendingCap),
        (402, problem("credits"), SpendingCap),
        (402, problem("credits-depleted"), SpendingCap),
        (401, {"title": "Unauthorized", "detail": TOKEN, "type": "about:blank"}, AccessDenied),
        (403, problem("client-forbidden", detail=TOKEN), AccessDenied),
        (400, {"errors": [{"parameters": {"pagination_token": ["a"]}}]}, CursorExpired),
        (400, problem("invalid-request", detail=TOKEN), PassingError),
        (404, {"title": "Not Found", "type": "about:blank"}, PassingError),
        (500, {"errors": [problem("resource-not-found")]}, PassingError),
        (200, {"errors": [problem("something-new")]}, PassingError),
        (200, {"errors": [problem("something-new")], "meta": {"result_count": 0}}, PassingError),
        (200, {"errors": [problem("resource-not-found", resource_type="tweet")]}, PassingError),
        (200, {"data": [ANN | {"public_metrics": HUGE}]}, PassingError),
        (200, {"meta": {"result_count": 5}}, PassingError),
        (200, {"data": [ANN | {"id": 9007199254740993}]}, PassingError),
    ],
)
def test_a_reply_that_is_no_answer(status, body, error):
    for parse in (X.parse_start, X.parse_list, lambda answer: X.parse_lookup(["42"], answer)):
        with pytest.raises(error) as raised:
            parse(reply(body, status))
        assert TOKEN not in str(raised.value)


def test_a_lookup_that_skips_an_id_or_its_counts_is_asked_again():
    with pytest.raises(PassingError):
        X.parse_lookup([ANN["id"], "42"], reply({"data": [ANN]}))
    with pytest.raises(PassingError):
        X.parse_lookup(["42"], reply({"data": [{"id": "42", "username": "bo"}]}))


@pytest.mark.parametrize("reset", ["soon", "nan", "inf", ""])
def test_a_nonsense_quota_is_no_quota(reset):
    headers = {"limit": "300", "remaining": "299", "reset": reset}
    named = {f"x-rate-limit-{name}": value for name, value in headers.items()}
    assert X.quota(Reply(200, named, b"")) is None
