"""The seeded chance that decides where faults fall."""

from random import Random


class Luck(Random):
    def happens(self, share: float) -> bool:
        return share > 0 and self.random() < share
