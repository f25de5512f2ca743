"""Run commands as a user does, in this process or in one that can be killed."""

import csv
import io
import json
import multiprocessing
import os
import resource
import signal
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crawler.cli.main import run
from crawler.graphs.graph import Graph
from crawler.jobs.journal import Journal

TOKEN = "s3cret-token-0123456789"

# Children of a server that has imported everything start in milliseconds.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [
        __name__,
        "adapters.x.client",
        "crawler.fetching.http",
        "crawler.graphs.edgelist",
        "crawler.jobs.api_origin",
        "crawler.jobs.session",
        "crawler.report.dashboard",
        "crawler.sampling.cftp",
        "crawler.store.redis_store",
        "pytest",
        "scipy.special",
    ]
)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def complaint(self):
        """The one line of a command that failed."""
        (line,) = (line for line in self.err.splitlines() if line.startswith("pastwalk: "))
        assert self.err.endswith(f"{line}\n")
        assert not self.out
        return line


def command_line(*words, **options):
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not None
    ]
    return [*map(str, words), *flags]


def pastwalk(*words, **options):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run(command_line(*words, **options))
    return Outcome(status, out.getvalue(), err.getvalue())


def succeed(*words, **options):
    outcome = pastwalk(*words, **options)
    assert outcome.status == 0, outcome.err
    return outcome


def start_process(*words, die_at=None, largest_file=None, **options):
    """`die_at` is a kind of moment and a number: the process sends itself SIGKILL there."""
    arguments = command_line(*words, **options), dict(os.environ), die_at, largest_file
    process = _PROCESSES.Process(target=_child, args=arguments, daemon=True)
    process.start()
    return process


def exit_status(process):
    process.join()
    return process.exitcode


def _child(arguments, environment, die_at, largest_file):
    os.environ.update(environment)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if largest_file:
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    if die_at:
        _set_trap(*die_at)
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        raise SystemExit(run(arguments))


def _set_trap(moment, number):
    visits, save, fsync = count(1), Journal.save, os.fsync

    def visit(here):
        if here == moment and next(visits) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    async def trapped_save(*args, **kwargs):
        visit("before a save")
        await save(*args, **kwargs)
        visit("after a save")

    Journal.save = trapped_save
    os.fsync = lambda descriptor: (visit("within a file"), fsync(descriptor))


def manifest(folder):
    return json.loads((Path(folder) / "manifest.json").read_text())


def samples(folder):
    return (Path(folder) / "samples.csv").read_bytes()


def rows(folder, name="samples.csv"):
    with (Path(folder) / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def graph_of(pairs):
    tails, heads = np.array(pairs).T
    size = max(tails.max(), heads.max()) + 1
    return Graph.from_edges([str(n + 1) for n in range(size)], tails, heads, directed=True)


@cache
def sparse_pairs(size):
    """Preferential attachment, with few enough links that the hubs leave many accounts unknown."""
    random = np.random.default_rng(size)
    ends, pairs = [0], []
    for account in range(1, size):
        for pick in random.integers(len(ends), size=random.integers(1, 4)):
            pairs.append((account, ends[pick]))
            ends.append(ends[pick])
        ends.append(account)
    return pairs


def write_edges(path, pairs):
    path.write_text("".join(f"{tail + 1} {head + 1}\n" for tail, head in pairs))
    return path
