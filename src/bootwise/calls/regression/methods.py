"""The methods of `regress` by name, and what each runs."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bootwise import schemes
from bootwise.arrays import Floats
from bootwise.calls.regression.caveats import (
    few_clusters,
    jackknife_notes,
    verdict,
)
from bootwise.calls.regression.diagnostics import zero_width_notes
from bootwise.calls.regression.discrete import discrete
from bootwise.calls.regression.few_clusters import few_clusters_notes
from bootwise.calls.regression.few_rows import few_rows_notes
from bootwise.calls.regression.series import by_period, check_time, series_notes
from bootwise.calls.regression.wild_restricted import wild_restricted
from bootwise.checks import check_choice
from bootwise.data.sampling import ROLES, Sampling
from bootwise.engine.run import Run
from bootwise.errors import MethodError, OptionError, argument
from bootwise.estimators.hat import EXACT_LEVERAGE, HatBlocks
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.model import Model
from bootwise.estimators.regression.working.linearise import with_working_model
from bootwise.losses import PiecewiseLinear
from bootwise.resampling import residuals
from bootwise.resampling.bootstrap import resample
from bootwise.resampling.calibrated import calibrated
from bootwise.resampling.jackknife import delete_one
from bootwise.resampling.replicates import failure_notes
from bootwise.resampling.wild import wild_changes
from bootwise.results.uncertainty import (
    Factored,
    Inference,
    Replicated,
    Uncertainty,
    without_rounding,
)
from bootwise.schemes import Bayesian, Multinomial, Parametric, Scheme
from bootwise.schemes.blocks import Blocks
from bootwise.theory import weights as theory
from bootwise.variance import newey_west
from bootwise.variance.classical import classical_errors
from bootwise.variance.named import VARIANCES, by_name, is_named
from bootwise.variance.sandwich import sandwich

_COEFFICIENTS_PER_TAIL_ROW = 4
_DISTINCT_SHARE = 1 - np.exp(-1)
_SCALED = "it is a little too wide, and far too wide if there are gross outliers"


@dataclass(frozen=True)
class RegressionMethod:
    """``infer(model, run, n_resamples)``, and whether it can honour clusters, strata and time."""

    name: str
    infer: Callable[[Any, Run, int], Inference]
    clusters: bool = True
    strata: bool = False
    scheme: Scheme | None = None
    time: bool = False

    @property
    def is_serial(self) -> bool:
        """Whether it takes rows to be in order of time, even if none is given."""
        return self.time and self.name != "auto"

    def check(self, rows: Sampling) -> None:
        """Refuse a role that the method cannot honour."""
        if self.scheme is not None:
            self.scheme.check_roles(role for role in ROLES if getattr(rows, role) is not None)
        if rows.cluster and not self.clusters:
            raise MethodError(
                f"{argument('method', self.name)} takes no account of clusters, so it cannot "
                f"honour {argument('cluster', '')}",
                f'use {argument("method", "auto")}, "wild", "pairs" or "weighted"',
                option="cluster",
            )
        if rows.second_cluster and self.name not in ("auto", *VARIANCES):
            raise MethodError(
                f"{argument('method', self.name)} takes one clustering, not two",
                f"use {argument('method', 'auto')} or {argument('method', 'cr1')}",
                option="cluster",
            )
        if rows.time:
            check_time(rows, self.name, self.time)
        if rows.strata and not self.strata:
            raise MethodError(
                f"{argument('method', self.name)} cannot honour {argument('strata', '')}",
                f"use {argument('method', 'pairs')} or {argument('method', 'jackknife')}, or put "
                "the strata in the model as a factor",
                option="strata",
            )


def lookup(method: str | Scheme, listed: Collection[str] = ()) -> RegressionMethod:
    """One of `METHODS`, a named variance, or the bootstrap under a scheme or the name of one.

    An unknown name is answered with those ``listed``, if they are other than `METHODS`.
    """
    known = dict.fromkeys([*(listed or METHODS), *VARIANCES, *newey_west.NAMES, *schemes.NAMES])
    if isinstance(method, str) and is_named(method):
        serial = method not in VARIANCES
        return RegressionMethod(method, partial(_named, method), clusters=not serial, time=serial)
    if isinstance(method, str) and check_choice("method", method, known) in METHODS:
        return METHODS[method]
    if not isinstance(method, str | Scheme) or isinstance(method, Parametric):
        raise OptionError(
            f"method must be a name or a scheme of weights, got {method!r}", option="method"
        )
    scheme = schemes.lookup(method)
    infer = partial(reweighted, scheme.name, scheme, "")
    serial = isinstance(scheme, Blocks)
    return RegressionMethod(scheme.name, infer, strata=True, scheme=scheme, time=serial)


def _named(name: str, model: Model, run: Run, total: int) -> Inference:
    return by_name(name, model.linearise(), model.names)


def _auto(model: Model, run: Run, total: int) -> Inference:
    _check_tail(model)
    if model.discrete and model.sampling.second_cluster:
        raise MethodError(
            "so many responses lie on the fit that the errors have no density, and no resampling "
            "honours two clusterings",
            f"leave out one of them, or use {argument('loss', 'squared')}",
            option="cluster",
        )
    if model.discrete and model.sampling.time:
        return _discrete_series(model, run, total)
    if model.discrete:
        return discrete(model, run, total)
    linear = with_working_model(model)
    found = sandwich(linear)
    method = "cluster-sandwich" if model.cluster else "corrected-sandwich"
    method = "series-sandwich" if linear.time else method
    notes = [*few_rows_notes(model, linear, found), *few_clusters_notes(model.names, found)]
    notes += series_notes(model.names, found)
    if linear.working and (parts := sorted(linear.working.unsettled)):
        notes.append(
            f"The iteration for {' and for '.join(parts)} stopped at its cap, so the standard "
            "errors are rougher than usual. The estimates are not affected."
        )
    return Inference(method, found, tuple(notes))


def _discrete_series(model: Model, run: Run, total: int) -> Inference:
    tied = "Many responses are equal and lie on the fit or near it, so the errors have no density"
    if model.cluster:
        raise MethodError(
            f"{tied.lower()}, and no resampling honours both clusters and time",
            f"leave out one of them, or use {argument('loss', 'squared')}",
            option="time",
        )
    note = f"{tied}. Blocks of periods are resampled, which is too narrow if errors last long."
    scheme = schemes.lookup("blocks")
    return reweighted(scheme.name, scheme, note, model, run, total)


def linear_variance(
    model: Model, method: str, changed: Callable[[Linearisation], Linearisation]
) -> Uncertainty:
    """What ``method`` finds for other combinations of a least-squares fit's responses.

    The default stands in for a method that refits.
    """
    if method != "classical" and not is_named(method):
        return sandwich(changed(with_working_model(model)))
    linear = changed(model.linearise())
    if is_named(method):
        return by_name(method, linear, [""] * len(linear.estimate)).uncertainty
    root = model.scale * linear.transform.T
    return Factored(linear.estimate, root, np.zeros(root.shape[1]), linear.residual_df)


def _check_tail(model: Model) -> None:
    """Refuse a quantile so extreme that the fit is the data's envelope, and says nothing of it."""
    loss, n, p = model.loss, model.design.n, model.design.p
    if isinstance(loss, PiecewiseLinear):
        tail = round(n * min(loss.level, 1 - loss.level), 6)
        if p > _COEFFICIENTS_PER_TAIL_ROW * tail:
            raise MethodError(
                f"quantile {loss.level:g} leaves about {tail:.3g} of {n} rows beyond it, too few "
                f"to bound {p} coefficients",
                "use a less extreme quantile or fewer predictors",
            )


