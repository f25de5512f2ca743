"""The options of the methods that have any."""

from dataclasses import dataclass
from typing import Literal

from crawler.errors import BadInput

MOST_STATES = 10_000
MOST_CHAINS = 1_000


def _check_range(name: str, value: int | None, least: int, most: int = 10**9) -> None:
    if value is not None and not least <= value <= most:
        raise BadInput(f"{name} must be from {least} to {most:,}, not {value}")


@dataclass(frozen=True)
class PaperOptions:
    """Online CFTP as published.

    Attributes:
        states: The least size of the non-trivial state space from which each pass starts.
        update: The Metropolis-Hastings update function, or the random walk's.
    """

    states: int = 16
    update: Literal["mh", "rw"] = "mh"

    def __post_init__(self) -> None:
        _check_range("states", self.states, 2, MOST_STATES)
        if self.update not in {"mh", "rw"}:
            raise BadInput(f"update must be mh or rw, not {self.update!r}")


@dataclass(frozen=True)
class WalkOptions:
    """A baseline walk. The count decides `chains`, and a pilot the rest, where they are None.

    Attributes:
        chains: Walkers, which give the draws in turn.
        burn_in: Steps that each takes before any counts.
        thin: Its steps from one draw to the next.
    """

    chains: int | None = None
    burn_in: int | None = None
    thin: int | None = None

    def __post_init__(self) -> None:
        _check_range("chains", self.chains, 1, MOST_CHAINS)
        _check_range("burn-in", self.burn_in, 0)
        _check_range("thinning", self.thin, 1)
