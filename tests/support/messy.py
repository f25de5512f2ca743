"""Small networks that lie as real ones do, and a source that can deliver in dribbles."""

import random
from dataclasses import dataclass, field

import numpy as np
from hypothesis import strategies as st

from crawler.accounts import Profile, Side, key_of, keys_of
from crawler.supply import UNCOUNTED, UNREADABLE, Delivery, Lists, Paging


@dataclass
class MessyNetwork:
    """Accounts 0..n-1, whose ids are their numbers. The two ends of a follow may disagree."""

    following: list[list[int]]
    followers: list[list[int]]
    counts: list[int]
    unreadable: set[int] = field(default_factory=set)
    # Those of the unreadable whose list entries already say so.
    flagged: set[int] = field(default_factory=set)

    @classmethod
    def clean(cls, size, follows):
        following, followers = [[] for _ in range(size)], [[] for _ in range(size)]
        for follower, followed in follows:
            following[follower].append(followed)
            followers[followed].append(follower)
        return cls(following, followers, [len(following[x] + followers[x]) for x in range(size)])

    @classmethod
    def random(cls, seed, size, density=1.5, mess=0.15):
        """Account 0 is readable."""
        rng = random.Random(seed)
        follows = [(rng.randrange(size), rng.randrange(size)) for _ in range(int(density * size))]
        follows += [(b, a) for a, b in follows if rng.random() < 0.3]
        network = cls.clean(size, follows)
        for x in range(size):
            for lists in (network.following, network.followers):
                lists[x] = [y for y in lists[x] if rng.random() > mess / 2]
            if rng.random() < 2 * mess:
                network.counts[x] = rng.randrange(2 * network.counts[x] + 3)
            if x and rng.random() < mess:
                network.unreadable.add(x)
        network.flagged = {x for x in sorted(network.unreadable) if rng.random() < 0.5}
        return network

    def walkable(self, x):
        listed = {y for y in self.following[x] if x in self.followers[y]}
        listed |= {y for y in self.followers[x] if x in self.following[y]}
        return set() if x in self.unreadable else listed - self.unreadable - {x}

    def population(self, core):
        """The readable accounts in the core or its lists, and all joined to them."""
        listed = [self.following[x] + self.followers[x] for x in set(core) - self.unreadable]
        reached = set(core).union(*listed) - self.unreadable
        frontier = reached
        while frontier:
            frontier = set().union(*map(self.walkable, frontier)) - reached
            reached |= frontier
        return reached


messy_networks = st.builds(
    MessyNetwork.random,
    seed=st.integers(0, 2**32),
    size=st.integers(4, 30),
    density=st.floats(1.0, 3.0),
)


class MessySource:
    """With a `dribble` seed, each delivery is a random part of what is wanted."""

    def __init__(self, network, *, counts_in_lists=True, dribble=None):
        self.network = network
        self.paging = Paging(100, 25, counts_in_lists)
        self.keys = keys_of(map(str, range(len(network.counts))))
        self.number_of = {key: x for x, key in enumerate(self.keys.tolist())}
        self._rng = None if dribble is None else random.Random(dribble)
        self._reads, self._profiles = set(), set()

    def deliver(self, need):
        reads = self._take(self._reads, need.reads)
        profiles = [self._profile(x) for x in self._take(self._profiles, need.profiles)]
        rows = [self._entries(x) for x in reads]
        entries = np.array([entry for row in rows for entry in row], np.int64).reshape(-1, 3)
        lists = Lists(
            self.keys[reads],
            np.array([len(row) for row in rows], np.int64),
            self.keys[entries[:, 0]],
            entries[:, 1],
            entries[:, 2],
            {key_of(str(x)): "gone" for x in reads if x in self.network.unreadable},
        )
        return Delivery(lists, {key_of(profile.id): profile for profile in profiles})

    def _take(self, wanted, keys):
        wanted.update(self.number_of[key] for key in keys.tolist())
        taken = sorted(wanted)
        if self._rng and taken:
            taken = self._rng.sample(taken, self._rng.randint(1, len(taken)))
        wanted.difference_update(taken)
        return taken

    def _profile(self, x):
        if x in self.network.unreadable:
            return Profile(str(x), unreadable="gone")
        count = self.network.counts[x]
        return Profile(str(x), str(x), count // 2, count - count // 2)

    def _entries(self, x):
        network = self.network
        if x in network.unreadable:
            return []
        sides = {Side.FOLLOWING: network.following[x], Side.FOLLOWERS: network.followers[x]}
        return [(y, side, self._count(y)) for side, listed in sides.items() for y in listed]

    def _count(self, x):
        if x in self.network.flagged:
            return UNREADABLE
        return self.network.counts[x] if self.paging.counts_in_lists else UNCOUNTED
