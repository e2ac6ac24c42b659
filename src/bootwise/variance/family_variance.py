"""The default variance of a family's coefficients when rows are independent."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import gram_of
from bootwise.estimators import counted
from bootwise.estimators.hat import residual_share
from bootwise.estimators.linearisation import Linearisation


@dataclass(frozen=True, eq=False)
class FamilyVariance:
    """Halfway between the working model's variance and HC2."""

    linear: Linearisation

    @cached_property
    def cov(self) -> Floats:
        linear, working = self.linear, self.linear.working
        assert working is not None
        own = (working.squares / residual_share(linear.leverage) + working.variances) / 2
        return gram_of(linear.basis, counted.times(own, linear.counts))

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        return np.vecdot(directions @ self.cov, directions), np.full(len(directions), np.inf)

    def total(self, directions: Floats) -> tuple[float, float]:
        return self.each(directions)[0].sum(), np.inf
