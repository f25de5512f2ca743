"""The baseline walks: Metropolis-Hastings, simple and non-backtracking.

Each moves between distinct neighbours, and stays where a link is not walkable. The first is
uniform in the long run. The others visit an account in proportion to its neighbours, and their
draws carry the Hansen-Hurwitz weights that undo this.
"""

from math import ceil
from typing import Any

import msgspec
import numpy as np

from crawler.accounts import Profile
from crawler.analysis import diagnostics
from crawler.arrays import Floats
from crawler.sampling.burn_in import burn_in
from crawler.sampling.cost import extrapolate
from crawler.sampling.events import Batch, Progress, Steps, look_up
from crawler.sampling.goal import Goal
from crawler.sampling.options import WalkOptions
from crawler.sampling.view import View
from crawler.sampling.walkers import Chains, Kind, Position

TRACE_ROWS = 200_000
_BATCHES = 20
_CAVEAT = "The draws are approximate and correlated: no diagnostic proves that a walk has mixed."
_UNCONVERGED = (
    "The draws are approximate, and not to be trusted: the chains disagree. Thin them more."
)


class _Checkpoint(msgspec.Struct):
    positions: list[Position]
    burn_in: int
    thin: int
    steps: int
    degrees: list[int] = []


def walk(
    view: View,
    goal: Goal,
    kind: Kind,
    options: WalkOptions = WalkOptions(),  # noqa: B008 (it is frozen)
) -> Steps[None]:
    starts = view.accounts(goal.starts)
    if goal.checkpoint:
        state = msgspec.msgpack.decode(goal.checkpoint, type=_Checkpoint)
        chains = Chains(view, starts, kind, goal.seed, state.positions)
        chains.links.steps = state.steps
    else:
        number = options.chains or int(np.clip(goal.count // 30, 4, 32))
        positions = [Position(int(key)) for key in np.resize(goal.starts, number)]
        chains = Chains(view, starts, kind, goal.seed, positions)
        burnt, thin = yield from burn_in(chains, starts, options)
        state = _Checkpoint(chains.positions(), burnt, thin, chains.links.steps)
    yield from chains.links.read(starts.tolist())
    steps_left = max(0, goal.count - len(state.degrees)) * state.thin
    yield extrapolate(view, steps_left, 0 if goal.checkpoint else state.steps)
    while len(state.degrees) < goal.count:
        size = len(chains) * ceil(goal.count / _BATCHES / len(chains))
        yield (yield from _batch(chains, state, min(size, goal.count - len(state.degrees))))


def _batch(chains: Chains, state: _Checkpoint, size: int) -> Steps[Batch]:
    """The next draws. A chain that lands on an unreadable profile walks on to its next draw."""
    view, done = chains.view, len(state.degrees)
    turns = (done + np.arange(size)) % len(chains)
    drawn: list[list[tuple[Profile, int]]] = [[] for _ in range(len(chains))]
    trace: list[dict[str, int]] = []
    while (wanted := np.bincount(turns, minlength=len(chains)) - [len(d) for d in drawn]).any():
        landed: list[tuple[int, int]] = []
        left = wanted * state.thin
        while left.any():
            steps = left.clip(max=chains.stride)
            paths = yield from chains.advance(steps.tolist())
            left -= steps
            for chain, path in enumerate(paths):
                first = chains.clocks[chain] - len(path) - state.burn_in
                thinned = path[(-first - 1) % state.thin :: state.thin]
                landed += [(chain, account) for account in thinned.tolist()]
                traced = view.degree[path[: max(0, TRACE_ROWS // len(chains) - first)]].tolist()
                trace += [
                    {"chain": chain, "step": step, "degree": degree}
                    for step, degree in enumerate(traced, first + 1)
                ]
            yield Progress("draws", done + size - int(np.ceil(left / state.thin).sum()))
        profiles = yield from look_up(view, np.array([account for _, account in landed]))
        for (chain, account), profile in zip(landed, profiles, strict=True):
            if not profile.unreadable:
                drawn[chain].append((profile, max(1, int(view.degree[account]))))
    queues = list(map(iter, drawn))
    profiles, degrees = map(list, zip(*(next(queues[chain]) for chain in turns), strict=True))
    state.degrees += degrees
    state.positions, state.steps = chains.positions(), chains.links.steps
    weights = None if chains.kind == "mh" else [1 / degree for degree in degrees]
    checkpoint = msgspec.msgpack.encode(state)
    return Batch(profiles, _facts(state, chains.kind), checkpoint, weights, {"trace": trace})


def _facts(state: _Checkpoint, kind: Kind) -> dict[str, Any]:
    chains = len(state.positions)
    degrees = np.array(state.degrees[: len(state.degrees) // chains * chains], float)
    checks = _diagnose(degrees.reshape(-1, chains).T, weighted=kind != "mh")
    return {
        "exact": False,
        "bias_estimate": None,
        "caveat": _UNCONVERGED if checks["converged"] is False else _CAVEAT,
        "steps": state.steps,
        "chains": chains,
        "burn_in": state.burn_in,
        "thin": state.thin,
        **checks,
    }


def _diagnose(degrees: Floats, *, weighted: bool) -> dict[str, Any]:
    """Diagnostics of the draws' log degrees. The effective size also pays for unequal weights."""
    if degrees.shape[1] < diagnostics.SHORTEST_CHAIN or not np.ptp(degrees):
        return dict.fromkeys(("geweke", "gelman_rubin", "effective_size", "converged"))
    watched = np.log(degrees)
    scores, reduction = diagnostics.geweke(watched), diagnostics.gelman_rubin(watched)
    efficiency = np.mean(1 / degrees) ** 2 / np.mean(degrees**-2) if weighted else 1
    # Independent draws alone put the reduction a little over 1 in short chains.
    agree = reduction < 1.1 + 2 / degrees.shape[1]
    return {
        "geweke": scores.round(2).tolist(),
        "gelman_rubin": round(reduction, 3),
        "effective_size": round(float(diagnostics.effective_size(watched) * efficiency)),
        "converged": bool(agree and abs(scores.mean()) * np.sqrt(len(scores)) < 3),
    }
