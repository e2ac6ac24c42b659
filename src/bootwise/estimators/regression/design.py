"""A design matrix in orthonormal coordinates, with aliased columns left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import LinAlgError, cholesky, qr

from bootwise.arrays import Bools, Floats, Ints
from bootwise.data.groups import Groups
from bootwise.display import listed
from bootwise.engine.algebra import (
    column_ranges,
    gram_of,
    inverse_root,
    invert,
    times_triangle,
    unit_rows,
)
from bootwise.errors import DataError
from bootwise.estimators import counted
from bootwise.estimators.counted import Counts
from bootwise.estimators.effects.effects import Effects
from bootwise.estimators.hat import Hat

# A column is aliased if earlier ones leave less than this share of it: R's tolerance in `lm`.
_ALIASED = 1e-7
# What rounding leaves of a column's size, offset included.
_ROUNDING = 1e-14


@dataclass(frozen=True, eq=False)
class Coordinates:
    """``X[:, kept] @ transform`` is an orthonormal basis, which hides units and collinearity.

    ``constant`` holds the coefficients that give a column of ones (zeros if no column is constant),
    ``X[:, kept] @ aliases == X[:, ~kept]``, and ``basis @ triangle`` is the kept columns, shifted
    and scaled. ``transform`` and ``triangle`` are upper triangular.
    """

    transform: Floats
    constant: Floats
    columns: tuple[str, ...]
    kept: Bools
    aliases: Floats
    triangle: Floats

    @property
    def p(self) -> int:
        return len(self.transform)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name, used in zip(self.columns, self.kept, strict=True) if used)

    @property
    def aliased(self) -> tuple[str, ...]:
        return tuple(name for name, used in zip(self.columns, self.kept, strict=True) if not used)

    @property
    def confounded(self) -> tuple[str, ...]:
        """The coefficients that take up the effect of an aliased column."""
        return tuple(n for n, own in zip(self.names, self.aliases, strict=True) if own.any())

    @cached_property
    def unit_transform(self) -> Floats:
        """Each coefficient's direction in the coordinates of ``basis``."""
        return unit_rows(self.transform)[0]

    def estimable(self, rows: Floats) -> Floats:
        """Weights on all the columns as weights on the kept ones, if the data determine them."""
        kept, rest = rows[..., self.kept], rows[..., ~self.kept]
        size = np.abs(kept) @ np.abs(self.aliases) + np.abs(rest)
        if (broken := np.abs(kept @ self.aliases - rest) > 1e-6 * size).any():
            name = self.aliased[np.argwhere(broken)[0, -1]]
            raise DataError(
                f"{name!r} is aliased with other columns in the data but not here, so this value "
                "cannot be estimated",
                "leave that column out of the model",
            )
        return kept

    def coefficients(self, solution: Floats, centre: float) -> Floats:
        """From the ``solution`` on the basis for a response less its ``centre``."""
        coefficients = self.transform @ solution + centre * self.constant
        # An exact zero must not come out as 1e-17, which a zero standard error would reject.
        size = np.linalg.norm(self.transform, axis=1) * np.linalg.norm(solution)
        return np.where(np.abs(coefficients) < 1e-14 * size, 0.0, coefficients)


