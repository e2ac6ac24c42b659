"""The sample's eigenvalues and eigenvectors as functions of the units' weights."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.sampling import Sampling
from bootwise.estimators.base import Estimator
from bootwise.estimators.pca.decompose import Decomposition, eigenvalue_influence, principal_axes
from bootwise.estimators.pca.reweighted import Reweighted
from bootwise.estimators.pca.weighting import Weighting
from bootwise.results.function import as_vector, is_scalar, name_of, names_of
from bootwise.schemes import Scheme
from bootwise.schemes.subsets import Smaller


class Eigenvalues(Estimator):
    """The top k eigenvalues of the weighted covariance or correlation matrix.

    The covariance is n/(n − 1) Σ wᵢ(xᵢ − x̄)(xᵢ − x̄)ᵀ / Σ wᵢ, for a resample of n rows.
    """

    scalar = False
    bounds = (0.0, np.inf)

    def __init__(self, sample: Decomposition, n_components: int) -> None:
        self.sample, self.k, self.units = sample, n_components, sample.weighting.units
        self.names = tuple(f"PC{j + 1}" for j in range(n_components))
        self.solver = Reweighted(sample, n_components)

    @staticmethod
    def of(
        matrix: Floats, sampling: Sampling, n_components: int, correlation: bool
    ) -> "Eigenvalues":
        """From the (n, p) input, of which ``sampling`` picks the rows in use."""
        sample = Decomposition.of(sampling.kept(matrix), Weighting(sampling), correlation)
        return Eigenvalues(sample, n_components)

    @cached_property
    def estimate(self) -> Floats:
        return self.of_spectra(self.sample.values[None], self.sample.values.sum(keepdims=True))[0]

    def at(self, weights: Floats) -> Floats:
        return self.of_spectra(*self.solver.solve(*self._row_weights(weights))[:2])

    def gradient(self, weights: Floats) -> Floats | None:
        return self._derivatives(weights)[1][:, :-1] * self.sample.unit

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        drawn = self.units.n_units
        if isinstance(scheme, Smaller):
            drawn = min(int(scheme.sizes(self.units).sum()), drawn)
        return self.solver.block_size(total, drawn / self.units.n_units)

    def of_spectra(self, spectra: Floats, traces: Floats) -> Floats:
        return spectra[:, : self.k] * self.sample.unit

    @cached_property
    def _rows_per_unit(self) -> Floats:
        counts = self.sample.weighting.sampling.freq_weights
        if counts is None or not self.units.clustered:
            counts = np.ones(len(self.sample.rows))
        return self.units.per_unit(counts)

    def _row_weights(self, weights: Floats) -> tuple[Floats, Floats]:
        """The weights of the rows in each resample, and how many rows it has."""
        mass, own = self.sample.weighting.sampling.mass, self.units.per_row(weights)
        return own if mass is None else own * mass, weights @ self._rows_per_unit

    def _derivatives(self, weights: Floats) -> tuple[Floats, Floats]:
        """The eigenvalues and then the trace, (b, k + 1), and their derivatives by unit."""
        sample, mass = self.sample, self.sample.weighting.sampling.mass
        values = np.full((len(weights), self.k + 1), np.nan)
        slopes = np.full((*values.shape, self.units.n_units), np.nan)
        for b, (own, n) in enumerate(zip(*self._row_weights(weights), strict=True)):
            share = own / own.sum()
            rows = sample.rows - share @ sample.rows
            if not (n > 1 and (np.all if sample.correlation else np.any)(share @ rows**2 > 0)):
                continue
            if sample.correlation:
                rows /= np.sqrt(share @ rows**2)
            top, vectors = principal_axes(rows * np.sqrt(share)[:, None], self.k)
            influence = eigenvalue_influence(rows, vectors, top if sample.correlation else None)
            lengths = np.einsum("ij,ij->i", rows, rows)
            influence = np.vstack([influence.T, lengths * (not sample.correlation)])
            influence -= (influence @ share)[:, None]
            values[b] = *top, share @ lengths
            slopes[b] = self.units.per_unit(influence * (1 if mass is None else mass) / own.sum())
            if not sample.correlation:
                slopes[b] -= np.outer(values[b], self._rows_per_unit) / (n * (n - 1))
                values[b], slopes[b] = values[b] * n / (n - 1), slopes[b] * n / (n - 1)
        return values, slopes


class EigenvaluesAndShares(Eigenvalues):
    """The k eigenvalues, their k shares of the trace, and any ``statistic`` of all p of them."""

    bounds = (-np.inf, np.inf)

    def __init__(
        self, sample: Decomposition, n_components: int, statistic: Callable[[Floats], Any] | None
    ) -> None:
        super().__init__(sample, n_components)
        self.statistic = statistic
        self.names += tuple(f"{name} share" for name in self.names)
        if statistic is not None:
            self.solver = Reweighted(sample, sample.rank)
            with np.errstate(all="ignore"):
                value = statistic(self._padded(sample.values[None])[0])
            self.scalar_statistic = is_scalar(value)
            self.names += names_of(value, name_of(statistic, "statistic"))

    def gradient(self, weights: Floats) -> Floats | None:
        if self.statistic is not None:
            return None
        values, slopes = self._derivatives(weights)
        traces = values[:, -1:, None]
        shares = (slopes[:, :-1] - values[:, :-1, None] / traces * slopes[:, -1:]) / traces
        return np.hstack([slopes[:, :-1] * self.sample.unit, shares])

    def of_spectra(self, spectra: Floats, traces: Floats) -> Floats:
        columns = [super().of_spectra(spectra, traces), spectra[:, : self.k] / traces[:, None]]
        if self.statistic is not None:
            columns.append(np.array([as_vector(self.statistic(v)) for v in self._padded(spectra)]))
        return np.hstack(columns)

    def _padded(self, spectra: Floats) -> Floats:
        zeros = self.sample.rows.shape[1] - spectra.shape[1]
        return np.pad(spectra * self.sample.unit, ((0, 0), (0, zeros)))


class Eigenvector(Eigenvalues):
    """The loadings of one ``component``, with the sign that agrees with the sample's."""

    bounds = (-1.0, 1.0)

    def __init__(self, sample: Decomposition, component: int, names: tuple[str, ...]) -> None:
        super().__init__(sample, component + 1)
        self.names, self.estimate = names, sample.vectors[:, component]

    def at(self, weights: Floats) -> Floats:
        vectors = self.solver.solve(*self._row_weights(weights), self.k - 1)[2]
        return vectors * np.copysign(1, vectors @ self.estimate)[:, None]

    def gradient(self, weights: Floats) -> None:
        return None
