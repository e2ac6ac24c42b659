"""The bootstrap of the top sample eigenvalue (El Karoui and Purdom, AISTATS 2019)."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.pca import pca
from bootwise.simulation.experiments.base import Effort, Measurements, mean_and_error, row
from bootwise.simulation.experiments.published import KAPPAS

# A row is a Gaussian vector times a factor of unit mean square.
_FACTORS = {
    "Gaussian": lambda rng, n: np.ones(n),
    "elliptical uniform": lambda rng, n: rng.uniform(0.5, 1.5, n) / np.sqrt(13 / 12),
    "elliptical normal": lambda rng, n: rng.standard_normal(n),
    "elliptical exponential": lambda rng, n: rng.exponential(np.sqrt(0.5), n),
}
_AXES = (_FACTORS, (0, 3, 11), KAPPAS)  # the rows, spike and kappa of the cells
_QUICK = 12
_LEVELS = np.arange(1, 40) / 40


@dataclass(frozen=True)
class _Cell:
    """The population's eigenvalues are 1 + spike * sqrt(kappa), and then ones."""

    rows: str
    spike: int
    kappa: float
    n: int
    n_resamples: int

    @property
    def top(self) -> float:
        return 1 + self.spike * self.kappa**0.5

    @property
    def labels(self) -> dict[str, str]:
        return {"rows": self.rows, "spike": f"c = {self.spike}"}

    def draw(self, rng: np.random.Generator) -> Floats:
        rows = rng.standard_normal((self.n, round(self.kappa * self.n)))
        rows[:, 0] *= np.sqrt(self.top)
        return rows * _FACTORS[self.rows](rng, self.n)[:, None]

    def error(self, rows: Floats, rng: np.random.Generator) -> dict[str, float]:
        return {"estimate": np.linalg.eigvalsh(np.cov(rows.T))[-1] - self.top}

    def bootstrap(self, rows: Floats, rng: np.random.Generator) -> dict[str, Floats]:
        """The mean, variance and quantiles of the replicates less the sample eigenvalue."""
        found = pca(
            rows,
            1,
            method="bootstrap",
            n_resamples=self.n_resamples,
            rng=rng,
            workers=1,
            progress=False,
        )
        assert found.replicates is not None
        changes = found.replicates.ravel() - found.sample_eigenvalues[0]
        quantiles = np.quantile(changes, _LEVELS, method="weibull")
        return {"estimate": np.r_[changes.mean(), changes.var(ddof=1), quantiles]}


def bias(effort: Effort) -> Measurements:
    rows, samples = [], {}
    for cell, errors, found in _grid(effort):
        samples[cell.rows, cell.spike, cell.kappa] = found[:, 0], errors.mean()
        more = {"kappa": cell.kappa, "true": errors.mean()}
        rows.append(row(cell.labels, *mean_and_error(found[:, 0]), **more))
    return Measurements(rows, _notes(effort), samples)


def variance(effort: Effort) -> Measurements:
    rows, samples = [], {}
    for cell, errors, found in _grid(effort):
        true, true_error = mean_and_error((errors - errors.mean()) ** 2)
        ratios = found[:, 1] / true
        samples[cell.rows, cell.spike, cell.kappa] = ratios, 1.0
        ratio, error = mean_and_error(ratios)
        more = {"kappa": cell.kappa, "median": np.median(ratios)}
        rows.append(row(cell.labels, ratio, np.hypot(error, ratio * true_error / true), **more))
    return Measurements(rows, _notes(effort), samples)


def law(effort: Effort) -> Measurements:
    rows, samples = [], {}
    for cell, errors, found in _grid(
        effort, (("Gaussian", "elliptical exponential"), [0], (0.01, 0.3))
    ):
        samples[cell.rows, cell.kappa] = errors, _LEVELS, found[:, 2:]
        for at in (0, len(_LEVELS) // 2, -1):
            labels = {"rows": cell.rows, "quantile": f"{100 * _LEVELS[at]:g}%"}
            more = {"kappa": cell.kappa, "true": np.quantile(errors, _LEVELS[at])}
            rows.append(row(labels, *mean_and_error(found[:, 2:][:, at]), **more))
    note = (
        "estimate is a quantile of the replicates less the sample eigenvalue, and true is that of "
        "the sample eigenvalue less the population's."
    )
    return Measurements(rows, (note, *_notes(effort)), samples)


def _sizes(effort: Effort) -> tuple[int, int]:
    n, drawn = (1000, 999) if effort.published else (200, 49)
    return n, effort.n_resamples or drawn


def _notes(effort: Effort) -> tuple[str, ...]:
    n, drawn = _sizes(effort)
    return (
        f"{effort.datasets(_QUICK)} data sets of {n} rows (published: 1000 of 1000), with {drawn} "
        "replicates. The population eigenvalues are 1 + c√kappa, then ones.",
    )


def _grid(effort: Effort, axes: Any = _AXES) -> Iterator[tuple[_Cell, Floats, Floats]]:
    for rows, spike, kappa in effort.each(list(product(*axes))):
        cell = _Cell(rows, spike, kappa, *_sizes(effort))
        yield cell, *_run(cell, effort)


@lru_cache(maxsize=64)  # the three experiments share their cells
def _run(cell: _Cell, effort: Effort) -> tuple[Floats, Floats]:
    """The sample eigenvalue's errors, and a row of `_Cell.bootstrap` per data set."""
    found = []
    drawn = effort.datasets(_QUICK)
    for procedure, count in ((cell.error, max(drawn, 150)), (cell.bootstrap, drawn)):
        name = procedure.__name__
        key = (name, *astuple(cell))
        values = effort.simulate(key, cell.draw, 0.0, {name: procedure}, count)[name].estimate
        found.append(values[np.isfinite(values[:, 0])])
    return found[0][:, 0], found[1]
