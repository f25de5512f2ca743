"""The `pastwalk` command: finds the subcommand, and turns every failure into one line."""

import gc
import os
import re
import sys
from collections.abc import Sequence
from importlib.metadata import entry_points, version
from io import TextIOWrapper
from pkgutil import resolve_name

from cyclopts import App, CycloptsError, Group, Parameter
from cyclopts.exceptions import MissingArgumentError, UnusedCliTokensError
from pydantic import ValidationError

from crawler.errors import BadInput, PastwalkError
from crawler.report.terminal import plain
from crawler.settings import explain

# A crawl makes many short-lived objects and few cycles. This saves a tenth of its CPU.
OBJECTS_BETWEEN_COLLECTIONS = 50_000

_GROUPS = {
    "Crawl": ("demo", "sample", "estimate", "replay"),
    "Analyse": ("report", "extremes"),
    "Operate": ("daemon", "worker", "watch", "cache", "serve"),
}
_HELP = """Draw representative samples of a social network through its rate-limited API.

Start with `pastwalk demo`. The same command again resumes a run.

Exit status: 0 done, 1 failed, 2 bad input, 3 stopped at a budget.
"""
_INTERRUPTED, _BROKEN_PIPE = 130, 141


def build_app(first_word: str | None) -> App:
    """Only the command that is named is imported. With any other word, all are, for the help."""
    app = App(
        name="pastwalk",
        help=_HELP,
        version=lambda: version("pastwalk"),
        default_parameter=Parameter(negative=()),
        result_action="return_value",
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
    )
    groups = [Group(title, sort_key=rank) for rank, title in enumerate(_GROUPS)]
    group_of = {name: group for group in groups for name in _GROUPS[group.name]}
    targets = {name: f"crawler.cli.{name}:{name}" for name in group_of}
    targets |= {entry.name: entry.value for entry in entry_points(group="pastwalk.commands")}
    for rank, (name, target) in enumerate(targets.items()):
        if first_word == name or first_word not in targets:
            command = resolve_name(target)
            app.command(command, name=name)
            app[name].group, app[name].sort_key = group_of.get(name, ()), rank
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(_GROUPS))
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        build_app(next(iter(arguments), None))(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes standard output again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
    except (CycloptsError, PastwalkError, KeyboardInterrupt, MemoryError, OSError) as error:
        message, status = _explained(error)
        sys.stderr.write(f"pastwalk: {plain(message)}\n")
        return status
    return 0


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))


def _explained(error: BaseException) -> tuple[str, int]:
    match error:
        case CycloptsError():
            return _usage_mistake(error), BadInput.exit_status
        case PastwalkError():
            return str(error), error.exit_status
        case KeyboardInterrupt():
            return str(error) or "interrupted", _INTERRUPTED
        case OSError():
            place = f"{error.filename}: " if error.filename else ""
            return f"{place}{error.strerror or error}", PastwalkError.exit_status
    return "out of memory", PastwalkError.exit_status


def _usage_mistake(error: CycloptsError) -> str:
    if isinstance(error, MissingArgumentError):
        if error.argument and not error.tokens_so_far and not error.keyword:
            return re.sub(r"^.*parameter (\S+) requires an argument", r"\1 is required", str(error))
    elif isinstance(error, UnusedCliTokensError):
        return f"unexpected argument: {' '.join(error.unused_tokens or ())}"
    elif isinstance(error.__cause__, ValidationError):
        return re.sub(
            r"^(\w+)(\.\w+)*:",
            lambda key: f"--{key[1].replace('_', '-')}:",
            explain(error.__cause__),
        )
    return str(error)
