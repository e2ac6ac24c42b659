"""The default variance: intervals, covariances and joint tests from a `Linearisation`."""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.algebra import quadratic, squared_lengths, unit_rows
from bootwise.engine.blocks import BLOCK_BYTES
from bootwise.errors import MethodError
from bootwise.estimators import counted
from bootwise.estimators.linearisation import Bias, Linearisation, Secants
from bootwise.estimators.regression.tuning import TUNING
from bootwise.results.curves import Student
from bootwise.results.uncertainty import HypothesisTest, Uncertainty
from bootwise.variance.cluster_variance import ClusterVariance
from bootwise.variance.default import Variance
from bootwise.variance.joint import with_singles
from bootwise.variance.panel import PanelVariance
from bootwise.variance.row_variance import RowVariance
from bootwise.variance.series import SeriesVariance
from bootwise.variance.two_way import TwoWayVariance

# Past this many (rows x combinations), as in predicting a large data set, variances come from the
# covariance matrix instead of a pass over the rows for each combination.
_MOST_WORK = 2e7
_SAMPLE = 50
_FEW_ROWS = 3
# The variance of one estimate in a series costs as much as a pass over this many rows.
_SERIES_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class _WithGrossShifts:
    """``sound`` plus the squares of the rows of ``shifts``, which are seen and not estimated."""

    sound: Variance
    shifts: Floats

    @property
    def cov(self) -> Floats:
        return self.sound.cov + self.shifts.T @ self.shifts

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        variance, df = self.sound.each(directions)
        return variance + squared_lengths(directions @ self.shifts.T), df

    def total(self, directions: Floats) -> tuple[float, float]:
        variance, df = self.sound.total(directions)
        return variance + np.square(directions @ self.shifts.T).sum(), df


@dataclass(frozen=True, eq=False)
class _WithSecants:
    """``sound`` blended with the variance of refits, which need many rows to pull on."""

    sound: Variance
    secants: Secants
    linear: Linearisation

    @property
    def cov(self) -> Floats:
        root, weight = self.secants.root, self.secants.reliance
        return (1 - weight) * self.sound.cov + weight * root.T @ root

    def each(self, directions: Floats) -> tuple[Floats, Floats]:
        variance, df = self.sound.each(directions)
        refitted = squared_lengths(directions @ self.secants.root.T)
        weights = self._weights(np.square(directions @ self.linear.basis.T))
        return variance + weights * (refitted - variance), df

    def total(self, directions: Floats) -> tuple[float, float]:
        variance, df = self.sound.total(directions)
        refitted = np.square(directions @ self.secants.root.T).sum()
        weight = self._weights(np.square(directions @ self.linear.basis.T)).mean()
        return variance + weight * (refitted - variance), df

    def _weights(self, squared_loadings: Floats) -> Floats:
        concentration = counted.total(squared_loadings**2, self.linear.counts)
        return self.secants.reliance / (1 + (TUNING.secant_rows * concentration) ** 2)


def sandwich(linear: Linearisation) -> "Sandwich":
    """By row, by cluster or over time, for a linearisation that has a working model."""
    assert linear.working is not None
    variance: Variance
    if linear.time:
        variance = PanelVariance.of(linear) if linear.cluster else SeriesVariance(linear)
    elif linear.second_cluster:
        variance = TwoWayVariance(linear)
    else:
        variance = ClusterVariance(linear) if linear.cluster else RowVariance(linear)
    if linear.working.secants:
        variance = _WithSecants(variance, linear.working.secants, linear)
    if linear.working.gross_shifts is not None and len(linear.working.gross_shifts):
        variance = _WithGrossShifts(variance, linear.working.gross_shifts)
    rows = max(len(linear.basis), _SERIES_ROWS if linear.time else 0)
    return Sandwich(linear.estimate, linear.transform, variance, rows, linear.bias, linear)


