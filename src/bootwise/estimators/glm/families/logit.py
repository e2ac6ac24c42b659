"""Logistic regression: μ = 1 / (1 + exp(−η))."""

import numpy as np
from scipy.special import expit, logit

from bootwise.arrays import Floats
from bootwise.estimators.glm.families.binomial import Binomial


class Logit(Binomial):
    link, title, ratio = "logit", "logistic", "odds ratio"

    def mean(self, eta: Floats) -> Floats:
        return expit(eta)

    def slope(self, eta: Floats) -> Floats:
        return self.information(eta)

    def predictor(self, mean: Floats) -> Floats:
        return logit(mean)

    def terms(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """From the likelier outcome's probability, which neither overflows nor cancels."""
        odds = np.exp(-np.abs(eta))
        gap = y - ~np.signbit(eta)
        return gap * eta - np.log1p(odds), gap + np.copysign(odds / (1 + odds), eta)

    def information(self, eta: Floats) -> Floats:
        odds = np.exp(-np.abs(eta))
        return odds / np.square(1 + odds)

    def tilt(self, eta: Floats) -> Floats:
        return np.tanh(-0.5 * eta)
