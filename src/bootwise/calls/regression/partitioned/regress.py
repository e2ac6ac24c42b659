"""`regress` for partitioned data: from the arguments, through the passes, to the result."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import add, or_
from typing import Any

import pandas as pd

from bootwise.calls.regression.diagnostics import column_notes, weakly_determined
from bootwise.calls.regression.partitioned import sandwich
from bootwise.calls.regression.partitioned.encoding import Columns, Encoding, FirstPass, stacked
from bootwise.calls.regression.partitioned.weighted import weighted
from bootwise.calls.regression.result import RegressionResult
from bootwise.data.formula import Formula
from bootwise.data.model_frame import Check, ModelFrame, from_formula
from bootwise.data.partitions.rows import open_data
from bootwise.data.partitions.source import Partitions, Place
from bootwise.engine.run import Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.estimators.regression.merged import MergedFit, Scatter
from bootwise.losses import Loss, Squared
from bootwise.variance.named import VARIANCES

# A design of up to this many cells is loaded whole. In any larger one, p/n is under 4%.
MOST_LOADED = 2**22


def regress_partitions(
    formula: str,
    data: Any,
    loss: Loss,
    method: str,
    intercept: bool,
    options: Mapping[str, Any],
    n_resamples: int,
    run: Run,
    check: Check,
) -> RegressionResult | ModelFrame:
    """The result or, if the data prove small, the table for the in-memory methods."""
    if not isinstance(loss, Squared):
        raise MethodError(
            f"only squared loss can be fitted partition by partition, not {loss}",
            "load the columns into memory",
            option="loss",
        )
    if method not in ("auto", "weighted", *VARIANCES):
        raise MethodError(
            f"{argument('method', method)} needs all the rows at once",
            f"on partitioned data use {argument('method', 'auto')}, "
            f"{argument('method', 'weighted')} or a sandwich by name",
            option="method",
        )
    if options.get("absorb") is not None or isinstance(options["cluster"], list | tuple):
        raise _needs_all_rows()
    options = dict(options)
    if (time := options.pop("time")) is not None and time is not False:
        raise MethodError(
            f"{argument('time', '')} cannot be honoured on partitioned data",
            f"load the columns into memory, or give runs of periods as {argument('cluster', '')}",
            option="time",
        )
    table, roles = open_data(data, options)
    table = table.only([*(table.chosen or table.columns), *roles.names])
    columns = Columns(roles, Formula.parse(formula, table.columns, roles.names, intercept))
    if columns.formula.absorbed:
        raise _needs_all_rows()
    named, table = table.columns, table.only([*columns.formula.used, *roles.names])
    # Formulas set warning filters, which threads may leave in disorder.
    with one_blas_thread(), warnings.catch_warnings():
        first = table.fold(partial(FirstPass.of, columns), or_, run, "surveying")
        if not first.rows:
            raise DataError("there are no rows to analyse: each has a missing value or no weight")
        encoding = Encoding.of(first)
        if not encoding.names:
            raise OptionError("the model has no coefficients", "give a predictor or an intercept")
        if max(first.rows * len(encoding.names), sum(first.lengths.values())) <= MOST_LOADED:
            frame = stacked(table.fold(_listed, add, run, "loading")).reindex(columns=named)
            given = {role: getattr(roles, role, None) for role in options} | {"time": False}
            return from_formula(formula, frame, intercept, given, check)
        table = replace(table, width=len(encoding.names) + 1)
        return _fit(table, encoding, first, method, n_resamples, run)


def _needs_all_rows() -> MethodError:
    return MethodError(
        "absorbed effects and two-way clusters need all the rows at once",
        "load the columns of the model into memory",
    )


def _listed(place: Place, frame: pd.DataFrame) -> list[pd.DataFrame]:
    return [frame]


def _scatter(encoding: Encoding, place: Place, frame: pd.DataFrame) -> Scatter:
    return Scatter.of(*encoding(frame))


def _fit(
    table: Partitions, encoding: Encoding, first: FirstPass, method: str, total: int, run: Run
) -> RegressionResult:
    p, slots = len(encoding.names), first.clusters
    slots = sandwich.fitting(slots, p) if slots and method != "weighted" else slots
    if method == "cr2" and encoding.columns.roles.weights:
        raise MethodError(
            f"with {argument('weights', '')}, {argument('method', method)} needs all the rows at "
            "once",
            f"use {argument('method', 'auto')}, cr1 or cr3",
            option="method",
        )
    scatter = table.fold(partial(_scatter, encoding), or_, run, "fitting")
    if scatter.n < 20 * p:
        raise DataError(
            f"only {scatter.n} rows are usable, too few for {p} coefficients of partitioned data",
            "filter those rows and load them into memory",
        )
    fit = MergedFit.of(scatter, encoding.names, encoding.encode.precedence)
    last = sandwich.LastPass(encoding, fit, slots)
    if method == "weighted":
        inference, shares = weighted(table, last, first, total, run)
    elif slots and not method.startswith("hc"):
        inference, shares = sandwich.by_cluster(table, last, method, run)
    elif method == "auto":
        inference, shares = sandwich.by_row(table, last, run)
    else:
        inference, shares = sandwich.by_row_named(table, last, method, run)
    weak = weakly_determined(fit.names, shares)
    return RegressionResult.about(
        fit,
        inference,
        notes=(*inference.notes, *column_notes(fit.design, weak, slots is not None)),
        seed=run.seed,
        n_rows=scatter.n,
        n_dropped=scatter.n_dropped,
        residuals=None,
        response=encoding.columns.formula.response.text,
        clusters={str(encoding.columns.roles.cluster): slots.count}
        if slots and slots.known is not None
        else {},
        scale=fit.scale,
        weakly_determined=weak,
        _encode=encoding.encode,
        _terms=encoding.encode.terms,
    )
