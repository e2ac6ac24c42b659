"""What a family provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from bootwise.arrays import Bools, Floats

# The rows that break a rule for outcomes, the rule, and the remedy.
Rule = tuple[Bools, str, str]


class Family(ABC):
    """A law of the outcome y given the linear predictor η, for one trial or unit of count.

    With several trials, y is the share of successes. Arrays have the rows on their last axis.
    """

    name: str
    link: str
    title: str
    ratio = ""  # what exp(coefficient) is called, if it means anything
    bounds: tuple[float, float]  # of the mean
    reach = 20.0  # a move in η that can leave a row 1e-9 of its information

    @abstractmethod
    def mean(self, eta: Floats) -> Floats:
        """μ(η)."""

    @abstractmethod
    def slope(self, eta: Floats) -> Floats:
        """μ′(η)."""

    @abstractmethod
    def predictor(self, mean: Floats) -> Floats:
        """The link: η(μ)."""

    @abstractmethod
    def terms(self, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
        """The log-likelihood, up to a term in y alone, and the score, its derivative in η."""

    @abstractmethod
    def information(self, eta: Floats) -> Floats:
        """w = μ′² / Var y, the variance of the score."""

    @abstractmethod
    def tilt(self, eta: Floats) -> Floats:
        """The derivative of log w."""

    def curvature(self, y: Floats, eta: Floats) -> Floats:
        """Minus the derivative of the score, which is w under a canonical link."""
        return self.information(eta)

    @abstractmethod
    def excess(self, eta: Floats, trials: Floats) -> Floats:
        """What the ratio of a row's variance to the family's grows with, under a random effect."""

    @abstractmethod
    def rules(self, outcome: Floats, trials: Floats | None) -> Iterator[Rule]:
        """What the outcome must be, as the user gives it."""

    @abstractmethod
    def simulate(self, eta: Floats, trials: Floats, rng: np.random.Generator) -> Floats:
        """New values of y."""

    def __repr__(self) -> str:
        return self.title
