"""The Twitter-like mock: a seeded network with what makes a real one hard to sample.

Follower counts are heavy-tailed, most follows stay within a community, some are returned, and the
profile traits go with community and fame. A crawl that stays near its start gets them all wrong.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from adapters.fake.network import Network, Serials, Status
from crawler.arrays import Ints, owners
from crawler.graphs.graph import Graph

# One community for each place, with its share of the accounts.
PLACES = {
    "Ottawa": 0.12,
    "Lagos": 0.24,
    "São Paulo": 0.2,
    "Jakarta": 0.16,
    "Berlin": 0.12,
    "Osaka": 0.08,
    "Lima": 0.05,
    "Oslo": 0.03,
}
_STATUS_SHARES = {Status.OPEN: 0.95, Status.PRIVATE: 0.04, Status.SUSPENDED: 0.01}
_FAME_TAIL_INDEX = 1.4
_LOCAL_SHARE = 0.85
_RETURNED_SHARE = 0.25


def mock_network(size: int = 20_000, seed: int = 0) -> Network:
    """Generate accounts "1" to `size`. Account "1" is open and among the most followed."""
    random = np.random.default_rng(seed)
    community = random.choice(len(PLACES), size, p=list(PLACES.values()))
    fame = np.minimum(1 + random.pareto(_FAME_TAIL_INDEX, size), size / 20 + 1)
    activity = np.minimum(random.lognormal(1.1, 1, size) * fame**0.4, 2000).astype(np.int64) + 1
    community[0], fame[0], activity[0] = 0, fame.max(), activity.max()

    tails = owners(activity).astype(np.int32)
    heads = _pick_by_fame(random, community, fame, tails)
    # The famous seldom follow back.
    returned = random.random(len(tails), np.float32) < (_RETURNED_SHARE * 2 / fame**0.5)[heads]
    tails, heads = np.append(tails, heads[returned]), np.append(heads, tails[returned])

    graph = Graph.from_edges(Serials(size), tails, heads, directed=True)
    network = Network(graph, _traits(random, community, fame))
    network.status[1:] = _statuses(random, size - 1)
    return network


def evolve(network: Network, day: int) -> None:
    """Let one day pass on the mock.

    One follow in 50 moves, one account in 50 draws its status afresh, and one in 100 becomes
    verified, so that there is a trend to track.
    """
    random = np.random.default_rng([len(network), day])
    tails, heads = network.follows()
    moved = np.flatnonzero(random.random(len(tails)) < 0.02)
    heads[moved] = random.permutation(heads[moved])
    redrawn = 1 + np.flatnonzero(random.random(len(network) - 1) < 0.02)
    network.status[redrawn] = _statuses(random, len(redrawn))
    network.traits["verified"] |= random.random(len(network)) < 0.01
    network.set_follows(tails, heads)


def _statuses(random: np.random.Generator, count: int) -> Ints:
    return random.choice(list(_STATUS_SHARES), count, p=list(_STATUS_SHARES.values()))


def _pick_by_fame(
    random: np.random.Generator, community: Ints, fame: NDArray[Any], tails: Ints
) -> Ints:
    """An account for each tail to follow: a raffle, mostly within the tail's own community."""
    holders = np.argsort(community, kind="stable").astype(np.int32)
    held = np.rint(fame).astype(np.int64)
    tickets = np.repeat(holders, held[holders])
    counts = np.bincount(community, held, len(PLACES)).astype(np.int64)
    firsts = np.cumsum(counts) - counts
    home = community.astype(np.int8)[tails]
    picks = firsts[home] + random.integers(counts[home])
    away = np.flatnonzero(random.random(len(tails), np.float32) > _LOCAL_SHARE)
    picks[away] = random.integers(len(tickets), size=len(away))
    heads: Ints = tickets[picks]
    return heads


def _traits(
    random: np.random.Generator, community: Ints, fame: NDArray[Any]
) -> dict[str, NDArray[Any]]:
    size = len(community)
    home = np.where(random.random(size) < 0.9, community, random.permutation(community))
    verified = np.minimum(0.9, 0.3 / (1 + community) * fame**0.4)
    days = random.triangular(0, 1000 + 600 * community, 6500).astype(np.int64)
    return {
        "verified": random.random(size) < verified,
        "location": np.array(list(PLACES), object)[home],
        "posts": (random.lognormal(5 - 0.2 * community, 1) * fame**0.5).astype(np.int64),
        "created_at": np.datetime64("2007-01-01") + days,
    }
