"""The chain's stationary law, from transition chances measured on its own step."""

from functools import partial
from itertools import pairwise
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from crawler.sampling import chain as chain_module
from crawler.sampling.chain import Chain
from crawler.sampling.core import Core
from crawler.sampling.events import read
from crawler.sampling.offline import run_offline
from crawler.sampling.view import View
from tests.support.messy import MessyNetwork, MessySource, messy_networks


def pieces(outcome):
    """Split [0, 1) where `outcome(u)` changes. Give the middle and length of each piece."""

    def cuts(low, high):
        if outcome(low) == outcome(high):
            return []
        middle = (low + high) / 2
        return [high] if high - low < 2.0**-51 else cuts(low, middle) + cuts(middle, high)

    ends = [0, *cuts(0, 1 - 2.0**-50), 1]
    return [((start + end) / 2, end - start) for start, end in pairwise(ends)]


def frozen_chain(network, core_size, flow_scale, counts_in_lists, kind=Chain):
    source = MessySource(network, counts_in_lists=counts_in_lists)
    view = View(source.paging)
    core, accounts = Core(view), view.accounts(source.keys)

    def prepare():
        yield from core.absorb(accounts[:core_size])
        yield from read(view, accounts)

    run_offline(prepare(), view, source.deliver)
    return kind(core, flow_scale, horizon=40), accounts


def outside_accounts(chain):
    return [each for each in np.flatnonzero(chain.view.degree).tolist() if not chain.is_known(each)]


def transitions(chain):
    """From visit to visit. State 0 is the atom, and state s + 1 is having come in by slot s."""
    matrix, owner = np.zeros((chain.view.slot_count + 1,) * 2), {}

    def target(account, aim, pick, chance):
        reached, came_by = chain.cross(account, aim(pick, chance))
        return 0 if chain.is_known(reached) else chain.view.cells.first_slot[reached] + came_by + 1

    def add(origin, weight, account, aim):
        for pick, by_pick in pieces(lambda u: aim(u, 0).slot):
            reached = partial(target, account, aim, pick)
            for chance, by_chance in pieces(reached):
                matrix[origin, reached(chance)] += weight * by_pick * by_chance

    matrix[0, 0] = 1 - chain.launch_chance
    for pick, share in pieces(lambda u: chain.launchers(u).item()):
        launcher = chain.launchers(pick).item()
        add(0, share * chain.launch_chance, launcher, partial(chain.launch, launcher))
    for account in outside_accounts(chain):
        for came_by in range(chain.view.degree[account]):
            owner[state := chain.view.cells.first_slot[account] + came_by + 1] = account
            add(state, 1, account, partial(chain.turn, account, came_by))
    return matrix, owner


def stationary_draws(chain):
    """The chance of a draw for each of the view's accounts, unreadable ones rejected."""
    matrix, owner = transitions(chain)
    assert np.allclose(matrix[[0, *owner]].sum(axis=1), 1, rtol=0, atol=1e-13)
    reached = np.arange(len(matrix)) == 0
    for _ in matrix:
        reached |= matrix[reached].any(axis=0)
    states = [state for state in owner if reached[state]]
    inner = matrix[np.ix_(states, states)]
    visits = np.linalg.solve(np.eye(len(states)) - inner.T, matrix[0, states])
    law = np.zeros(len(chain.view))
    for account, rate in zip(map(owner.get, states), visits, strict=True):
        hold = partial(chain.hold, account)
        ticks = sum(share * hold(chance) for chance, share in pieces(hold))
        law[account] += rate * ticks * chain.keep_chance(account)
    law[chain.core.account[: chain.known]] = 1 / chain.atom_weight
    law *= chain.view.readable[: len(law)]
    return law / law.sum()


def largest_error(network, chain, accounts, core_size):
    population = sorted(network.population(range(core_size)))
    expected = np.zeros(len(accounts))
    expected[population] = 1 / len(population)
    return np.abs(stationary_draws(chain)[accounts] - expected).max()


@settings(max_examples=60)
@given(
    messy_networks,
    st.integers(1, 2),
    st.sampled_from([0.05, 0.7, 6.0]),
    st.booleans(),
    st.sampled_from([2, 12]),
)
def test_the_law_is_uniform_on_the_population(network, core_size, scale, counted, ticks):
    with patch.object(chain_module, "TICKS", ticks):
        chain, accounts = frozen_chain(network, core_size, scale, counted)
        assume(chain.launch_flow > 0 and outside_accounts(chain))
        assert largest_error(network, chain, accounts, core_size) < 1e-12


class DegreeBiased(Chain):
    def hold(self, _account, _chance):
        return 4


class TrustsTheNearEnd(Chain):
    def _offer(self, _account, _slot):
        return 1


@pytest.mark.parametrize("kind", [DegreeBiased, TrustsTheNearEnd])
def test_the_check_rejects_a_bent_chain(kind):
    network = MessyNetwork.random(3, 25, density=2)
    chain, accounts = frozen_chain(network, 1, 0.3, counts_in_lists=True, kind=kind)
    assert largest_error(network, chain, accounts, 1) > 1e-3
