"""`regress`: from the user's arguments, through a model and a method, to the result."""

from functools import partial
from typing import Any

from bootwise.calls.regression.bridge import family_in, from_statsmodels, is_statsmodels, loss_of
from bootwise.calls.regression.linear import fit_linear
from bootwise.calls.regression.methods import RegressionMethod, lookup
from bootwise.calls.regression.result import RegressionResult
from bootwise.calls.regression.size import peak_values
from bootwise.checks import check_count, check_size
from bootwise.data.model_frame import Check, ModelFrame, from_arrays, from_formula
from bootwise.data.partitions.source import is_partitioned
from bootwise.data.sampling import Sampling
from bootwise.engine.run import RNG, Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, InputTypeError, MethodError, OptionError
from bootwise.losses import Loss, Squared, as_loss
from bootwise.schemes import Scheme


def regress(
    X: Any,
    y: Any = None,
    *,
    data: Any = None,
    loss: str | Loss | None = None,
    family: str | None = None,
    link: str | None = None,
    method: str | Scheme = "auto",
    intercept: bool = True,
    absorb: Any = None,
    cluster: Any = None,
    time: Any = None,
    strata: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    trials: Any = None,
    offset: Any = None,
    exposure: Any = None,
    n_resamples: int | None = None,
    rng: RNG = None,
    workers: int | None = None,
    progress: bool | None = None,
    nan_policy: str = "raise",
) -> RegressionResult:
    """Linear, binomial or Poisson regression, with intervals that hold their level at any p/n.

    Parameters
    ----------
    X, y, data : a formula and ``data=frame``; or predictors of shape (n, p) and a response of
        shape (n,); or a statsmodels OLS, WLS, RLM, QuantReg, Logit, Probit, Poisson or GLM model
        alone. With squared loss or a family, ``data`` may be a Dask frame or a folder of Parquet
        files, read by partition.
    loss : ``"squared"`` (the default), ``"huber"``, ``"l1"``, or a value from `bootwise.losses`.
    family, link : ``"binomial"``, with the link ``"logit"`` or ``"probit"``, or ``"poisson"``. The
        result is a `GLMResult`. The methods are ``"auto"``, ``"classical"``, ``"pairs"``,
        ``"bayesian"``, ``"jackknife"``, ``"resized"``, the sandwiches and the schemes.
    trials, offset, exposure : each a number, an array or the name of a column: the trials of which
        a binomial outcome counts the successes; a term of the linear predictor with no coefficient;
        and what a Poisson mean is proportional to.
    method : ``"auto"``, or a textbook method: ``"residual"``, ``"standardized"``, ``"predicted"``,
        ``"deconvolution"``, ``"pairs"``, ``"weighted"``, ``"bayesian"``, ``"wild"``,
        ``"wild-restricted"``, ``"jackknife"``, ``"corrected-jackknife"`` or ``"classical"``; or a
        sandwich: ``"hc0"`` to ``"hc3"``, or with clusters ``"cr1"`` to ``"cr3"``, or for a series
        ``"newey-west"``, with any lags as in ``"newey-west(4)"``. A name or value from
        `bootwise.schemes`, such as ``"blocks"``, is the bootstrap under that scheme.
    intercept : whether a constant goes before the predictors.
    absorb : factors whose effects are fitted but not reported, as after the bar of a formula such
        as ``"y ~ x | unit + region:year"``: an array or the name of a column, or a list of them.
    cluster, strata, weights, freq_weights : each an array or the name of a column. Rows of a
        cluster may be dependent; a list of two gives two-way clusters. ``weights`` multiply the
        rows' losses and are relative; ``freq_weights`` repeat rows. ``strata`` are for the
        jackknives, and the methods that draw weights.
    time : the rows' times, as an array or the name of a column: numbers, dates or periods. Rows of
        one period, and of nearby ones, may be dependent. A date or period index serves, unless
        ``cluster`` is given, the method takes no account of time, or this is False.
    n_resamples : replicates, for the methods that draw them: 1999, or fewer where the default
        must refit a large problem among tied responses.
    rng, workers, progress : the seed or generator, the number of threads (all cores by default),
        and whether to show a progress bar (by default on a terminal, once work proves slow).
    nan_policy : ``"raise"``, or ``"omit"`` to drop rows with a missing or infinite value.

    Examples
    --------
    >>> x, y = list(range(10)), [1, 3, 2, 6, 4, 9, 7, 8, 14, 10]
    >>> fit = regress(x, y, loss="huber")
    >>> fit.names
    ('Intercept', 'x1')
    >>> low, high = fit.interval()
    >>> bool(low[1] < 1 < high[1])
    True
    """
    measures = {"trials": trials, "offset": offset, "exposure": exposure}
    if is_statsmodels(X):
        family, link = family_in(X, family, link)
    is_linear = all(own is None for own in (family, link, *measures.values()))
    if not is_linear:
        from bootwise.calls.regression.glm import checks, fit, methods
    named = lookup(method) if is_linear else methods.lookup(method)
    total = check_count("n_resamples", 1999 if n_resamples is None else n_resamples, minimum=2)
    options = {
        "absorb": absorb,
        "cluster": cluster,
        "time": time if named.time or time is not None else False,
        "strata": strata,
        "weights": weights,
        "freq_weights": freq_weights,
        "nan_policy": nan_policy,
    }
    run = Run.start(rng, workers, progress)
    law = None if is_linear else checks.family_of(family, link, loss, measures)
    chosen = as_loss("squared" if loss is None else loss)
    if is_statsmodels(X) and loss is None and is_linear:
        chosen = loss_of(X)
    options |= {} if is_linear else measures
    check = partial(_check, named, chosen, run.workers)
    given = y if data is None else data
    if isinstance(X, str) and (y is None or data is None) and is_partitioned(given):
        from bootwise.calls.regression.partitioned.regress import regress_partitions

        table = regress_partitions(
            X, given, law or chosen, named.name, intercept, options, total, run, check
        )
        if isinstance(table, RegressionResult):
            return table
    else:
        table = _read(X, y, data, bool(intercept), options, check, law.name if law else "")
    with one_blas_thread():
        if law:
            return fit.fit_family(table, law, named, run, total)
        return fit_linear(table, chosen, named, run, total, may_draw_fewer=n_resamples is None)


