"""Successes in a known number of trials, whatever the link."""

from collections.abc import Iterator

import numpy as np

from bootwise.arrays import Floats
from bootwise.errors import argument
from bootwise.estimators.glm.families.base import Family, Rule


class Binomial(Family):
    name, bounds = "binomial", (0.0, 1.0)

    def excess(self, eta: Floats, trials: Floats) -> Floats:
        """The beta-binomial's variance is the binomial's times 1 + ρ(trials − 1)."""
        return trials - 1

    def rules(self, outcome: Floats, trials: Floats | None) -> Iterator[Rule]:
        if trials is None:
            remedy = f"recode it, or give counts of successes with {argument('trials', '')}"
            yield (outcome != 0) & (outcome != 1), "must be 0 or 1", remedy
        else:
            remedy = "give the number of successes, not their share"
            yield outcome != np.round(outcome), "must be a whole number", remedy
            yield (outcome < 0) | (outcome > trials), "must lie between 0 and the trials", ""

    def simulate(self, eta: Floats, trials: Floats, rng: np.random.Generator) -> Floats:
        return rng.binomial(trials.astype(np.int64), self.mean(eta)) / trials
