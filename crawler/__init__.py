"""Representative samples of a social network through its rate-limited API.

Each name is imported when it is first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from crawler.errors import BadInput, BudgetSpent, PastwalkError

if TYPE_CHECKING:
    from crawler.accounts import Profile
    from crawler.jobs.calls import (
        estimate,
        estimate_async,
        replay,
        replay_async,
        sample,
        sample_async,
    )
    from crawler.jobs.extremes import extremes
    from crawler.jobs.report import report as write_report
    from crawler.jobs.result import Result

__all__ = [
    "BadInput",
    "BudgetSpent",
    "PastwalkError",
    "Profile",
    "Result",
    "estimate",
    "estimate_async",
    "extremes",
    "replay",
    "replay_async",
    "sample",
    "sample_async",
    "write_report",
]

_OUTSIDE_CALLS = {
    "Profile": ("accounts", "Profile"),
    "Result": ("jobs.result", "Result"),
    "extremes": ("jobs.extremes", "extremes"),
    "write_report": ("jobs.report", "report"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, attribute = _OUTSIDE_CALLS.get(name, ("jobs.calls", name))
        return getattr(import_module(f"{__name__}.{module}"), attribute)

    def __dir__() -> list[str]:
        return __all__
