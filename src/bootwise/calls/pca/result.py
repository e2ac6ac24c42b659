"""What `pca` returns."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.options import Options
from bootwise.checks import check_count, check_size
from bootwise.engine.run import Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import OptionError, argument
from bootwise.estimators.pca.curve import Tabulated
from bootwise.estimators.pca.debias import Analysis
from bootwise.estimators.pca.decompose import standardize
from bootwise.estimators.pca.loadings import Loadings, bootstrap_loadings, delta_limits
from bootwise.estimators.pca.population import Population, estimate_population
from bootwise.results import moments
from bootwise.results.result import Result
from bootwise.results.uncertainty import Factored, Replicated

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PCAResult(Result):
    """A principal component analysis. As a `Result` it stands for its ``eigenvalues``.

    Attributes
    ----------
    eigenvalues, explained : Results for the k population eigenvalues and their shares of the trace
    statistic : the Result for the ``statistic`` of the spectrum, if one was asked for
    sample_spectrum : every non-zero sample eigenvalue, descending
    n_separated : how many components stand clear of the noise at level 5%; it may exceed k
    pvalues : (k,), for the hypothesis that a component is part of the noise
    labels : "clear"; "tied", if clear of the noise but not of a neighbour; or "bulk"
    loadings : (p, k) unit vectors, each with its largest entry positive
    overlaps : (k,), the estimated squared cosine of each loading with the population's
    columns : the p names of the rows of ``loadings``
    data, options : the (n, p) rows that were analysed, and how
    """

    eigenvalues: Result
    explained: Result
    statistic: Result | None
    sample_spectrum: Floats
    n_separated: int
    pvalues: Floats
    labels: tuple[str, ...]
    loadings: Floats
    overlaps: Floats
    columns: tuple[str, ...]
    data: Floats
    options: Options

    @property
    def sample_eigenvalues(self) -> Floats:
        """(k,): the eigenvalues of the sample's matrix, with divisor n - 1."""
        return self.sample_spectrum[: len(self.names)]

    @property
    def noise_edge(self) -> float:
        """The largest sample eigenvalue that does not stand clear; NaN if there is none."""
        rest = self.sample_spectrum[self.n_separated :]
        return float(rest[0]) if len(rest) else np.nan

    @cached_property
    @one_blas_thread()
    def population(self) -> Population:
        """The estimated population: ``.eigenvalues`` (p,), and ``.sample(n, rng)`` for new data."""
        rows, unit = standardize(self.data, self.options.correlation)
        return estimate_population(Analysis(rows, self.options.correlation), unit)

    @one_blas_thread()
    def loading(
        self, component: int = 0, *, workers: int | None = None, progress: bool | None = None
    ) -> Result:
        """Error bars for column ``component`` of `loadings`, counting from 0.

        After ``method="bootstrap"`` they come from the same resamples, each with its sign aligned
        with the estimate. Otherwise they are analytic, and allow for the loadings' shrinkage.
        """
        k, options = check_count("component", component, minimum=0), self.options
        if k >= len(self.names):
            raise OptionError(
                f"component counts from 0 and must be under {len(self.names)}, got {k}"
            )
        rows = standardize(self.data, options.correlation)[0]
        analysis = Analysis(rows, options.correlation)
        shared = {"names": self.columns, "seed": self.seed, "n_rows": self.n_rows}
        shared |= {"n_dropped": self.n_dropped}
        check_size("the covariance of the loadings", len(self.columns) ** 2, "use fewer columns")
        if self.method == "bootstrap":
            run = Run.start(self.seed, workers, progress)
            draws = bootstrap_loadings(analysis.plain, k, options.n_resamples, run)
            return drawn_result(self.loadings[:, k], draws, "percentile", self.method, shared)
        components = analysis.components(len(self.names))
        source = Loadings.of(analysis.plain, components, analysis.n_separated).moments
        curve, influence = delta_limits(source, k, self.overlaps[k])
        notes: tuple[str, ...] = ()
        if self.overlaps[k] <= 0.5:
            notes = (f"The direction of {self.names[k]} is mostly noise, so any loading may be.",)
        return tabulated_result(
            curve, influence, "delta", shared | {"notes": notes}, self.loadings[:, k]
        )

    def summary(self, confidence_level: float = 0.95, *, method: str = "auto") -> "pd.DataFrame":
        """A row per component: its eigenvalue and share with intervals, and how clear it is."""
        table = self.eigenvalues.summary(confidence_level, method=method)
        low, high = self.explained.interval(confidence_level, method=method)
        kept = ["estimate", "se", "low", "high"] + (["bias"] if self.bias.any() else [])
        return table[kept].assign(
            sample=self.sample_eigenvalues,
            share=self.explained.estimate,
            share_low=low,
            share_high=high,
            pvalue=self.pvalues,
            overlap=self.overlaps,
            label=self.labels,
        )

    def _heading(self) -> str:
        matrix = "correlation" if self.options.correlation else "covariance"
        return f"PCA of the {matrix} of {len(self.columns)} columns: {super()._heading()}"


def tabulated_result(
    curve: Tabulated, root: Floats, method: str, shared: dict[str, Any], estimate: Any = None
) -> Result:
    """From limits. ``root`` is rescaled to the ``se`` of a normal interval as wide at 95%."""
    z = np.full(len(curve.limits), 1.959963984540054)
    centre, se = curve.limit(0 * z), (curve.limit(z) - curve.limit(-z)) / (2 * z)
    estimate = centre if estimate is None else estimate
    sd = np.linalg.norm(root, axis=0)
    root = np.vstack([root * (se / np.where(sd > 0, sd, np.inf)), np.eye(len(se))[sd == 0] * se])
    found = Factored(estimate, root, estimate - centre)
    found.prefer("pivotal", curve)
    to_draw = f"use pca with {argument('method', 'spectral')} or {argument('method', 'bootstrap')}"
    return Result.of(found, method=method, _to_draw=to_draw, **shared)


def drawn_result(
    estimate: Any, replicates: Floats, interval: str, method: str, shared: dict[str, Any]
) -> Result:
    """From (B, m) replicates. A scalar ``estimate`` gives a scalar result."""
    remedy = "a column was constant in them, or the statistic was not finite; use the default"
    notes = shared.get("notes", ()) + moments.check_failures(replicates, shared["names"], remedy)
    found = Replicated(np.atleast_1d(estimate), replicates, interval)
    if method == "spectral":  # its estimate is the median of replicates that are free of bias
        found.bias = np.zeros_like(found.bias)
    return Result.of(found, np.ndim(estimate) == 0, method=method, **shared | {"notes": notes})
