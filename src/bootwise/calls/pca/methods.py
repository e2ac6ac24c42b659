"""The methods of `pca`. Each finds the eigenvalues, their shares and any statistic."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_size
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.errors import OptionError, argument
from bootwise.estimators.pca.curve import Tabulated
from bootwise.estimators.pca.debias import Spectrum
from bootwise.estimators.pca.population import estimate_population
from bootwise.results.uncertainty import Factored, Inference, Replicated

if TYPE_CHECKING:  # resampling loads Numba, which is slow and which the default does not need
    from bootwise.estimators.pca.estimator import Eigenvalues, EigenvaluesAndShares

METHODS = ("auto", "bootstrap", "subsample", "spectral")


@dataclass(frozen=True, kw_only=True)
class PCAOptions:
    """The arguments of `pca` that repeat an analysis on other rows."""

    n_components: int
    correlation: bool
    method: str
    n_resamples: int
    statistic: Callable[[Floats], Any] | None
    subsample_size: int | None


def tabulated(method: str, curve: Tabulated, root: Floats, estimate: Any = None) -> Inference:
    """From limits. ``root`` is rescaled to the ``se`` of a normal interval as wide at 95%."""
    z = np.full(len(curve.limits), 1.959963984540054)
    centre, se = curve.limit(0 * z), (curve.limit(z) - curve.limit(-z)) / (2 * z)
    estimate = centre if estimate is None else estimate
    sd = np.linalg.norm(root, axis=0)
    root = np.vstack([root * (se / np.where(sd > 0, sd, np.inf)), np.eye(len(se))[sd == 0] * se])
    found = Factored(estimate, root, estimate - centre)
    found.prefer("pivotal", curve)
    return Inference(method, found)


def resampled(estimator: "Eigenvalues", options: PCAOptions, run: Run) -> Inference:
    """The textbook bootstrap or subsampling of the units."""
    from bootwise.resampling.bootstrap import Bootstrapped, resample, textbook
    from bootwise.resampling.replicates import failure_notes
    from bootwise.schemes import Multinomial, Scheme, Subsample

    scheme: Scheme = Multinomial()
    if options.method == "subsample":
        scheme = Subsample(_subsample_size(estimator, options))
    whole, notes = resample(estimator, scheme, options.n_resamples, run)
    notes += failure_notes(estimator, whole.replicates, by_name=False)
    choices = [textbook(whole, j) for j in range(len(estimator.names))]
    return Inference(options.method, Bootstrapped(whole, [whole], choices, False), tuple(notes))


def _subsample_size(estimator: "Eigenvalues", options: PCAOptions) -> int:
    n, clustered = estimator.units.size, estimator.units.clustered
    least = 1 if clustered else options.n_components
    size = options.subsample_size or min(max(round(n ** (2 / 3)), least + 1), n - 1)
    if not least < size < n:
        lower = "1" if clustered else f"n_components ({least})"
        raise OptionError(
            f"subsample_size must be over {lower} and under the number of "
            f"{'clusters' if clustered else 'rows'} ({n}), got {size}",
            option="subsample_size",
        )
    return size


def spectral(
    estimator: "EigenvaluesAndShares", spectrum: Spectrum, total: int, run: Run
) -> Inference:
    """Simulate from the estimated population (Lopes, Blandino and Aue, Biometrika 2019).

    Each simulated error is taken off the sample value, so that the replicates are plausible
    population values: on the log scale for eigenvalues, and the logit scale for shares.
    """
    from bootwise.resampling.replicates import evaluate, failure_notes

    population, sample, k = estimate_population(spectrum), estimator.sample, estimator.k
    n, p, observed = sample.weighting.n, sample.rows.shape[1], estimator.estimate
    with np.errstate(all="ignore"):
        values = population.eigenvalues[None]
        truth = estimator.of_spectra(values, values.sum(axis=1))[0]
    if not np.isfinite(truth).all():
        raise OptionError("statistic must be finite on the estimated population eigenvalues")

    def task(block: Block) -> Floats:
        drawn = population.sample_spectra(block.size, n, estimator.solver.count, block.generator())
        return estimator.of_spectra(*drawn)

    height = population.rows_drawn(n)
    check_size("the replicates", total * len(observed), f"lower {argument('n_resamples')}")
    check_size("a simulated data set", 3 * height * p, f"use {argument('method', 'bootstrap')}")
    cells = height * p + len(population.lengths)
    seconds = 1e-6 + 5e-9 * cells + 1e-10 * height * p * min(n, p)
    size = block_size(total, seconds_each=seconds, bytes_each=64 * cells)
    simulated = evaluate(task, total, size, run, "simulating", False)
    replicates = observed - (simulated - truth)
    replicates[:, :k] = observed[:k] * (truth[:k] / simulated[:, :k])
    if sample.rank > 1:
        seen, true, drawn = (share[..., k : 2 * k] for share in (observed, truth, simulated))
        odds = seen * true * (1 - drawn)
        replicates[:, k : 2 * k] = odds / (odds + (1 - seen) * (1 - true) * drawn)
    notes = failure_notes(estimator, replicates, by_name=False)
    found = Replicated(np.nanmedian(replicates, axis=0), replicates)
    found.bias = np.zeros_like(found.bias)  # the replicates are already free of it
    return Inference("spectral", found, notes)
