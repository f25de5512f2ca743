"""Drive the fetch engine without a sampler, and compare what it delivers with the truth."""

import asyncio
import time
from contextlib import asynccontextmanager

import numpy as np

from adapters.fake.network import Network
from crawler.accounts import Side, key_of, keys_of
from crawler.fetching.client import Client
from crawler.fetching.run import Patience, Run
from crawler.fetching.site import Site
from crawler.graphs.graph import Graph
from crawler.settings import Access
from crawler.store.memory import MemoryStore
from crawler.supply import Need
from tests.support.fakes import FAKES

TOKEN = "the-secret-token"
HASTY = Patience(timeout=5, longest_pause=0.01)


def network_of(pairs):
    tails, heads = np.array(pairs).T
    ids = [str(number + 1) for number in range(max(tails.max(), heads.max()) + 1)]
    return Network(Graph.from_edges(ids, tails, heads, directed=True))


def small_network(size=40, seed=0):
    """Account "1" is a hub. Each other follows it, or an earlier account, and one at random."""
    random = np.random.default_rng(seed)
    tree = [(n, 0 if n % 2 else random.integers(n)) for n in range(1, size)]
    return network_of(tree + [(n, random.integers(size)) for n in range(size)])


def star(leaves):
    return network_of([(leaf, 0) for leaf in range(1, leaves + 1)])


def site_of(fake, token=TOKEN, **access):
    api = next(name for name, kind in FAKES.items() if isinstance(fake, kind))
    return Site(Access(api=api, url=fake.url, **access), token)


def client_of(fake, store=None, *, patience=HASTY, **access):
    return Client(site_of(fake, **access), store or MemoryStore(), clock=now, patience=patience)


@asynccontextmanager
async def source_of(fake, store=None, run=None, **options):
    async with (
        client_of(fake, store, **options) as client,
        client.source(run or Run("run", 0)) as source,
    ):
        yield source


def now():
    """The wall clock, or under looptime the loop's."""
    loop = asyncio.get_running_loop()
    return 1.8e9 + loop.time() if getattr(loop, "looptime_on", False) else time.time()


def key(fake, number):
    return key_of(fake.id_of(number))


class Crawl:
    """What has been delivered.

    Attributes:
        lists: By key, the set of (entry, side).
        counts: By key, its count as last listed.
    """

    def __init__(self, source):
        self.source = source
        self.lists, self.counts, self.unreadable, self.profiles = {}, {}, {}, {}
        self.dropped = []

    async def everything(self, start="1"):
        """Read all that can be reached, asking for each account as soon as it is listed."""
        asked = {key_of(profile.id) for profile in await self.source.resolve([start])}
        fresh = set(asked)
        while len(self.lists) < len(asked):
            fresh = set(await self._take(fresh)) - asked
            asked |= fresh
        return self

    async def these(self, reads=(), profiles=()):
        await self._take(reads, profiles)
        while not (self.lists.keys() >= set(reads) and self.profiles.keys() >= set(profiles)):
            await self._take()
        return self

    async def _take(self, reads=(), profiles=()):
        need = Need(np.fromiter(reads, np.int64), np.fromiter(profiles, np.int64))
        delivery = await self.source.supply(need)
        lists, entries = delivery.lists, delivery.lists.entries.tolist()
        pairs = iter(zip(entries, lists.sides.tolist(), strict=True))
        for account, length in zip(lists.accounts.tolist(), lists.lengths, strict=True):
            self.lists[account] = {next(pairs) for _ in range(length)}
        self.counts.update(zip(entries, lists.counts.tolist(), strict=True))
        self.unreadable |= lists.unreadable
        self.dropped += lists.dropped
        self.profiles |= delivery.profiles
        return entries


async def crawl(fake, store=None, run=None, **options):
    async with source_of(fake, store, run, **options) as source:
        return await Crawl(source).everything()


def true_lists(fake):
    network = fake.network
    return {
        key(fake, number): {
            (entry, side)
            for side in Side
            for entry in keys_of(map(fake.id_of, network.members(number, side).tolist())).tolist()
        }
        for number in range(len(network))
    }


def repeated_targets(fake):
    """Requests that were answered more than once."""
    answered = [call.target for call in fake.log if call.status == 200]
    return len(answered) - len(set(answered))
