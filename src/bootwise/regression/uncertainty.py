"""What a method of inference knows about the coefficients' sampling error.

It answers for any linear combinations of them, given as the rows of a matrix, so coefficients,
contrasts and predictions all go one way.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np
from scipy.special import chdtrc, fdtrc

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.errors import MethodError, argument
from bootwise.regression.algebra import squared_lengths
from bootwise.results import moments
from bootwise.results.curves import Curve, Student


@dataclass(frozen=True)
class JointTest:
    """A test of several restrictions at once: ``statistic`` is referred to F(df, df_error)."""

    statistic: float
    df: float
    df_error: float

    @property
    def pvalue(self) -> float:
        if np.isinf(self.df_error):
            return float(chdtrc(self.df, self.df * self.statistic))
        return float(fdtrc(self.df, self.df_error, self.statistic))

    def __repr__(self) -> str:
        return (
            f"F({self.df:.4g}, {self.df_error:.4g}) = {self.statistic:.4g}, p = {self.pvalue:.3g}"
        )


@dataclass(frozen=True, eq=False)
class Spread:
    """The sampling error of k combinations."""

    se: Floats
    bias: Floats
    default_interval: str
    curves: dict[str, Curve] = field(default_factory=dict)
    replicates: Floats | None = None
    n_failed: Ints | int = 0


class Uncertainty(ABC):
    @abstractmethod
    def spread(self, matrix: Floats, estimate: Floats) -> Spread:
        """For the combinations ``matrix @ coefficients``, which equal ``estimate``."""

    @abstractmethod
    def cov(self, matrix: Floats) -> Floats:
        """Positive semi-definite, with the squares of `spread`'s ``se`` on its diagonal."""

    @abstractmethod
    def test(self, matrix: Floats, gap: Floats) -> JointTest:
        """For independent rows of ``matrix``; ``gap`` is the estimate minus the null."""


@dataclass(frozen=True, eq=False)
class Inference:
    """What a method returns: the name of what was run, its findings, and notes for the reader."""

    method: str
    uncertainty: Uncertainty
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Factored(Uncertainty):
    """A covariance ``root.T @ root``; a column of NaN marks a coefficient that has none."""

    root: Floats
    bias: Floats
    df: float = np.inf
    n_failed: Ints | int = 0

    def spread(self, matrix: Floats, estimate: Floats) -> Spread:
        se = np.sqrt(squared_lengths(self._roots(matrix).T))
        bias = _combine(self.bias[None], matrix)[0]
        if np.isinf(self.df):
            return Spread(se, bias, "normal", n_failed=((matrix != 0) * self.n_failed).max(axis=1))
        return Spread(se, bias, "t", {"t": Student(estimate, se, self.df)})

    def cov(self, matrix: Floats) -> Floats:
        root = self._roots(matrix)
        return root.T @ root

    def test(self, matrix: Floats, gap: Floats) -> JointTest:
        return _wald(self._roots(matrix), gap, self.df)

    def _roots(self, matrix: Floats) -> Floats:
        root = self.root
        if len(matrix) > 2 * root.shape[1]:  # p rows can stand for any number
            lost = np.isnan(root).any(axis=0)
            root = np.where(lost, np.nan, np.linalg.qr(np.nan_to_num(root), mode="r"))
        return _combine(root, matrix)


@dataclass(frozen=True, eq=False)
class Replicated(Uncertainty):
    """Replicates minus the estimate, in rows, with NaN where a coefficient was lost."""

    changes: Floats

    def spread(self, matrix: Floats, estimate: Floats) -> Spread:
        check_size("the replicates", len(self.changes) * len(matrix), "ask for fewer rows at once")
        changes = _combine(self.changes, matrix)
        bias, se = moments.bias_and_se(np.zeros(len(matrix)), changes)
        # With tied data, replicates land exactly on the estimate or on 0; rounding must not show.
        changes[np.abs(changes) < 1e-10 * se] = 0
        replicates = estimate + changes
        replicates[np.abs(replicates) < 1e-10 * se] = 0
        return Spread(se, bias, "percentile", {}, replicates, np.isnan(changes).sum(axis=0))

    def cov(self, matrix: Floats) -> Floats:
        return moments.covariance(_combine(self.changes, matrix))

    def test(self, matrix: Floats, gap: Floats) -> JointTest:
        changes = _combine(self.changes, matrix)
        changes = changes[~np.isnan(changes).any(axis=1)]
        if len(changes) <= 2 * len(gap):
            raise MethodError(
                f"{len(changes)} complete replicates are too few to test {len(gap)} restrictions",
                f"use more, or {argument('method', 'auto')}",
            )
        return _wald((changes - changes.mean(axis=0)) / np.sqrt(len(changes) - 1), gap, np.inf)


def _combine(rows: Floats, matrix: Floats) -> Floats:
    """``rows @ matrix.T``, where a NaN spoils only the combinations that use it."""
    if matrix.shape == (np.count_nonzero(matrix),) * 2 and (matrix.diagonal() == 1).all():
        return rows.copy()
    lost = np.isnan(rows)
    if not lost.any():
        return rows @ matrix.T
    return np.where(lost @ (matrix.T != 0).astype(float), np.nan, np.nan_to_num(rows) @ matrix.T)


def _wald(root: Floats, gap: Floats, df: float) -> JointTest:
    scale = np.linalg.norm(root, axis=0)
    if not (scale > 0).all() or np.linalg.matrix_rank(root / scale, rtol=1e-10) < len(gap):
        raise MethodError(
            f"the covariance of these {len(gap)} restrictions is singular or unknown",
            f"test fewer, or use {argument('method', 'auto')}",
        )
    whitened = np.linalg.solve(np.linalg.qr(root / scale).R.T, gap / scale)
    return JointTest(float(whitened @ whitened) / len(gap), len(gap), df)
