"""The named methods: the textbook bootstrap, subsampling and the spectral bootstrap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.options import Options
from bootwise.checks import check_size
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.errors import OptionError, argument
from bootwise.estimators.pca.debias import Analysis
from bootwise.estimators.pca.population import estimate_population
from bootwise.estimators.pca.reweighted import reweighting
from bootwise.results.function import as_vector


@dataclass(frozen=True, eq=False)
class Draws:
    """An ``estimate`` and (B, m) ``replicates`` of: k eigenvalues, k shares, any statistic."""

    estimate: Floats
    replicates: Floats
    method: str
    interval: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Features:
    """From spectra to what is reported of them; ``unit`` restores the data's units."""

    options: Options
    p: int
    unit: float

    def __call__(self, spectra: Floats, traces: Floats | None = None) -> Floats:
        """(b, m) from (b, at least k) descending eigenvalues, which are all if no ``traces``."""
        top = spectra[:, : self.options.n_components]
        totals = spectra.sum(axis=1) if traces is None else traces
        with np.errstate(all="ignore"):  # a resample of one repeated row has no shares
            columns = [top * self.unit, top / totals[:, None]]
        if (statistic := self.options.statistic) is not None:
            whole = np.pad(spectra * self.unit, ((0, 0), (0, self.p - spectra.shape[1])))
            with np.errstate(all="ignore"):
                columns.append(_apply(statistic, whole))
        values = np.hstack(columns)
        return np.where(np.isfinite(values), values, np.nan)


def resample(analysis: Analysis, unit: float, options: Options, run: Run) -> Draws:
    """Run the method that ``options`` names; the spectral bootstrap stands in for "auto"."""
    plain, total = analysis.plain, options.n_resamples
    n, p = plain.rows.shape
    features = Features(options, p, unit)
    observed = features(plain.values[None])[0]
    if np.isnan(observed).any():
        raise OptionError("statistic must be finite on the sample eigenvalues, but is not")
    check_size("the replicates", total * len(observed), f"use a smaller {argument('n_resamples')}")
    if options.method in ("auto", "spectral"):
        return _spectral(analysis, features, observed, run)
    count = options.n_components if options.statistic is None else plain.rank
    size = None if options.method == "bootstrap" else _subsample_size(options, n)
    solver, weights = reweighting(plain, count, size, run)

    def task(block: Block) -> Floats:
        values, traces, _ = solver.solve(weights(block))
        return features(values, traces)

    replicates = run.stack(task, total, solver.block_size(total))
    if size is None:
        return Draws(observed, replicates, "bootstrap", "percentile")
    shrunk = observed + np.sqrt(size / (n - size)) * (replicates - observed)
    note = f"Subsamples have {size} of the {n} rows; the replicates are rescaled to all rows."
    return Draws(observed, shrunk, "subsample", "subsampling", (note,))


def _subsample_size(options: Options, n: int) -> int:
    size = options.subsample_size or min(max(round(n ** (2 / 3)), options.n_components + 1), n - 1)
    if not options.n_components < size < n:
        raise OptionError(
            f"subsample_size must be over n_components ({options.n_components}) and under the "
            f"number of rows ({n}), got {size}",
            option="subsample_size",
        )
    return size


def _spectral(analysis: Analysis, features: Features, observed: Floats, run: Run) -> Draws:
    """Simulate from the estimated population (Lopes, Blandino and Aue, Biometrika 2019).

    Each simulated error is taken off the sample value, so that the replicates are plausible
    population values: on the log scale for eigenvalues, and the logit scale for shares.
    """
    population, options = estimate_population(analysis), features.options
    (n, p), k, total = analysis.plain.rows.shape, options.n_components, options.n_resamples

    def task(block: Block) -> Floats:
        top = k if options.statistic is None else analysis.plain.rank
        return features(*population.sample_spectra(block.size, n, top, block.generator()))

    height = population.rows_drawn(n)
    seconds = 1e-6 + 5e-9 * height * p + 1e-10 * height * p * min(n, p)
    size = block_size(total, seconds_each=seconds, bytes_each=64 * height * p)
    simulated = run.stack(task, total, size, stream="simulating")
    truth = features(population.eigenvalues[None])[0]
    if np.isnan(truth).any():
        raise OptionError("statistic must be finite on the estimated population eigenvalues")
    replicates = observed - (simulated - truth)
    replicates[:, :k] = observed[:k] * (truth[:k] / simulated[:, :k])
    if analysis.plain.rank > 1:
        seen, true, drawn = (share[..., k : 2 * k] for share in (observed, truth, simulated))
        odds = seen * true * (1 - drawn)
        replicates[:, k : 2 * k] = odds / (odds + (1 - seen) * (1 - true) * drawn)
    return Draws(np.nanmedian(replicates, axis=0), replicates, "spectral", "percentile")


def _apply(statistic: Callable[[Floats], Any], spectra: Floats) -> Floats:
    return np.array([as_vector(statistic(spectrum)) for spectrum in spectra])
