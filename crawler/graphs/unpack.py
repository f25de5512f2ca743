"""From a file, packed or not, to its text, within stated limits."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from pathlib import Path
from typing import IO

import webencodings

from crawler.errors import BadInput

MAX_BYTES = 2 * 2**30
# Edge lists shrink 3 to 30 times when packed, and a bomb about 1,000 times.
MAX_EXPANSION = 200
_BLOCK = 2**23

_EDGES_IN_ARCHIVE = re.compile(r"edge|link|\.mtx$|(^|/)out\.", re.IGNORECASE)
_CLUTTER_IN_ARCHIVE = re.compile(r"/$|^__MACOSX/|(^|/)(\.|readme|licen[cs]e)", re.IGNORECASE)


def read_unpacked(path: Path) -> bytes:
    """The file's bytes. Its first bytes say how it is packed, whatever its name."""
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            packed = io.BytesIO(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise BadInput(f"it cannot be read ({error.strerror})") from None
    try:
        stream = _unpacker(packed)
        body = packed.getvalue() if stream is None else _expand(stream, packed)
    except EOFError:
        raise BadInput("it is cut off before its end: download it again") from None
    except (OSError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise BadInput(f"it is cut off, damaged or locked ({error})") from None
    _check_size(len(body))
    return body


def as_text(body: bytes, errors: str = "strict") -> str:
    """UTF-8, or what a byte-order mark declares."""
    try:
        return webencodings.decode(body, "utf-8", errors)[0]
    except UnicodeDecodeError as error:
        line = body.count(b"\n", 0, error.start) + 1
        raise BadInput(f"line {line:,} is not UTF-8 text: save it as text, in UTF-8") from None


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput(f"it holds more than the limit of {MAX_BYTES / 2**30:g} GiB")


def _unpacker(packed: io.BytesIO) -> IO[bytes] | io.BufferedIOBase | None:
    head = packed.getvalue()[:10]
    if head.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=packed)
    if head.startswith(b"BZh") and head.endswith(b"1AY&SY"):
        return bz2.BZ2File(packed)
    if head.startswith(b"\xfd7zXZ"):
        return lzma.LZMAFile(packed)
    if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _edges_in(zipfile.ZipFile(packed))
    return None


def _edges_in(archive: zipfile.ZipFile) -> IO[bytes]:
    names = [name for name in archive.namelist() if not _CLUTTER_IN_ARCHIVE.search(name)]
    if {"[Content_Types].xml", "mimetype"} & set(names):
        raise BadInput("it is a workbook: save the sheet as CSV")
    likely = [name for name in names if _EDGES_IN_ARCHIVE.search(name)] or names
    if len(likely) != 1:
        shown = ", ".join(map(repr, likely[:4]))
        raise BadInput(f"it holds {len(likely)} files ({shown}): unpack the one with the links")
    _check_size(archive.getinfo(likely[0]).file_size)
    return archive.open(likely[0])


def _expand(stream: IO[bytes] | io.BufferedIOBase, packed: io.BytesIO) -> bytes:
    body = io.BytesIO()
    while body.write(stream.read(_BLOCK)):
        _check_size(body.tell())
        if body.tell() > _BLOCK + MAX_EXPANSION * packed.tell():
            raise BadInput(f"it expands past the limit of {MAX_EXPANSION} times its packed size")
    return body.getvalue()
