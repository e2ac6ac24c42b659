"""Principal components with error bars for the population's eigenvalues."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.methods import METHODS, PCAOptions, resampled, spectral, tabulated
from bootwise.calls.pca.notes import notes_on
from bootwise.calls.pca.result import EigenvalueResult, PCAResult, result_of
from bootwise.checks import check_choice, check_count, check_size
from bootwise.data.frames import as_floats, is_frame, to_pandas
from bootwise.data.partitions.source import check_in_memory
from bootwise.data.sampling import Sampling
from bootwise.engine.run import RNG, Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, InputTypeError, OptionError, argument
from bootwise.estimators.pca.debias import Component, Spectrum
from bootwise.estimators.pca.decompose import Decomposition
from bootwise.estimators.pca.loadings import Loadings
from bootwise.estimators.pca.weighting import Weighting
from bootwise.results.result import Result
from bootwise.results.uncertainty import Inference, Selected

_FEWEST_UNITS = 5


@one_blas_thread()
def pca(
    data: Any,
    n_components: int | None = None,
    *,
    correlation: bool = False,
    method: str = "auto",
    statistic: Callable[[Floats], Any] | None = None,
    subsample_size: int | None = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    n_resamples: int = 1999,
    rng: RNG = None,
    workers: int | None = None,
    progress: bool | None = None,
    nan_policy: str = "raise",
) -> PCAResult:
    """Principal components, with intervals for the population's eigenvalues and their shares.

    Parameters
    ----------
    data : array of shape (n, p) or a frame of numbers. p may exceed n.
    n_components : how many to report. By default 5, or one more than stand clear of the noise.
    correlation : analyse the correlation matrix instead of the covariance.
    method : ``"auto"`` removes the upward bias of sample eigenvalues, allows for ties and long
        rows, and draws no replicates. ``"bootstrap"`` resamples rows, ``"subsample"`` takes
        ``subsample_size`` of them (n to the power 2/3 by default), and ``"spectral"`` simulates
        from an estimate of the population.
    statistic : a function of all p eigenvalues, descending, such as a gap or a ratio. Its result
        is ``.statistic``. It needs replicates, so ``"auto"`` serves it by the spectral bootstrap.
    cluster, strata, weights, freq_weights : as in `bootstrap`; arrays, or names of columns, which
        are then not analysed. The spectral bootstrap takes only ``freq_weights``.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(200, 100))
    >>> x[:, 0] *= 2  # population eigenvalues 4, 1, 1, ...
    >>> result = pca(x, n_components=2)
    >>> result.labels
    ('clear', 'bulk')
    >>> result.sample_eigenvalues.round(1), result.eigenvalues.estimate.round(1)
    (array([4.1, 2.7]), array([3.5, 1. ]))
    """
    check_in_memory(data, "pca")
    check_choice("method", method, METHODS)
    if not isinstance(correlation, bool | np.bool_):
        raise InputTypeError(f"correlation must be True or False, got {correlation!r}")
    if statistic is not None and not callable(statistic):
        raise InputTypeError(f"statistic must be a function of the eigenvalues, got {statistic!r}")
    if subsample_size is not None:
        subsample_size = check_count("subsample_size", subsample_size)
        if method != "subsample":
            raise OptionError(
                f"subsample_size needs {argument('method', 'subsample')}, got "
                f"{argument('method', method)}",
                option="subsample_size",
            )
    if n_components is not None:
        n_components = check_count("n_components", n_components)
    n_resamples = check_count("n_resamples", n_resamples, minimum=2)
    run = Run.start(rng, workers, progress)
    roles = {"cluster": cluster, "strata": strata, "weights": weights, "freq_weights": freq_weights}
    matrix, columns, weighting = _read(data, roles, nan_policy)
    _check_variation(matrix, columns, correlation)
    sample = Decomposition.of(matrix, weighting, bool(correlation))
    spectrum = Spectrum(sample)
    options = PCAOptions(
        n_components=_count(n_components, spectrum),
        correlation=bool(correlation),
        method=method,
        n_resamples=n_resamples,
        statistic=statistic,
        subsample_size=subsample_size,
    )
    components = spectrum.components(options.n_components)
    # The textbook methods describe the sample's own eigenvectors.
    loadings = Loadings.of(spectrum.plain, components, spectrum.n_separated * (method == "auto"))
    eigenvalues, explained, extra = _infer(spectrum, components, options, run)
    inherited = {item.name: getattr(eigenvalues, item.name) for item in fields(Result)}
    notes = (*notes_on(spectrum, components, method, loadings.moments.balanced), *eigenvalues.notes)
    inherited |= {"notes": notes, "pvalues": spectrum.pvalues[: len(components)]}
    return PCAResult(
        **inherited,
        eigenvalues=EigenvalueResult(**inherited),
        explained=explained,
        statistic=extra,
        sample_spectrum=sample.values * sample.unit,
        n_separated=spectrum.n_separated,
        labels=tuple(component.label for component in components),
        loadings=loadings.vectors,
        overlaps=loadings.overlaps,
        columns=columns,
        data=matrix,
        options=options,
        _weighting=weighting,
    )


def _infer(
    spectrum: Spectrum, components: list[Component], options: PCAOptions, run: Run
) -> tuple[Result, Result, Result | None]:
    """The results for the eigenvalues, their shares and any statistic."""
    sample, k = spectrum.sample, len(components)
    names, extra = tuple(f"PC{j + 1}" for j in range(k)), None

    def result(found: Inference, names: tuple[str, ...], scalar: bool = False) -> Result:
        return result_of(found, names, sample.weighting, run.seed, scalar)

    def part(start: int, stop: int) -> Inference:
        return replace(drawn, uncertainty=Selected(drawn.uncertainty, np.arange(start, stop)))

    def debiased(share: bool) -> Inference:
        curve = spectrum.curve(components, share).times(1 if share else sample.unit)
        return tabulated("debiased", curve, spectrum.root(components, share))

    if options.method != "auto" or options.statistic is not None:
        from bootwise.estimators.pca.estimator import EigenvaluesAndShares  # loads Numba

        estimator = EigenvaluesAndShares(sample, k, options.statistic)
        with np.errstate(all="ignore"):
            if not np.isfinite(estimator.estimate).all():
                raise OptionError("statistic must be finite on the sample eigenvalues, but is not")
        if options.method in ("auto", "spectral"):
            drawn = spectral(estimator, spectrum, options.n_resamples, run)
        else:
            drawn = resampled(estimator, options, run)
        if own := estimator.names[2 * k :]:
            extra = result(part(2 * k, 2 * k + len(own)), own, estimator.scalar_statistic)
    if options.method == "auto":
        return result(debiased(False), names), result(debiased(True), names), extra
    return result(part(0, k), names), result(part(k, 2 * k), names), extra


def _read(
    data: Any, roles: dict[str, Any], nan_policy: str
) -> tuple[Floats, tuple[str, ...], Weighting]:
    """A copy of the usable rows, the names of the columns, and the rows' roles."""
    given, frame = data, to_pandas(data) if isinstance(data, dict) or is_frame(data) else None
    if frame is not None:
        named = [role for role in roles.values() if isinstance(role, str)]
        data = frame.drop(columns=named, errors="ignore")
    if len(shape := getattr(data, "shape", ())) == 2:
        _check_shape(*shape)
    matrix = as_floats(data, "data")
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        raise DataError(
            f"data must have a row per observation and at least 2 columns, got shape {matrix.shape}"
        )
    sampling = Sampling.of(
        {"data": matrix},
        given={"data": given},
        names=getattr(data, "columns", None),
        frame=frame,
        nan_policy=nan_policy,
        **roles,
    )
    count, kind = sampling.count, "rows"
    if sampling.cluster is not None:
        count, kind = sampling.cluster.count, "clusters"
    if count < _FEWEST_UNITS:
        raise DataError(f"error bars need at least {_FEWEST_UNITS} {kind}, got {count}")
    matrix, p = np.ascontiguousarray(matrix[sampling.rows]), matrix.shape[1]
    names = [f"x{j + 1}" for j in range(p)] if frame is None else map(str, data.columns)
    return matrix, tuple(names), Weighting(sampling)


