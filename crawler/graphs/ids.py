"""Account ids, exactly as a file spells them, without a Python string for each."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, cast, overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawler.arrays import Ints
from crawler.graphs.columns import Column

_BATCH = 65_536


class Ids(Sequence[str]):
    """Distinct ids, shorter ones first and then in byte order: for numbers, rising order."""

    def __init__(self, array: pa.StringArray) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return list(map(str, self.array[index].to_pylist()))
        return self.array[index].as_py()

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self.batches())

    def batches(self) -> Iterator[list[str]]:
        return (self[start : start + _BATCH] for start in range(0, len(self), _BATCH))

    def __contains__(self, id_: object) -> bool:
        return isinstance(id_, str) and self.array.index(id_).as_py() >= 0

    def first_match(self, pattern: str) -> str | None:
        matches = self.array.filter(pc.match_substring_regex(self.array, pattern))
        return matches[0].as_py() if len(matches) else None

    def look_alike(self) -> str | None:
        """An id that differs from another only by how its spaces, accents or digits are encoded."""
        if pc.all(pc.string_is_ascii(self.array)).as_py():
            return None
        visible = pc.replace_substring_regex(self.array, r"[\x{200b}\x{feff}]", "")
        folded = pc.call_function("utf8_normalize", [visible], pc.Utf8NormalizeOptions("NFKC"))
        groups = folded.dictionary_encode().indices.to_numpy()
        shared = np.bincount(groups)[groups] > 1
        twins = np.flatnonzero(shared & np.asarray(pc.not_equal(folded, self.array)))
        return self[int(twins[0])] if len(twins) else None


def number_accounts(tails: Column, heads: Column) -> tuple[Ids, Ints]:
    """The distinct ids, and the two ends of each link as a row each of places among them."""
    ends = pa.chunked_array([*tails.chunks, *heads.chunks])
    array, numbers = _by_value(ends) or _by_spelling(ends)
    return Ids(array), numbers.reshape(2, -1)


def _by_value(ends: Column) -> tuple[pa.StringArray, Ints] | None:
    """Most files number their accounts from 0 or 1, and a plain table beats hashing those."""
    values, filled = np.empty(len(ends), np.int32), 0
    for chunk in ends.chunks:
        if not _are_small_numbers(cast("pa.StringArray", chunk)):
            return None
        values[filled : filled + len(chunk)] = chunk.cast(pa.int32()).to_numpy()
        filled += len(chunk)
    if values.max() > 4 * len(values):
        return None
    present = np.zeros(values.max() + 1, bool)
    present[values] = True
    places = np.cumsum(present, dtype=np.int32) - 1
    names = pa.array(np.flatnonzero(present)).cast(pa.string())
    return cast("pa.StringArray", names), places[values]


def _are_small_numbers(ids: pa.StringArray) -> bool:
    """Only if each is the one plain spelling of its value: "007" is not."""
    lengths = pc.binary_length(ids).to_numpy()
    padded = np.asarray(pc.starts_with(ids, "0")) & (lengths > 1)
    return bool(np.all(np.asarray(pc.ascii_is_decimal(ids)) & (lengths < 10) & ~padded))


def _by_spelling(ends: Column) -> tuple[pa.StringArray, Ints]:
    encoded = cast("pa.DictionaryArray[Any, Any]", ends.dictionary_encode().combine_chunks())
    names = cast("pa.StringArray", encoded.dictionary)
    keys = pa.table({"length": pc.binary_length(names), "name": names})
    order = pc.sort_indices(keys, [("length", "ascending"), ("name", "ascending")]).to_numpy()
    places = np.empty(len(order), np.int32)
    places[order] = np.arange(len(order))
    return names.take(order), places[encoded.indices.to_numpy()]
