"""The working model of a series: an AR(1) process in continuous time, plus noise.

Errors a time d apart have the correlation s·exp(−d/τ). There is a model for each memory τ and share
s on a grid, and arrays have the models on their first axis.
"""

import numpy as np
from scipy.special import softmax

from bootwise.arrays import Floats
from bootwise.engine.jit import simd_kernel
from bootwise.estimators.effects.tables import Table
from bootwise.estimators.regression.tuning import TUNING

# The grid's length, and its shortest memory in half-waves of the fastest movement that is fitted.
_MEMORIES, _SHORTEST = 12, 0.1
# A movement that keeps less than this share of its variance in the residuals is left out.
_LEAST_KEPT = 0.05


def cosines(length: int, count: int) -> Floats:
    """The slowest orthonormal cosines that sum to zero, in columns."""
    angles = np.outer(np.arange(length) + 0.5, np.arange(1, min(count + 1, length))) / length
    return np.sqrt(2 / length) * np.cos(np.pi * angles)


class Persistence:
    """The models' ``chances`` and ``scales``, given the ``slow`` movements of the ``residuals``.

    A fit has taken P r from the errors r at ``times``, where P = Σ T Tᵀ over its ``tables``. The
    likelihood allows for that, as restricted maximum likelihood does. If nothing is left to see,
    the errors are taken as independent, with the variance ``level``.
    """

    def __init__(
        self, times: Floats, residuals: Floats, tables: list[Table], slow: Floats, level: float
    ) -> None:
        self.residuals, self._tables, count = residuals, tables, len(times)
        steps = np.diff(times)
        usual = np.minimum(steps, np.quantile(steps, 0.97)).mean()  # a few long gaps do not count
        span = usual * count
        self.memories = span * np.geomspace(_SHORTEST / slow.shape[1], TUNING.longest, _MEMORIES)
        # Times that nearly coincide would give a singular covariance.
        self._decays = np.exp(-np.outer(1 / self.memories, np.maximum(steps, usual / 1000)))
        self.shares = np.array([1, TUNING.lasting])
        kept, axes = np.linalg.eigh(slow.T @ self.left(slow))
        slow = slow @ axes[:, kept > _LEAST_KEPT]
        seen, self.df = residuals @ slow, slow.shape[1]
        # Noise hides a long memory from the likelihood, so there the prior leans toward one.
        logs = np.log(self.memories / span)
        prior = softmax(np.outer([-TUNING.tilt, TUNING.tilt], logs), axis=1).ravel()
        if seen @ seen <= 1e-20 * level:
            self.shares, self.df = 0 * self.shares, count - 1
            self.chances, self.scales = prior / prior.sum(), np.full(len(prior), level)
            self.memory = 0.0
            return
        # The last row of a bordered matrix's Cholesky factor is the whitened border.
        unit = np.linalg.norm(seen)
        bordered = np.full((len(prior), self.df + 1, self.df + 1), 1e30)
        bordered[:, :-1, :-1] = self.covariances(slow)
        bordered[:, -1, :-1] = bordered[:, :-1, -1] = seen / unit
        roots = np.linalg.cholesky(bordered)
        squares = np.square(roots[:, -1, :-1]).sum(axis=1)
        volumes = np.log(np.einsum("mjj->mj", roots)[:, :-1]).sum(axis=1)
        self.chances = softmax(np.log(prior) - volumes - self.df / 2 * np.log(squares))
        self.scales = unit**2 * squares / self.df
        self.memory = float(np.exp(self.chances @ np.tile(logs, 2)))

    def covariances(self, columns: Floats, spread: Floats | None = None) -> Floats:
        """Of the residuals' products with ``columns``: M + M(Σ − I)M between them, for M = I − P.

        The errors in Σ may have a relative ``spread``.
        """
        left = self.left(columns)
        return (
            self._of_errors(left if spread is None else spread[:, None] * left)
            + (columns - left).T @ left
        )

    def variances(self, column: Floats) -> Floats:
        """Of the errors' product with ``column``."""
        return self._of_errors(column[:, None])[:, 0, 0]

    def left(self, columns: Floats) -> Floats:
        """M ``columns``."""
        return columns - sum(own @ (own.T @ columns) for own in self._tables)

    def _of_errors(self, columns: Floats) -> Floats:
        width, roots = columns.shape[1], np.empty((_MEMORIES, *columns.shape))
        _on_innovations(np.ascontiguousarray(columns), self._decays, roots)
        shares = self.shares[:, None, None, None]
        mixed = shares * (roots.mT @ roots) + (1 - shares) * (columns.T @ columns)
        return mixed.reshape(-1, width, width)


@simd_kernel
def _on_innovations(columns: Floats, decays: Floats, out: Floats) -> None:
    """Weights on AR(1) processes of variance 1, as weights on their independent innovations."""
    for m in range(len(decays)):
        carried = np.zeros(columns.shape[1])
        for t in range(len(columns) - 1, -1, -1):
            decay = decays[m, t - 1] if t else 0.0
            fresh = np.sqrt(1 - decay * decay)
            for j in range(len(carried)):
                total = carried[j] + columns[t, j]
                out[m, t, j], carried[j] = fresh * total, decay * total
