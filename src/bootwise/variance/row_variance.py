"""The variance of linear combinations when rows are independent but not equally variable.

With M = I - H and m its diagonal, squared residuals have expectation K @ variances, where
K = M * M. A combination with loadings a on the rows has an unbiased variance estimate q @ e**2
when K @ q = a**2 (Cattaneo, Jansson and Newey 2018). That is noisy, so q is shrunk toward HC2.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lu_factor, lu_solve
from scipy.special import gammaincc

from bootwise.arrays import Floats, Ints
from bootwise.engine.algebra import gram_of, squared_lengths
from bootwise.estimators import counted
from bootwise.estimators.hat import EXACT_LEVERAGE, NEGLIGIBLE_LEVERAGE
from bootwise.estimators.linearisation import Linearisation, WorkingModel
from bootwise.estimators.regression.tuning import TUNING
from bootwise.variance.critical import exact_df

# Rows of some leverage are corrected in a block with others, which share the correction.
_FEWEST_ROWS, _BLOCK_ROWS = 600, 1500
# With more degrees of freedom, Satterthwaite's critical value is the exact one to three digits.
_MANY_DF = 100


@dataclass(frozen=True, eq=False)
class RowVariance:
    """The working model's variance, plus q @ (the squared scores less their expectations)."""

    linear: Linearisation

    def __getstate__(self) -> dict:
        return {"linear": self.linear}

    @property
    def _model(self) -> WorkingModel:
        assert self.linear.working is not None
        return self.linear.working

    @cached_property
    def _expected(self) -> Floats:
        """K @ the working variances, without forming K."""
        basis, variances, leverage = self.linear.basis, self._model.variances, 1 - self._m
        fitted = variances * leverage
        if np.ptp(variances):
            gram = gram_of(basis, counted.times(variances, self.linear.counts))
            fitted = np.einsum("ij,ij->i", basis @ gram, basis)
        return np.maximum(variances * (1 - 2 * leverage) + fitted, 0)

    @cached_property
    def _m(self) -> Floats:
        """1 - leverage, and 0 for a row that is fitted exactly."""
        m = 1 - self.linear.leverage
        return np.where(m < EXACT_LEVERAGE, 0, m)

    def _per_row(self, squares: Floats) -> Floats:
        """Each row's variance as its own squared residual alone would have it."""
        return np.divide(squares, self._m, out=self._model.variances.copy(), where=self._m > 0)

    @cached_property
    def _blocks(self) -> list[tuple[Ints, Floats, tuple]]:
        """Rows, their block of K scaled by m on both sides, and its factors with the ridge.

        Past `_BLOCK_ROWS` rows of some leverage, interleaved blocks each stand for all of them.
        What a block misses of a row's sum goes on the diagonal, where it leaves HC2 as it is.
        """
        order = np.flatnonzero(self._m)
        if not (needed := np.count_nonzero(self._m[order] < 1 - NEGLIGIBLE_LEVERAGE)):
            return []
        order = order[np.argsort(self._m[order], kind="stable")]
        copies = counted.times(np.ones(len(order)), counted.take(self.linear.counts, order))
        wanted = np.clip(4 * copies[:needed].sum(), _FEWEST_ROWS, _BLOCK_ROWS)
        taken = max(needed, np.searchsorted(copies.cumsum(), wanted) + 1)
        if taken > needed:  # as if the last row's other copies were left outside
            copies = np.minimum(copies, wanted - copies.cumsum() + copies)
        count, blocks = -(-needed // _BLOCK_ROWS), []
        for first in range(count):
            rows, own = order[first:taken:count], copies[first:taken:count]
            m, part = self._m[rows], self.linear.basis[rows]
            square = (part @ part.T) ** 2 * (count * own)
            np.fill_diagonal(square, 0)
            off_diagonal = square.sum(axis=1) + (own - 1) * (1 - m) ** 2
            excess = np.maximum(off_diagonal / (m * (1 - m) + 1e-300), 1)
            square /= np.maximum.outer(excess, excess)
            np.fill_diagonal(square, m - square.sum(axis=1))
            square /= np.outer(m, m)
            ridged = (square + np.diag(_ridge(m))).T  # in Fortran's order
            blocks.append((rows, square, lu_factor(ridged, overwrite_a=True, check_finite=False)))
        return blocks

    @cached_property
    def cov(self) -> Floats:
        """A positive semi-definite covariance in the coordinates of ``basis``: about HC2."""
        borrowed = (1 - self._m) ** 4
        own = np.maximum(self._per_row(self._model.squares), 0)
        variances = (1 - borrowed) * own + borrowed * self._model.variances
        return gram_of(self.linear.basis, counted.times(variances, self.linear.counts))

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        squares = np.square(self.linear.basis @ directions.T)
        return self._estimate(squares, squared_lengths(directions))

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        squares = squared_lengths(self.linear.basis @ directions.T)[:, None]
        variance, df = self._estimate(squares, np.square(directions).sum().reshape(1))
        return variance[0], df[0]

    def _estimate(self, squares: Floats, totals: Floats) -> tuple[Floats, Floats]:
        """From the squared loadings a², with a column for each combination, and their sums."""
        m, model, counts = self._m, self._model, self.linear.counts
        own, usual = self._per_row(model.squares), self._per_row(self._expected)
        expected = np.maximum(counted.times(model.variances, counts) @ squares, 1e-150)
        hc2 = counted.times(np.maximum(own, 0), counts) @ squares
        pooled = np.maximum(totals * self._mean(model.variances), 1e-150)
        events = self._events(squares, totals)

        # From here on, squares are the weights q * m on the rows' own variances.
        squares[m == 0] = 0
        for rows, _, factors in self._blocks:
            target = squares[rows] * (1 / m[rows] + _ridge(m[rows]))[:, None]
            squares[rows] = lu_solve(factors, target, trans=1, check_finite=False)
        departure = counted.times(own - usual, counts) @ squares
        departure = np.maximum(departure, TUNING.hc2_floor * hc2 - expected)
        squares *= (usual * np.sqrt(model.dispersion))[:, None]
        noise = self._noise(squares) / expected**2

        # The model is a prior for the variance, which a departure far from it discredits.
        ratio = (expected + departure) / np.minimum(expected, pooled)
        prior = TUNING.prior_df / np.maximum(ratio, 1) ** 2
        if model.unbounded:  # bounded stand-ins cannot show how small a variance is
            prior *= _plausibility(1 + departure / expected, 0.5 / np.maximum(noise, 1e-15))
        kept = 1 / (1 + prior * noise)
        noise *= kept**2
        if (few := noise > 1 / _MANY_DF).any():
            sizes = np.abs(squares.T[few]) / expected[few, None]
            skew = counted.total(sizes**2 * sizes, counts) / counted.total(sizes**2, counts) ** 1.5
            noise[few] = 1 / exact_df(noise[few], skew * noise[few] ** 1.5)

        # What rests on a row or two leans on the model until it has the fewest degrees allowed.
        room = max(1 / TUNING.least_df - 1 / model.df, 0)
        further = np.minimum(room / np.maximum(noise, 1e-300), 1)
        variance = (expected + kept * np.sqrt(further) * departure) * model.variances.any()
        if events is not None:
            unseen = np.clip(pooled - variance, 0, TUNING.unseen_events * pooled / events)
            variance += unseen * _plausibility(variance / pooled, events)
        return variance, 1 / (further * noise + 1 / model.df)

    def _mean(self, values: Floats) -> float:
        """Over the rows, each as far as its residual is free."""
        shares = counted.times(self._m, self.linear.counts)
        return shares @ values / shares.sum()

    def _noise(self, weights: Floats) -> Floats:
        """Half the variance of Σ weights × own / expected square, apart from the overall level's.

        It overwrites ``weights`` with their part that is so apart.
        """
        m, counts = self._m, self.linear.counts
        weights -= np.outer(m, counted.total(weights.T, counts) / counted.total(m, counts))
        noise = np.zeros(weights.shape[1])
        apart = np.divide(1, m, out=np.zeros_like(m), where=m > 0)
        for rows, square, _ in self._blocks:
            products = weights[rows] * (square @ weights[rows])
            noise += counted.total(products.T, counted.take(counts, rows))
            apart[rows] = 0
        noise += np.einsum("i,ik,ik->k", counted.times(apart, counts), weights, weights)
        return np.maximum(noise, 0)

    def _events(self, squares: Floats, totals: Floats) -> Floats | None:
        """How many errors from the tail of all the rows each combination's own rows should hold.

        Rare events at a rate π have a squared skewness of 1/π, and (Σa²)² / Σa⁴ rows count. As
        Agresti and Coull (1998) do, a variance allows for a few more than were seen. A symmetric
        tail needs no allowance: rows that lack it are not off centre.
        """
        scores, counts = self.linear.scores[:, 0], self.linear.counts
        if not (self._model.unbounded and scores.any()):
            return None
        scores = scores / np.sqrt(counted.mean(scores**2, counts))
        rarity = counted.mean(scores**2 * scores, counts) ** 2
        if rarity * (1 - self._m.min()) < 1e-3:  # every combination has over a thousand
            return None
        fourth = np.einsum("ki,ki->k", counted.times(squares.T, counts), squares.T)
        return np.maximum(totals**2, 1e-150) / np.maximum(rarity * fourth, 1e-150)


def _plausibility(ratio: Floats, count: Floats) -> Floats:
    """Near 1, unless a Poisson variable of mean ``count`` is too seldom under ``ratio`` of it."""
    chance = gammaincc(count * ratio + 1, count)
    return chance / (chance + TUNING.least_chance)


def _ridge(m: Floats) -> Floats:
    """How strongly each row's weight is held to that of HC2."""
    return TUNING.ridge + (TUNING.least_share / m) ** 2
