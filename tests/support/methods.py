"""Run a sampling method offline on a messy network."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.stats import chisquare

from crawler.sampling.events import Batch
from crawler.sampling.goal import Goal
from crawler.sampling.links import Links, repeat
from crawler.sampling.offline import run_offline
from crawler.sampling.view import View
from tests.support.messy import MessyNetwork, MessySource


class Drawn(NamedTuple):
    events: list
    view: View

    @property
    def batches(self):
        return [event for event in self.events if isinstance(event, Batch)]

    @property
    def profiles(self):
        return [profile for batch in self.batches for profile in batch.profiles]

    @property
    def accounts(self):
        return [int(profile.id) for profile in self.profiles]

    @property
    def weights(self):
        return [weight for batch in self.batches for weight in batch.weights or ()] or None

    @property
    def facts(self):
        return self.batches[-1].facts

    def table(self, name):
        return [row for batch in self.batches for row in batch.tables[name]]


def draw(method, network, count, *arguments, starts=(0,), seed=1, checkpoint=None, **delivery):
    source = MessySource(network, **delivery)
    view = View(source.paging)
    goal = Goal(source.keys[list(starts)], count, 0.1, seed, checkpoint)
    return Drawn(run_offline(method(view, goal, *arguments), view, source.deliver)[0], view)


def undirected(edges):
    edges = list(edges)
    return MessyNetwork.clean(max(map(max, edges)) + 1, edges + [(b, a) for a, b in edges])


def star(leaves):
    return undirected((0, leaf + 1) for leaf in range(leaves))


def component(network, start=0):
    reached = {start}
    while more := set().union(*map(network.walkable, reached)) - reached:
        reached |= more
    return sorted(reached)


def looks_uniform(accounts, population):
    assert set(accounts) <= set(population)
    return chisquare([accounts.count(account) for account in population]).pvalue > 1e-3


def transitions(rule, network, grid, **delivery):
    """An update function's matrix on the start's component, from evenly spaced numbers."""
    source = MessySource(network, **delivery)
    view = View(source.paging)
    members = view.accounts(source.keys[component(network)]).tolist()
    links = Links(view, np.array(members[:1]))
    run_offline(links.read(members), view, source.deliver)
    numbers = [[(cell + 0.5) / grid] for cell in range(grid)] * len(members)
    steps = links.walk(partial(repeat, rule(links)), np.repeat(members, grid).tolist(), numbers)
    ends = np.reshape(run_offline(steps, view, source.deliver)[1], (len(members), grid))
    return (ends[:, :, None] == members).mean(axis=1), view.degree[members]
