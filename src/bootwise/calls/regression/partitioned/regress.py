"""`regress` for partitioned data: from the arguments, through the passes, to the result."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import add, or_
from typing import Any

import pandas as pd

from bootwise.calls.regression.diagnostics import column_notes
from bootwise.calls.regression.partitioned import sandwich
from bootwise.calls.regression.partitioned.condense import Condensed, Scatter
from bootwise.calls.regression.partitioned.encoding import Census, Columns, Encoding, stacked
from bootwise.calls.regression.partitioned.weighted import weighted
from bootwise.calls.regression.result import RegressionResult
from bootwise.data.formula import Formula
from bootwise.data.model_frame import Check, ModelFrame, from_formula
from bootwise.data.partitions.rows import open_data
from bootwise.data.partitions.source import Partitions, Place
from bootwise.engine.algebra import unit_rows
from bootwise.engine.run import Run
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import DataError, MethodError, OptionError, argument
from bootwise.losses import Loss, Squared
from bootwise.results.uncertainty import Inference
from bootwise.variance.sandwich import Sandwich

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
    if method not in ("auto", "weighted"):
        raise MethodError(
            f"{argument('method', method)} needs all the rows at once",
            f"on partitioned data use {argument('method', 'auto')} or "
            f"{argument('method', 'weighted')}",
            option="method",
        )
    table, roles = open_data(data, options)
    table = table.only([*(table.chosen or table.columns), *roles.names])
    columns = Columns(roles, Formula.parse(formula, table.columns, roles.names, intercept))
    named, table = table.columns, table.only([*columns.formula.used, *roles.names])
    # Formulas set warning filters, which threads may leave in disorder.
    with one_blas_thread(), warnings.catch_warnings():
        census = table.fold(partial(Census.of, columns), or_, run, "surveying")
        if not census.rows:
            raise DataError("there are no rows to analyse: each has a missing value or no weight")
        encoding = Encoding.of(census)
        if not encoding.names:
            raise OptionError("the model has no coefficients", "give a predictor or an intercept")
        if max(census.rows * len(encoding.names), sum(census.lengths.values())) <= MOST_LOADED:
            frame = stacked(table.fold(_listed, add, run, "loading")).reindex(columns=named)
            given = {role: getattr(roles, role, None) for role in options}
            return from_formula(formula, frame, intercept, given, check)
        table = replace(table, width=len(encoding.names) + 1)
        return _fit(table, encoding, census, method, n_resamples, run)


def _listed(place: Place, frame: pd.DataFrame) -> list[pd.DataFrame]:
    return [frame]


def _fit(
    table: Partitions, encoding: Encoding, census: Census, method: str, total: int, run: Run
) -> RegressionResult:
    p, slots = len(encoding.names), census.clusters
    slots = sandwich.fitting(slots, p) if slots and method == "auto" else slots
    scatter = table.fold(partial(Scatter.of, encoding), or_, run, "fitting")
    if scatter.rows < 20 * p:
        raise DataError(
            f"only {scatter.rows} rows are usable, too few for {p} coefficients of partitioned "
            "data",
            "filter those rows and load them into memory",
        )
    fit = Condensed.of(scatter, encoding.encode)
    if method == "weighted":
        inference = weighted(table, encoding, fit, census, total, run)
    elif slots:
        inference = sandwich.by_cluster(table, encoding, fit, slots, run)
    else:
        inference = sandwich.by_row(table, encoding, fit, run)
    design = fit.model.design
    weak = _weakly_determined(inference, design.names)
    return RegressionResult.about(
        fit.model,
        inference,
        notes=(*inference.notes, *column_notes(design, weak, slots is not None)),
        seed=run.seed,
        n_rows=scatter.rows,
        n_dropped=scatter.n_dropped,
        residuals=None,
        leverage=None,
        scale=fit.sigma,
        weakly_determined=weak,
        _encode=encoding.encode,
        _terms=encoding.encode.terms,
    )


def _weakly_determined(inference: Inference, names: tuple[str, ...]) -> tuple[str, ...]:
    """Three units in effect leave two degrees of freedom."""
    if not isinstance(found := inference.uncertainty, Sandwich):
        return ()
    directions = unit_rows(found.transform)[0]
    df = found.variance.each(directions)[1]
    return tuple(name for name, own in zip(names, df, strict=True) if own < 1.999)
