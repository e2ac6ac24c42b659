"""The default variance of linear combinations when nearby periods are dependent.

An estimate with loadings a has the error Σ bₜrₜ over periods t, where |bₜ| is the length of aₜ and
rₜ is the period's errors along it. The mean square of ν cosine projections of those terms estimates
its variance, whatever the dependence, once the series is long (Lazarus, Lewis, Stock and Watson
2018). Until then it falls short, by what the fit takes up and what lies under the slowest cosine.

So it is divided by the share that it would show if r were an AR(1) process plus noise. That working
model is fitted to the slow movements of r alone, which are all that matter. It also gives the
degrees of freedom, and stands in where the cosines show little.
"""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.groups import Groups
from bootwise.engine.algebra import reciprocal, unit_rows
from bootwise.estimators.effects.tables import totals
from bootwise.estimators.hat import summing_matrix
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.tuning import TUNING
from bootwise.variance.default import summed
from bootwise.variance.persistence import Persistence, cosines

# These bound the cost: a series of more periods is cut into runs, and the cosines are capped.
_MOST_PERIODS, _RUNS, _MOST_COSINES = 600, 240, 40
_POWER_STEPS = 4


class Found(NamedTuple):
    """What is found for one estimate.

    Attributes
    ----------
    seen : the share of the variance that the cosines would show of independent errors
    gain : the factor on their mean square in ``variance``
    borrowed : the part of ``variance`` that is the working model's, were rows independent
    memory : that of the working model, as a share of the series
    """

    variance: float
    df: float
    seen: float
    gain: float
    borrowed: float
    memory: float


