import numpy as np
import pytest
from scipy.signal import lfilter

from crawler.analysis.diagnostics import effective_size, gelman_rubin, geweke


def autoregressive(memory, chains=8, length=5000):
    return lfilter([1], [1, -memory], np.random.default_rng(1).normal(size=(chains, length)))


@pytest.mark.parametrize("memory", [0.0, 0.5, 0.9])
def test_effective_size_matches_the_known_one(memory):
    known = 8 * 5000 * (1 - memory) / (1 + memory)
    assert effective_size(autoregressive(memory)) == pytest.approx(known, rel=0.12)


def test_chains_that_sit_apart_fail_gelman_rubin_and_count_for_little():
    chains = autoregressive(0.5)
    assert gelman_rubin(chains) == pytest.approx(1, abs=0.005)
    chains[:4] += 2
    assert gelman_rubin(chains) > 1.25
    assert effective_size(chains) < 20


def test_geweke_scores_are_standard_normal_unless_the_start_lingers():
    chains = autoregressive(0.8, chains=300, length=2000)
    assert geweke(chains).std() == pytest.approx(1, abs=0.12)
    assert (geweke(chains + 20 * 0.99 ** np.arange(2000)) > 4).all()


def test_a_constant_has_converged():
    chains = np.full((3, 10), 0.1)
    assert (gelman_rubin(chains), effective_size(chains)) == (1, 30)
    assert geweke(chains) == pytest.approx(0, abs=1e-6)