@dataclass(frozen=True, eq=False)
class Design(Coordinates):
    """The rows in those coordinates: ``basis`` is orthonormal under `masses`.

    Each row stands for ``counts`` copies, and ``weights`` average 1 over those. `n`, `leverage` and
    all else are as they would be with the rows repeated. With absorbed ``effects``, the columns
    are what those leave of them, and ``column_effects`` is the rest.
    """

    basis: Floats
    weights: Floats
    counts: Counts = None
    effects: Effects | None = None
    column_effects: Sequence[Floats] = ()

    @classmethod
    def of(
        cls,
        matrix: Floats,
        columns: Sequence[str],
        weights: Floats | None = None,
        precedence: Ints | None = None,
        counts: Counts = None,
        absorbed: Sequence[Groups] = (),
        may_saturate: bool = False,
    ) -> "Design":
        """Rows whose variances are known ``may_saturate`` it: be as few as the coefficients."""
        n, relative = counted.size(matrix.T, counts), np.ones(len(matrix))
        if weights is not None:
            relative = weights / counted.mean(weights, counts)
        masses = counted.times(relative, counts)
        if not absorbed:
            ranges = Ranges(n + may_saturate, masses @ matrix / n, *column_ranges(matrix))
            found, basis = orthonormal(matrix, 1.0, masses, ranges, columns, precedence)
            return cls(**vars(found), basis=basis, weights=relative, counts=counts)
        effects = Effects.of(absorbed, masses, counts)
        fitted, within = effects.split(matrix)
        order = np.arange(len(columns)) if precedence is None else precedence
        found, basis = _orthonormal_within(within, fitted, masses, columns, order)
        if found.p + effects.rank >= n:
            raise DataError(
                f"regression needs more rows than coefficients, got {n} rows, {found.p} "
                f"coefficients and {effects.rank} absorbed effects",
                "absorb fewer or coarser factors",
            )
        rows: dict[str, Any] = {"basis": basis, "weights": relative, "counts": counts}
        return cls(**vars(found), **rows, effects=effects, column_effects=fitted)

    def take(self, rows: Ints, counts: Counts) -> "Design":
        """The same copies, shared out anew among ``rows``, which may repeat."""
        return replace(self, basis=self.basis[rows], weights=self.weights[rows], counts=counts)

    @cached_property
    def n(self) -> int:
        return counted.size(self.weights, self.counts)

    def count(self, chosen: Bools) -> int:
        """The copies of the ``chosen`` rows."""
        return int(counted.total(chosen, self.counts))

    @cached_property
    def masses(self) -> Floats:
        """What each row weighs in the loss, with all its copies."""
        return counted.times(self.weights, self.counts)

    @cached_property
    def is_weighted(self) -> bool:
        return bool(np.ptp(self.weights))

    @property
    def weighted_basis(self) -> Floats:
        """``basis`` with each row times the root of its weight: orthonormal over the copies."""
        return np.sqrt(self.weights)[:, None] * self.basis if self.is_weighted else self.basis

    def weighted(self, values: Floats) -> Floats:
        return np.sqrt(self.weights) * values if self.is_weighted else values

    @property
    def rank(self) -> int:
        """The coefficients, with the absorbed effects."""
        return self.p + (self.effects.rank if self.effects else 0)

    @property
    def residual_df(self) -> int:
        return self.n - self.rank

    @cached_property
    def leverage(self) -> Floats:
        return np.minimum(Hat(self.weighted_basis, self.effects, self.counts).leverage, 1)

    @property
    def hat(self) -> Hat:
        """For sums over clusters, within which a row and its copies act as one row."""
        return Hat(_rooted(self.masses, self.basis), self.effects)

    def project(self, response: Floats) -> Floats:
        """Least-squares coefficients on ``basis``."""
        plain = self.counts is None and not self.is_weighted
        return (response if plain else self.masses * response) @ self.basis


class Ranges(NamedTuple):
    """The number of rows, and each column's mean and the ends of its range."""

    n: int
    mean: Floats
    low: Floats
    high: Floats


def orthonormal(
    matrix: Floats,
    ones: Floats | float,
    masses: Floats,
    ranges: Ranges,
    columns: Sequence[str],
    precedence: Ints | None,
) -> tuple[Coordinates, Floats]:
    """Coordinates, and ``matrix`` in them, orthonormal under ``masses``.

    ``matrix`` is the rows or any rotation of them, which takes a column of ones to ``ones``. Where
    columns are dependent, those later in ``precedence`` are left out.
    """
    (n, mean, low, high), p = ranges, len(columns)
    size, order = np.maximum(-low, high), np.arange(p) if precedence is None else precedence
    # The columns after the first constant one that is kept are centred on it.
    for first in [*np.flatnonzero((high - low <= _ROUNDING * size) & (size > 0)), p]:
        centre = np.where(np.arange(p) > first, mean, 0)
        spread = np.maximum(np.maximum(high - centre, centre - low), _ROUNDING * size)
        spread[spread == 0] = 1
        scaled = np.subtract(matrix, ones * centre, order="C")
        scaled /= spread
        kept, triangle = _triangle(
            _rooted(masses, scaled), _ROUNDING * np.sqrt(n) * size / spread, order
        )
        if first == p or kept[first]:
            break
    if not kept.any():
        raise DataError("every column of the design is zero", "give a predictor or an intercept")
    if kept.sum() >= n:
        raise DataError(
            f"regression needs more rows than coefficients, got {n} rows and {p} coefficients",
            "use fewer predictors or more rows",
        )
    basis, inverse = _basis(scaled, kept, triangle, masses)
    constant = np.where(np.arange(p) == first, 1 / np.where(high != 0, high, 1), 0)
    to_scaled = (np.eye(p) - np.outer(constant, centre)) / spread
    transform = times_triangle(to_scaled[np.ix_(kept, kept)], inverse)
    rest = basis.T @ (masses[:, None] * scaled[:, ~kept] * spread[~kept])
    aliases = transform @ rest + np.outer(constant[kept], centre[~kept])
    aliases[np.abs(aliases) * size[kept, None] < 1e-9 * size[~kept]] = 0  # rounding
    return Coordinates(transform, constant[kept], tuple(columns), kept, aliases, triangle), basis


