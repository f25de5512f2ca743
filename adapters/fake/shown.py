"""The network as a server shows it: the truth, bent by the data faults."""

from functools import cached_property

import numpy as np
from xxhash import xxh3_64_intdigest

from adapters.fake.directory import Directory
from adapters.fake.luck import Luck
from adapters.fake.network import Network, Status
from adapters.fake.options import Faults
from crawler.accounts import FieldValue, Side
from crawler.arrays import NO_INTS, Ints, Mask
from crawler.sampling.randomness import stream, uniform

_STATUSES = list(Status)
# A plain int, which numpy compares with several times faster than with an enum.
_LAST_LISTED = Status.PRIVATE.value


class Shown:
    """Numbers past the graph's own are the giant's fans, who follow nobody else."""

    def __init__(self, network: Network, faults: Faults) -> None:
        self.network = network
        self.faults = faults
        self.directory = Directory(network, huge_ids=faults.huge_ids)
        self._size = len(network)

    @cached_property
    def hub(self) -> int:
        """The most followed open account: a good start, and the giant if there is one."""
        followers = self.network.graph.followers.lengths
        return int(np.argmax(np.where(self.network.status == Status.OPEN, followers, -1)))

    def status(self, number: int | None) -> Status:
        if number is None or number >= self._size + self.faults.giant:
            return Status.GONE
        return _STATUSES[self.network.status.item(number)] if number < self._size else Status.OPEN

    def traits(self, number: int) -> dict[str, FieldValue]:
        traits = self.network.traits if number < self._size else {}
        return {name: values.item(number) for name, values in traits.items()}

    def count(self, number: int, side: Side) -> int:
        """As on the real services, it includes accounts that the list leaves out."""
        count = len(self._follows(number, side)) + self._fans(number, side)
        if self.faults.wrong_counts and self._lot("wrong", number) < self.faults.wrong_counts:
            return int((count + 1) * 3 * self._lot("factor", number, side) ** 2)
        return count

    def members(self, number: int, side: Side, first: int, limit: int) -> list[int]:
        """Up to `limit` of a list's accounts, from the number `first` on."""
        members = self._follows(number, side)
        members = members[self.network.status.take(members) <= _LAST_LISTED]
        if self.faults.one_sided:
            owner = np.array([number])
            tails, heads = (owner, members) if side is Side.FOLLOWING else (members, owner)
            members = members[~self._hidden(tails, heads, side)]
        found: list[int] = (members[members >= first] if first else members)[:limit].tolist()
        if fans := self._fans(number, side):
            found += range(max(first, self._size), self._size + fans)[: limit - len(found)]
        return found

    def is_endless(self, number: int, side: Side) -> bool:
        share = self.faults.endless_lists
        return bool(share) and self._lot("endless", number, side) < share

    def population(self, start: int) -> Ints:
        """The open accounts that walkable links join to `start`, if the giant's list is dropped.

        A sampler's population also holds any open account that its core lists from one side.
        """
        tails, heads = self.network.follows()
        walkable = np.ones(len(tails), bool)
        for side, owners in ((Side.FOLLOWING, tails), (Side.FOLLOWERS, heads)):
            dropped = [
                self.is_endless(number, side) or self._fans(number, side) > 0
                for number in range(self._size)
            ]
            walkable &= ~self._hidden(tails, heads, side) & ~np.array(dropped)[owners]
        readable = self.network.status == Status.OPEN
        return self.network.joined_to(start, tails[walkable], heads[walkable], readable)

    def drift(self, luck: Luck) -> None:
        """Make the changes that come with one request. The hub stays open."""
        network, faults = self.network, self.faults
        if luck.happens(faults.vanishing):
            number = luck.randrange(self._size)
            if number != self.hub:
                network.set_status(number, luck.choice(_STATUSES[1:]))
        if luck.happens(faults.churn):
            tail, head = luck.randrange(self._size), luck.randrange(self._size)
            followed = network.members(tail, Side.FOLLOWING).tolist()
            if followed and luck.happens(0.5):
                network.unfollow(tail, luck.choice(followed))
            else:
                network.follow(tail, head)

    def _lot(self, *labels: str | int) -> float:
        """A number in [0, 1) that is always the same for these labels."""
        return xxh3_64_intdigest(repr((self.faults.fault_seed, *labels)).encode()) / 2**64

    def _follows(self, number: int, side: Side) -> Ints:
        if number < self._size:
            return self.network.members(number, side)
        return np.array([self.hub]) if side is Side.FOLLOWING else NO_INTS

    def _fans(self, number: int, side: Side) -> int:
        giant = self.faults.giant
        return giant if giant and side is Side.FOLLOWERS and number == self.hub else 0

    def _hidden(self, tails: Ints, heads: Ints, side: Side) -> Mask:
        """Which of these follows are missing from the lists on this side."""
        follows = tails.astype(np.int64) * 2**31 + heads
        lots = uniform(stream(self.faults.fault_seed, "one-sided"), follows)
        share = self.faults.one_sided / 2
        return lots < share if side is Side.FOLLOWING else lots >= 1 - share
