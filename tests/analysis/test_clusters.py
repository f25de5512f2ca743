from itertools import accumulate

import numpy as np
import pytest

from crawler.analysis.extremes import clusters, hitting
from crawler.analysis.extremes.sample import Ranked
from tests.support.degrees import real_graph

STEPS = 100_000


def frechet(steps=STEPS):
    return 1 / np.random.default_rng(3).exponential(size=steps)


def armax(memory, steps=STEPS):
    shocks = ((1 - memory) * frechet(steps)).tolist()
    return np.array(list(accumulate(shocks, lambda last, shock: max(memory * last, shock))))


def moving_maximum():
    return np.lib.stride_tricks.sliding_window_view(frechet(), 4).max(axis=1)


def test_reference_values(real_graphs):
    enron, dblp = (real_graph(real_graphs, name).following.lengths for name in ("enron", "dblp"))
    found = [
        *(
            estimate(enron > u)
            for u in (37, 133)
            for estimate in (clusters.intervals, clusters.runs)
        ),
        *(clusters.intervals(dblp > u) for u in (22, 49)),
        *clusters.blocks(enron > 133),
    ]
    expected = [0.023084, 0.602747, 0.091632, 0.781768, 0.138054, 0.168869, 0.135359, 0.1446]
    assert found == pytest.approx(expected, abs=1e-6)
    assert clusters.extremal_index(enron, Ranked.of(enron)).plateau is None


def test_a_case_worked_by_r():
    exceeds = np.isin(np.arange(1, 51), [1, 2, 3, 4, 24, 25, 26, 50])
    assert clusters.intervals(exceeds) == pytest.approx(0.594340, abs=1e-6)
    assert clusters.runs(exceeds) == 0.375


def test_too_little_is_undefined():
    assert clusters.intervals(np.arange(100) == 5) is None
    assert clusters.blocks(np.arange(1000) % 100 == 0) == (1, None)
    assert hitting.predict(np.arange(1000) % 100 == 0) is None
    for trace in frechet(300), np.ones(STEPS):
        assert clusters.extremal_index(trace, Ranked.of(trace)) is None


@pytest.mark.parametrize(
    ("process", "theta", "estimate", "deviation"),
    [
        (lambda: armax(0.5), 0.5, 0.495, 0.025),
        (lambda: armax(0.8), 0.2, 0.202, 0.017),
        (moving_maximum, 0.25, 0.25, 0.017),
        (frechet, 1, 0.989, 0.019),
    ],
)
def test_processes_whose_index_is_known(process, theta, estimate, deviation):
    trace = process()
    index = clusters.extremal_index(trace, Ranked.of(trace))
    assert index.plateau
    for found in index.intervals, index.theta, index.runs, index.blocks_log:
        assert found == pytest.approx(estimate, abs=4 * deviation)
    assert index.mean_cluster_size == pytest.approx(1 / theta, rel=0.2)
    exact = 1 + 0.99 / (1 - 0.99**theta)
    assert hitting.predict(trace > index.threshold).mean == pytest.approx(
        exact, rel=4 * deviation / theta
    )


def test_the_law_of_the_hitting_time_and_the_papers_variant():
    trace = armax(0.5)
    exceeds = trace > Ranked.of(trace).quantile(0.99)
    predicted, waits = hitting.predict(exceeds), hitting.waits(exceeds)
    assert waits.mean() == pytest.approx(198.5, abs=40)
    assert predicted.paper_mean == pytest.approx(4 * 200, rel=0.4)
    assert predicted.quantile(0.5) == pytest.approx(np.median(waits), rel=0.15)
    for chance in hitting.distribution(predicted, waits):
        assert chance.within == pytest.approx(chance.measured_within, abs=0.04)
        assert chance.paper_at == pytest.approx(chance.at / predicted.theta**2)


def test_common_exceedances_use_the_exact_mean():
    trace = armax(0.8)
    exceeds = trace > np.median(trace)
    assert hitting.predict(exceeds).mean == pytest.approx(1 + 0.5 / (1 - 0.5**0.2), rel=0.05)


@pytest.mark.parametrize(("steps", "extrapolated"), [(100, False), (1_000_000, True)])
def test_quantiles_of_the_maximum(steps, extrapolated):
    found = hitting.maximum(Ranked.of(armax(0.5)), steps, 0.5, 0.5, complete=False)
    assert found.extrapolated is extrapolated
    # An error in gamma grows with the logarithm of the distance from the data.
    assert abs(np.log(found.degree / (0.5 * steps / np.log(2)))) < (1 if extrapolated else 0.15)


def test_a_whole_population_is_never_extrapolated():
    found = hitting.maximum(Ranked.of([1, 2, 3, 50]), 1000, 0.99, 1, complete=True)
    assert (found.degree, found.extrapolated) == (50, False)