def _orthonormal_within(
    within: Floats, effects: list[Floats], masses: Floats, columns: Sequence[str], order: Ints
) -> tuple[Coordinates, Floats]:
    """The same for what absorbed ``effects`` leave of the columns, which may be only rounding."""
    spread, n = sum(own.std(axis=0) for own in effects), masses.sum()
    negligible = np.sqrt(n) * (_ALIASED * spread + _ROUNDING * np.abs(effects[0][0]))
    kept, triangle = _triangle(_rooted(masses, within), negligible, order)
    if not kept.any():
        raise DataError(
            f"the absorbed effects determine every predictor: {listed(columns)}",
            "absorb fewer factors, or use predictors that vary within their levels",
        )
    basis, transform = _basis(within, kept, triangle, masses)
    rest = basis.T @ (masses[:, None] * within[:, ~kept])
    aliases = transform @ rest
    lengths = np.linalg.norm(triangle, axis=0)[:, None]
    aliases[
        np.abs(aliases) * lengths <= negligible[~kept] + 1e-9 * np.linalg.norm(rest, axis=0)
    ] = 0
    constant, triangle = np.zeros(len(transform)), triangle * np.sqrt(n) / lengths.T
    return Coordinates(transform, constant, tuple(columns), kept, aliases, triangle), basis


def _basis(matrix: Floats, kept: Bools, triangle: Floats, masses: Floats) -> tuple[Floats, Floats]:
    """The ``kept`` columns made orthonormal, and the triangle that does it."""
    inverse, lengths = invert(triangle), np.linalg.norm(triangle, axis=0)
    basis = times_triangle(matrix if kept.all() else matrix[:, kept], inverse)
    if np.linalg.norm(lengths[:, None] * inverse) > 30 * np.sqrt(len(kept)):  # rounding shows
        polish = inverse_root(gram_of(basis, masses))
        return times_triangle(basis, polish), inverse @ polish
    return basis, inverse


def _rooted(masses: Floats, matrix: Floats) -> Floats:
    return matrix if (masses == 1).all() else np.sqrt(masses)[:, None] * matrix


def _triangle(matrix: Floats, rounding: Floats, order: Ints) -> tuple[Bools, Floats]:
    """The columns that earlier ones in ``order`` do not span, and the R of their QR form."""
    gram = matrix.T @ matrix
    lengths = np.sqrt(np.diag(gram))
    negligible = _ALIASED * lengths + rounding
    try:
        triangle = cholesky(gram)
        # The normal equations resolve a column only well above the square root of precision.
        resolved = np.linalg.norm(lengths[:, None] * invert(triangle)) < 1e5
        if resolved and (np.diag(triangle) > negligible).all():
            return np.ones(len(gram), dtype=bool), triangle
    except LinAlgError:
        pass
    reduced = qr(matrix, mode="raw")[1]
    kept = np.zeros(len(gram), dtype=bool)
    spanned = np.empty((len(reduced), len(reduced)))
    for j, column in zip(order, reduced.T[order], strict=True):
        earlier = spanned[: kept.sum()]
        for _ in range(2):
            column = column - (earlier @ column) @ earlier
        if (length := np.linalg.norm(column)) > negligible[j] and len(earlier) < len(spanned):
            spanned[len(earlier)], kept[j] = column / length, True
    return kept, qr(reduced[:, kept], mode="economic")[1] if kept.any() else np.empty((0, 0))
