"""A stopped run resumes by drawing again from its seed, so these must outlast every release."""

import pytest

from crawler.sampling.cftp import cftp
from crawler.sampling.walks import walk
from tests.support.messy import MessyNetwork
from tests.support.methods import draw


@pytest.mark.parametrize(
    ("method", "arguments", "counts_in_lists", "released"),
    [
        (cftp, [], True, [340, 1549, 2261, 954, 2460, 425]),
        (cftp, [], False, [1444, 2436, 77, 1584, 340, 2102]),
        (walk, ["mh"], False, [2103, 1842, 1043, 1904, 748, 322]),
        (walk, ["rw"], True, [379, 245, 367, 1817, 1282, 463]),
        (walk, ["nbrw"], True, [912, 2286, 2310, 1325, 421, 2198]),
    ],
)
def test_a_seed_gives_the_same_draws(method, arguments, counts_in_lists, released):
    network = MessyNetwork.random(7, 2500, density=2.5)
    drawn = draw(method, network, 6, *arguments, counts_in_lists=counts_in_lists)
    assert drawn.accounts == released
