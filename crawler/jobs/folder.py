"""A run's folder: a copy of what the store holds, which never overwrites anyone's work."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from crawler.errors import BadInput, PastwalkError
from crawler.jobs.result import ESTIMATES, MANIFEST, REPORT, SAMPLES, Result, Table
from crawler.jobs.runs import Versioned
from crawler.jobs.tables import to_csv
from crawler.report.manifest import NEWEST_FORMAT

OUTPUTS = (MANIFEST, SAMPLES, ESTIMATES, "trace.csv", "coalescence.csv", REPORT)
_LOCK = ".lock"


class Claim(msgspec.Struct):
    """What a folder's manifest says of the run in it."""

    run: str
    starts: list[object]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Make the folder, and keep other processes out. A new one is removed if it stays empty."""
    is_new = not path.exists()
    lock = FileLock(path / _LOCK, blocking=False)
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BadInput(f"another process is running in {path}") from None
    except FileExistsError:
        raise BadInput(f"{path} is a file, not a folder") from None
    except OSError as error:
        raise BadInput(f"cannot write to {path}: {error.strerror}") from None
    try:
        yield
    finally:
        with suppress(OSError):
            (path / _LOCK).unlink()
            if is_new:
                path.rmdir()
        lock.release()


def claim_on(path: Path) -> Claim | None:
    """Whose folder this is. None if it is free to use."""
    found = [name for name in OUTPUTS if os.path.lexists(path / name)]
    if not found:
        return None
    try:
        text = (path / MANIFEST).read_text(encoding="utf-8-sig")
        if msgspec.json.decode(text, type=Versioned).format > NEWEST_FORMAT:
            raise BadInput(f"the run in {path} was made by a newer pastwalk: upgrade pastwalk")
        return msgspec.json.decode(text, type=Claim)
    except (OSError, ValueError):
        raise BadInput(
            f"{path} holds {found[0]}, but no manifest of a pastwalk run: choose another folder"
        ) from None


def write_atomically(path: Path, content: bytes) -> None:
    """A reader, a kill or a full disk leaves the old file or the new one, never a part."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise PastwalkError(f"cannot write {path}: {error.strerror}") from None


def export(result: Result, path: Path, *, tables: bool = True) -> None:
    """Bring the folder up to date. A table is only ever replaced by one that contains it."""
    for name, content in (_grown_tables(result, path) if tables else {}).items():
        write_atomically(path / name, content)
    documents = result.documents()
    if ESTIMATES not in documents:
        (path / ESTIMATES).unlink(missing_ok=True)
    for name, content in documents.items():
        if _content(path / name) != content:
            write_atomically(path / name, content)


def _grown_tables(result: Result, path: Path) -> dict[str, bytes]:
    grown = {}
    for name, table in result.tables().items():
        old, new = _content(path / name), to_csv(*table)
        if old == new:
            continue
        if _is_earlier_form(old, new, table):
            grown[name] = new
        elif result.run.finished or not old.startswith(new):
            # A store that lost its last writes is behind the folder, and will catch up.
            raise BadInput(
                f"{path / name} has changed, or names an account since forgotten: move it away, "
                "and the same command writes it again and goes on"
            )
    return grown


def _is_earlier_form(old: bytes, new: bytes, table: Table) -> bool:
    if new.startswith(old):
        return True
    # Later draws may have brought new profile fields.
    narrower = (table.columns[:width] for width in range(4, len(table.columns)))
    return any(
        old.startswith(to_csv([], columns)) and to_csv(table.rows, columns).startswith(old)
        for columns in narrower
    )


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""
