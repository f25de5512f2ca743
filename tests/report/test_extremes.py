import json

import pytest

import crawler
from crawler.cli.main import run
from tests.support.sampled import sample_into, write_network


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    return write_network(tmp_path_factory.mktemp("network") / "edges.txt")


@pytest.fixture(scope="module")
def truth(network):
    return crawler.extremes(network, k=300)


def printed(capsys, *arguments):
    assert run(["extremes", *map(str, arguments)]) == 0
    return capsys.readouterr().out


def test_json_is_strict_and_repeats_the_python_form(capsys, network, truth):
    found = json.loads(printed(capsys, network, "--k", 300, "--json"), parse_constant=pytest.fail)
    assert found == truth.as_json()
    assert found["tail"]["k"] == 300
    for name in "hill", "ratio", "moment":
        assert found["tail"][name]["alpha"] == pytest.approx(1 / found["tail"][name]["gamma"])
    names = [walk["name"] for walk in found["walks"]]
    assert names == ["simple", "non-backtracking", "pagerank", "metropolis"]


def test_the_text_fits_a_terminal_and_sets_predicted_beside_measured(truth):
    text = str(truth)
    assert max(map(len, text.splitlines())) <= 80
    for phrase in (
        "3,000 accounts",
        "The tail is heavy",
        "Hill curve",
        "predicted mean",
        "measured mean",
    ):
        assert phrase in text


def test_the_degree_can_be_either_side(network, truth):
    following = crawler.extremes(network, degree="out", k=10)
    assert (following.largest, following.tail.verdict) == (2, "undecided")
    assert following.tail.hill.alpha is None
    assert truth.largest > 100


def test_a_walks_run_uses_its_weights_and_its_trace(tmp_path, network, truth):
    folder = sample_into(tmp_path, graph=network, method="rw", count=3000, chains=4)
    found = crawler.extremes(folder, k=1000)
    simple = truth.walks[0]
    assert found.weighted
    assert found.maxima[0].degree == pytest.approx(truth.maxima[0].degree, rel=0.3)
    [walk] = found.walks
    assert walk.hub_degree == pytest.approx(simple.hub_degree, rel=0.2)
    assert walk.predicted.mean == pytest.approx(simple.measured.mean, rel=0.25)
    assert not walk.short_chains


def test_independent_draws_give_no_extremal_index(capsys, tmp_path, network):
    folder = sample_into(tmp_path, graph=network, count=300)
    assert crawler.extremes(folder).walks == []
    text = printed(capsys, folder)
    assert "No extremal index" in text
    assert "theta" not in text


@pytest.mark.parametrize(
    "edges",
    [
        [(0, 1)],
        [(0, leaf) for leaf in range(1, 200)],
        [(n, (n + 1) % 200) for n in range(200)],
    ],
    ids=["pair", "star", "ring"],
)
def test_networks_without_a_tail_are_described(tmp_path, edges):
    path = tmp_path / "edges.txt"
    path.write_text("".join(f"{tail} {head}\n" for tail, head in edges))
    found = crawler.extremes(path)
    assert "The tail is heavy" not in str(found)
    assert bool(found.walks) == (found.largest > 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--k", "0"], "at least 1"), (["--k", "3000"], "below 3,000"), (["--seed", "-1"], "seed")],
)
def test_impossible_options_get_one_line(capsys, network, options, message):
    assert run(["extremes", str(network), *options]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert message in line
