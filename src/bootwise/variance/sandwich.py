"""The default variance: intervals, covariances and joint tests from a `Linearisation`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.algebra import squared_lengths, unit_rows
from bootwise.engine.blocks import BLOCK_BYTES
from bootwise.errors import MethodError
from bootwise.estimators.linearisation import Bias, Linearisation
from bootwise.results.curves import Student
from bootwise.results.uncertainty import HypothesisTest, Uncertainty
from bootwise.variance.cluster_variance import ClusterVariance
from bootwise.variance.row_variance import RowVariance

# Past this many (rows x combinations), as in predicting a large data set, variances come from the
# covariance matrix instead of a pass over the rows for each combination.
_MOST_WORK = 2e7
_SAMPLE = 50


class Variance(Protocol):
    """A variance estimator in orthonormal coordinates."""

    @property
    def cov(self) -> Floats: ...
    def each(self, directions: Floats) -> tuple[Floats, Floats]: ...
    def total(self, directions: Floats) -> tuple[float, float]: ...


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


def sandwich(linear: Linearisation) -> "Sandwich":
    """By row or by cluster, for a linearisation that has a working model."""
    assert linear.working is not None
    variance: Variance = ClusterVariance(linear) if linear.cluster else RowVariance(linear)
    if linear.working.gross_shifts is not None:
        variance = _WithGrossShifts(variance, linear.working.gross_shifts)
    return Sandwich(linear.estimate, linear.transform, variance, len(linear.basis), linear.bias)


class Sandwich(Uncertainty):
    """t limits about the estimate less its bias, with Satterthwaite's (1946) degrees of freedom.

    ``transform`` takes the coordinates of ``variance`` and ``bias`` to the estimates. The variance
    of one estimate costs a pass over ``rows`` rows.
    """

    def __init__(
        self, estimate: Floats, transform: Floats, variance: Variance, rows: int, bias: Bias | None
    ) -> None:
        self.estimate, self.transform, self.variance = estimate, transform, variance
        p = transform.shape[1]
        self._rows, self._bias = rows, bias or Bias(np.zeros(p), np.zeros((p, p)))
        directions, lengths = unit_rows(transform)
        own, df = self._variances(directions)
        self.se, self.bias = lengths * np.sqrt(own), lengths * (directions @ self._bias.shift)
        total = own + np.maximum(_quadratic(directions, self._bias.cov), -own / 2)
        self.curves = {
            "t": Student(estimate - self.bias, lengths * np.sqrt(total), df),
            "normal": Student(estimate, self.se),
        }

    def combined(self, matrix: Floats, estimate: Floats) -> "Sandwich":
        return Sandwich(estimate, matrix @ self.transform, self.variance, self._rows, self._bias)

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
        """The classical F statistic's numerator, against its mean and spread under the null.

        A Wald statistic would invert a noisy covariance, and reject far too often.
        """
        directions, lengths = unit_rows(self.transform)
        orthonormal, triangle = np.linalg.qr(directions.T)
        directions = orthonormal.T
        whitened = np.linalg.solve(triangle.T, (self.estimate - self.bias - null) / lengths)
        variance, df = self.variance.total(directions)
        if variance == 0:
            raise MethodError("the fit is exact, so there is no error against which to test")
        added = directions @ self._bias.cov @ directions.T
        mean = variance + max(np.trace(added), -variance / 2)
        cov = directions @ self.variance.cov @ directions.T
        cov = cov * variance / np.trace(cov) + added
        independent = max(np.trace(cov) ** 2 / np.square(cov).sum(), 1)
        return HypothesisTest(float(whitened @ whitened / mean), float(independent), float(df))

    def _variances(self, directions: Floats) -> tuple[Floats, Floats]:
        n, p = self._rows, directions.shape[1]
        if len(directions) > max(2 * p, 4 * _SAMPLE, _MOST_WORK / n):
            # All take the smallest degrees of freedom found in a sample of them.
            variance = np.maximum(_quadratic(directions, self.variance.cov), 0)
            chosen = directions[:: len(directions) // _SAMPLE]
            return variance, np.full(len(directions), self._variances(chosen)[1].min())
        step = max(BLOCK_BYTES // (8 * n), 8)
        parts = [
            self.variance.each(directions[at : at + step]) for at in range(0, len(directions), step)
        ]
        variance, df = np.concatenate(parts, axis=1)
        return variance, df


def _quadratic(rows: Floats, matrix: Floats) -> Floats:
    return np.einsum("kj,kj->k", rows @ matrix, rows)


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
