import json
import re
from pathlib import Path

import pytest

from adapters.fake.options import Faults
from tests.support.runs import contents, manifest, pastwalk, samples, succeed


def test_a_request_budget_is_hard_over_restarts_and_can_be_raised(fake, job, unbroken, monkeypatch):
    requests = unbroken[1]
    for budget in (requests // 3, requests // 3, requests - 10):
        outcome = pastwalk("sample", **job, max_requests=budget)
        assert outcome.status == 3
        assert fake.requests.total() == manifest("run")["requests"] <= budget
        assert manifest("run")["status"] == "budget"
    assert re.search(r"tolerance reached is .+ \(0.079 asked\)", outcome.complaint)
    assert re.search(r"finishing would take about [\d,]+ more request", outcome.complaint)
    monkeypatch.setenv("PASTWALK_TOKEN", "another-token")
    succeed("sample", **job, max_requests=requests, max_rate=10_000, concurrency=2)
    assert (samples("run"), fake.requests.total()) == unbroken


def test_retries_count_and_no_unfinished_batch_is_published(fake, job):
    fake.faults = Faults(server_errors=0.1)
    assert pastwalk("sample", **job, max_requests=30).status == 3
    assert fake.requests.total() <= 30
    assert set(contents("run")) == {"manifest.json"}


def test_an_entry_budget_is_hard(fake, job):
    assert pastwalk("sample", **job, max_entries=1500).status == 3
    assert 0 < fake.entries <= 1500


def test_a_spending_cap_stops_the_run_with_its_reason(fake, job, unbroken):
    fake.faults = Faults(spending_cap=300)
    outcome = pastwalk("sample", **job)
    assert outcome.status == 3
    assert "cap" in outcome.complaint
    fake.faults = Faults()
    succeed("sample", **job)
    assert samples("run") == unbroken[0]


@pytest.mark.parametrize(
    ("budget", "spent", "most"),
    [("max_requests", "requests", 100), ("max_entries", "entries", 1500)],
)
def test_budgets_hold_for_an_edge_list(graph_job, budget, spent, most):
    assert pastwalk("sample", **graph_job, **{budget: most}).status == 3
    assert 0 < manifest("run")[spent] <= most


def test_an_estimate_keeps_to_its_budget_and_is_not_paid_for_twice(fake, job):
    job |= {"count": None, "max_requests": 700}
    assert "accounts" in succeed("estimate", **job).out
    requests = fake.requests.total()
    assert requests == manifest("run")["requests"] <= 700
    accounts = json.loads(Path("run/estimates.json").read_text())["accounts"]
    assert accounts["low"] <= accounts["value"] <= accounts["high"]
    assert accounts["value"] == pytest.approx(len(fake.network), rel=0.1)

    assert "where followers>=1" in succeed("estimate", **job, where="followers>=1").out
    assert fake.requests.total() == requests


def test_too_small_a_budget_is_refused_and_a_larger_one_plans_again(graph_job):
    graph_job["count"] = None
    outcome = pastwalk("estimate", **graph_job, max_requests=10)
    assert outcome.status == 3
    succeed("estimate", **graph_job, max_requests=800)
    assert manifest("run")["status"] == "done"
    assert manifest("run")["requests"] <= 800
    files = contents("run")
    succeed("estimate", **graph_job, max_requests=800)
    assert contents("run") == files
