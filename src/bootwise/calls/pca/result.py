"""What `pca` returns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.calls.pca.methods import PCAOptions, resampled, tabulated
from bootwise.checks import check_count, check_size
from bootwise.engine.run import Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import OptionError, argument
from bootwise.estimators.pca.debias import Spectrum
from bootwise.estimators.pca.decompose import Decomposition
from bootwise.estimators.pca.loadings import Loadings, delta_limits
from bootwise.estimators.pca.population import Population, estimate_population
from bootwise.estimators.pca.separation import noise_is_unrelated
from bootwise.estimators.pca.weighting import Weighting
from bootwise.results.multiplicity import Family
from bootwise.results.result import Result
from bootwise.results.uncertainty import Inference
from bootwise.wording import PCA_LEGEND

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EigenvalueResult(Result):
    """Eigenvalues, whose natural hypothesis is no one value: it is that a component is noise."""

    pvalues: Any

    def _family(self, counted: Bools, null: Any, alternative: str) -> Family:
        """The estimates' covariance says nothing of the tests against noise."""
        return Family(counted) if null is None else super()._family(counted, null, alternative)

    def _pvalues(self, null: Any, method: str, alternative: str) -> Floats:
        """`pvalues`, unless a ``null`` is given for the eigenvalues."""
        if null is not None:
            return super()._pvalues(null, method, alternative)
        if method != "auto" or alternative not in ("two-sided", "greater"):
            raise OptionError(
                "the test against noise has one method, and rejects only for large eigenvalues",
                f"give {argument('null', '')} to test a value of the eigenvalues",
                option="null",
            )
        return np.atleast_1d(self.pvalues)

    def __getitem__(self, names: str | Sequence[str]) -> "EigenvalueResult":
        chosen = super().__getitem__(names)
        pvalues = np.atleast_1d(self.pvalues)[[self.names.index(name) for name in chosen.names]]
        inherited = {item.name: getattr(chosen, item.name) for item in fields(Result)}
        return EigenvalueResult(**inherited, pvalues=chosen._shaped(pvalues))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PCAResult(EigenvalueResult):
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
    data, options : the rows that were analysed, each once whatever its count, and how
    """

    eigenvalues: Result
    explained: Result
    statistic: Result | None
    sample_spectrum: Floats
    n_separated: int
    labels: tuple[str, ...]
    loadings: Floats
    overlaps: Floats
    columns: tuple[str, ...]
    data: Floats
    options: PCAOptions
    _weighting: Weighting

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
        sample = self._sample()
        return estimate_population(Spectrum(sample), sample.unit)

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
        check_size("the covariance of the loadings", len(self.columns) ** 2, "use fewer columns")
        if self.method == "bootstrap":
            from bootwise.estimators.pca.estimator import Eigenvector  # loads Numba

            run = Run.start(self.seed, workers, progress)
            found = resampled(Eigenvector(self._sample(), k, self.columns), options, run)
        else:
            spectrum = Spectrum(self._sample())
            clear = spectrum.n_separated * (options.method == "auto")
            source = Loadings.of(spectrum.plain, spectrum.components(len(self.names)), clear)
            limits = delta_limits(source.moments, k, self.overlaps[k])
            found = tabulated("delta", *limits, self.loadings[:, k])
            if self.overlaps[k] <= 0.5:
                note = f"The direction of {self.names[k]} is mostly noise, as are its loadings."
                found = replace(found, notes=(note,))
        return result_of(found, self.columns, self._weighting, self.seed)

    def summary(
        self, confidence_level: float = 0.95, *, adjust: str | None = None, **options: Any
    ) -> "pd.DataFrame":
        """A row per component: its eigenvalue and share with intervals, and how clear it is.

        The options are those of `Result.summary`.
        """
        table = self.eigenvalues.summary(confidence_level, **options)
        low, high = self.explained.interval(confidence_level, **options)
        adjust = adjust or ("single-step" if options.get("simultaneous") else None)
        kept = ["estimate", "se", "low", "high"] + (["bias"] if self.bias.any() else [])
        return table[kept].assign(
            sample=self.sample_eigenvalues,
            share=self.explained.estimate,
            share_low=low,
            share_high=high,
            pvalue=self.pvalue(adjust=adjust),
            overlap=self.overlaps,
            label=self.labels,
        )

    @property
    def hypothesis(self) -> str:
        """What `pvalues` test, in words."""
        if noise_is_unrelated(len(self.columns), self.options.correlation):
            return "the component is the noise of unrelated columns"
        return "the component is part of a bulk of noise"

    def _sample(self) -> Decomposition:
        return Decomposition.of(self.data, self._weighting, self.options.correlation)

    def _subject(self) -> str:
        matrix = "correlations" if self.options.correlation else "covariances"
        return f"PCA of the {matrix} of {len(self.columns)} columns"

    def _footnotes(self) -> list[str]:
        return [f"The p-values test that {self.hypothesis}.", PCA_LEGEND, *super()._footnotes()]


def result_of(
    found: Inference,
    names: tuple[str, ...],
    weighting: Weighting,
    seed: int | None,
    scalar: bool = False,
) -> Result:
    """One of the results that a PCA holds."""
    drawing = f"{argument('method', 'spectral')} or {argument('method', 'bootstrap')}"
    return Result.of(
        found.uncertainty,
        scalar,
        names=names,
        method=found.method,
        notes=found.notes,
        seed=seed,
        n_rows=weighting.n,
        n_dropped=weighting.sampling.n_dropped,
        _to_draw=f"use pca with {drawing}",
    )
