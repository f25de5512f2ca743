"""The guards are pure, so the real hosts are named here and never called."""

import pytest

from adapters.bluesky.fake import FakeBluesky
from crawler.errors import BadInput
from crawler.fetching.site import Site
from crawler.settings import Access
from tests.support.engine import TOKEN, crawl, star


def site(api="x", token=TOKEN, **access):
    return Site(Access(api=api, **access), token)


@pytest.mark.parametrize("url", [None, "https://API.X.com./", "https://api.twitter.com:443"])
def test_the_real_x_needs_a_budget_of_entries_and_names_its_price(url):
    with pytest.raises(BadInput, match="--max-entries"):
        site(url=url).check_budget(None)
    assert "at most $1,234.56" in site(url=url).check_budget(123_456)


def test_other_hosts_need_neither_budget_nor_contact():
    assert site(url="https://notx.com").check_budget(None) is None
    assert not site("bluesky", url="http://127.0.0.1:8000").is_real


def test_the_real_bluesky_needs_a_contact():
    with pytest.raises(BadInput, match="--contact"):
        site("bluesky")
    assert site("bluesky", contact="https://lab.example/crawl").is_real


@pytest.mark.parametrize("contact", ["me", "me@lab.example\r\nX: y", "zoë@lab.example", "a@b.c) x"])
def test_a_contact_is_one_email_address_or_url(contact):
    with pytest.raises(BadInput, match="contact"):
        site(contact=contact)


def test_a_token_crosses_no_network_in_the_clear_unless_allowed():
    with pytest.raises(BadInput, match="unencrypted"):
        site(url="http://fake.example:8000")
    with pytest.raises(BadInput, match="unencrypted"):
        site(url="http://api.x.com", allow_http=True)
    assert site(url="http://fake.example:8000", allow_http=True).token == TOKEN
    assert site("bluesky", url="http://fake.example:8000").token is None


def test_bad_names_and_tokens():
    with pytest.raises(BadInput, match="one of bluesky, x, not 'twitter'"):
        site("twitter")
    with pytest.raises(BadInput, match="one word"):
        site(token="two\nlines")


def test_records_follow_the_viewer_and_quota_follows_the_credential():
    assert site(token="one").scope == site(token="two").scope != site(url="http://[::1]:1").scope
    assert site(token="one").fingerprint != site(token="two").fingerprint
    one, two, other, nobody = (
        site("bluesky", password, identifier=name, url="http://localhost:1")
        for name, password in (("me", "one"), ("me", "two"), ("you", "one"), (None, "one"))
    )
    assert one.fingerprint == two.fingerprint != other.fingerprint
    assert len({one.scope, other.scope, nobody.scope}) == 3


async def test_an_anonymous_crawl_names_the_product_and_contact_and_sends_no_token():
    async with FakeBluesky(star(1)) as fake:
        await crawl(fake, contact="me@lab.example")
    [(agent, token)] = {(call.user_agent, call.token) for call in fake.log}
    assert agent.startswith("pastwalk/")
    assert (agent.split()[1], token) == ("(+me@lab.example)", None)
