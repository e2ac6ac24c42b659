"""An estimated population to simulate from: its whole spectrum, and the law of its row lengths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_size
from bootwise.estimators.pca.debias import Analysis

_ATOMS, _NODES = 80, 40


@dataclass(frozen=True, eq=False)
class Population:
    """Rows ``xi * z @ root``, with z standard normal and xi drawn from ``lengths``.

    ``variances`` (p,) lie along the rows of ``axes``. With ``axes=None`` they lie along the
    coordinates, which does not change the spectrum of a sample covariance.
    """

    variances: Floats
    lengths: Floats
    axes: Floats | None = None

    @cached_property
    def eigenvalues(self) -> Floats:
        """(p,): those of the covariance or, if there are ``axes``, of the correlation matrix."""
        if self.axes is None:
            return self.variances
        root = np.sqrt(self.variances)[:, None] * self.axes
        root /= np.linalg.norm(root, axis=0)
        return np.maximum(np.linalg.eigvalsh(root.T @ root)[::-1], 0)

    def sample(self, n: int, rng: np.random.Generator) -> Floats:
        """(n, p): a new data set."""
        return self._samples(1, n, rng)[0]

    def rows_drawn(self, n: int) -> int:
        """How many rows `sample_spectra` draws for a data set of n: only p if they are Gaussian."""
        return min(n, len(self.variances)) if len(self.lengths) == 1 else n

    def sample_spectra(
        self, count: int, n: int, top: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The ``top`` eigenvalues (count, top) and the traces of new data sets of n rows."""
        from bootwise.estimators.pca.dense import squared_singular_values  # Numba is slow to load

        p = len(self.variances)
        if self.rows_drawn(n) < n:  # Bartlett's p rows have the same cross-products
            rows, (i, j), diagonal = np.zeros((count, p, p)), np.triu_indices(p, 1), np.arange(p)
            rows[:, diagonal, diagonal] = np.sqrt(rng.chisquare(n - 1 - diagonal, (count, p)))
            rows[:, i, j] = rng.standard_normal((count, len(i)))
            rows = self._coloured(rows)
        else:
            rows = self._samples(count, n, rng)
            rows -= np.full((1, n), 1 / n) @ rows
        values, divisor = np.empty((count, top)), n - 1
        if self.axes is not None:
            rows, divisor = rows / np.linalg.norm(rows, axis=1, keepdims=True), 1
        squared_singular_values(rows, values)
        return values / divisor, np.einsum("bij,bij->b", rows, rows) / divisor

    def _samples(self, count: int, n: int, rng: np.random.Generator) -> Floats:
        rows = rng.standard_normal((count, n, len(self.variances)))
        if len(self.lengths) > 1:
            rows *= rng.choice(self.lengths, (count, n, 1))
        return self._coloured(rows)

    def _coloured(self, white: Floats) -> Floats:
        white *= np.sqrt(self.variances)
        if self.axes is None:
            return white
        return np.dot(white.reshape(-1, len(self.axes)), self.axes).reshape(white.shape)


def estimate_population(analysis: Analysis, unit: float = 1.0) -> Population:
    """Debias the components that can be told apart, and invert Marchenko–Pastur for the rest."""
    moments, (n, p) = analysis.balanced, analysis.plain.rows.shape
    top = []
    for component in analysis.components(min(moments.rank, analysis.n_separated + 10)):
        if component.k >= analysis.n_separated and component.tied_below:
            break
        top.append(component.estimate)
    variances, k = np.zeros(p), len(top)
    variances[:k] = top
    if k < moments.rank:
        shape = invert_marchenko_pastur(moments.values[k:], n - 1 - k, moments.dimension - k)
        total = max(analysis.plain.trace - sum(top), analysis.plain.values[k:].sum())
        variances[k : moments.dimension] = shape * total / shape.sum()
    axes = None
    if analysis.correlation:
        check_size("the population correlation matrix", 3 * p * p, "use fewer columns")
        axes = np.linalg.qr(moments.components.vectors, mode="complete")[0].T
    return Population(-np.sort(-variances) * unit, analysis.lengths.factors(), axes)


def invert_marchenko_pastur(values: Floats, n: int, p: int) -> Floats:
    """The p population eigenvalues, descending, behind the non-zero sample ``values`` of n rows.

    The transform v(z) = mean of 1/(value - z) over n values, zeros included, obeys
    1 + z v = (p/n) * mean of t v / (1 + t v) over the population's t. That is linear in their
    law, which is fitted on a grid by non-negative least squares (El Karoui, Ann. Statist. 2008).
    """
    from scipy.optimize import nnls

    centres = np.quantile(values, np.linspace(0, 1, _NODES))
    # Close enough to the real line to see the spectrum, but not its single eigenvalues.
    z = centres * (1 + 1j * min(4 / np.sqrt(n), 0.5))
    v = ((1 / (values - z[:, None])).sum(axis=1) - (n - len(values)) / z) / n
    # No eigenvalue of the bulk lies beyond the threshold at which it would stand out.
    edge = values[0] * (1 + n ** (-2 / 3))
    highest = edge / (1 + np.sum(values[1:] / (edge - values[1:])) / n)
    lowest = min(values[-1], values.sum() / p / (20 if p > n else 1))
    atoms = np.geomspace(max(highest, values.sum() / p), lowest, _ATOMS)
    terms, target = atoms * v[:, None] / (1 + atoms * v[:, None]), (1 + z * v) * n / p
    # The total mass and the trace are known far better than the rest.
    exact = 30 * np.array([np.ones(_ATOMS), atoms * p / values.sum()])
    system = np.vstack([terms.real, terms.imag, exact])
    mass = nnls(system, np.r_[target.real, target.imag, 30, 30], maxiter=100 * _ATOMS)[0]
    cumulative = np.r_[0, np.cumsum(mass)] / mass.sum()
    sums = np.interp(np.arange(p + 1) / p, cumulative, np.r_[0, np.cumsum(mass * atoms)])
    return -np.sort(-np.diff(sums)) * p / mass.sum()
