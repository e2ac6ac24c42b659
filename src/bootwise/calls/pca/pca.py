"""Principal components with error bars for the population's eigenvalues."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.pca.notes import notes_on
from bootwise.calls.pca.options import METHODS, Options
from bootwise.calls.pca.result import PCAResult, drawn_result, tabulated_result
from bootwise.checks import check_choice, check_count, check_size
from bootwise.data.frames import as_floats, is_frame, to_pandas
from bootwise.data.partitions.source import check_in_memory
from bootwise.data.sampling import Sampling
from bootwise.engine.run import RNG, Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, InputTypeError, OptionError, argument
from bootwise.estimators.pca.debias import Analysis, Component
from bootwise.estimators.pca.decompose import standardize
from bootwise.estimators.pca.loadings import Loadings
from bootwise.results.function import is_scalar, name_of, names_of
from bootwise.results.result import Result

_FEWEST_ROWS = 5


@one_blas_thread()
def pca(
    data: Any,
    n_components: int | None = None,
    *,
    correlation: bool = False,
    method: str = "auto",
    statistic: Callable[[Floats], Any] | None = None,
    subsample_size: int | None = None,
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
    data : array of shape (n, p) or a frame of numbers. The rows are independent; p may exceed n.
    n_components : how many to report. By default 5, or one more than stand clear of the noise.
    correlation : analyse the correlation matrix instead of the covariance.
    method : ``"auto"`` removes the upward bias of sample eigenvalues, allows for ties and long
        rows, and draws no replicates. ``"bootstrap"`` resamples rows, ``"subsample"`` takes
        ``subsample_size`` of them (n to the power 2/3 by default), and ``"spectral"`` simulates
        from an estimate of the population.
    statistic : a function of all p eigenvalues, descending, such as a gap or a ratio. Its result
        is ``.statistic``. It needs replicates, so ``"auto"`` serves it by the spectral bootstrap.
    freq_weights : counts of the rows, or the name of their column.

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
    matrix, columns, n_dropped = _matrix(data, freq_weights, nan_policy)
    _check_variation(matrix, columns, correlation)
    rows, unit = standardize(matrix, correlation)
    analysis = Analysis(rows, correlation)
    options = Options(
        n_components=_count(n_components, analysis),
        correlation=bool(correlation),
        method=method,
        n_resamples=n_resamples,
        statistic=statistic,
        subsample_size=subsample_size,
    )
    components = analysis.components(options.n_components)
    # The textbook methods describe the sample's own eigenvectors.
    loadings = Loadings.of(analysis.plain, components, analysis.n_separated * (method == "auto"))
    shared = {"seed": run.seed, "n_rows": len(matrix), "n_dropped": n_dropped}
    notes = notes_on(analysis, components, options, loadings.moments.balanced)
    eigenvalues, explained, extra = _infer(analysis, components, unit, options, run, shared)
    inherited = {item.name: getattr(eigenvalues, item.name) for item in fields(Result)}
    inherited["notes"] = notes + eigenvalues.notes
    return PCAResult(
        **inherited,
        eigenvalues=eigenvalues,
        explained=explained,
        statistic=extra,
        sample_spectrum=analysis.plain.values * unit,
        n_separated=analysis.n_separated,
        pvalues=analysis.pvalues[: len(components)],
        labels=tuple(component.label for component in components),
        loadings=loadings.vectors,
        overlaps=loadings.overlaps,
        columns=columns,
        data=matrix,
        options=options,
    )


def _infer(
    analysis: Analysis,
    components: list[Component],
    unit: float,
    options: Options,
    run: Run,
    shared: dict[str, Any],
) -> tuple[Result, Result, Result | None]:
    """The results for the eigenvalues, their shares and any statistic."""
    k = len(components)
    named = shared | {"names": tuple(f"PC{j + 1}" for j in range(k))}
    results, extra = [], None
    if options.method == "auto":
        for share, scale in ((False, unit), (True, 1.0)):
            curve = analysis.curve(components, share).times(scale)
            values, vectors = np.linalg.eigh(analysis.covariance(components, share))
            root = (vectors * np.sqrt(np.maximum(values, 0))).T
            results.append(tabulated_result(curve, root, "debiased", named))
        if options.statistic is None:
            return results[0], results[1], None
    from bootwise.calls.pca.resample import resample  # Numba is slow to load

    draws = resample(analysis, unit, options, run)

    def drawn(part: int | slice, about: dict[str, Any]) -> Result:
        replicates = draws.replicates[:, part].reshape(options.n_resamples, -1)
        about = about | {"notes": draws.notes}
        return drawn_result(draws.estimate[part], replicates, draws.interval, draws.method, about)

    if options.statistic is not None:
        p = analysis.plain.rows.shape[1]
        value = options.statistic(
            np.pad(analysis.plain.values * unit, (0, p - analysis.plain.rank))
        )
        names = names_of(value, name_of(options.statistic, "statistic"))
        extra = drawn(2 * k if is_scalar(value) else slice(2 * k, None), shared | {"names": names})
    results = results or [drawn(slice(0, k), named), drawn(slice(k, 2 * k), named)]
    return results[0], results[1], extra


def _matrix(data: Any, freq_weights: Any, nan_policy: str) -> tuple[Floats, tuple[str, ...], int]:
    """A copy of the usable rows, the names of the columns, and the number of rows dropped."""
    given, frame = data, to_pandas(data) if isinstance(data, dict) or is_frame(data) else None
    if frame is not None:
        data = frame.drop(columns=[freq_weights] * isinstance(freq_weights, str), errors="ignore")
    if len(shape := getattr(data, "shape", ())) == 2:
        _check_shape(*shape)
    matrix = as_floats(data, "data")
    if matrix.ndim != 2 or matrix.shape[1] < 2:
        raise DataError(
            f"data must have a row per observation and at least 2 columns, got shape {matrix.shape}"
        )
    rows = Sampling.of(
        {"data": matrix},
        given={"data": given},
        names=getattr(data, "columns", None),
        frame=frame,
        freq_weights=freq_weights,
        nan_policy=nan_policy,
    )
    matrix, p = np.ascontiguousarray(matrix[rows.rows]), matrix.shape[1]
    if rows.freq_weights is not None:
        _check_shape(rows.freq_weights.sum(), p)
        matrix = np.repeat(matrix, rows.freq_weights.astype(np.int64), axis=0)
    if len(matrix) < _FEWEST_ROWS:
        raise DataError(f"error bars need at least {_FEWEST_ROWS} rows, got {len(matrix)}")
    names = [f"x{j + 1}" for j in range(p)] if frame is None else map(str, data.columns)
    return matrix, tuple(names), rows.n_dropped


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


def _count(n_components: int | None, analysis: Analysis) -> int:
    rank, (n, p) = analysis.plain.rank, analysis.plain.rows.shape
    if n_components is None:
        return min(max(5, analysis.n_separated + 1), rank)
    if n_components > rank:
        raise OptionError(
            f"n_components must be at most {rank}, the rank of these {n} centred rows of {p} "
            f"columns, got {n_components}",
            option="n_components",
        )
    return n_components
