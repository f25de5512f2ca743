"""The fakes as tweepy and the atproto SDK see them, which were written for the real services."""

import pytest
import tweepy
from requests.adapters import HTTPAdapter

from adapters.bluesky.fake import FakeBluesky
from adapters.fake.mock import mock_network
from adapters.fake.network import Status
from adapters.fake.options import Limits
from adapters.x.fake import FakeX
from tests.support.fakes import fake_in_thread

PRIVATE, SUSPENDED = 1, 2


@pytest.fixture
def network():
    network = mock_network(2000)
    network.set_status(PRIVATE, Status.PRIVATE)
    network.set_status(SUSPENDED, Status.SUSPENDED)
    return network


def listed_followers(fake):
    followers = fake.network.graph.followers[0]
    return [fake.id_of(n) for n in followers[fake.network.status[followers] <= Status.PRIVATE]]


class ToLoopback(HTTPAdapter):
    """Tweepy's host cannot be set, so every URL is rewritten before it is sent."""

    def __init__(self, url):
        super().__init__()
        self.url = url

    def send(self, request, **options):
        request.url = self.url + request.path_url
        return super().send(request, **options)


def tweepy_client(fake, token="token"):
    client = tweepy.Client(token)
    client.session.trust_env = False
    client.session.mount("https://", ToLoopback(fake.url))
    return client


def test_tweepy_reads_lists_profiles_and_errors(network):
    with fake_in_thread(FakeX(network)) as fake:
        client = tweepy_client(fake)
        pages = tweepy.Paginator(client.get_users_followers, "1", max_results=40)
        assert [str(user.id) for user in pages.flatten()] == listed_followers(fake)
        assert fake.requests["followers"] > 2

        assert client.get_user(username="USER1").data.public_metrics is None
        fields = ["public_metrics", "protected", "created_at", "location"]
        found = client.get_users(ids=[1, 2, 3, 999_999], user_fields=fields)
        hub, private = found.data
        assert hub.public_metrics["followers_count"] == network.graph.followers.lengths[0]
        assert hub.created_at.date() == network.traits["created_at"][0]
        assert (hub.protected, private.protected) == (False, True)
        assert [error["title"] for error in found.errors] == ["Forbidden", "Not Found Error"]

        refused = client.get_users_following(2)
        assert (refused.data, refused.errors[0]["title"]) == (None, "Authorization Error")
        with pytest.raises(tweepy.BadRequest, match="max_results"):
            client.get_users_following(1, max_results=1001)


def test_tweepy_meets_a_limit_for_each_token_and_endpoint(network):
    with fake_in_thread(FakeX(network, Limits(limit=1, window=900, token=("a", "b")))) as fake:
        first, second = tweepy_client(fake, "a"), tweepy_client(fake, "b")
        first.get_users_following(1)
        with pytest.raises(tweepy.TooManyRequests) as refused:
            first.get_users_following(1)
        assert 800 < refused.value.reset_time - fake.now() <= 900
        assert first.get_users_followers(1).data
        assert second.get_users_following(1).data
        with pytest.raises(tweepy.Unauthorized):
            tweepy_client(fake, "c").get_users_following(1)


def test_the_atproto_sdk_logs_in_and_reads_lists_profiles_and_errors(network, monkeypatch):
    from atproto import Client
    from atproto.exceptions import AtProtocolError, BadRequestError, UnauthorizedError

    monkeypatch.setenv("no_proxy", "*")
    with fake_in_thread(FakeBluesky(network, Limits(token=("app-password",)))) as fake:
        client = Client(base_url=fake.url)
        pages = [client.get_followers("user1.bsky.social", limit=40)]
        while pages[-1].cursor:
            pages.append(client.get_followers("did:plc:1", pages[-1].cursor, limit=40))
        assert [actor.did for page in pages for actor in page.followers] == listed_followers(fake)
        assert client.get_follows("did:plc:1").follows
        assert client.resolve_handle("user1.bsky.social").did == "did:plc:1"

        hub, private = client.get_profiles([f"did:plc:{n}" for n in (1, 2, 3, 999_999)]).profiles
        assert hub.followers_count == network.graph.followers.lengths[0]
        assert [label.val for label in private.labels] == ["!no-unauthenticated"]
        with pytest.raises(BadRequestError) as refused:
            client.get_profile("did:plc:3")
        assert refused.value.response.content.error == "AccountTakedown"

        with pytest.raises(UnauthorizedError):
            client.login("ann.test", "wrong")
        # The SDK refreshes a session that has under 15 minutes left before each call.
        fake.faults = fake.faults.model_copy(update={"token_lifetime": 60})
        assert client.login("ann.test", "app-password").did == fake.id_of(fake.shown.hub)
        assert fake.requests["refresh"] == 1

        fake.faults = fake.faults.model_copy(update={"stray_429s": 1})
        with pytest.raises(AtProtocolError) as refused:
            client.get_followers("did:plc:1", pages[0].cursor)
        assert refused.value.response.headers["ratelimit-policy"] == "100000;w=60"
        assert refused.value.response.content.error == "RateLimitExceeded"
