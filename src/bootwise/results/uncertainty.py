"""What a method of inference knows of the sampling error of k estimates.

It is closed under linear maps, so contrasts, predictions and the delta method all go one way.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc, fdtrc

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.display import p_equals
from bootwise.errors import MethodError, argument
from bootwise.results import moments
from bootwise.results.bca import BCa
from bootwise.results.composite import Deferred, Subset
from bootwise.results.curves import Curve, HighestDensity, Percentile, Student, basic
from bootwise.results.function import Function, combine


@dataclass(frozen=True)
class HypothesisTest:
    """A test of one restriction or several: ``statistic`` is referred to F(df, df_error)."""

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
            f"F({self.df:.4g}, {self.df_error:.4g}) = {self.statistic:.4g}, {p_equals(self.pvalue)}"
        )


class Uncertainty(ABC):
    """Arrays have the k estimates on their last axis.

    ``curves`` holds every interval method that applies, by name, with the default first.
    """

    estimate: Floats
    se: Floats
    bias: Floats
    curves: dict[str, Curve]
    replicates: Floats | None = None
    n_failed: Ints | int = 0

    @property
    def default(self) -> str:
        return next(iter(self.curves))

    def prefer(self, name: str, curve: Curve) -> None:
        """Make ``curve`` the default."""
        self.curves = {name: curve} | self.curves | {name: curve}

    @abstractmethod
    def cov(self) -> Floats:
        """Positive semi-definite, with the squares of ``se`` on its diagonal."""

    @abstractmethod
    def combined(self, matrix: Floats, estimate: Floats) -> "Uncertainty":
        """That of an ``estimate`` whose errors are ``matrix`` times these."""

    def mapped(self, function: Function) -> "Uncertainty":
        """That of a function of the estimates: by the delta method, for want of replicates."""
        return self.combined(function.jacobian, function.value)

    @abstractmethod
    def test(self, null: Floats) -> HypothesisTest:
        """Test that all k true values are ``null``."""


@dataclass(frozen=True, eq=False)
class Inference:
    """What a method returns: the name of what was run, its findings, and notes for the reader."""

    method: str
    uncertainty: Uncertainty
    notes: tuple[str, ...] = ()


class Factored(Uncertainty):
    """A covariance ``root.T @ root``, with t limits. A column of NaN has no standard error."""

    def __init__(
        self,
        estimate: Floats,
        root: Floats,
        bias: Floats,
        df: float = np.inf,
        n_failed: Ints | int = 0,
    ) -> None:
        self.estimate, self.root, self.bias, self.df = estimate, root, bias, df
        self.se, self.n_failed = np.sqrt(np.einsum("ik,ik->k", root, root)), n_failed
        self.curves = {"normal": Student(estimate, self.se)}
        if np.isfinite(df):
            self.prefer("t", Student(estimate, self.se, df))

    @staticmethod
    def joined(parts: Sequence["Factored"]) -> "Factored":
        """Independent estimates with normal limits, one after another."""
        if len(parts) == 1:
            return parts[0]
        from scipy.linalg import block_diag

        return Factored(
            np.concatenate([part.estimate for part in parts]),
            block_diag(*(part._triangle for part in parts)),
            np.concatenate([part.bias for part in parts]),
            n_failed=np.concatenate([np.full(len(part.se), part.n_failed) for part in parts]),
        )

    @cached_property
    def _triangle(self) -> Floats:
        """A root of at most k rows."""
        triangle = np.linalg.qr(np.nan_to_num(self.root), mode="r")
        return np.where(np.isnan(self.se), np.nan, triangle)

    def cov(self) -> Floats:
        return self.root.T @ self.root

    def combined(self, matrix: Floats, estimate: Floats) -> "Factored":
        root = self._triangle if len(matrix) > 2 * len(self.se) else self.root
        bias, failed = combine(self.bias[None], matrix)[0], (matrix != 0) * self.n_failed
        return Factored(estimate, combine(root, matrix), bias, self.df, failed.max(axis=1))

    def test(self, null: Floats) -> HypothesisTest:
        return _wald(self.root, self.estimate - null, self.df)


class Replicated(Uncertainty):
    """(B, k) ``replicates``, with NaN for those that failed.

    The ``default`` is ``"percentile"``, or a name for the basic interval. ``influence`` gives the
    (units, k) influence values and the units' copies, where BCa applies.
    """

    replicates: Floats

    def __init__(
        self,
        estimate: Floats,
        replicates: Floats,
        default: str = "percentile",
        influence: Callable[[], tuple[Floats, Floats | None]] | None = None,
    ) -> None:
        self.estimate, self.replicates, self._influence = estimate, replicates, influence
        self.bias, self.se = moments.bias_and_se(estimate, replicates)
        self.n_failed = moments.count_failed(replicates)
        self.curves = {
            "percentile": Deferred(lambda: Percentile.of(replicates)),
            "basic": Deferred(lambda: basic(estimate, replicates)),
            "normal": Student(estimate, self.se, se_error=self.se / np.sqrt(2 * len(replicates))),
        }
        if influence is not None:
            self.curves["bca"] = Deferred(lambda: BCa.of(estimate, replicates, *influence()))
        if default != "percentile":
            self.prefer(default, self.curves["basic"])

    def cov(self) -> Floats:
        root = moments.mean_and_root(self.replicates - self.estimate)[1]
        return root.T @ root

    def combined(self, matrix: Floats, estimate: Floats) -> Uncertainty:
        check_size("the replicates", len(self.replicates) * len(matrix), "ask for fewer at once")
        changes = combine(self.replicates - self.estimate, matrix)
        return self._with(estimate, without_rounding(estimate, changes), lambda: matrix)

    def mapped(self, function: Function) -> Uncertainty:
        replicates = function.rows(self.replicates)
        return self._with(function.value, replicates, lambda: function.jacobian)

    def _with(
        self, estimate: Floats, replicates: Floats, slopes: Callable[[], Floats]
    ) -> "Replicated":
        known = self._influence

        def influence() -> tuple[Floats, Floats | None]:
            assert known is not None
            values, copies = known()
            return values @ slopes().T, copies

        found = type(self)(estimate, replicates, self.default, influence if known else None)
        if "hdi" in self.curves:
            found.add_highest_density()
        return found

    def add_highest_density(self) -> None:
        """For replicates that are draws from a posterior."""
        self.curves["hdi"] = Deferred(lambda: HighestDensity.of(self.replicates))

    def test(self, null: Floats) -> HypothesisTest:
        complete = self.replicates[~np.isnan(self.replicates).any(axis=1)] - self.estimate
        if len(complete) <= 2 * len(null):
            raise MethodError(
                f"{len(complete)} complete replicates are too few to test {len(null)} restrictions",
                f"use more, or {argument('method', 'auto')}",
            )
        root = (complete - complete.mean(axis=0)) / np.sqrt(len(complete) - 1)
        return _wald(root, self.estimate - null, np.inf)


class Selected(Uncertainty):
    """Some of the components of ``source``, each with the intervals that it has there."""

    def __init__(self, source: Uncertainty, chosen: Ints) -> None:
        k = len(source.estimate)
        self._source, self._matrix = source, (chosen[:, None] == np.arange(k)).astype(float)
        self.estimate, self.se = source.estimate[chosen], source.se[chosen]
        self.bias, self.n_failed = source.bias[chosen], np.full(k, source.n_failed)[chosen]
        self.replicates = None if source.replicates is None else source.replicates[:, chosen]
        self.curves = {name: Subset(curve, chosen, k) for name, curve in source.curves.items()}
        self._selection = Function(lambda v: v[chosen], source.estimate, source.se, self.estimate)

    def cov(self) -> Floats:
        return self._source.combined(self._matrix, self.estimate).cov()

    def combined(self, matrix: Floats, estimate: Floats) -> Uncertainty:
        return self._source.combined(matrix @ self._matrix, estimate)

    def mapped(self, function: Function) -> Uncertainty:
        return self._source.mapped(function.after(self._selection))

    def test(self, null: Floats) -> HypothesisTest:
        return self._source.combined(self._matrix, self.estimate).test(null)


def without_rounding(estimate: Floats, changes: Floats) -> Floats:
    """Replicates from their ``changes``. With tied data they lie exactly on the estimate or 0."""
    squares = np.einsum("bk,bk->k", known := np.where(np.isnan(changes), 0, changes), known)
    rounding = 1e-10 * np.sqrt(squares / len(changes))
    replicates = estimate + np.where(np.abs(changes) < rounding, 0, changes)
    replicates[np.abs(replicates) < rounding] = 0
    return replicates


def _wald(root: Floats, gap: Floats, df: float) -> HypothesisTest:
    """F = gap' (root' root)⁻¹ gap / k."""
    scale = np.linalg.norm(root, axis=0)
    if not (scale > 0).all() or np.linalg.matrix_rank(root / scale, rtol=1e-10) < len(gap):
        raise MethodError(
            f"the covariance of these {len(gap)} restrictions is singular or unknown",
            f"test fewer, or use {argument('method', 'auto')}",
        )
    whitened = np.linalg.solve(np.linalg.qr(root / scale).R.T, gap / scale)
    return HypothesisTest(float(whitened @ whitened) / len(gap), len(gap), df)
