import unittest
from contextlib import suppress

import pytest
from msgspec.structs import replace

from adapters import conformance
from adapters.bluesky.client import BlueskyAdapter
from adapters.bluesky.fake import FakeBluesky
from adapters.x.client import XAdapter
from adapters.x.fake import FakeX
from crawler.fetching.adapter import Credentials, Page, PassingError


class TestX(conformance.Suite):
    adapter, fake = XAdapter, FakeX


class TestBlueskyAnonymously(conformance.Suite):
    adapter, fake = BlueskyAdapter, FakeBluesky


class TestBlueskyLoggedIn(conformance.Suite):
    adapter, fake = BlueskyAdapter, FakeBluesky
    credentials = Credentials("abcd-efgh-ijkl-mnop", "ann.bsky.social")
    reads_private = True


class TakesDamageForNoLinks(BlueskyAdapter):
    def parse_list(self, reply):
        with suppress(PassingError):
            return super().parse_list(reply)
        return Page([])


class StopsAtAShortPage(BlueskyAdapter):
    def parse_list(self, reply):
        page = super().parse_list(reply)
        return page if len(page.entries) == 100 else replace(page, cursor=None)


class IgnoresTheOptOut(BlueskyAdapter):
    def _opted_out(self, _):
        return None


class TrustsARoundedReset(BlueskyAdapter):
    def quota(self, reply):
        quota = super().quota(reply)
        return quota and replace(quota, reset=quota.reset - 2)


@pytest.mark.parametrize(
    ("flawed", "check"),
    [
        (TakesDamageForNoLinks, "test_a_damaged_reply_says_nothing_about_any_account"),
        (StopsAtAShortPage, "test_only_a_missing_cursor_ends_a_list"),
        (IgnoresTheOptOut, "test_an_unreadable_account_is_only_an_id_and_a_reason"),
        (TrustsARoundedReset, "test_the_quota_counts_down_to_a_rate_limit"),
    ],
)
def test_the_suite_fails_a_flawed_adapter(flawed, check):
    class Flawed(conformance.Suite):
        adapter, fake = flawed, FakeBluesky

    result = unittest.TestResult()
    Flawed(check).run(result)
    assert not result.wasSuccessful()
