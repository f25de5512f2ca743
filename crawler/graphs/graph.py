"""A whole network in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from crawler.arrays import Ints, distinct, owners


@dataclass(frozen=True)
class Rows:
    """A sorted list of account numbers for each account, end to end."""

    offsets: Ints
    members: Ints

    @classmethod
    def from_pairs(cls, size: int, rows: Ints, members: Ints) -> Self:
        """Group the pairs by row, without repeats."""
        codes = distinct(rows.astype(np.int64) * size + members)
        offsets = np.searchsorted(codes, np.arange(size + 1) * size)
        return cls(offsets, (codes % size).astype(np.int32))

    @cached_property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    def __getitem__(self, row: int) -> Ints:
        return self.members[self.offsets[row] : self.offsets[row + 1]]


@dataclass(frozen=True)
class Graph:
    """Accounts numbered from 0, and their follows. An undirected edge is a mutual follow."""

    ids: Sequence[str]
    following: Rows
    followers: Rows
    directed: bool

    @classmethod
    def from_edges(cls, ids: Sequence[str], tails: Ints, heads: Ints, *, directed: bool) -> Self:
        """Each tail follows its head. Repeats and self-follows are dropped."""
        kept = tails != heads
        tails, heads = tails[kept], heads[kept]
        if directed:
            following = Rows.from_pairs(len(ids), tails, heads)
            return cls(ids, following, Rows.from_pairs(len(ids), heads, tails), directed)
        mutual = Rows.from_pairs(len(ids), np.append(tails, heads), np.append(heads, tails))
        return cls(ids, mutual, mutual, directed)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def edge_count(self) -> int:
        return len(self.following.members) // (1 if self.directed else 2)

    @cached_property
    def neighbours(self) -> Rows:
        """The accounts joined to each by a follow in either direction."""
        if not self.directed:
            return self.following
        tails, heads = owners(self.following.lengths), self.following.members
        return Rows.from_pairs(len(self), np.append(tails, heads), np.append(heads, tails))

    def components(self) -> Ints:
        """For each account, the first account of its weak component.

        scipy's search holds the interpreter for seconds on a large graph, and stalls the daemon.
        """
        labels: Ints = np.arange(len(self), dtype=np.int32)
        tails, heads = labels.repeat(self.following.lengths), self.following.members
        while len(tails):
            np.minimum.at(labels, np.maximum(tails, heads), np.minimum(tails, heads))
            while not np.array_equal(roots := labels[labels], labels):
                labels = roots
            tails, heads = labels[tails], labels[heads]
            apart = tails != heads
            tails, heads = tails[apart], heads[apart]
        return labels
