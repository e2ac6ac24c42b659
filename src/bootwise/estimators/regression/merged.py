"""Least squares from triangles that merge, for rows that are never all at hand.

The R of the centred rows' QR form stands for them, and that of two stacked triangles for both sets
(Demmel et al. 2012), with a row for the gap between their means (Chan, Golub and LeVeque 1983).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups
from bootwise.data.sampling import Sampling
from bootwise.estimators import counted
from bootwise.estimators.linearisation import Linearisation, WorkingModel
from bootwise.estimators.regression.design import Coordinates, Ranges, orthonormal
from bootwise.losses import Squared

# Rows are factorised this many at a time, while they are in the cache.
_BATCH = 2048


@dataclass(frozen=True, eq=False)
class Scatter:
    """``root.T @ root`` is the weighted scatter about ``mean`` of ``n`` rows of total ``mass``."""

    n: int
    n_dropped: int
    mass: float
    mean: Floats
    root: Floats

    @classmethod
    def of(cls, values: Floats, rows: Sampling) -> "Scatter":
        """``values`` hold the design, with the response as last column."""
        if not len(values):
            return cls(0, rows.n_dropped, 0.0, np.zeros(values.shape[1]), values)
        weights = np.ones(len(values)) if rows.weights is None else rows.weights
        masses = counted.times(weights, rows.freq_weights)
        # From a row first, so that a constant column comes out as exact zeros.
        centred = values - values[0]
        shift = masses @ centred / masses.sum()
        centred -= shift
        centred *= np.sqrt(masses)[:, None]
        step = max(_BATCH, 8 * len(shift))
        root = _root([_root([centred[at : at + step]]) for at in range(0, len(values), step)])
        return cls(rows.count, rows.n_dropped, masses.sum(), values[0] + shift, root)

    def __or__(self, other: "Scatter") -> "Scatter":
        n_dropped, mass = self.n_dropped + other.n_dropped, self.mass + other.mass
        if not (self.n and other.n):
            return replace(self if self.n else other, n_dropped=n_dropped)
        gap, share = other.mean - self.mean, other.mass / mass
        root = _root([self.root, other.root, np.sqrt(self.mass * share) * gap])
        return Scatter(self.n + other.n, n_dropped, mass, self.mean + share * gap, root)


def _root(parts: list[Floats]) -> Floats:
    return np.asarray(np.linalg.qr(np.vstack(parts), mode="r"))


@dataclass(frozen=True, eq=False)
class MergedFit:
    """The fit to a `Scatter`. ``at_mean`` is the basis, and then the residual, at its mean."""

    design: Coordinates
    estimate: Floats
    scale: float
    scatter: Scatter
    at_mean: Floats
    r_squared: float | None
    loss, null = Squared(), 0.0

    @classmethod
    def of(cls, scatter: Scatter, names: Sequence[str], precedence: Ints | None) -> "MergedFit":
        # The triangle of a column of ones and the values, as the root of their mean products.
        n, mean = scatter.n, scatter.mean
        triangle = np.vstack([mean, scatter.root / np.sqrt(scatter.mass)])
        ones, sd = np.eye(len(triangle))[0], np.linalg.norm(triangle[1:, :-1], axis=0)
        ranges = Ranges(n, mean[:-1], mean[:-1] - sd, mean[:-1] + sd)
        masses = np.full(len(triangle), float(n))
        design, basis = orthonormal(
            triangle[:, :-1], ones[:, None], masses, ranges, names, precedence
        )
        centre = mean[-1] if design.constant.any() else 0.0
        response = triangle[:, -1] - centre * ones
        solution = n * response @ basis
        solution += n * (response - basis @ solution) @ basis
        residuals = response - basis @ solution
        if np.linalg.norm(residuals) <= 1e-13 * np.linalg.norm(response):
            residuals[:] = 0
        scale = float(np.sqrt(residuals @ residuals * n / (n - design.p)))
        at_mean = np.append(basis[0], residuals[0])
        spans_ones = np.isclose(n * basis[0] @ basis[0], 1)
        total = np.sum(triangle[int(spans_ones) :, -1] ** 2)
        r_squared = float(1 - residuals @ residuals / total) if total else None
        return cls(
            design, design.coefficients(solution, centre), scale, scatter, at_mean, r_squared
        )

    @property
    def names(self) -> tuple[str, ...]:
        return self.design.names

    @property
    def transform(self) -> Floats:
        """That of its linearisation."""
        return self.design.transform

    def rotated(self, values: Floats) -> Floats:
        """The basis at some rows, and then their residuals."""
        design = self.design
        linear = np.zeros((len(design.kept) + 1, design.p + 1))
        linear[:-1][design.kept] = np.column_stack([design.transform, -self.estimate])
        linear[-1, -1] = 1
        out = (values - self.scatter.mean) @ linear  # about the mean, where no offset can cancel
        out += self.at_mean
        return out

    def relative_weights(self, rows: Sampling) -> Floats | None:
        """Those of some rows, on the scale at which all average 1."""
        return None if rows.weights is None else rows.weights * (self.scatter.n / self.scatter.mass)

    def linearise(
        self, values: Floats, rows: Sampling, cluster: Groups | None = None
    ) -> Linearisation:
        """The part of the whole fit's linearisation that belongs to some of its rows."""
        out, weights = self.rotated(values), self.relative_weights(rows)
        if not self.scale:
            out[:, -1] = 0
        if weights is not None:
            out *= np.sqrt(weights)[:, None]
        return Linearisation(
            self.estimate,
            self.transform,
            out[:, :-1],
            out[:, -1:],
            weights,
            rows.freq_weights,
            cluster,
            None if weights is None else WorkingModel(np.inf, shared=np.sqrt(weights)),
            n_observations=self.scatter.n,
        )
