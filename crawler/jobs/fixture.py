"""The fixture file: a header with the format, size and SHA-256 of a zlib-compressed MessagePack."""

import hashlib
import os
import struct
import zlib
from pathlib import Path

import msgspec

from crawler.errors import BadInput
from crawler.jobs.folder import OUTPUTS, write_atomically
from crawler.jobs.runs import Run

FORMAT = 1
MAX_BYTES = 4 << 30
_MAGIC = b"pastwalk fixture\n"
_HEADER = struct.Struct(f">{len(_MAGIC)}sHQ32s")


class PackedGraph(msgspec.Struct, frozen=True):
    """An edge list: the ids, and each follow's ends as little-endian 32-bit numbers."""

    ids: list[str]
    tails: bytes
    heads: bytes
    directed: bool


class Fixture(msgspec.Struct, frozen=True):
    """A finished run, and all that it used.

    Attributes:
        digest: Of its samples.csv.
        records: From an API: each record's account, part and body.
        graph: From an edge list.
    """

    run: Run
    digest: str
    records: list[tuple[int, str, bytes]] = []
    graph: PackedGraph | None = None


def check_destination(path: Path) -> None:
    """Refuse before the crawl, not after it."""
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise BadInput(f"cannot write the fixture {path}: no such writable folder")
    if path.name in OUTPUTS:
        raise BadInput(f"{path.name} is the name of a run's own file: choose another")
    if path.exists() and not (path.is_file() and _beginning(path) in {b"", _MAGIC}):
        raise BadInput(f"{path} exists and is not a fixture: choose another name")


def write_fixture(path: Path, fixture: Fixture) -> None:
    check_destination(path)
    body = msgspec.msgpack.encode(fixture)
    if len(body) > MAX_BYTES:
        raise BadInput(
            f"the run is done, but it used over {MAX_BYTES >> 30} GiB: too much to record"
        )
    packed = zlib.compress(body)
    header = _HEADER.pack(_MAGIC, FORMAT, len(body), hashlib.sha256(packed).digest())
    write_atomically(path, header + packed)


def read_fixture(path: Path) -> Fixture:
    try:
        with path.open("rb") as file:
            size, checksum = _checked_header(path, file.read(_HEADER.size))
            if os.fstat(file.fileno()).st_size > MAX_BYTES:
                raise _oversized(path)
            packed = file.read()
    except OSError as error:
        raise BadInput(f"cannot read the fixture {path}: {error.strerror}") from None
    if hashlib.sha256(packed).digest() != checksum:
        raise _damaged(path)
    try:
        body = zlib.decompressobj().decompress(packed, size + 1)
        if len(body) == size:
            return msgspec.msgpack.decode(body, type=Fixture)
    except (zlib.error, msgspec.DecodeError):
        pass
    raise _damaged(path)


def _checked_header(path: Path, header: bytes) -> tuple[int, bytes]:
    if not header.startswith(_MAGIC):
        raise BadInput(f"{path} is not a fixture that `--record` wrote")
    if len(header) < _HEADER.size:
        raise _damaged(path)
    _, found, size, checksum = _HEADER.unpack(header)
    if found != FORMAT:
        raise BadInput(
            f"the fixture {path} has format {found}, and this pastwalk reads format {FORMAT}: "
            "it is damaged, or needs a newer pastwalk"
        )
    if size > MAX_BYTES:
        raise _oversized(path)
    return size, checksum


def _beginning(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_MAGIC))


def _damaged(path: Path) -> BadInput:
    return BadInput(f"the fixture {path} is damaged or cut short: it does not match its checksum")


def _oversized(path: Path) -> BadInput:
    return BadInput(f"the fixture {path} is damaged, or over the limit of {MAX_BYTES >> 30} GiB")
