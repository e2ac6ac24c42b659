"""The bootstrap of any statistic."""

from typing import Any

from bootwise.calls.statistics.replication import prepare, replicate
from bootwise.calls.statistics.result import StatisticResult
from bootwise.data.sampling import ROLES
from bootwise.engine.run import RNG, Run
from bootwise.results.uncertainty import Inference
from bootwise.schemes import Scheme, lookup


def bootstrap(
    data: Any,
    statistic: Any,
    *,
    paired: bool | None = None,
    by: Any = None,
    within: Any = None,
    scheme: str | Scheme | None = None,
    vectorized: bool | None = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    n_resamples: int = 9999,
    rng: RNG = None,
    workers: int | None = None,
    progress: bool | None = None,
    nan_policy: str = "raise",
) -> StatisticResult:
    """Estimate a statistic, with intervals that hold their level in small samples too.

    Parameters
    ----------
    data : an array with a row per observation, a pandas, polars or Arrow frame, or a tuple of them.
        A Dask frame, a folder of Parquet files or `bootwise.parquet` is read partition by
        partition, for the built-in functions of sums.
    statistic : a name such as ``"median"``, a value from `bootwise.stats`, a scikit-learn model,
        `bootwise.weighted`, or a function of the data, which gets a tuple's arrays as separate
        arguments. It may return a number, a sequence, a dict or a Series. For several on the same
        resamples, pass a dict such as ``{"ctr": ("ratio", "clicks", "views"), "p95":
        ("quantile(0.95)", "ms")}``, or a list of such entries or of bare statistics.
    paired : whether the rows of a tuple's arrays go together; needed if that is not evident
    by, within : a label per row, or a column's name, for a result per group and per segment
    scheme : a name or a value from `bootwise.schemes`. Left out, the scheme and the default
        interval are chosen for the statistic; named, it comes with its textbook interval.
    vectorized : whether the function takes many resamples at once, along its argument ``axis``.
        By default it does if it has that argument and the data are one-dimensional.
    cluster, strata : a label per row, or a column's name. Clusters are resampled whole, and within
        their strata. For independent samples, pass a tuple with an entry for each.
    weights, freq_weights : relative weights, and counts that stand for repeated rows
    n_resamples : the number of replicates
    rng : a seed or a generator
    workers : the cores to use, by default all. The result does not depend on it.
    progress : whether to show a bar; by default, on a terminal once the work proves slow
    nan_policy : ``"raise"``, or ``"omit"`` to drop rows with missing or infinite values

    Examples
    --------
    >>> import bootwise as bw
    >>> result = bw.bootstrap([1, 2, 3, 4, 5, 5, 5, 6, 7, 8, 9], "median", rng=0)
    >>> result.estimate, [round(limit, 1) for limit in result.interval()]
    (5.0, [2.8, 7.2])
    """
    run = Run.start(rng, workers, progress)
    roles = dict(zip(ROLES, (by, within, cluster, strata, weights, freq_weights), strict=True))
    named = None if scheme is None else lookup(scheme)
    options = {"paired": paired, "vectorized": vectorized, "nan_policy": nan_policy, **roles}
    problem = prepare(data, statistic, named, n_resamples, run, **options)
    found, notes = replicate(problem, named, n_resamples, run)
    analysis = problem.analysis(
        bootstrap, scheme=named, vectorized=vectorized, n_resamples=n_resamples
    )
    inference = Inference(found.method, found, (*notes, *found.notes))
    return StatisticResult.about(problem, run, inference, analysis, scheme=found.whole.scheme)
