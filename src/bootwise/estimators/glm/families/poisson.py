"""Poisson regression: μ = exp(η), for counts or any other outcome that is not negative."""

from collections.abc import Iterator

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.glm.families.base import Family, Rule


class Poisson(Family):
    name, link, title, ratio = "poisson", "log", "Poisson", "rate ratio"
    bounds = (0.0, np.inf)

    def mean(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def slope(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def predictor(self, mean: Floats) -> Floats:
        return np.log(mean)

    def terms(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(eta)
        return y * eta - mean, y - mean

    def information(self, eta: Floats) -> Floats:
        return np.exp(eta)

    def tilt(self, eta: Floats) -> Floats:
        return np.ones_like(eta)

    def excess(self, eta: Floats, trials: Floats) -> Floats:
        """The negative binomial's variance is the Poisson's times 1 + αμ."""
        return np.exp(eta)

    def rules(self, outcome: Floats, trials: Floats | None) -> Iterator[Rule]:
        yield outcome < 0, "must not be negative", "leave out the family for a linear model"

    def simulate(self, eta: Floats, trials: Floats, rng: np.random.Generator) -> Floats:
        return rng.poisson(trials * np.exp(eta)) / trials
