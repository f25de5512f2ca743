"""Replies written from Bluesky's lexicons, apart from the fake server."""

import json

import pytest

from adapters.bluesky.client import BlueskyAdapter
from crawler.accounts import Profile
from crawler.errors import BadInput
from crawler.fetching.adapter import (
    AccessDenied,
    Credentials,
    Page,
    PassingError,
    RateLimited,
    Reply,
    TokenExpired,
)

ANONYMOUS = BlueskyAdapter(Credentials())
LOGGED_IN = BlueskyAdapter(Credentials("app-password", "@Ann.test"))
OPT_OUT = {"src": "did:plc:bbb", "val": "!no-unauthenticated"}
ANN = {"did": "did:plc:aaa", "handle": "ann.test"}
BO = {"did": "did:plc:bbb", "handle": "bo.test", "labels": [{"val": "bot"}, OPT_OUT]}


def reply(body, status=200):
    return Reply(status, {}, json.dumps(body).encode())


@pytest.mark.parametrize(
    ("typed", "actor"),
    [
        ("@Ann.Example.test ", "ann.example.test"),
        ("\u202a@ann.test\u202c", "ann.test"),
        ("ann", "ann.bsky.social"),
        ("@12", "12.bsky.social"),
        ("did:plc:aaa", "did:plc:aaa"),
        ("did:web:Ann.test", "did:web:Ann.test"),
        ("https://bsky.app/profile/ann.test", "ann.test"),
        ("bsky.app/profile/ann.test/followers?ref_src=embed", "ann.test"),
        ("https://bsky.app/profile/did%3Aplc%3Aaaa/post/3k", "did:plc:aaa"),
        ("https://ann.bsky.social/", "ann.bsky.social"),
        ("at://did:plc:aaa/app.bsky.actor.profile/self", "did:plc:aaa"),
    ],
)
def test_a_start_as_people_paste_it(typed, actor):
    assert ANONYMOUS.start_request(typed).query == [("actor", actor)]


@pytest.mark.parametrize(
    "typed",
    ["@", "ann_b", "ann@mail.test", "https://x.com/ann", "https://bsky.app/profile/", "did:plc:"],
)
def test_what_is_no_account_is_refused(typed):
    with pytest.raises(BadInput, match="not a Bluesky handle"):
        ANONYMOUS.start_request(typed)


def test_the_credentials_decide_the_host_and_the_viewer():
    assert (ANONYMOUS.service.url, ANONYMOUS.service.anonymous) == (
        "https://public.api.bsky.app",
        True,
    )
    assert (LOGGED_IN.service.url, LOGGED_IN.service.viewer) == ("https://bsky.social", "ann.test")
    assert BlueskyAdapter(Credentials("a token for X")).service == ANONYMOUS.service
    assert "ann" not in BlueskyAdapter(Credentials("password", "ann@mail.test")).service.viewer
    with pytest.raises(BadInput, match="app password"):
        BlueskyAdapter(Credentials(None, "ann.test"))


def test_the_opt_out_holds_only_without_a_login():
    listing = reply({"subject": ANN, "follows": [BO]})
    assert ANONYMOUS.parse_list(listing).entries == [Profile(BO["did"], unreadable="opted out")]
    assert LOGGED_IN.parse_list(listing).entries == [Profile(BO["did"], "bo.test")]
    own_list = reply({"subject": BO, "followers": [ANN], "cursor": "3k"})
    assert ANONYMOUS.parse_list(own_list) == Page((), unreadable="opted out")
    assert LOGGED_IN.parse_list(own_list).cursor == "3k"


def test_a_withdrawn_label_is_no_opt_out():
    withdrawn = BO | {"labels": [OPT_OUT | {"neg": True}]}
    assert ANONYMOUS.parse_start(reply(withdrawn)).unreadable is None


def test_a_profile_keeps_counts_and_fields():
    detail = {
        "displayName": "Ann",
        "createdAt": "2023-04-12T04:53:57.057Z",
        "verification": {"verifications": [], "verifiedStatus": "valid"},
        "followersCount": 12,
        "followsCount": 7,
        "postsCount": 3,
    }
    fields = {"name": "Ann", "verified": True, "created_at": "2023-04-12", "posts": 3}
    expected = Profile("did:plc:aaa", "ann.test", 12, 7, fields=fields)
    assert ANONYMOUS.parse_start(reply(ANN | detail)) == expected


@pytest.mark.parametrize(
    ("error", "message", "reason"),
    [
        ("InvalidRequest", "Profile not found", "gone"),
        ("InvalidRequest", "Actor not found: did:plc:cursor", "gone"),
        ("AccountTakedown", "", "suspended"),
        ("AccountDeactivated", "", "deactivated"),
    ],
)
def test_each_way_to_say_that_an_account_cannot_be_read(error, message, reason):
    answer = reply({"error": error, "message": message}, 400)
    assert ANONYMOUS.parse_start(answer).unreadable == reason
    assert ANONYMOUS.parse_list(answer).unreadable == reason


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (400, {"error": "ExpiredToken"}, TokenExpired),
        (401, {"error": "AuthenticationRequired"}, AccessDenied),
        (401, {"error": "AccountTakedown"}, AccessDenied),
        (401, {"error": "AuthFactorTokenRequired"}, AccessDenied),
        (429, {"error": "RateLimitExceeded"}, RateLimited),
        (400, {"error": "InvalidRequest", "message": "Invalid params"}, PassingError),
        (502, {"error": "InvalidRequest", "message": "Profile not found"}, PassingError),
        (200, {"subject": {"did": "did:plc:aaa", "handle": "ann.test"}}, PassingError),
        (200, {"accessJwt": "a\r\nb", "refreshJwt": "c"}, PassingError),
    ],
)
def test_a_reply_that_is_no_answer(status, body, error):
    parsers = [LOGGED_IN.parse_start, LOGGED_IN.parse_list, LOGGED_IN.parse_login]
    for parse in [*parsers, lambda answer: LOGGED_IN.parse_lookup(["did:plc:aaa"], answer)]:
        with pytest.raises(error):
            parse(reply(body, status))


def test_a_lookup_takes_repeats_but_not_the_answer_to_another_question():
    asked = ["did:plc:ccc", "did:plc:aaa"]
    found = ANONYMOUS.parse_lookup(asked, reply({"profiles": [ANN, ANN]}))
    assert [profile.unreadable for profile in found] == ["gone", None]
    with pytest.raises(PassingError):
        ANONYMOUS.parse_lookup(asked, reply({"profiles": [BO]}))
