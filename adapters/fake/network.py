"""The truth behind a fake server: who follows whom, and who can be read."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from crawler.accounts import Side
from crawler.arrays import Ints, Mask, owners
from crawler.graphs.graph import Graph


class Status(IntEnum):
    """A private account is protected on X, and has opted out of logged-out views on Bluesky."""

    OPEN = 0
    PRIVATE = 1
    SUSPENDED = 2
    GONE = 3


class Serials(Sequence[str]):
    """The ids "1" to `size`, without a string in memory for each."""

    def __init__(self, size: int) -> None:
        self._serials = range(1, size + 1)

    def __len__(self) -> int:
        return len(self._serials)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        serials = self._serials[index]
        return list(map(str, serials)) if isinstance(serials, range) else str(serials)

    def number(self, name: str) -> int | None:
        plain = name.isascii() and name.isdigit() and name[0] != "0" and len(name) < 20
        return int(name) - 1 if plain and int(name) <= len(self) else None


class Network:
    """A graph that may change while it is served. Accounts go by the graph's numbers.

    Attributes:
        ids: Each account's name in the graph.
        status: Each account's `Status`.
        traits: Profile fields by name, each an array over the accounts.
        version: Rises with every change.
    """

    def __init__(self, graph: Graph, traits: Mapping[str, NDArray[Any]] | None = None) -> None:
        self.ids = graph.ids
        self.status = np.zeros(len(graph), np.int8)
        self.traits = dict(traits or {})
        self.version = 0
        self._graph = graph
        # Lists that have changed since the graph was built, which is too slow to do each time.
        self._edited: dict[Side, dict[int, Ints]] = {side: {} for side in Side}

    def __len__(self) -> int:
        return len(self.ids)

    def number(self, name: str) -> int | None:
        """The account that has this name in the graph."""
        return self.ids.number(name) if isinstance(self.ids, Serials) else self._numbers.get(name)

    def members(self, number: int, side: Side) -> Ints:
        """One of an account's lists, in order of number."""
        if (edited := self._edited[side].get(number)) is not None:
            return edited
        return (self._graph.following if side is Side.FOLLOWING else self._graph.followers)[number]

    @property
    def graph(self) -> Graph:
        if self._edited[Side.FOLLOWING]:
            self.set_follows(*self.follows())
        return self._graph

    def follows(self) -> tuple[Ints, Ints]:
        """Every follower, and the account that it follows."""
        rows, edited = self._graph.following, self._edited[Side.FOLLOWING]
        tails = owners(rows.lengths)
        kept = ~np.isin(tails, list(edited))
        new_tails = [np.full(len(heads), tail) for tail, heads in edited.items()]
        return (
            np.concatenate([tails[kept], *new_tails]),
            np.concatenate([rows.members[kept], *edited.values()]),
        )

    def population(self, start: int, *, private: bool = False) -> Ints:
        """The readable accounts joined to `start`. A Bluesky login reads the `private` too."""
        tails, heads = self.follows()
        readable = self.status <= (Status.PRIVATE if private else Status.OPEN)
        return self.joined_to(start, tails, heads, readable)

    def joined_to(self, start: int, tails: Ints, heads: Ints, readable: Mask) -> Ints:
        walkable = readable[tails] & readable[heads]
        graph = Graph.from_edges(self.ids, tails[walkable], heads[walkable], directed=True)
        labels = graph.components()
        return np.flatnonzero((labels == labels[start]) & readable)

    def set_follows(self, tails: Ints, heads: Ints) -> None:
        self._graph = Graph.from_edges(self.ids, tails, heads, directed=True)
        self._edited = {side: {} for side in Side}
        self.version += 1

    def set_status(self, accounts: int | Ints, status: Status) -> None:
        self.status[accounts] = status
        self.version += 1

    def follow(self, tail: int, head: int) -> None:
        for side, owner, member in ((Side.FOLLOWING, tail, head), (Side.FOLLOWERS, head, tail)):
            self._edited[side][owner] = np.union1d(self.members(owner, side), [member])
        self.version += 1

    def unfollow(self, tail: int, head: int) -> None:
        for side, owner, member in ((Side.FOLLOWING, tail, head), (Side.FOLLOWERS, head, tail)):
            self._edited[side][owner] = np.setdiff1d(self.members(owner, side), [member])
        self.version += 1

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.ids)}