class Sandwich(Uncertainty):
    """t limits about the estimate less its bias, with the variance's degrees of freedom.

    ``transform`` takes the coordinates of ``variance`` and ``bias`` to the estimates. The variance
    of one estimate costs a pass over ``rows`` rows. Joint tests are better for knowing ``linear``.
    """

    def __init__(
        self,
        estimate: Floats,
        transform: Floats,
        variance: Variance,
        rows: int,
        bias: Bias | None,
        linear: Linearisation | None = None,
    ) -> None:
        self.estimate, self.transform, self.variance = estimate, transform, variance
        p, self._linear = transform.shape[1], linear
        self._rows, self._bias = rows, bias or Bias(np.zeros(p), np.zeros((p, p)))
        directions, lengths = unit_rows(transform)
        own, self.df = self._variances(directions)
        self.se, self.bias = lengths * np.sqrt(own), lengths * (directions @ self._bias.shift)
        total = own + np.maximum(quadratic(directions, self._bias.cov), -own / 2)
        self.curves = {
            "t": Student(estimate - self.bias, lengths * np.sqrt(total), self.df),
            "normal": Student(estimate, self.se),
        }

    @property
    def parts(self) -> tuple[Variance, ...]:
        """The variance's part for each way in which rows are dependent."""
        variance = self.variance
        while hasattr(variance, "sound"):  # one that adjusts another
            variance = variance.sound
        return (
            variance.ways if isinstance(variance, TwoWayVariance | PanelVariance) else (variance,)
        )

    @property
    def by_cluster(self) -> tuple[ClusterVariance, ...]:
        return tuple(own for own in self.parts if isinstance(own, ClusterVariance))

    def combined(self, matrix: Floats, estimate: Floats) -> "Sandwich":
        rest = self.variance, self._rows, self._bias, self._linear
        return Sandwich(estimate, matrix @ self.transform, *rest)

    def cov(self) -> Floats:
        directions, lengths = unit_rows(self.transform)
        se = self.se / np.where(lengths > 0, lengths, 1)
        values, vectors = np.linalg.eigh(self.variance.cov)
        rows, sizes = unit_rows(directions @ (vectors * np.sqrt(np.maximum(values, 0))))
        if len(rows) <= 2 * rows.shape[1]:
            rows = _stretched(
                rows, np.divide(se, sizes, out=np.ones_like(se), where=sizes > 0) ** 2
            )
        root = rows * (lengths * se)[:, None]
        return root @ root.T

    def test(self, null: Floats) -> HypothesisTest:
        """A few estimates that rest on a row or two would drown the others in an F test, so they
        are only tested singly. The design picks them: residuals would bias the test of the rest.
        """
        chosen, linear = np.ones(len(null), bool), self._linear
        if linear and not linear.cluster and linear.leverage.max() > 1 / _FEW_ROWS:
            shares = np.square(unit_rows(self.transform)[0] @ linear.basis.T)
            sound = counted.total(shares**2, linear.counts) < 1 / _FEW_ROWS
            chosen = sound | (sound.mean() < 0.5)
        return with_singles(self._f_test(null, chosen), self.curves["t"], null)

    def _f_test(self, null: Floats, chosen: Bools) -> HypothesisTest:
        """The classical F statistic's numerator, against its mean and spread under the null.

        A Wald statistic would invert a noisy covariance, and reject far too often.
        """
        directions, lengths = unit_rows(self.transform[chosen])
        orthonormal, triangle = np.linalg.qr(directions.T)
        directions = orthonormal.T
        whitened = np.linalg.solve(triangle.T, (self.estimate - self.bias - null)[chosen] / lengths)
        variance, df = self.variance.total(directions)
        if variance == 0:
            raise MethodError("the fit is exact, so there is no error against which to test")
        added = directions @ self._bias.cov @ directions.T
        mean = variance + max(np.trace(added), -variance / 2)
        cov = directions @ self.variance.cov @ directions.T
        cov = cov * variance / np.trace(cov) + added
        independent = max(np.trace(cov) ** 2 / np.square(cov).sum(), 1)
        numerator = whitened @ whitened
        working = self._linear and self._linear.working
        if working and working.fragile_rows is not None and len(whitened) > 1:
            # Outliers that mask each other can carry these rows' fitted values anywhere, unseen.
            rows = working.fragile_rows @ directions.T
            excess = (rows @ whitened) ** 2 - TUNING.gross**2 * quadratic(rows, cov)
            numerator -= np.maximum(excess, 0).sum()
        return HypothesisTest(float(numerator / mean), float(independent), float(df))

    def _variances(self, directions: Floats) -> tuple[Floats, Floats]:
        n, p = self._rows, directions.shape[1]
        if len(directions) > max(2 * p, 4 * _SAMPLE, _MOST_WORK / n):
            # All take the smallest degrees of freedom found in a sample of them.
            variance = np.maximum(quadratic(directions, self.variance.cov), 0)
            chosen = directions[:: len(directions) // _SAMPLE]
            return variance, np.full(len(directions), self._variances(chosen)[1].min())
        step = max(BLOCK_BYTES // (8 * n), 8)
        parts = [
            self.variance.each(directions[at : at + step]) for at in range(0, len(directions), step)
        ]
        variance, df = np.concatenate(parts, axis=1)
        return variance, df


def _stretched(rows: Floats, ratios: Floats) -> Floats:
    """Unit rows after the least change of metric that gives them the squared lengths ``ratios``.

    Rescaling each row alone would wreck the covariance of nearly collinear coefficients.
    """
    for _ in range(30):
        overlap = np.square(rows @ rows.T) + 1e-14 * np.eye(len(rows))
        change = (rows.T * np.linalg.solve(overlap, ratios - 1)) @ rows
        values, vectors = np.linalg.eigh(change)
        step = min(0.7 / max(-values[0], 1e-9), 1)  # which keeps the metric positive
        rows, lengths = unit_rows(rows @ (vectors * np.sqrt(1 + step * values)))
        if step == 1:
            break
        ratios = np.divide(ratios, lengths**2, out=np.ones_like(ratios), where=lengths > 0)
    return rows
