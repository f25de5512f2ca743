"""A server that lies a little, or changes, leaves the sample uniform on the stated population."""

import numpy as np
import pytest
from scipy.stats import chisquare

from adapters.fake.mock import mock_network
from adapters.fake.network import Status
from adapters.fake.options import Faults, Limits

pytestmark = pytest.mark.looptime

SIZE = 1500
DRAWS = {"count": 600, "tolerance": 0.04}
LIES = Faults(wrong_counts=0.4, one_sided=0.15, huge_ids=True, endless_lists=0.01)
CHANGES = Faults(vanishing=0.05, churn=0.05)


def drawn(fake, result):
    return np.array([fake.number_of(draw.id) for draw in result.draws])


def uniformity(network, population, draws):
    """The p-value over groups by degree and by place, of the draws that fall in `population`."""
    degree = network.graph.neighbours.lengths
    bands = np.searchsorted(np.quantile(degree[population], [0.1, 0.3, 0.6, 0.9]), degree)
    groups = 2 * bands + (network.traits["location"] == network.traits["location"][0])
    observed = np.bincount(groups[draws[np.isin(draws, population)]], minlength=10)
    shares = np.bincount(groups[population], minlength=10) / len(population)
    return chisquare(observed, shares * observed.sum()).pvalue


async def test_wrong_counts_one_sided_links_and_huge_ids(service):
    network = mock_network(SIZE)
    async with service.fake(network, None, LIES) as fake:
        result = await service.sample(fake, **DRAWS)
        population, draws = fake.shown.population(0), drawn(fake, result)
    assert not result.manifest["exact"]
    assert [draw.id for draw in result.draws] == [fake.id_of(number) for number in draws]
    assert uniformity(network, population, draws) > 1e-4
    # Besides those, the core may know a few open accounts through a link that only it lists.
    assert np.isin(draws, population).mean() > 0.97
    assert set(network.status[draws]) == {Status.OPEN}
    dropped = result.manifest["left_out"]["dropped_lists"]
    assert {each["reason"] for each in dropped} == {"its cursors keep looping"}


async def test_accounts_and_follows_that_change_during_the_run(service):
    network = mock_network(SIZE)
    async with service.fake(network, None, CHANGES) as fake:
        hub = fake.shown.hub
        before, open_before = network.population(hub), network.status == Status.OPEN
        result = await service.sample(fake, start=fake.id_of(hub), concurrency=4, **DRAWS)
    draws, throughout = drawn(fake, result), np.intersect1d(before, network.population(hub))
    assert len(throughout) < len(before) - 20
    assert uniformity(network, throughout, draws) > 1e-4
    assert open_before[draws].all()
    assert "gone" in result.manifest["left_out"]["unreadable"]


@pytest.mark.parametrize("service", ["x"], indirect=True)
@pytest.mark.parametrize("method", ["rw", "bfs"])
async def test_the_same_check_rejects_a_biased_sampler(service, method):
    network = mock_network(SIZE)
    async with service.fake(network, None, LIES) as fake:
        options = {"burn_in": 20, "thinning": 1} if method == "rw" else {}
        result = await service.sample(fake, count=400, method=method, **options)
    assert uniformity(network, fake.shown.population(0), drawn(fake, result)) < 1e-6


async def test_a_giant_loses_its_list_unread_but_can_be_a_start_and_a_draw(service):
    network = mock_network(60)
    async with service.fake(network, None, Faults(giant=30_000_000)) as fake:
        giant = fake.id_of(fake.shown.hub)
        result = await service.sample(fake, start=giant, count=1500)
    size = 30_000_000 + network.graph.followers.lengths[fake.shown.hub]
    (dropped,) = result.manifest["left_out"]["dropped_lists"]
    assert (dropped["id"], dropped["side"], dropped["size"]) == (giant, "followers", size)
    assert f"{size:,}" in str(result)
    assert fake.entries < 2000
    assert set(drawn(fake, result)) >= set(fake.shown.population(fake.shown.hub))
    assert drawn(fake, result).max() < len(network)
    assert {draw.followers for draw in result.draws if draw.id == giant} == {size}


@pytest.mark.parametrize("service", ["x"], indirect=True)
async def test_a_giant_that_is_listed_but_never_read_is_reported_too(service):
    network = mock_network(60)
    async with service.fake(network, None, Faults(giant=30_000_000)) as fake:
        giant = fake.id_of(fake.shown.hub)
        fans = network.graph.followers[fake.shown.hub]
        start = fake.id_of(fans[network.status[fans] == Status.OPEN][-1])
        result = await service.sample(fake, start=start, count=2, method="bfs")
    assert not any(f"/{giant}/following" in call.target for call in fake.log)
    assert [each["id"] for each in result.manifest["left_out"]["dropped_lists"]] == [giant]


async def test_a_giant_whose_count_lies_is_dropped_at_the_page_cap(service):
    network, faults = mock_network(60), Faults(giant=30_000_000)
    async with service.fake(network, Limits(page_size=50), faults) as fake:
        fake.shown.count = lambda *_: 3
        result = await service.sample(fake, count=200, max_pages=5)
    (dropped,) = result.manifest["left_out"]["dropped_lists"]
    assert dropped["id"] == fake.id_of(fake.shown.hub)
    assert drawn(fake, result).max() < len(network)
    assert fake.requests["followers"] < len(network) + 5
