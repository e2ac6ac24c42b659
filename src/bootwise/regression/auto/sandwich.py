"""Intervals, covariances and joint tests from a linearised fit."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import BLOCK_BYTES
from bootwise.errors import MethodError
from bootwise.regression.algebra import unit_rows
from bootwise.regression.uncertainty import JointTest, Spread, Uncertainty
from bootwise.results.curves import Student

# Past this many (rows x combinations), as in predicting a large data set, variances come from the
# covariance matrix instead of a pass over the rows for each combination.
_MOST_WORK = 2e7
_SAMPLE = 50


class Variance(Protocol):
    """A variance estimator in orthonormal coordinates."""

    @property
    def basis(self) -> Floats: ...
    @property
    def cov(self) -> Floats: ...
    def each(self, directions: Floats) -> tuple[Floats, Floats]: ...
    def total(self, directions: Floats) -> tuple[float, float]: ...


@dataclass(frozen=True, eq=False)
class Bias:
    """The estimate's bias, and what subtracting it adds to the covariance."""

    shift: Floats
    cov: Floats


@dataclass(frozen=True, eq=False)
class Sandwich(Uncertainty):
    """``transform`` takes the coordinates of ``variance`` and ``bias`` to coefficients."""

    transform: Floats
    variance: Variance
    bias: Bias

    def spread(self, matrix: Floats, estimate: Floats) -> Spread:
        directions, lengths = self._directions(matrix)
        variance, df = self._variances(directions)
        bias = lengths * (directions @ self.bias.shift)
        total = variance + np.maximum(_quadratic(directions, self.bias.cov), -variance / 2)
        curve = Student(estimate - bias, lengths * np.sqrt(total), df)
        return Spread(lengths * np.sqrt(variance), bias, "t", {"t": curve})

    def cov(self, matrix: Floats) -> Floats:
        directions, lengths = self._directions(matrix)
        se = np.sqrt(self._variances(directions)[0])
        values, vectors = np.linalg.eigh(self.variance.cov)
        rows, sizes = unit_rows(directions @ (vectors * np.sqrt(np.maximum(values, 0))))
        if len(rows) <= 2 * rows.shape[1]:
            rows = _stretched(
                rows, np.divide(se, sizes, out=np.ones_like(se), where=sizes > 0) ** 2
            )
        root = rows * (lengths * se)[:, None]
        return root @ root.T

    def test(self, matrix: Floats, gap: Floats) -> JointTest:
        """The classical F statistic's numerator, against its mean and spread under the null.

        A Wald statistic would invert a noisy covariance, and reject far too often.
        """
        directions, lengths = self._directions(matrix)
        orthonormal, triangle = np.linalg.qr(directions.T)
        directions = orthonormal.T
        whitened = np.linalg.solve(triangle.T, gap / lengths) - directions @ self.bias.shift
        variance, df = self.variance.total(directions)
        if variance == 0:
            raise MethodError("the fit is exact, so there is no error against which to test")
        added = directions @ self.bias.cov @ directions.T
        mean = variance + max(np.trace(added), -variance / 2)
        cov = directions @ self.variance.cov @ directions.T
        cov = cov * variance / np.trace(cov) + added
        independent = max(np.trace(cov) ** 2 / np.square(cov).sum(), 1)
        return JointTest(float(whitened @ whitened / mean), float(independent), float(df))

    def _directions(self, matrix: Floats) -> tuple[Floats, Floats]:
        return unit_rows(matrix @ self.transform)

    def _variances(self, directions: Floats) -> tuple[Floats, Floats]:
        n, p = self.variance.basis.shape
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
