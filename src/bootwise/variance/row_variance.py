"""The variance of linear combinations when rows are independent but not equally variable.

With M = I - H and m its diagonal, squared residuals have expectation K @ variances, where
K = M * M. A combination with loadings a on the rows has an unbiased variance estimate q @ e**2
when K @ q = a**2 (Cattaneo, Jansson and Newey 2018). That is noisy, so q is shrunk toward HC2.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincc

from bootwise.arrays import Floats
from bootwise.engine.algebra import gram_of, squared_lengths
from bootwise.estimators import counted
from bootwise.estimators.hat import EXACT_LEVERAGE
from bootwise.estimators.linearisation import Linearisation, WorkingModel
from bootwise.estimators.regression.tuning import TUNING
from bootwise.variance.critical import exact_df
from bootwise.variance.squared_hat import Block, blocks_and_means, ridge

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
    def _squared_hat(self) -> tuple[list[Block], Floats]:
        model = self._model
        return blocks_and_means(self.linear.hat, self._m, model.variances, model.squares)

    @cached_property
    def _m(self) -> Floats:
        """1 - leverage, and 0 for a row that is fitted exactly."""
        m = 1 - self.linear.leverage
        return np.where(m < EXACT_LEVERAGE, 0, m)

    def _per_row(self, squares: Floats) -> Floats:
        """Each row's variance as its own squared residual alone would have it."""
        return np.divide(squares, self._m, out=self._model.variances.copy(), where=self._m > 0)

    @cached_property
    def cov(self) -> Floats:
        """A positive semi-definite covariance in the coordinates of ``basis``: about HC2."""
        borrowed = (1 - self._m) ** 4
        own = np.maximum(self._per_row(self._model.squares), 0)
        variances = (1 - borrowed) * own + borrowed * self._model.variances
        return gram_of(self.linear.basis, counted.times(variances, self.linear.counts))

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        squares = np.square(directions @ self.linear.basis.T).T  # with each column in one piece
        return self._estimate(squares, squared_lengths(directions))

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        squares = squared_lengths(self.linear.basis @ directions.T)[:, None]
        variance, df = self._estimate(squares, np.square(directions).sum().reshape(1))
        return variance[0], df[0]

    def _estimate(self, squares: Floats, totals: Floats) -> tuple[Floats, Floats]:
        """From the squared loadings a², with a column for each combination, and their sums."""
        m, model, counts = self._m, self._model, self.linear.counts
        blocks, means = self._squared_hat
        own, usual = self._per_row(model.squares), self._per_row(means)
        expected = np.maximum(counted.times(model.variances, counts) @ squares, 1e-150)
        hc2 = counted.times(np.maximum(own, 0), counts) @ squares
        pooled = np.maximum(totals * self._mean(model.variances), 1e-150)
        events = self._events(squares, totals)

        # From here on, squares are the weights q * m on the rows' own variances.
        squares[m == 0] = 0
        for block in blocks:
            shares = m[rows := block.rows]
            squares[rows] = block.solve(squares[rows] * (1 / shares + ridge(shares))[:, None])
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
        weights -= np.outer(counted.total(weights.T, counts) / counted.total(m, counts), m).T
        noise = np.zeros(weights.shape[1])
        apart = np.divide(1, m, out=np.zeros_like(m), where=m > 0)
        for block in self._squared_hat[0]:
            chosen = weights[rows := block.rows]
            products = chosen * block.times(chosen)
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
