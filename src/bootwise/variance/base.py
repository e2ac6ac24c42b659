"""What a textbook variance estimator provides, and the uncertainty that follows from it."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.linearisation import Linearisation
from bootwise.results.curves import Student
from bootwise.results.uncertainty import Factored, HypothesisTest


class NamedVariance(ABC):
    """A variance estimator, applied to one `Linearisation`. It may raise if it cannot serve it."""

    def __init__(self, linear: Linearisation) -> None:
        self.linear = linear

    @abstractmethod
    def root(self) -> Floats:
        """The covariance of the k estimates is ``root.T @ root``."""

    @abstractmethod
    def df(self, directions: Floats) -> Floats | float:
        """The degrees of freedom of estimates whose bread is each of the (m, p) ``directions``."""

    def combined_root(self, directions: Floats, root: Floats) -> Floats:
        """That of such estimates, from the ``root`` that a quadratic variance gives them."""
        return root

    def joint_test(self, wald: HypothesisTest, directions: Floats) -> HypothesisTest:
        """The Wald test that those estimates are all right, with its F law."""
        return replace(wald, df_error=float(np.min(self.df(directions))))

    def uncertainty(self) -> "NamedUncertainty":
        return NamedUncertainty(self, self.linear.estimate, self.root(), self.linear.transform)


class NamedUncertainty(Factored):
    """t limits from a named variance, with degrees of freedom for each estimate."""

    def __init__(
        self, variance: NamedVariance, estimate: Floats, root: Floats, directions: Floats
    ) -> None:
        super().__init__(estimate, root, np.zeros(len(estimate)))
        self._variance, self._directions = variance, directions
        self.prefer("t", Student(estimate, self.se, variance.df(directions)))

    def combined(self, matrix: Floats, estimate: Floats) -> "NamedUncertainty":
        linear = self._variance.linear
        root, shared = super().combined(matrix, estimate).root, linear.p == 1
        shared &= linear.second_cluster is None
        directions = np.ones((len(matrix), 1)) if shared else matrix @ self._directions
        root = self._variance.combined_root(directions, root)
        return NamedUncertainty(self._variance, estimate, root, directions)

    def test(self, null: Floats) -> HypothesisTest:
        return self._variance.joint_test(super().test(null), self._directions)
