"""The variance of linear combinations when rows are independent but not equally variable.

With M = I - H and m its diagonal, squared residuals have expectation K @ variances, where
K = M * M. A combination with loadings a on the rows has an unbiased variance estimate q @ e**2
when K @ q = a**2 (Cattaneo, Jansson and Newey 2018). That is noisy, so q is shrunk toward HC2.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lu_factor, lu_solve

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import gram_of, squared_lengths
from bootwise.estimators.hat import EXACT_LEVERAGE

_RIDGE = 0.2
# A row with less slack (1 - leverage) than about this says little of its own variance.
_LEAST_SLACK = 0.03
_LEAST_DF = 2.5
# Under this leverage HC2 needs no correction.
NEGLIGIBLE_LEVERAGE = 0.02
# Rows of some leverage are corrected in a block with others, which share the correction.
_FEWEST_ROWS, _BLOCK_ROWS = 600, 1500


@dataclass(frozen=True, eq=False)
class RowVariance:
    """
    Attributes
    ----------
    basis : (n, p) with orthonormal columns; the fit's error is ``errors @ basis``
    working : the errors' variances under a model fitted to all rows
    expected : the squared residuals' expectations under that model
    observed : the squared residuals, or stand-ins with the same expectation
    noise : the squared coefficient of variation of ``observed``, over that of a chi-square(1)
    level_df : the degrees of freedom in the overall level of ``working``
    floor : an estimate is at least this times the working one, over its degrees of freedom
    """

    basis: Floats
    working: Floats
    expected: Floats
    observed: Floats
    noise: Floats
    level_df: float
    floor: float = 0.0

    def __getstate__(self) -> dict:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _slack(self) -> Floats:
        """1 - leverage, and 0 for a row that is fitted exactly."""
        slack = 1 - squared_lengths(self.basis)
        return np.where(slack < EXACT_LEVERAGE, 0, slack)

    def _per_row(self, squares: Floats) -> Floats:
        """Each row's variance as its own squared residual alone would have it."""
        return np.divide(squares, self._slack, out=self.working.copy(), where=self._slack > 0)

    @cached_property
    def _blocks(self) -> list[tuple[Ints, Floats, tuple]]:
        """Rows, their block of K scaled by slack on both sides, and its factors with the ridge.

        Past `_BLOCK_ROWS` rows of some leverage, interleaved blocks each stand for all of them.
        What a block misses of a row's sum goes on the diagonal, where it leaves HC2 as it is.
        """
        live = np.flatnonzero(self._slack)
        if not (needed := np.count_nonzero(self._slack[live] < 1 - NEGLIGIBLE_LEVERAGE)):
            return []
        order = live[np.argsort(self._slack[live], kind="stable")]
        taken = max(needed, min(max(4 * needed, _FEWEST_ROWS), _BLOCK_ROWS))
        count, blocks = -(-needed // _BLOCK_ROWS), []
        for first in range(count):
            rows = order[first:taken:count]
            slack, part = self._slack[rows], self.basis[rows]
            square = count * (part @ part.T) ** 2
            np.fill_diagonal(square, 0)
            excess = np.maximum(square.sum(axis=1) / (slack * (1 - slack) + 1e-300), 1)
            square /= np.maximum.outer(excess, excess)
            np.fill_diagonal(square, slack - square.sum(axis=1))
            square /= np.outer(slack, slack)
            ridged = (square + np.diag(_ridge(slack))).T  # symmetric, and now in Fortran's order
            blocks.append((rows, square, lu_factor(ridged, overwrite_a=True, check_finite=False)))
        return blocks

    @cached_property
    def cov(self) -> Floats:
        """A positive semi-definite covariance in the coordinates of ``basis``: about HC2."""
        borrowed = (1 - self._slack) ** 4
        variances = (1 - borrowed) * np.maximum(
            self._per_row(self.observed), 0
        ) + borrowed * self.working
        return gram_of(self.basis, variances)

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        return self._estimate(np.square(self.basis @ directions.T))

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        variance, df = self._estimate(squared_lengths(self.basis @ directions.T)[:, None])
        return variance[0], df[0]

    def _estimate(self, squares: Floats) -> tuple[Floats, Floats]:
        slack, working, live = self._slack, self.working, self._slack > 0
        own, usual = self._per_row(self.observed), self._per_row(self.expected)
        expected = working @ squares
        hc2 = np.maximum(own, 0) @ squares
        # From here on, squares are the weights q * slack on the rows' own variances.
        squares[~live] = 0
        for rows, _, factors in self._blocks:
            target = squares[rows] * (1 / slack[rows] + _ridge(slack[rows]))[:, None]
            squares[rows] = lu_solve(factors, target, check_finite=False)
        departure = (own - usual) @ squares

        # Satterthwaite: the noise in the departure, apart from that in the overall level.
        squares *= (usual * np.sqrt(self.noise))[:, None]
        squares -= np.outer(slack, squares.sum(axis=0) / slack.sum())
        noise = np.zeros(len(expected))
        apart = np.divide(1, slack, out=np.zeros_like(slack), where=live)
        for rows, square, _ in self._blocks:
            noise += np.einsum("ik,ik->k", squares[rows], square @ squares[rows])
            apart[rows] = 0
        noise += np.einsum("i,ik,ik->k", apart, squares, squares)
        noise = np.maximum(noise, 0) / np.maximum(expected, 1e-150) ** 2

        # A combination that rests on a row or two borrows from the model until it has _LEAST_DF.
        room = max(1 / _LEAST_DF - 1 / self.level_df, 0)
        trust = np.sqrt(np.minimum(room / np.maximum(noise, 1e-300), 1))
        variance = expected + trust * np.maximum(departure, hc2 / 2 - expected)
        df = 1 / (trust**2 * noise + 1 / self.level_df)
        return np.maximum(variance, self.floor * expected / df), df


def _ridge(slack: Floats) -> Floats:
    """How strongly each row's weight is held to that of HC2."""
    return _RIDGE + (_LEAST_SLACK / slack) ** 2


def expected_squares(basis: Floats, variances: Floats) -> Floats:
    """K @ variances, without forming K."""
    leverage = squared_lengths(basis)
    blur = variances * leverage
    if np.ptp(variances):
        blur = np.einsum("ij,ij->i", basis @ gram_of(basis, variances), basis)
    return np.maximum(variances * (1 - 2 * leverage) + blur, 0)
