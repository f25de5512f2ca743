"""Dense numbers for account keys, at a quarter of a dict's memory and for whole arrays at once."""

from mmap import ACCESS_COPY, mmap
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from crawler.arrays import Ints, Keys, distinct

_EMPTY = -1
_CHUNK = 2**16
Cell = TypeVar("Cell", bound=np.generic)


def with_room(column: NDArray[Cell], size: int) -> NDArray[Cell]:
    """The column, or a longer copy padded with zeros."""
    if size <= len(column):
        return column
    # Pages of its own take no memory until written, and leave no hole in the heap once outgrown.
    pages = mmap(-1, (2 * size + 1024) * column.itemsize, access=ACCESS_COPY)
    longer = np.frombuffer(pages, column.dtype)
    longer[: len(column)] = column
    return longer


def make_room(table: object, columns: tuple[str, ...], size: int) -> None:
    """Replace these attributes, which are equally long, with columns that hold so many rows."""
    if size > len(getattr(table, columns[0])):
        for name in columns:
            setattr(table, name, with_room(getattr(table, name), size))


class Numbering:
    """A hash table. Keys are hashes already, so their low bits pick the first cell.

    Each round of probes costs ten array operations. Growing strides keep the rounds few.
    """

    def __init__(self) -> None:
        self.size = 0
        self.keys: Keys = np.zeros(1024, np.int64)
        self._cells = np.full(4096, _EMPTY, np.int32)

    def numbers(self, keys: Keys) -> Ints:
        """Each key's number. Keys not seen before get the next ones."""
        numbers = self._find(keys)
        [missing] = (numbers == _EMPTY).nonzero()
        if len(missing):
            fresh = distinct(unseen := keys[missing])
            self._add(fresh)
            numbers[missing] = self.size - len(fresh) + fresh.searchsorted(unseen)
        return numbers

    def _find(self, keys: Keys) -> Ints:
        numbers: Ints = self._cells[self._cells_of(keys, 0)].astype(np.int64)
        [probing] = ((numbers != _EMPTY) & (self.keys[numbers] != keys)).nonzero()
        probe = 0
        while len(probing):
            wanted, probe = keys[probing], probe + 1
            numbers[probing] = found = self._cells[self._cells_of(wanted, probe)]
            probing = probing[(found != _EMPTY) & (self.keys[found] != wanted)]
        return numbers

    def _add(self, keys: Keys) -> None:
        first, self.size = self.size, self.size + len(keys)
        self.keys = with_room(self.keys, self.size)
        self.keys[first : self.size] = keys
        if 3 * self.size > len(self._cells):
            self._cells = np.full(1 << (3 * self.size).bit_length(), _EMPTY, np.int32)
            first = 0
        for start in range(first, self.size, _CHUNK):
            self._place(np.arange(start, min(start + _CHUNK, self.size)))

    def _place(self, numbers: Ints) -> None:
        probe = 0
        while len(numbers):
            cells, probe = self._cells_of(self.keys[numbers], probe), probe + 1
            free = self._cells[cells] == _EMPTY
            self._cells[cells[free]] = numbers[free]
            numbers = numbers[self._cells[cells] != numbers]

    def _cells_of(self, keys: Keys, probe: int) -> Ints:
        # Triangular strides reach every cell of a table whose size is a power of two.
        return (keys + probe * (probe + 1) // 2) & (len(self._cells) - 1)
