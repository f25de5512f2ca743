"""`pastwalk sample` over HTTP: what it draws, and what it says of it."""

import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path
from scipy.stats import chisquare

from adapters.fake.network import Network, Status
from adapters.fake.options import Faults, Limits
from adapters.x.fake import FakeX
from tests.support.fakes import FAKES, fake_in_thread
from tests.support.runs import (
    contents,
    graph_of,
    manifest,
    rows,
    samples,
    sparse_pairs,
    succeed,
    write_edges,
)

LARGE = sparse_pairs(6000)
LEAF = 5990


def uniformity(folder):
    """The lesser p-value of the draws' fit to the network, by degree and by distance."""
    drawn = [int(row["id"]) - 1 for row in rows(folder)]
    rows_of = graph_of(LARGE).neighbours
    links = coo_array((np.ones(len(LARGE)), np.array(LARGE, np.int32).T), (6000, 6000))
    distance = shortest_path(links.tocsr(), directed=False, unweighted=True, indices=LEAF)
    typical = np.median(distance)
    fits = []
    for classes in (
        np.digitize(rows_of.lengths, [2, 3, 4, 6, 12]),
        np.digitize(distance, [typical - 1, typical, typical + 1]),
    ):
        expected = np.bincount(classes) / len(classes) * len(drawn)
        fits.append(
            chisquare(np.bincount(classes[drawn], minlength=len(expected)), expected).pvalue
        )
    return min(fits)


def test_draws_over_http_are_uniform():
    with fake_in_thread(FakeX(Network(graph_of(LARGE)))) as fake:
        succeed("sample", api="x", url=fake.url, start=LEAF + 1, count=400, seed=1, out="run")
    said = manifest("run")
    assert not said["exact"]
    assert said["bias_estimate"] <= said["tolerance"] == 0.025
    assert said["requests"] == fake.requests.total()
    assert set(fake.statuses) == {200}
    assert len(rows("run")) == 400
    assert uniformity("run") > 0.001


@pytest.mark.parametrize(
    "biased",
    [{"method": "rw"}, {"method": "mh", "burn_in": 0, "thinning": 6, "chains": 400}],
    ids=["by degree", "by start"],
)
def test_the_same_test_rejects_a_sampler_that_is_biased(tmp_path, biased):
    edges = write_edges(tmp_path / "edges.txt", LARGE)
    succeed("sample", graph=edges, start=LEAF + 1, count=400, seed=1, out="run", **biased)
    assert uniformity("run") < 1e-6


@pytest.mark.parametrize("concurrency", [1, 64])
def test_neither_store_nor_concurrency_changes_a_byte(job, store, concurrency, unbroken):
    succeed("sample", **job, store=store, concurrency=concurrency)
    assert samples("run") == unbroken[0]


def test_running_again_makes_no_request(fake, job):
    first = succeed("sample", **job)
    files, requests = contents("run"), fake.requests.total()
    assert set(files) == {"samples.csv", "manifest.json", "estimates.json"}
    assert succeed("sample", **job).out == first.out
    assert contents("run") == files
    succeed("sample", **job | {"out": "from the cache"})
    assert samples("from the cache") == files["samples.csv"]
    assert fake.requests.total() == requests

    succeed("sample", **job | {"out": "later"}, max_age="0.001s")
    assert fake.requests.total() == 2 * requests


SHAPES = {
    "one": ([(1, 2)], 1),
    "five": ([(0, 1), (1, 2), (3, 2), (3, 4), (5, 6)], 5),
    "star": ([(leaf, 1) for leaf in range(30) if leaf != 1], 30),
    "bipartite": ([(left, right) for left in range(4) for right in range(4, 20)], 20),
}


@pytest.mark.parametrize("api", FAKES)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_small_component_is_drawn_exactly(api, shape):
    pairs, size = SHAPES[shape]
    with fake_in_thread(FAKES[api](Network(graph_of(pairs)))) as fake:
        summary = succeed("sample", api=api, url=fake.url, start=1, count=600, seed=1, out="run")
        population = {fake.id_of(number) for number in range(size)}
    drawn = Counter(row["id"] for row in rows("run"))
    assert set(drawn) == population
    assert size == 1 or chisquare(list(drawn.values())).pvalue > 0.001
    assert manifest("run")["exact"]
    assert "Exact" in summary.out


def test_the_summary_says_what_was_left_out():
    network = Network(graph_of([*SHAPES["bipartite"][0], (4, 20)]))
    network.set_status(20, Status.SUSPENDED)
    with fake_in_thread(FakeX(network, faults=Faults(giant=30_000_000))) as fake:
        summary = succeed("sample", api="x", url=fake.url, start=1, count=50, out="run").out
    (dropped,) = manifest("run")["left_out"]["dropped_lists"]
    assert dropped["side"] == "followers"
    assert dropped["size"] >= 30_000_000
    assert f"{dropped['size']:,} followers of {dropped['id']}" in summary
    assert f"Population: {manifest('run')['population']}" in summary
    assert "21" not in {row["id"] for row in rows("run")}


def test_a_plan_stops_at_the_forecast_and_the_run_goes_on_from_it(fake, job, unbroken):
    fake.limits = Limits(limit=3600, window=3600)
    assert "Forecast: about" in succeed("sample", **job, plan=True).out
    planned = manifest("run")
    assert planned["status"] == "planned"
    assert not Path("run/samples.csv").exists()
    forecast = planned["forecast"]
    assert forecast["hours"] == pytest.approx(forecast["requests"] / 2 / 3600, rel=0.1)
    assert forecast["dollars"] > 0

    succeed("sample", **job)
    assert (samples("run"), fake.requests.total()) == unbroken


@pytest.mark.parametrize(
    ("options", "word", "table", "weighted"),
    [
        ({"method": "paper", "states": 2}, "approximate", "coalescence.csv", False),
        ({"method": "paper", "states": 2, "update": "rw"}, "approximate", "coalescence.csv", True),
        ({"method": "mh"}, "approximate", "trace.csv", False),
        ({"method": "nbrw", "chains": 2}, "approximate", "trace.csv", True),
        ({"method": "bfs"}, "biased", "samples.csv", False),
    ],
)
def test_other_methods_say_what_they_are(graph_job, options, word, table, weighted):
    summary = succeed("sample", **graph_job | {"count": 8}, **options).out
    assert word in summary.lower()
    assert word in manifest("run")["quality"].lower()
    assert ("weight" in rows("run")[0]) == weighted
    assert len(rows("run")) == 8
    assert ("seconds" in rows("run", table)[0]) == (options["method"] == "paper")


def test_an_edge_list_needs_no_start_and_says_what_it_covers(tmp_path):
    edges = write_edges(tmp_path / "edges.txt", [(0, 1), (2, 3), (3, 4), (4, 5)])
    outcome = succeed("sample", graph=edges, count=100, out="run")
    assert "6 accounts" in outcome.err
    assert "The 4 of the 6 accounts" in outcome.out
    assert {row["id"] for row in rows("run")} == {"3", "4", "5", "6"}
    assert "followers_mean" in json.loads(Path("run/estimates.json").read_text())
