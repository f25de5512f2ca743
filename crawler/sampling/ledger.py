"""What `cftp` remembers of its rounds. Between batches, it is the whole checkpoint."""

from typing import NamedTuple

import msgspec
import numpy as np

from crawler.arrays import Ints
from crawler.sampling.evidence import HORIZONS, Outlook, Tally, bias_of


class Finished(NamedTuple):
    """A round that may go into the next batch: its place among the tallies, and its draws."""

    number: int
    drawn: Ints


def draws_in(rounds: list[Finished]) -> int:
    return sum(len(each.drawn) for each in rounds)


class Ledger(msgspec.Struct):
    """Bias and evidence are cumulative: they cover the published rounds and any further ones.

    Attributes:
        absorbed: The packed keys of each group of accounts that the core took in.
        tallies: One for every round, pilots included.
        kept: For each round behind a batch, its place among the tallies and its draws.
        published: The draws in all batches.
        inexact: How many of those came from a chain.
        inexact_bias: The largest mean bias of those that any batch was published with.
        steps: The ticks that walkers lived through.
        moves: Those of them at which a walker tried a link.
        saved_by_size: Whether only the population's known size showed that a region was missed.
    """

    absorbed: list[bytes] = []
    tallies: list[Tally] = []
    kept: list[tuple[int, int]] = []
    published: int = 0
    inexact: int = 0
    inexact_bias: float = 0.0
    steps: int = 0
    moves: int = 0
    saved_by_size: bool = False

    def population(self, rounds: list[Finished], core_size: int) -> float:
        """As all trips show it. Once a region has been missed, as those of these rounds do."""
        own = [self.tallies[each.number] for each in rounds]
        return Outlook(own if self.saved_by_size else self.tallies, core_size).population

    def evidence(self, rounds: list[Finished]) -> float:
        return sum(tally.evidence for tally, _ in self._counted(rounds))

    def bias(self, rounds: list[Finished], core_size: int) -> float:
        """Before any round counts, that of the draws that the pilots would have given."""
        counted = self._counted(rounds) or [
            (t, t.watched / HORIZONS[t.horizon]) for t in self.tallies
        ]
        return bias_of(counted, Outlook(self.tallies, core_size))

    def best_of(
        self, rounds: list[Finished], draws: int, tolerance: float, core_size: int
    ) -> tuple[list[Finished], float]:
        """The latest rounds that hold so many draws, and their bias.

        It is as many rounds as stay within the tolerance, or failing that, those nearest to it.
        """
        outlook = Outlook(self.tallies, core_size)
        choices = [rounds[first:] for first in range(len(rounds))]
        biases = [
            bias_of(self._counted(each), outlook) for each in choices if draws_in(each) >= draws
        ]
        first = int(np.argmin(np.maximum(biases, tolerance)))
        return choices[first], biases[first]

    def keep(self, rounds: list[Finished], draws: int, core_size: int) -> None:
        """Note that these rounds gave a batch of so many draws."""
        self.inexact_bias = max(self.inexact_bias, self.bias(rounds, core_size))
        self.inexact += draws
        self.kept += [(each.number, len(each.drawn)) for each in rounds]

    def facts(self, core_size: int) -> dict[str, object]:
        horizon, coalescence = None, []
        if self.inexact:
            ticks = [HORIZONS[self.tallies[number].horizon] for number, _ in self.kept]
            horizon = round(np.average(ticks, weights=[draws for _, draws in self.kept]))
            shares = Outlook(self.tallies, core_size).shares_beyond.round(6)
            curve = zip(HORIZONS[::3].tolist(), shares[::3].tolist(), strict=True)
            coalescence = [{"horizon": age, "share": share} for age, share in curve if share]
        return {
            "exact": not self.inexact,
            "bias_estimate": self.inexact_bias * (self.inexact / self.published),
            "horizon": horizon,
            "coalescence": coalescence,
            "steps": self.steps,
            "moves": self.moves,
        } | ({"saved_by_size": True} if self.saved_by_size else {})

    def _counted(self, rounds: list[Finished]) -> list[tuple[Tally, float]]:
        counted = self.kept + [(each.number, len(each.drawn)) for each in rounds]
        return [(self.tallies[number], draws) for number, draws in counted]