def _check_shape(n: float, p: int) -> None:
    what = f"the analysis of {n:,.0f} rows and {p:,} columns"
    peak = 5.5 * n * p + 16 * n + 4 * min(n, p) ** 2  # as benchmarks/memory.py measures it
    check_size(what, peak, "use a random part of the rows or columns")


def _check_variation(matrix: Floats, columns: tuple[str, ...], correlation: bool) -> None:
    spans = np.ptp(matrix, axis=0)
    if not spans.any():
        raise DataError("every column is constant, so there are no components")
    if correlation and not spans.all():
        constant = columns[int(spans.argmin())]
        raise DataError(
            f"column {constant!r} is constant, so it has no correlations",
            "leave it out",
            column=constant,
        )
    if not correlation and not 1e-70 < spans.max() < 1e70:
        raise DataError(
            f"the data must vary by between 1e-70 and 1e70, got {spans.max():.3g}", "rescale them"
        )


def _count(n_components: int | None, spectrum: Spectrum) -> int:
    rank, (n, p) = spectrum.sample.rank, spectrum.sample.rows.shape
    if n_components is None:
        return min(max(5, spectrum.n_separated + 1), rank)
    if n_components > rank:
        raise OptionError(
            f"n_components must be at most {rank}, the rank of these {n} centred rows of {p} "
            f"columns, got {n_components}",
            option="n_components",
        )
    return n_components
