"""From accounts to the profiles of a batch. A draw on an unreadable account is rejected whole."""

import numpy as np

from crawler.accounts import Profile
from crawler.arrays import Ints, Mask
from crawler.errors import PastwalkError
from crawler.sampling.core import Core
from crawler.sampling.events import Steps, look_up
from crawler.sampling.randomness import Streams, branch, uniform


def pick_from_draws(
    core: Core, drawn: Ints, size: int, stream: Streams
) -> Steps[tuple[list[Profile], Ints]]:
    """The profiles of so many draws, chosen at random, and which of those are unreadable."""
    picked = drawn[np.sort(np.argsort(uniform(stream, np.arange(len(drawn))))[:size])]
    profiles = yield from look_up(core.view, picked)
    return profiles, picked[~_readable(core, picked, profiles)]


def pick_from_known(core: Core, size: int, stream: Streams) -> Steps[list[Profile]]:
    """Uniform draws from the readable known accounts."""
    members = core.account[: core.known]
    profiles: list[Profile] = []
    while len(profiles) < size:
        if not len(members):
            raise PastwalkError("every account in the population has become unreadable")
        stream = branch(stream, 0)
        picks = uniform(stream, np.arange(size - len(profiles)))
        picked = members[(picks * len(members)).astype(np.int64)]
        found = yield from look_up(core.view, picked)
        readable = _readable(core, picked, found)
        profiles += [profile for profile, kept in zip(found, readable, strict=True) if kept]
        members = members[~np.isin(members, picked[~readable])]
    return profiles


def _readable(core: Core, accounts: Ints, profiles: list[Profile]) -> Mask:
    failed_read = core.in_core[core.places(accounts)] & ~core.view.readable[accounts]
    return np.logical_and(~failed_read, [not profile.unreadable for profile in profiles])
