"""The limiting law of a regression's residuals, and of its predicted errors."""

from typing import Any

import numpy as np
from scipy.special import ndtr
from scipy.stats import rv_continuous

from bootwise.arrays import Floats
from bootwise.losses import Loss, PiecewiseLinear
from bootwise.roots import bisect
from bootwise.theory.laws import Law


class ResidualLaw(rv_continuous):
    """prox(error + r * Z) for the proximal map of ``c * loss``, which is the identity at c = 0."""

    def __init__(self, errors: Law, r: float, loss: Loss, c: float, **options: Any) -> None:
        super().__init__(**options)
        self.errors, self.r, self.loss, self.c = errors, r, loss, c

    def _updated_ctor_param(self) -> dict[str, Any]:
        """SciPy rebuilds a distribution from these when it freezes it."""
        own = {"errors": self.errors, "r": self.r, "loss": self.loss, "c": self.c}
        return super()._updated_ctor_param() | own

    def _preimage(self, x: Floats) -> Floats:
        """The largest z with prox(z) <= x."""
        if isinstance(self.loss, PiecewiseLinear):
            return x + self.c * np.where(x < 0, *self.loss.slopes)
        return x + self.c * self.loss.psi(x)

    def _mixture(self, f: Any, z: Floats) -> Floats:
        """The mean of f((z - error) / r), in pieces that keep the memory small."""
        pieces = np.array_split(np.ravel(z), 1 + np.size(z) * len(self.errors.values) // 10**6)
        values, mass = self.errors.values, self.errors.probabilities
        means = [f((piece[:, None] - values) / self.r) @ mass for piece in pieces]
        return np.concatenate(means).reshape(np.shape(z))

    def _cdf(self, x: Floats) -> Floats:
        return self._mixture(ndtr, self._preimage(x))

    def _pdf(self, x: Floats) -> Floats:
        z = self._preimage(x)
        density = self._mixture(lambda u: np.exp(-(u**2) / 2), z) / (self.r * np.sqrt(2 * np.pi))
        if isinstance(self.loss, PiecewiseLinear):
            return density
        return density / self.loss.prox_slope(z, self.c)

    def _ppf(self, q: Floats) -> Floats:
        ends = np.arcsinh(self.errors.values / self.r + [[-40], [40]])
        low, high = np.full_like(q, ends.min()), np.full_like(q, ends.max())
        x = bisect(lambda x: self._mixture(ndtr, self.r * np.sinh(x)) - q, low, high)
        return self.loss.prox(self.r * np.sinh(x), self.c)

    def _rvs(self, size: Any = None, random_state: Any = None) -> Floats:
        errors = random_state.choice(self.errors.values, size, p=self.errors.probabilities)
        return self.loss.prox(errors + self.r * random_state.standard_normal(size), self.c)

    def _munp(self, n: int) -> float:
        # The residuals' tails are those of the errors.
        if self.errors.source is not None and not np.isfinite(self.errors.source.moment(n)):
            return np.nan if n % 2 else np.inf
        nodes = np.linspace(-7, 7, 281)
        mass = np.exp(-(nodes**2) / 2)
        values = self.loss.prox(self.errors.values[:, None] + self.r * nodes, self.c)
        return float(self.errors.probabilities @ values**n @ mass / mass.sum())
