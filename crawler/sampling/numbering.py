"""Dense numbers for account keys, at a quarter of a dict's memory and for whole arrays at once."""

from mmap import ACCESS_COPY, mmap
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from crawler.arrays import Ints, Keys, run_starts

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


def make_room(table: object, columns: tuple[str, ...], size: int, cells: object = None) -> None:
    """Replace these equally long columns with ones of so many rows, and their memory in `cells`."""
    if size > len(getattr(table, columns[0])):
        for name in columns:
            setattr(table, name, longer := with_room(getattr(table, name), size))
            if cells:
                setattr(cells, name, longer.data)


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
        cells = self._search(keys)
        numbers = self._cells[cells].astype(np.intp)
        [missing] = (numbers == _EMPTY).nonzero()
        if len(missing):
            missing = missing[keys[missing].argsort()]
            is_first = run_starts(keys[missing])
            numbers[missing] = is_first.cumsum() + (self.size - 1)
            fresh = missing[is_first]
            self._add(keys[fresh], cells[fresh])
        return numbers

    def _search(self, keys: Keys) -> Ints:
        """For each key, the cell that holds it, or else the first empty one on its way."""
        last = len(self._cells) - 1
        cells = tried = keys & last
        probing, stride = np.arange(len(keys)), 0
        while True:
            found = self._cells[tried].astype(np.intp)
            [taken] = ((found != _EMPTY) & (self.keys[found] != keys)).nonzero()
            if not len(taken):
                return cells
            # Growing strides reach every cell of a table whose size is a power of two.
            probing, keys, stride = probing[taken], keys[taken], stride + 1
            cells[probing] = tried = (tried[taken] + stride) & last

    def _add(self, keys: Keys, empty_cells: Ints) -> None:
        first, self.size = self.size, self.size + len(keys)
        self.keys = with_room(self.keys, self.size)
        self.keys[first : self.size] = keys
        if 3 * self.size <= len(self._cells):
            self._place(np.arange(first, self.size), empty_cells)
            return
        self._cells = np.full(1 << (3 * self.size).bit_length(), _EMPTY, np.int32)
        for start in range(0, self.size, _CHUNK):
            numbers = np.arange(start, min(start + _CHUNK, self.size))
            self._place(numbers, self._search(self.keys[numbers]))

    def _place(self, numbers: Ints, empty_cells: Ints) -> None:
        """Of those that want the same cell, one gets it and the others search on."""
        self._cells[empty_cells] = numbers
        if len(losers := numbers[self._cells[empty_cells] != numbers]):
            self._place(losers, self._search(self.keys[losers]))
