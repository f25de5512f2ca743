"""The chain's stationary law, from transition chances measured on its own step."""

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


def pieces(outcome, rows):
    """Split [0, 1) where `outcome(row, u)` changes. Give each piece's row, middle and length."""
    row, low, high = np.arange(rows), np.zeros(rows), np.full(rows, 1 - 2.0**-50)
    cuts = [(r, 0.0) for r in range(rows)]
    for _ in range(52):
        changes = outcome(row, low) != outcome(row, high)
        row, low, high = row[changes], low[changes], high[changes]
        middle = (low + high) / 2
        row, low, high = np.tile(row, 2), np.append(low, middle), np.append(middle, high)
    cuts += zip(row[: len(row) // 2].tolist(), low[: len(row) // 2].tolist(), strict=True)
    row, start = map(np.array, zip(*sorted(cuts), strict=True))
    length = np.where(np.diff(row, append=rows) > 0, 1, np.roll(start, -1)) - start
    return row, start + length / 2, length


def frozen_chain(network, core_size, flow_scale, counts_in_lists, kind=Chain):
    source = MessySource(network, counts_in_lists=counts_in_lists)
    view = View(source.paging)
    core, accounts = Core(view), view.accounts(source.keys)

    def prepare():
        yield from core.absorb(accounts[:core_size])
        yield from read(view, accounts)

    run_offline(prepare(), view, source.deliver)
    return kind(core, flow_scale, horizon=40), accounts


def transitions(chain):
    """From visit to visit. State 0 is the atom, and state s + 1 is having come in by slot s."""
    view = chain.view
    accounts = np.flatnonzero(view.degree)
    slots, owner = view.slots(accounts), np.repeat(accounts, view.degree[accounts])
    slots, owner = slots[~chain.is_known(owner)], owner[~chain.is_known(owner)]
    matrix = np.zeros((view.slot_count + 1,) * 2)

    def add(origins, weights, accounts, aim):
        def target(row, picks, chances):
            reached, came_by = chain.cross(accounts[row], aim(row, picks, chances))
            return np.where(chain.is_known(reached), 0, view.first_slot[reached] + came_by + 1)

        row, pick, by_pick = pieces(lambda r, u: aim(r, u, 0 * u).slots, len(origins))
        piece, chance, by_chance = pieces(lambda r, u: target(row[r], pick[r], u), len(row))
        shares = weights[row[piece]] * by_pick[piece] * by_chance
        np.add.at(matrix, (origins[row[piece]], target(row[piece], pick[piece], chance)), shares)

    _, pick, share = pieces(lambda _, u: chain.launchers(u), 1)
    launchers = chain.launchers(pick)
    matrix[0, 0] = 1 - chain.launch_chance
    add(
        np.zeros(len(pick), int),
        share * chain.launch_chance,
        launchers,
        lambda r, *numbers: chain.launch(launchers[r], *numbers),
    )
    came_by = slots - view.first_slot[owner]
    add(slots + 1, np.ones(len(slots)), owner, lambda r, *u: chain.turn(owner[r], came_by[r], *u))
    return matrix, slots + 1, owner


def stationary_draws(chain):
    """The chance of a draw for each of the view's accounts, unreadable ones rejected."""
    matrix, states, owner = transitions(chain)
    assert np.allclose(matrix[np.append(0, states)].sum(axis=1), 1, rtol=0, atol=1e-13)
    reached = np.arange(len(matrix)) == 0
    for _ in matrix:
        reached |= matrix[reached].any(axis=0)
    states, owner = states[reached[states]], owner[reached[states]]
    inner = matrix[np.ix_(states, states)]
    visits = np.linalg.solve(np.eye(len(states)) - inner.T, matrix[0, states])
    law = np.zeros(len(chain.view))
    if len(states):
        row, chance, share = pieces(lambda r, u: chain.hold(owner[r], u), len(states))
        ticks = visits[row] * share * chain.hold(owner[row], chance)
        np.add.at(law, owner[row], ticks * chain.keep_chances(owner[row]))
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
        assume(
            chain.launch_flow > 0
            and not chain.is_known(accounts[chain.view.degree[accounts] > 0]).all()
        )
        assert largest_error(network, chain, accounts, core_size) < 1e-12


class DegreeBiased(Chain):
    def hold(self, accounts, _chances):
        return np.full(len(accounts), 4)


class TrustsTheNearEnd(Chain):
    def _offers(self, accounts, _slots):
        return np.ones(len(accounts))


@pytest.mark.parametrize("kind", [DegreeBiased, TrustsTheNearEnd])
def test_the_check_rejects_a_bent_chain(kind):
    network = MessyNetwork.random(3, 25, density=2)
    chain, accounts = frozen_chain(network, 1, 0.3, counts_in_lists=True, kind=kind)
    assert largest_error(network, chain, accounts, 1) > 1e-3