def _read(
    X: Any,
    y: Any,
    data: Any,
    intercept: bool,
    options: dict[str, Any],
    check: Check,
    family: str = "",
) -> ModelFrame:
    if isinstance(X, str):
        if (y is None) == (data is None):
            raise InputTypeError('a formula needs one frame, as in regress("y ~ x", data=frame)')
        return from_formula(X, y if data is None else data, intercept, options, check, family)
    if is_partitioned(X):
        raise InputTypeError(
            'partitioned data go with a formula, as in regress("y ~ x", data=frame)'
        )
    if data is not None:
        raise InputTypeError('data= goes with a formula, as in regress("y ~ x", data=frame)')
    if is_statsmodels(X) and y is None:
        return from_statsmodels(X, options, check)
    if y is None:
        raise InputTypeError('regress needs X and y, or a formula such as "y ~ x" and data=frame')
    return from_arrays(X, y, intercept, options, check, family)


def _check(method: RegressionMethod, loss: Loss, workers: int, rows: Sampling, width: int) -> None:
    """Refuse what the method cannot honour, and a design too large for the memory."""
    if not width:
        raise OptionError("the model has no coefficients", "give a predictor or an intercept")
    method.check(rows)
    if rows.absorbed and not isinstance(loss, Squared):
        raise MethodError(
            "effects can be absorbed only under squared loss",
            "put the factors among the predictors, as in y ~ x + C(unit)",
            option="loss",
        )
    if any(own.count < 2 for own in rows.clusterings.values()):
        raise DataError(
            "cluster must have at least 2 labels, got 1",
            "a lone cluster shows no variation",
            option="cluster",
        )
    n = len(rows.rows)
    peak = peak_values(
        n,
        width,
        loss,
        method.name,
        bool(rows.cluster or rows.time),
        workers,
        rows.freq_weights is not None,
    )
    what = f"a regression of {n:,} rows on {width:,} columns"
    remedy = "use fewer rows or predictors, or absorb large factors, as in y ~ x | unit"
    check_size(what, peak + 4 * n * len(rows.absorbed), remedy)
