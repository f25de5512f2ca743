"""An edge list's size shows a region that a crawl would miss."""

import numpy as np
import pytest

import crawler
from crawler.jobs.graph_origin import GraphOrigin
from tests.support.runs import sparse_pairs, write_edges

HALF = 10_000


@pytest.fixture
def halves(tmp_path):
    """Two like networks, joined by one link between their youngest accounts."""
    pairs = np.array(sparse_pairs(HALF))
    bridge = [(HALF - 1, 2 * HALF - 1)]
    edges = write_edges(tmp_path / "halves.txt", np.vstack([pairs, pairs + HALF, bridge]))
    return {"graph": edges, "start": 1, "seed": 1}


def far_share(result):
    return np.mean([int(draw.id) > HALF for draw in result.draws])


def test_a_sample_goes_on_until_it_has_found_the_other_half(halves, monkeypatch):
    result = crawler.sample(**halves, count=100)
    assert 0.35 < far_share(result) < 0.65
    assert "a crawl of this network" in str(result)
    monkeypatch.setattr(GraphOrigin, "size", lambda *_: 0)
    assert far_share(crawler.sample(**halves, count=100)) == 0


def test_an_estimate_of_one_half_is_refused(halves):
    with pytest.raises(crawler.BudgetSpent, match="of the 20,000 accounts"):
        crawler.estimate(**halves, max_requests=1000)
    both = crawler.estimate(**halves | {"start": [1, HALF + 1]}, max_requests=1000)
    assert both.estimates["accounts"]["low"] < 2 * HALF < both.estimates["accounts"]["high"]
