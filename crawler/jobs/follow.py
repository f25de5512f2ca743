"""Read a log as it grows, through rotation and truncation."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LONGEST_LINE = 1 << 16
_TAIL = 16 << 20
_POLL = 0.2


def lines(stream: BinaryIO) -> Iterator[bytes]:
    """The lines that the stream has. An overlong one comes in pieces."""
    return iter(lambda: stream.readline(_LONGEST_LINE), b"")


def follow(path: Path, *, forever: bool = True) -> Iterator[bytes]:
    """The file's last lines, then each new one, also from the files that take its name."""
    while True:
        with path.open("rb") as file:
            if not file.seekable():
                yield from lines(file)
                return
            file.seek(max(0, os.fstat(file.fileno()).st_size - _TAIL))
            if not forever:
                yield from lines(file)
                return
            yield from _until_replaced(file, path)


def _until_replaced(file: BinaryIO, path: Path) -> Iterator[bytes]:
    replaced = False
    while not replaced:
        # Asked first, so that the old file's last lines are still read.
        replaced = _is_replaced(file, path)
        for line in lines(file):
            if not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
                file.seek(-len(line), os.SEEK_CUR)
                break
            yield line
        time.sleep(_POLL)


def _is_replaced(file: BinaryIO, path: Path) -> bool:
    try:
        named = path.stat()
    except FileNotFoundError:
        return False
    return not os.path.samestat(named, os.fstat(file.fileno())) or named.st_size < file.tell()
