"""`regress` for partitioned data: from the arguments, through the passes, to the result."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import add, or_
from typing import Any

import pandas as pd

from bootwise.calls.regression.diagnostics import column_notes, weakly_determined
from bootwise.calls.regression.partitioned import family as families
from bootwise.calls.regression.partitioned import sandwich
from bootwise.calls.regression.partitioned.encoding import (
    MOST_COUNTED,
    Columns,
    Encoding,
    FirstPass,
    stacked,
)
from bootwise.calls.regression.partitioned.weighted import weighted
from bootwise.calls.regression.result import RegressionResult
from bootwise.data.formula import Formula
from bootwise.data.model_frame import Check, ModelFrame, from_formula
from bootwise.data.partitions.rows import check_drawable, open_data
from bootwise.data.partitions.source import Partitions, Place
from bootwise.engine.run import Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.estimators.glm.families import Family
from bootwise.estimators.glm.merged import MergedGLM
from bootwise.estimators.regression.merged import MergedFit, Scatter
from bootwise.losses import Loss, Squared
from bootwise.variance.named import VARIANCES

# A design of up to this many cells is loaded whole. In any larger one, p/n is under 4%.
MOST_LOADED = 2**22


def regress_partitions(
    formula: str,
    data: Any,
    loss: Loss | Family,
    method: str,
    intercept: bool,
    options: Mapping[str, Any],
    n_resamples: int,
    run: Run,
    check: Check,
) -> RegressionResult | ModelFrame:
    """The result or, if the data prove small, the table for the in-memory methods."""
    _check_method(loss, method)
    family = loss if isinstance(loss, Family) else None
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
    if method == "weighted":
        check_drawable(roles)
    if method == "classical" and roles.cluster:
        raise MethodError(
            f"{argument('method', method)} takes no account of clusters, so it cannot honour "
            + argument("cluster", ""),
            f"use {argument('method', 'auto')} or {argument('method', 'cr1')}",
            option="cluster",
        )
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
        encoding = Encoding.of(first, family is not None and family.name == "binomial")
        if not encoding.names:
            raise OptionError("the model has no coefficients", "give a predictor or an intercept")
        if max(first.rows * len(encoding.names), sum(first.lengths.values())) <= MOST_LOADED:
            frame = stacked(table.fold(_listed, add, run, "loading")).reindex(columns=named)
            given = {role: getattr(roles, role, None) for role in options} | {"time": False}
            return from_formula(
                formula, frame, intercept, given, check, family.name if family else ""
            )
        table = replace(table, width=len(encoding.names) + 1)
        return _fit(table, encoding, first, family, method, n_resamples, run)


def _check_method(loss: Loss | Family, method: str) -> None:
    if not isinstance(loss, Squared | Family):
        raise MethodError(
            f"only squared loss or a family can be fitted partition by partition, not {loss}",
            "load the columns into memory",
            option="loss",
        )
    drawn = ("weighted",) * isinstance(loss, Squared)
    if method not in ("auto", "classical", *drawn, *VARIANCES):
        named = ", ".join(argument("method", own) for own in ("auto", "classical", *drawn))
        raise MethodError(
            f"{argument('method', method)} needs all the rows at once",
            f"on partitioned data use {named} or an hc or cr sandwich",
            option="method",
        )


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
    table: Partitions,
    encoding: Encoding,
    first: FirstPass,
    family: Family | None,
    method: str,
    total: int,
    run: Run,
) -> RegressionResult:
    slots, roles = first.clusters, encoding.columns.roles
    slots = (
        sandwich.fitting(slots, len(encoding.names)) if slots and method != "weighted" else slots
    )
    if method == "cr2" and roles.weights and not family:
        raise MethodError(
            f"with {argument('weights', '')}, {argument('method', method)} needs all the rows at "
            "once",
            f"use {argument('method', 'auto')}, cr1 or cr3",
            option="method",
        )
    fit = _estimated(table, encoding, family, method == "auto", run)
    last = sandwich.LastPass(encoding, fit, slots)
    if method == "weighted":
        inference, shares = weighted(table, last, first, total, run)
    elif method == "classical":
        inference, shares = sandwich.classical(table, last, run)
    elif slots and not method.startswith("hc"):
        inference, shares = sandwich.by_cluster(table, last, method, run)
    elif method == "auto":
        inference, shares = sandwich.by_row(table, last, run)
    else:
        inference, shares = sandwich.by_row_named(table, last, method, run)
    weak, ids = weakly_determined(fit.names, shares), first.cluster_ids
    notes = [*inference.notes, *column_notes(fit.design, weak, slots is not None)]
    if slots and ids is None:
        notes.append(f"There are over {MOST_COUNTED:,} clusters, which were not counted.")
    kind: type[RegressionResult] = RegressionResult
    fields: dict[str, Any] = {}
    if isinstance(fit, MergedGLM):
        notes += families.notes(fit, encoding, inference.uncertainty.se, method == "auto")
        kind, event = families.PartitionedGLMResult, encoding.labels and encoding.labels[1]
        fields = {
            "family": fit.family.name,
            "link": fit.family.link,
            "event": event,
            "_changes": None,
        }
    return kind.about(
        fit,
        inference,
        notes=tuple(notes),
        seed=run.seed,
        n_rows=fit.scatter.n,
        n_dropped=fit.scatter.n_dropped,
        residuals=None,
        response=encoding.response,
        clusters={} if ids is None else {str(roles.cluster): len(ids)},
        scale=fit.scale,
        r_squared=fit.r_squared,
        weakly_determined=weak,
        _encode=encoding.encode,
        _terms=encoding.encode.terms,
        **fields,
    )


def _estimated(
    table: Partitions, encoding: Encoding, family: Family | None, by_default: bool, run: Run
) -> MergedFit:
    if family is None:
        scatter = table.fold(partial(_scatter, encoding), or_, run, "fitting")
        _check_rows(scatter.n, len(encoding.names))
        return MergedFit.of(scatter, encoding.names, encoding.encode.precedence)
    totals = table.fold(partial(families.Totals.of, encoding, family), add, run, "fitting")
    _check_rows(totals.scatter.n, len(encoding.names))
    return families.fitted(table, encoding, family, totals, run, penalised=by_default)


def _check_rows(n: int, p: int) -> None:
    if n < 20 * p:
        raise DataError(
            f"only {n} rows are usable, too few for {p} coefficients of partitioned data",
            "filter those rows and load them into memory",
        )
