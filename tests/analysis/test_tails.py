import numpy as np
import pytest

from crawler.analysis.extremes import tails
from crawler.analysis.extremes.bootstrap import criterion, double_bootstrap
from crawler.analysis.extremes.findings import find_tail
from crawler.analysis.extremes.sample import Ranked
from tests.support.degrees import real_graph


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture
def enron(real_graphs):
    return Ranked.of(real_graph(real_graphs, "enron").following.lengths)


@pytest.fixture
def dblp(real_graphs):
    return Ranked.of(real_graph(real_graphs, "dblp").following.lengths)


def test_reference_values(enron, dblp):
    assert tails.hill(enron, 1659).gamma == pytest.approx(0.749762929, abs=1e-9)
    assert tails.moment(enron, 1659).gamma == pytest.approx(0.566794232, abs=1e-9)
    assert tails.hill(dblp, 2589).gamma == pytest.approx(0.363545179, abs=1e-9)
    assert tails.moment(dblp, 2589).gamma == pytest.approx(0.160231364, abs=1e-9)
    assert enron.exceedances(41) == 1625
    assert tails.ratio(enron, 41).gamma == pytest.approx(0.765450276, abs=1e-9)
    assert tails.mean_excess(enron, 41) == pytest.approx(74.633846, abs=1e-6)
    assert (enron.quantile(0.95), enron.quantile(0.99)) == (37, 133)


def test_the_bootstrap_is_steady_on_enron_and_flagged_on_dblp(enron, dblp):
    tail = find_tail(enron)
    assert 220 <= tail.k <= 236
    assert tail.hill.alpha == pytest.approx(1.805, abs=0.02)
    assert (tail.bootstrap.unstable, tail.verdict) == (None, "heavy")
    assert double_bootstrap(dblp).unstable


def test_a_pareto_tail_is_recovered(random):
    sample = Ranked.of(1 + random.pareto(1.5, 100_000))
    assert tails.hill(sample, 2000).gamma == pytest.approx(0.668, abs=4 * 0.015)
    assert tails.moment(sample, 2000).gamma == pytest.approx(0.666, abs=4 * 0.027)
    assert tails.hill(sample, double_bootstrap(sample, resamples=50).k).alpha == pytest.approx(
        1.5, abs=0.1
    )


def test_weights_undo_a_draw_in_proportion_to_degree(random):
    # Such draws from a tail with alpha 2.5 have a tail with alpha 1.5.
    degrees = 1 + random.pareto(1.5, 50_000)
    weighted, unweighted = Ranked.of(degrees, 1 / degrees), Ranked.of(degrees)
    assert tails.ratio(unweighted, 2).alpha == pytest.approx(1.5, abs=0.05)
    for index in tails.ratio(weighted, 2), tails.hill(weighted, 20_000):
        assert index.alpha == pytest.approx(2.5, abs=0.08)
    assert tails.moment(weighted, 20_000).alpha == pytest.approx(2.5, abs=0.15)
    assert tails.mean_excess(weighted, 3) == pytest.approx(3 / 1.5, rel=0.05)
    assert weighted.quantile(0.9) == pytest.approx(10 ** (1 / 2.5), rel=0.02)


def test_grouped_resamples_give_the_criterion_of_literal_ones(random):
    sample, size = Ranked.of(np.abs(random.standard_t(3, 3000))), 2000
    ks, errors = criterion(sample, size, 1500, random)
    logs = np.log(np.sort(random.choice(sample.values, (1500, size)))[:, ::-1])
    for k, error in list(zip(ks, errors, strict=True))[::12]:
        excess = logs[:, :k] - logs[:, k, None]
        literal = np.mean(((excess**2).mean(axis=1) - 2 * excess.mean(axis=1) ** 2) ** 2)
        assert error == pytest.approx(literal, rel=0.2 if k < 500 else 0.05)


@pytest.mark.parametrize(
    ("law", "expected"),
    [
        (lambda random, n: np.ceil(random.pareto(2, n) * 5), "heavy"),
        (lambda random, n: random.geometric(0.05, n), "undecided"),
        (lambda random, n: random.poisson(30, n), "light"),
        (lambda _, n: np.full(n, 4), "undecided"),
    ],
)
def test_the_verdict(random, law, expected):
    assert [tails.verdict(Ranked.of(law(random, 50_000))) for _ in range(5)] == [expected] * 5


def test_a_light_tail_has_no_alpha_by_the_moment_estimator(random):
    index = tails.moment(Ranked.of(random.uniform(1, 2, 10_000)), 1000)
    assert index.gamma == pytest.approx(-1, abs=0.3)
    assert index.alpha is None


def test_the_overlay_follows_a_power_law_and_its_bins_hold_every_account(random):
    sample = Ranked.of(np.ceil(1 + random.pareto(1.5, 200_000)))
    bins = tails.overlay(sample, 10, tails.ratio(Ranked.of(sample.values - 0.5), 10).alpha)
    assert sum(each.density * (each.high - each.low + 1) for each in bins) == pytest.approx(1)
    fitted = [each for each in bins if each.power_law and each.high < 150]
    assert len(fitted) > 4
    assert [each.power_law for each in fitted] == pytest.approx(
        [each.density for each in fitted], rel=0.2
    )
