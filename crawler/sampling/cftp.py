"""The default method: Online CFTP on a chain in which all known accounts are one state.

Draws are made in rounds. Each freezes a chain and a horizon chosen from earlier rounds alone, and
all that it reads then joins the core, so every request also makes later draws cheaper. A batch is
the latest rounds that hold enough draws, once their measured bias is within the tolerance. Rounds
before those were pilots. A draw is exact only when nothing reachable is left unread.
"""

from collections import deque
from math import ceil
from typing import NamedTuple

import msgspec
import numpy as np

from crawler.accounts import Profile
from crawler.arrays import Ints, Mask
from crawler.errors import PastwalkError
from crawler.sampling.chain import Chain
from crawler.sampling.core import Core
from crawler.sampling.events import Batch, Forecast, Progress, Steps, look_up, read
from crawler.sampling.evidence import HORIZONS, Outlook, Tally, bias_of, evidence_needed
from crawler.sampling.goal import Goal
from crawler.sampling.passes import Round, finish_first
from crawler.sampling.planning import Plan, plan_round
from crawler.sampling.randomness import branch, stream, uniform
from crawler.sampling.view import View

# A second round keeps the quota busy while the first waits for its slowest trips.
_ROUNDS_IN_FLIGHT = 2
_FIRST_CORE = 50
# Over the tolerance: the draws that a batch holds, and the fewest that can measure its bias.
_BATCH_DRAWS = 20
_FEWEST_DRAWS = 5
# The forecast waits until the pilots have cost this share of what is left.
_PILOT_SHARE = 0.2


class Ledger(msgspec.Struct):
    """All that one batch leaves to the next.

    Attributes:
        absorbed: The packed keys of each group of accounts that the core took in.
        tallies: One for every round, pilots included.
        kept: For each round behind a batch, its place in `tallies` and its draws.
        published: The draws in all batches.
        inexact: How many of those came from a chain.
        bias: The mean bias of those.
        steps: The ticks that walkers lived through.
        moves: Those of them at which a walker tried a link.
    """

    absorbed: list[bytes] = []
    tallies: list[Tally] = []
    kept: list[tuple[int, int]] = []
    published: int = 0
    inexact: int = 0
    bias: float = 0.0
    steps: int = 0
    moves: int = 0


class Finished(NamedTuple):
    """A round's place in the ledger, and its draws."""

    number: int
    drawn: Ints


def cftp(view: View, goal: Goal) -> Steps[None]:
    return Sampler(view, goal).run()


