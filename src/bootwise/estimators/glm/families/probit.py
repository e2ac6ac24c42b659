"""Probit regression: μ = Φ(η)."""

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr, ndtri

from bootwise.arrays import Floats
from bootwise.estimators.glm.families.binomial import Binomial


class Probit(Binomial):
    link = title = "probit"
    reach = 6.5

    def mean(self, eta: Floats) -> Floats:
        return ndtr(eta)

    def slope(self, eta: Floats) -> Floats:
        return np.exp(-np.square(eta) / 2) / np.sqrt(2 * np.pi)

    def predictor(self, mean: Floats) -> Floats:
        return ndtri(mean)

    def terms(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        up, down = _hazards(eta)
        return y * log_ndtr(eta) + (1 - y) * log_ndtr(-eta), y * up - (1 - y) * down

    def information(self, eta: Floats) -> Floats:
        up, down = _hazards(eta)
        return up * down

    def tilt(self, eta: Floats) -> Floats:
        up, down = _hazards(eta)
        return down - up - 2 * eta

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        up, down = _hazards(eta)
        return y * up * (up + eta) + (1 - y) * down * (down - eta)


def _hazards(eta: Floats) -> tuple[Floats, Floats]:
    """φ / Φ and φ / (1 − Φ): the scores of a success and, negated, of a failure."""
    scaled, height = eta / np.sqrt(2), np.sqrt(2 / np.pi)
    return height / erfcx(-scaled), height / erfcx(scaled)