class SeriesVariance:
    """Rows of one period may depend on each other in any way, and on those of nearby periods."""

    def __init__(self, linear: Linearisation) -> None:
        linear = linear.without_counts()
        assert linear.time is not None and linear.working is not None
        self.linear, self.residuals = linear, linear.scores[:, 0]
        self.periods, self.level_df = _in_runs(linear.time), linear.working.df
        count = self.periods.count
        wanted = max(int(TUNING.cosines * linear.time.count ** (2 / 3)), TUNING.fewest_cosines)
        waves = cosines(count, min(wanted, _MOST_COSINES))
        self.cosines = waves * np.sqrt(count / waves.shape[1])  # so that their squares add up to 1
        self._slow = cosines(count, min(TUNING.slow * wanted, 2 * _MOST_COSINES))
        self._sizes = np.bincount(self.periods.codes)
        self._level = float(self.residuals @ self.residuals) / linear.residual_df
        self._found: dict[bytes, Found] = {}

    @cached_property
    def cov(self) -> Floats:
        """The cosines' correlations, drawn toward none, with the variances of `each`."""
        root = self.cosines.T @ (summing_matrix(self.periods, self.residuals) @ self.linear.basis)
        p, columns = self.linear.p, unit_rows(root.T)[0]
        prior = (TUNING.model_df + p / 2) / len(root)
        correlation = (columns @ columns.T + prior * np.eye(p)) / (1 + prior)
        np.fill_diagonal(correlation, 1)
        sd = np.sqrt(self.each(np.eye(p))[0])
        return sd[:, None] * correlation * sd

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of each row of ``directions``, of shape (k, p)."""
        variance, df, *_ = np.array([self.of(own) for own in directions]).T
        return variance, df

    def total(self, directions: Floats) -> tuple[float, float]:
        """The same for the sum of their variances."""
        return summed(self, directions)

    def of(self, direction: Floats) -> Found:
        if (key := direction.tobytes()) not in self._found:
            self._found[key] = self._estimate(direction)
        return self._found[key]

    def _estimate(self, direction: Floats) -> Found:
        if not (self._level and direction.any()):
            return Found(0.0, self.periods.count - 1.0, 1.0, 1.0, 0.0, 0.0)
        lengths, model = self._along(self.linear.basis @ direction)
        waves = lengths[:, None] * self.cosines
        spread = _spread(lengths, model.residuals)
        covariances, truths = model.covariances(waves, spread), model.variances(spread * lengths)
        means = np.maximum(np.einsum("mjj->m", covariances), 1e-12 * truths)
        noises = np.maximum(np.einsum("mij,mij->m", covariances, covariances) / means**2, 1e-3)
        observed = np.sum((model.residuals @ waves) ** 2)
        seen = np.sum(waves * model.left(waves)) / (lengths @ lengths)

        # Where the cosines show little, or have few degrees of freedom, the model stands in.
        evidence = np.clip(TUNING.most_gain * seen, 0, 1) / np.maximum(noises, 1 / len(waves.T))
        own = evidence / (evidence + TUNING.model_df)
        # It is blind to fast movements, so what b has of those gets at least r's own variance.
        fast = lengths.var() * len(lengths) - np.sum((lengths @ self._slow) ** 2)
        modelled = np.maximum(model.scales * truths, fast * np.mean(model.residuals**2))
        gains, chances = own * truths / means, model.chances
        logs = np.log(gains * observed + (1 - own) * modelled)
        noise = chances @ (own**2 * noises + (1 - own**2) / model.df)
        noise += 1 / self.level_df
        gain = np.exp(chances @ np.log(np.maximum(gains, 1e-300)))
        borrowed = (1 - chances @ own) * self._level * (lengths @ lengths)
        return Found(np.exp(chances @ logs), max(1 / noise, 1), seen, gain, borrowed, model.memory)

    def _along(self, loadings: Floats) -> tuple[Floats, Persistence]:
        """The b of an estimate, and the working model of its r."""
        if len(loadings) == self.periods.count:
            return totals(self.periods, loadings), self._of_shocks
        squares, sums = (
            totals(self.periods, loadings**2),
            totals(self.periods, loadings) / np.sqrt(self._sizes),
        )
        if sums @ sums > (1 - 1e-9) * squares.sum():  # the rows of each period load alike
            return sums, self._of_shocks
        lengths = np.sqrt(squares * (squares > 1e-16 * squares.max()))
        signs, codes = self._signs(loadings, sums), self.periods.codes
        idle = (lengths == 0) / np.sqrt(self._sizes)
        pattern = loadings * (signs * reciprocal(lengths))[codes] + idle[codes]
        return signs * lengths, self._fitted(pattern)

    def _signs(self, loadings: Floats, sums: Floats) -> Floats:
        """Those of b that make r follow a common shock, so far as the loadings show one.

        They are the signs of the periods' ``sums``, if those are larger than chance makes them; or
        else of the leading pattern of the loadings over absorbed units.
        """
        chance = self.periods.count / len(loadings)
        if sums @ sums > min(3 * chance, 0.5) * loadings @ loadings:
            return np.copysign(1, sums)
        leading: Any = np.ones(len(sums))
        if self.linear.effects:
            tables = self.linear.effects.coordinates(self.periods, loadings)
            leading = np.arange(len(sums)) == self.periods.codes[np.abs(loadings).argmax()]
            for _ in range(_POWER_STEPS):
                leading = sum(own @ (own.T @ leading) for own in tables)
        return np.copysign(1, leading)

    @cached_property
    def _of_shocks(self) -> Persistence:
        return self._fitted(1 / np.sqrt(self._sizes)[self.periods.codes])

    def _fitted(self, pattern: Floats) -> Persistence:
        """To the errors along a ``pattern`` that has length 1 in each period."""
        tables = self.linear.hat.coordinates(self.periods, pattern)
        residuals = totals(self.periods, pattern * self.residuals)
        return Persistence(self.periods.levels, residuals, tables, self._slow, self._level)


def _spread(lengths: Floats, residuals: Floats) -> Floats:
    """The periods' relative standard deviations, for variances that rise with b² along a line."""
    excess, squares = lengths**2 / np.mean(lengths**2) - 1, residuals**2
    slope = excess @ squares / max((excess @ excess + TUNING.level_prior) * squares.mean(), 1e-300)
    return np.sqrt(1 + np.clip(TUNING.rise * slope, 0, 0.95) * excess)


def _in_runs(periods: Groups) -> Groups:
    if periods.count <= _MOST_PERIODS:
        return periods
    run = np.arange(periods.count) * _RUNS // periods.count
    return replace(
        periods,
        codes=run[periods.codes],
        levels=np.bincount(run, periods.levels) / np.bincount(run),
    )
