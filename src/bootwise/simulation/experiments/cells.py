"""One cell of the published regression experiments: an error law, a loss, a method and a p/n."""

from dataclasses import astuple, dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.regression.regress import regress
from bootwise.losses import Huber, Loss
from bootwise.results.result import Result
from bootwise.simulation.experiments.base import Effort
from bootwise.simulation.scores import Records

# Huber's loss re-estimates its scale in every fit, as R's rlm does.
_LOSSES: dict[str, str | Loss] = {
    "squared": "squared",
    "Huber": Huber(scale="mad"),
    "absolute": "l1",
}


@dataclass(frozen=True)
class Cell:
    """Gaussian rows without an intercept, and every coefficient zero."""

    errors: str
    loss: str
    method: str
    kappa: float
    n: int
    n_resamples: int

    @classmethod
    def of(cls, errors: str, loss: str, method: str, kappa: float, effort: Effort) -> "Cell":
        n, drawn = (500, 1000) if effort.published else (100, 399 if loss == "squared" else 99)
        return cls(errors, loss, method, kappa, n, effort.n_resamples or drawn)

    @property
    def p(self) -> int:
        return max(round(self.kappa * self.n), 1)

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        X = rng.standard_normal((self.n, self.p))
        return X, (rng.standard_normal if self.errors == "normal" else rng.laplace)(size=self.n)

    def fit(self, data: tuple[Floats, Floats], rng: np.random.Generator) -> Result:
        return regress(
            *data,
            loss=_LOSSES[self.loss],
            method=self.method,
            intercept=False,
            n_resamples=self.n_resamples,
            rng=rng,
            workers=1,
            progress=False,
        )

    def run(self, effort: Effort) -> Records:
        """Cells that differ only in loss or method see the same data sets."""
        count = effort.datasets(quick=int(np.clip(800 // self.p, 25, 300)))
        procedures = {self.method: self.fit}
        return effort.simulate(astuple(self), self.draw, 0.0, procedures, count)[self.method]
