"""An estimated population to simulate from: its whole spectrum, and the law of its row lengths."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_size
from bootwise.errors import MethodError, argument
from bootwise.estimators.pca.debias import Spectrum

_ATOMS, _NODES = 80, 40
# With this many effective rows a column, their cross-products are as good as Wishart.
_POOLED = 100


@dataclass(frozen=True, eq=False)
class Population:
    """Rows ``xi * z @ root``, with z standard normal and xi drawn from ``lengths``.

    Those have the probabilities ``chances``, or equal ones if that is None.

    ``variances`` (p,) lie along the rows of ``axes``. With ``axes=None`` they lie along the
    coordinates, which does not change the spectrum of a sample covariance.
    """

    variances: Floats
    lengths: Floats
    axes: Floats | None = None
    chances: Floats | None = None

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
        check_size("the new data set", 2 * n * len(self.variances), "ask for fewer rows")
        return self._samples(1, n, rng)[0]

    def rows_drawn(self, n: int) -> int:
        """How many rows `sample_spectra` draws for a data set of n: p, if Wishart's law serves."""
        p, kurtosis = len(self.variances), np.average(self.lengths**4, weights=self.chances)
        return min(n, p) if len(self.lengths) == 1 or n > _POOLED * p * kurtosis else n

    def sample_spectra(
        self, count: int, n: int, top: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The ``top`` eigenvalues (count, top) and the traces of new data sets of n rows."""
        from bootwise.estimators.pca.dense import squared_singular_values  # Numba is slow to load

        if self.rows_drawn(n) < n:
            rows = self._coloured(self._wishart_roots(count, n, rng))
        else:
            rows = self._samples(count, n, rng)
            rows -= np.full((1, n), 1 / n) @ rows
        values, divisor = np.empty((count, top)), n - 1
        if self.axes is not None:
            rows, divisor = rows / np.linalg.norm(rows, axis=1, keepdims=True), 1
        squared_singular_values(rows, values)
        return values / divisor, np.einsum("bij,bij->b", rows, rows) / divisor

    def _wishart_roots(self, count: int, n: int, rng: np.random.Generator) -> Floats:
        """Bartlett's p rows with the cross-products of n centred white ones.

        Under unequal lengths, Σ ξ² z zᵀ is matched in mean and variance by a scaled Wishart matrix
        on (Σ ξ²)² / Σ ξ⁴ degrees of freedom (Satterthwaite).
        """
        p, m = len(self.variances), len(self.lengths)
        chances = np.full(m, 1 / m) if self.chances is None else self.chances
        drawn = rng.multinomial(n - 1, chances, count)
        total = (drawn @ self.lengths**2)[:, None]
        df = np.maximum(total**2 / (drawn @ self.lengths**4)[:, None], p)
        rows, (i, j), diagonal = np.zeros((count, p, p)), np.triu_indices(p, 1), np.arange(p)
        rows[:, diagonal, diagonal] = np.sqrt(rng.chisquare(df - diagonal))
        rows[:, i, j] = rng.standard_normal((count, len(i)))
        return rows * np.sqrt(total / df)[:, :, None]

    def _samples(self, count: int, n: int, rng: np.random.Generator) -> Floats:
        rows = rng.standard_normal((count, n, len(self.variances)))
        if len(self.lengths) > 1:
            rows *= rng.choice(self.lengths, (count, n, 1), p=self.chances)
        return self._coloured(rows)

    def _coloured(self, white: Floats) -> Floats:
        white *= np.sqrt(self.variances)
        if self.axes is None:
            return white
        return np.dot(white.reshape(-1, len(self.axes)), self.axes).reshape(white.shape)


def estimate_population(spectrum: Spectrum, unit: float = 1.0) -> Population:
    """Debias the components that can be told apart, and invert Marchenko–Pastur for the rest."""
    moments, weighting = spectrum.balanced, spectrum.sample.weighting
    n, p = weighting.n, spectrum.sample.rows.shape[1]
    if not weighting.is_simple:
        raise MethodError(
            "the simulated population has independent rows of equal weight, so the spectral "
            "bootstrap and the audit cannot honour clusters, strata or weights",
            f"use {argument('method', 'bootstrap')} for a statistic, and otherwise the default",
            option="method",
        )
    top = []
    for component in spectrum.components(min(moments.rank, spectrum.n_separated + 10)):
        if component.k >= spectrum.n_separated and component.tied_below:
            break
        top.append(component.estimate)
    variances, k = np.zeros(p), len(top)
    variances[:k] = top
    if k < moments.rank:
        shape = invert_marchenko_pastur(moments.values[k:], n - 1 - k, moments.dimension - k)
        total = max(spectrum.plain.trace - sum(top), spectrum.plain.values[k:].sum())
        variances[k : moments.dimension] = shape * total / shape.sum()
    axes = None
    if spectrum.sample.correlation:
        check_size("the population correlation matrix", 3 * p * p, "use fewer columns")
        axes = np.linalg.qr(moments.axes.vectors, mode="complete")[0].T
    variances = -np.sort(-variances) * unit
    if not spectrum.lengths.unequal:
        return Population(variances, np.ones(1), axes)
    chances = None if weighting.mass is None else weighting.mass / n
    return Population(variances, spectrum.lengths.factors(), axes, chances)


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
    try:
        mass = nnls(system, np.r_[target.real, target.imag, 30, 30], maxiter=100 * _ATOMS)[0]
    except RuntimeError:
        raise MethodError(
            f"the fit of the population spectrum did not converge in {100 * _ATOMS} steps",
            f"use {argument('method', 'bootstrap')} for a statistic, and otherwise the default",
        ) from None
    cumulative = np.r_[0, np.cumsum(mass)] / mass.sum()
    sums = np.interp(np.arange(p + 1) / p, cumulative, np.r_[0, np.cumsum(mass * atoms)])
    return -np.sort(-np.diff(sums)) * p / mass.sum()
