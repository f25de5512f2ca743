"""Faults of transport, quota and paging may cost requests and time, but never change a byte."""

import pytest

from adapters.fake.mock import mock_network
from adapters.fake.options import Faults, Limits

pytestmark = pytest.mark.looptime

SIZE, PAGE = 1500, 25
WIRE = {"resets": 0.05, "stalls": 0.01, "cut_bodies": 0.05, "garbage": 0.05, "server_errors": 0.05}
PAGING = {
    "short_pages": 0.3,
    "empty_pages": 0.2,
    "repeats": 0.3,
    "looping_cursors": 0.2,
    "expiring_cursors": 0.2,
}
QUOTA = {"stray_429s": 0.03, "shared_limit": 0.3}
TIGHT = {"limit": 100, "window": 10}

_clean_runs = {}


async def run(service, limits=None, faults=None):
    limits, faults = Limits(page_size=PAGE, **limits or {}), Faults(**faults or {})
    async with service.fake(mock_network(SIZE), limits, faults) as fake:
        result = await service.sample(fake, tolerance=0.25)
    assert result.manifest["left_out"]["dropped_lists"] == []
    return result, fake


async def assert_as_clean(service, result):
    if service.api not in _clean_runs:
        _clean_runs[service.api], _ = await run(service)
    clean = _clean_runs[service.api]
    assert not clean.manifest["exact"], "a network that is read whole would prove little"
    assert result.files()["samples.csv"] == clean.files()["samples.csv"]
    for key in ("left_out", "accounts_read", "bias_estimate"):
        assert result.manifest[key] == clean.manifest[key]
    return clean.manifest["requests"]


@pytest.mark.parametrize(
    ("limits", "faults"),
    [
        pytest.param({}, WIRE, id="wire"),
        pytest.param({}, {"oversized": 0.005}, id="oversized"),
        pytest.param({}, PAGING, id="paging"),
        pytest.param({}, {"outage_after": 150, "outage_seconds": 900}, id="outage"),
        pytest.param(TIGHT, QUOTA, id="quota"),
        pytest.param(TIGHT | {"headers": False}, {}, id="undeclared limit"),
        pytest.param(TIGHT, WIRE | PAGING | QUOTA | {"clock_skew": -4000}, id="all at once"),
    ],
)
async def test_faults_cost_requests_and_nothing_else(service, limits, faults):
    result, fake = await run(service, limits, faults)
    assert result.manifest["requests"] > await assert_as_clean(service, result)
    assert result.manifest["requests"] == fake.requests.total()


@pytest.mark.parametrize(
    ("service", "skew"), [("x", 3600), ("bluesky", -3600)], indirect=["service"]
)
async def test_a_server_clock_that_is_off_causes_no_429_and_no_needless_wait(service, skew):
    result, fake = await run(service, TIGHT | {"latency": 0.1}, {"clock_skew": skew})
    await assert_as_clean(service, result)
    assert set(fake.statuses) == {200}
    windows = fake.requests.total() / TIGHT["limit"]
    assert fake.log[-1].time - fake.log[0].time < (windows + 1) * (TIGHT["window"] + 3)