def _pairs(model: Model, run: Run, total: int) -> Inference:
    if model.kappa >= _DISTINCT_SHARE:
        raise MethodError(
            f"{argument('method', 'pairs')} needs p/n under 63%, the share of distinct rows in a "
            f"resample, but p/n is {model.kappa:.0%}",
            f"use {argument('method', 'auto')} or {argument('method', 'weighted')}",
            option="method",
        )
    note = verdict(model, theory.pairs_inflation(model.kappa), "it is wider still")
    return reweighted("pairs", Multinomial(), note, model, run, total)


def _weighted(model: Model, run: Run, total: int) -> Inference:
    scheme = calibrated(model.kappa)
    note = f"Weights are {scheme}. {verdict(model, 1.0, 'it is too wide')}"
    return reweighted("weighted", scheme, note, model, run, total)


def _bayesian(model: Model, run: Run, total: int) -> Inference:
    note = verdict(model, theory.bayesian_inflation(model.kappa), "the shortfall is smaller")
    return reweighted("bayesian", Bayesian(), note, model, run, total)


def reweighted(
    name: str, scheme: Scheme, note: str, model: Model, run: Run, total: int
) -> Inference:
    drawn = by_period(model) if isinstance(scheme, Blocks) else model
    resampled, chosen = resample(drawn, scheme, total, run)
    notes = [*filter(None, [few_clusters(model, "weight") or note]), *chosen]
    return _replicated(name, model, resampled.replicates - model.estimate, notes, scheme)