class Sampler:
    def __init__(self, view: View, goal: Goal) -> None:
        self.view, self.goal, self.core = view, goal, Core(view)
        self.ledger = Ledger()
        self.flying: deque[tuple[Round, Plan, bool]] = deque()
        self.window: list[Finished] = []
        self.drawing = self.forecast_given = False

    def run(self) -> Steps[None]:
        yield from self._restore(self.goal.checkpoint) if self.goal.checkpoint else self._start()
        while (left := self.goal.count - self.ledger.published) > 0:
            size = max(ceil(_BATCH_DRAWS / self.goal.tolerance), self.ledger.published // 2)
            size = left if left < 1.5 * size else size
            profiles = yield from self._approximate_batch(size)
            if profiles is None:
                profiles = yield from self._exact_batch(size)
            self.ledger.published += size
            yield Batch(profiles, self._facts(), msgspec.msgpack.encode(self.ledger))

    def _start(self) -> Steps[None]:
        yield Progress("pilot")
        yield from self._absorb(self.view.accounts(self.goal.starts))
        yield from self._grow(_FIRST_CORE)

    def _restore(self, checkpoint: bytes) -> Steps[None]:
        self.ledger, self.drawing = msgspec.msgpack.decode(checkpoint, type=Ledger), True
        groups = [self.view.accounts(np.frombuffer(keys, "<i8")) for keys in self.ledger.absorbed]
        yield from read(self.view, np.concatenate(groups))
        for accounts in groups:
            yield from self.core.absorb(accounts)

    def _absorb(self, accounts: Ints) -> Steps[None]:
        added = yield from self.core.absorb(accounts)
        self.ledger.absorbed.append(self.view.keys[added].astype("<i8").tobytes())

    def _grow(self, size: int) -> Steps[None]:
        core = self.core
        while core.size < min(size, core.known):
            step = max(min(size - core.size, core.size // 12), 8)
            yield from self._absorb(core.most_promising(step))

    def _approximate_batch(self, size: int) -> Steps[list[Profile] | None]:
        """None if the core takes in the whole population first."""
        wanted = max(size, ceil(_FEWEST_DRAWS / self.goal.tolerance))
        while self.core.size < self.core.known:
            while self._draws(self.window[1:]) >= wanted and self._watched(
                self.window[1:]
            ) >= evidence_needed(self.goal.tolerance):
                del self.window[0]
            missing = wanted - self._draws(self.window)
            if missing <= 0 and not self.flying and self._bias() <= self.goal.tolerance:
                if profiles := (yield from self._publishable(size)):
                    return profiles
                continue
            missing -= sum(plan.draws for _, plan, counts in self.flying if counts)
            if not self.flying or (len(self.flying) < _ROUNDS_IN_FLIGHT and missing > 0):
                yield from self._begin_round(size, wanted, max(missing, 0))
            else:
                yield from self._end_round()
        self.flying.clear()
        self.window.clear()
        return None

    def _begin_round(self, size: int, wanted: int, missing: float) -> Steps[None]:
        core, ledger, tolerance = self.core, self.ledger, self.goal.tolerance
        unwatched = evidence_needed(tolerance) - self._watched([])
        plan = plan_round(core, ledger.tallies, tolerance, unwatched / wanted)
        draws_left = missing + self.goal.count - ledger.published - size
        if ledger.tallies:
            forecast = plan.forecast(core, draws_left)
            core_size = plan.next_core_size(core, draws_left)
            self.drawing |= core_size == core.size
            yield self._progress(plan, forecast)
            if self.drawing or core.requests >= _PILOT_SHARE * forecast.requests:
                yield from self._give_forecast(forecast)
            yield from self._grow(core_size)
            if core.size == core.known:
                return
        plan = plan._replace(draws=min(plan.draws, max(missing, wanted / 25)))
        chain = Chain(core, plan.flow_scale, int(HORIZONS[plan.horizon]))
        streams = branch(stream(self.goal.seed, "round"), len(ledger.tallies) + len(self.flying))
        tries = ceil(plan.draws * chain.atom_weight / plan.population)
        # A trip this long fails the batch by itself, so how much longer it is does not matter.
        longest = chain.horizon * max(100, ceil(2 * tolerance * (ledger.published + wanted)))
        self.flying.append((Round(chain, streams, tries, longest), plan, self.drawing))

    def _end_round(self) -> Steps[None]:
        yield from finish_first([each for each, _, _ in self.flying])
        done, plan, counts = self.flying.popleft()
        cost_before, chain, ledger = self.core.requests, done.chain, self.ledger
        yield from self._absorb(done.needed)
        if counts:
            self.window.append(Finished(len(ledger.tallies), done.drawn))
        exposure = done.tries * chain.horizon / chain.atom_weight
        ledger.tallies.append(
            Tally(
                plan.horizon,
                chain.core_size,
                exposure,
                watched=chain.known * exposure + int(done.lengths.sum()),
                launches=len(done.lengths),
                demand=done.demand * plan.flow_scale,
                requests=self.core.requests - cost_before,
                lengths=sorted(done.lengths[done.lengths > HORIZONS[0]].tolist()),
            )
        )
        ledger.steps += done.tries * chain.horizon
        ledger.moves += done.moves

    def _publishable(self, size: int) -> Steps[list[Profile] | None]:
        """Draws picked evenly from the window, unless some turn out to be unreadable."""
        ledger = self.ledger
        drawn = np.concatenate([each.drawn for each in self.window])
        ranks = uniform(
            branch(stream(self.goal.seed, "pick"), ledger.published), np.arange(len(drawn))
        )
        picked = drawn[np.sort(np.argsort(ranks)[:size])]
        profiles = yield from look_up(self.view, picked)
        rejected = picked[~self._readable(picked, profiles)]
        if len(rejected):
            self.window = [
                Finished(n, drawn[~np.isin(drawn, rejected)]) for n, drawn in self.window
            ]
            return None
        ledger.bias, ledger.inexact = self._bias(), ledger.inexact + size
        ledger.kept += [(each.number, len(each.drawn)) for each in self.window]
        self.window = []
        return profiles

    def _exact_batch(self, size: int) -> Steps[list[Profile]]:
        yield from self._give_forecast(Forecast(0, 0))
        members = self.core.account[: self.core.known]
        streams = branch(stream(self.goal.seed, "exact"), self.ledger.published)
        profiles: list[Profile] = []
        while len(profiles) < size:
            if not len(members):
                raise PastwalkError("every account in the population has become unreadable")
            streams = branch(streams, 0)
            picks = uniform(streams, np.arange(size - len(profiles)))
            picked = members[(picks * len(members)).astype(np.int64)]
            found = yield from look_up(self.view, picked)
            readable = self._readable(picked, found)
            profiles += [profile for profile, kept in zip(found, readable, strict=True) if kept]
            members = members[~np.isin(members, picked[~readable])]
        return profiles

    def _readable(self, accounts: Ints, profiles: list[Profile]) -> Mask:
        failed_read = self.core.in_core[self.core.places(accounts)] & ~self.view.readable[accounts]
        return ~failed_read & np.array([not profile.unreadable for profile in profiles])

    def _give_forecast(self, forecast: Forecast) -> Steps[None]:
        if not self.forecast_given:
            self.forecast_given = True
            yield forecast

    def _draws(self, rounds: list[Finished]) -> int:
        return sum(len(each.drawn) for each in rounds)

    def _counted(self, rounds: list[Finished]) -> list[tuple[Tally, int]]:
        counted = self.ledger.kept + [(each.number, len(each.drawn)) for each in rounds]
        return [(self.ledger.tallies[number], draws) for number, draws in counted]

    def _watched(self, rounds: list[Finished]) -> float:
        return sum(tally.watched for tally, _ in self._counted(rounds))

    def _bias(self) -> float:
        return bias_of(self._counted(self.window), Outlook(self.ledger.tallies, self.core.size))

    def _progress(self, plan: Plan, forecast: Forecast) -> Progress:
        draws = min(self.ledger.published + self._draws(self.window), self.goal.count)
        bias = self._bias() if draws else None
        phase = "draws" if self.drawing else "pilot"
        return Progress(phase, draws, int(HORIZONS[plan.horizon]), bias, forecast.requests)

    def _facts(self) -> dict[str, object]:
        ledger = self.ledger
        facts: dict[str, object] = {
            "exact": not ledger.inexact,
            "bias_estimate": ledger.bias * ledger.inexact / ledger.published,
            "horizon": None,
            "coalescence": [],
            "core_accounts": self.core.size,
            "known_accounts": self.core.known,
            "steps": ledger.steps,
            "moves": ledger.moves,
        }
        if ledger.inexact:
            rounds = self._counted([])
            horizons = [HORIZONS[tally.horizon] for tally, _ in rounds]
            facts["horizon"] = round(np.average(horizons, weights=[n for _, n in rounds]))
            shares = Outlook(ledger.tallies, self.core.size).shares_beyond
            curve = zip(HORIZONS[shares > 0][::3].tolist(), shares.tolist()[::3], strict=False)
            facts["coalescence"] = [{"horizon": t, "share": round(s, 6)} for t, s in curve]
        return facts
