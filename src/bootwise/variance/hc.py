"""Heteroskedasticity-consistent variances (MacKinnon and White 1985), as R's ``vcovHC``."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import unit_rows
from bootwise.errors import MethodError, argument
from bootwise.estimators.hat import residual_share
from bootwise.estimators.linearisation import Linearisation
from bootwise.variance.base import NamedVariance


class HC(NamedVariance):
    """Σ aᵢ² eᵢ² / (1 − hᵢ)^``power``, with loadings a and leverage h, on n − p degrees of freedom.

    With ``unbias`` it is multiplied by n / (n − p).
    """

    def __init__(self, linear: Linearisation, power: int = 0, unbias: bool = False) -> None:
        if linear.cluster is not None:
            raise MethodError(
                "the hc variances take rows to be independent, so they cannot honour "
                + argument("cluster", ""),
                f"use {argument('method', 'cr1')}, cr2 or cr3",
                option="cluster",
            )
        super().__init__(linear)
        self.power, self.unbias = power, unbias

    def root(self) -> Floats:
        linear = self.linear
        scores = linear.scores * np.sqrt(
            linear.n_informative / linear.residual_df if self.unbias else 1
        )
        if not self.power:
            return linear.influence(scores)
        m = residual_share(linear.leverage)
        root = linear.influence(scores / m[:, None] ** (self.power / 2))
        # A row of leverage 1 gives 0 / 0, and leaves whatever depends on it without a variance.
        directions = unit_rows(linear.transform)[0]
        root[:, (np.abs(linear.basis[np.isinf(m)] @ directions.T) > 1e-7).any(axis=0)] = np.nan
        return root

    def df(self, directions: Floats) -> float:
        return float(self.linear.residual_df)