def _wild(model: Model, run: Run, total: int) -> Inference:
    note = few_clusters(model, "multiplier") or verdict(model, 1.0, "it is too narrow")
    return _replicated("wild", model, wild_changes(model, total, run), [note])


def _from_pool(
    name: str, pool: Callable[[Model, Run], residuals.Pool], robust: str
) -> RegressionMethod:
    def infer(model: Model, run: Run, total: int) -> Inference:
        note = verdict(model, 1 - model.kappa if name == "residual" else 1.0, robust)
        note += " It assumes that all errors have one law, and can fail badly if they do not."
        changes = residuals.from_pool(model, pool(model, run), total, run)
        return _replicated(name, model, changes, [note])

    return RegressionMethod(name, infer, clusters=False)


def _replicated(
    name: str, model: Model, changes: Floats, notes: list[str], scheme: Scheme | None = None
) -> Inference:
    def influence() -> tuple[Floats, Floats | None]:
        return model.slopes.T, model.units.copies

    failures = failure_notes(model, changes, by_name=True)
    interval = Scheme.interval if scheme is None else scheme.interval
    has_bca = interval == Scheme.interval and not isinstance(scheme, Blocks)
    replicates = without_rounding(model.estimate, changes)
    found = Replicated(model.estimate, replicates, interval, influence if has_bca else None)
    if isinstance(scheme, Bayesian):
        found.add_highest_density()
    return Inference(
        name, found, (*notes, *zero_width_notes(model, changes, tails=0.05), *failures)
    )


def _jackknife(model: Model, run: Run, total: int) -> Inference:
    found = delete_one(model, run)
    note = verdict(model, theory.jackknife_inflation(model.kappa), "it is wider still")
    return Inference(found.method, found.uncertainty, jackknife_notes(model, found, note))


def _corrected_jackknife(model: Model, run: Run, total: int) -> Inference:
    """Each squared change counts as 1 − leverage, which gives HC2 for squared loss."""
    found = delete_one(model, run, shares=_residual_shares(model))
    note = verdict(model, 1.0, "it is a little too wide")
    return Inference("corrected-jackknife", found.uncertainty, jackknife_notes(model, found, note))


def _residual_shares(model: Model) -> Floats:
    """1 − leverage of each unit; for a cluster, averaged over the directions that it informs."""
    design, unit = model.design, model.units.unit_of_row
    if model.cluster is None:
        return model.units.per_unit(1 - design.leverage)
    m = np.empty(model.cluster.count)
    for rows, _, leverage in HatBlocks.of(design.hat.columns(model.cluster), unit).batches:
        leverage = np.where(leverage < 1 - EXACT_LEVERAGE, leverage, 0)  # a cluster's own dummies
        mean = np.square(leverage).sum(axis=1) / np.maximum(leverage.sum(axis=1), 1e-300)
        m[unit[rows[:, 0]]] = 1 - mean
    return m


def _classical(model: Model, run: Run, total: int) -> Inference:
    note = verdict(model, 1.0, "it rests on p/n being small, and can be off either way")
    note += " It assumes that all errors have one variance, and can fail badly if they do not."
    return Inference("classical", classical_errors(model), (note,))


METHODS = {
    method.name: method
    for method in (
        RegressionMethod("auto", _auto, time=True),
        _from_pool("residual", residuals.raw_pool, "it is as narrow or narrower"),
        _from_pool("standardized", residuals.standardized_pool, "it is too narrow"),
        _from_pool("predicted", residuals.predicted_pool, _SCALED),
        _from_pool("deconvolution", residuals.deconvolved_pool, _SCALED),
        RegressionMethod("pairs", _pairs, strata=True),
        RegressionMethod("weighted", _weighted, strata=True),
        RegressionMethod("bayesian", _bayesian, strata=True),
        RegressionMethod("wild", _wild),
        RegressionMethod("wild-restricted", wild_restricted),
        RegressionMethod("jackknife", _jackknife, strata=True),
        RegressionMethod("corrected-jackknife", _corrected_jackknife, strata=True),
        RegressionMethod("classical", _classical, clusters=False),
    )
}
