"""The restricted wild bootstrap as a method of `regress`: what it refuses, and its notes."""

from dataclasses import replace

import numpy as np

from bootwise.calls.regression.diagnostics import variance_shares
from bootwise.calls.regression.few_clusters import MOST
from bootwise.data.groups import Groups
from bootwise.display import listed
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.model import Model
from bootwise.losses import Squared
from bootwise.resampling.wild_restricted import Multipliers, WildRestricted
from bootwise.results.uncertainty import Inference


def wild_restricted(model: Model, run: Run, total: int) -> Inference:
    method = argument("method", "wild-restricted")
    if not isinstance(model.loss, Squared):
        remedy = f"use {argument('method', 'auto')}"
        raise MethodError(f"{method} is defined for squared loss only", remedy, option="loss")
    if model.design.counts is not None and not model.cluster:
        raise MethodError(
            f"{method} honours {argument('freq_weights')} only with {argument('cluster', '')}",
            f"use {argument('method', 'wild')}, or repeat the rows",
            option="freq_weights",
        )
    rows = model.sampling.rows
    cluster = model.cluster or Groups(np.arange(len(rows)), rows)
    linear = replace(model.linearise(), cluster=cluster)
    multipliers = Multipliers.of(cluster.count, total, run)
    notes = _notes(model, linear, multipliers)
    return Inference("wild-restricted", WildRestricted.of(linear, multipliers), notes)


def _notes(model: Model, linear: Linearisation, multipliers: Multipliers) -> tuple[str, ...]:
    """With one or two treated clusters the test all but never rejects (MacKinnon and Webb 2017)."""
    units, se = ("clusters", "CR1") if model.cluster else ("rows", "HC1")
    drawn = f"The tests use {multipliers} for the {multipliers.count:,} {units}, and {se} errors."
    resting = np.partition(variance_shares(linear), -2, axis=0)[-2:].sum(axis=0) >= MOST
    if not resting.any():
        return (drawn,)
    return drawn, (
        f"One or two {units} decide {listed(model.names, resting)}, as when no more are treated. "
        "This method then all but never rejects, and its interval is of no use; "
        f"use {argument('method', 'auto')}."
    )
