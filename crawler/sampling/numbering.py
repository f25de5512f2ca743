"""Dense numbers for account keys, at a sixth of a dict's memory and for whole arrays at once."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from crawler.arrays import Ints, Keys

_EMPTY = -1
_CHUNK = 2**16
Cell = TypeVar("Cell", bound=np.generic)


def with_room(column: NDArray[Cell], size: int) -> NDArray[Cell]:
    """The column, or a longer copy padded with zeros."""
    if size <= len(column):
        return column
    longer = np.zeros(max(size, len(column) * 5 // 4 + 1024), column.dtype)
    longer[: len(column)] = column
    return longer


class Numbering:
    """A hash table with linear probing. Keys are hashes already, so their low bits pick a cell."""

    def __init__(self) -> None:
        self.size = 0
        self.keys: Keys = np.zeros(1024, np.int64)
        self._cells = np.full(4096, _EMPTY, np.int32)

    def numbers(self, keys: Keys) -> Ints:
        """Each key's number. Keys not seen before get the next ones."""
        numbers = self._find(keys)
        missing = np.flatnonzero(numbers == _EMPTY)
        if len(missing):
            fresh, which = np.unique(keys[missing], return_inverse=True)
            numbers[missing] = self.size + which
            self._add(fresh)
        return numbers

    def _find(self, keys: Keys) -> Ints:
        mask = len(self._cells) - 1
        numbers: Ints = self._cells[keys & mask].astype(np.int64)
        probing = np.flatnonzero((numbers != _EMPTY) & (self.keys[numbers] != keys))
        distance = 0
        while len(probing):
            distance += 1
            wanted = keys[probing]
            numbers[probing] = found = self._cells[(wanted + distance) & mask]
            probing = probing[(found != _EMPTY) & (self.keys[found] != wanted)]
        return numbers

    def _add(self, keys: Keys) -> None:
        first, self.size = self.size, self.size + len(keys)
        self.keys = with_room(self.keys, self.size)
        self.keys[first : self.size] = keys
        if 2 * self.size > len(self._cells):
            self._cells = np.full(1 << (2 * self.size).bit_length(), _EMPTY, np.int32)
            first = 0
        for start in range(first, self.size, _CHUNK):
            self._place(np.arange(start, min(start + _CHUNK, self.size)))

    def _place(self, numbers: Ints) -> None:
        cells = self.keys[numbers]
        while len(numbers):
            cells &= len(self._cells) - 1
            free = self._cells[cells] == _EMPTY
            self._cells[cells[free]] = numbers[free]
            displaced = self._cells[cells] != numbers
            numbers, cells = numbers[displaced], cells[displaced] + 1
