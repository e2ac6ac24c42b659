"""The jackknife over rows or clusters, plain and corrected for leverage."""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.losses import PiecewiseLinear
from bootwise.regression.clusters import HatBlocks
from bootwise.regression.diagnostics import zero_width_notes
from bootwise.regression.methods.leave_out import left_out_changes
from bootwise.regression.model import Model
from bootwise.regression.uncertainty import Factored, Inference
from bootwise.regression.wording import listed, verdict
from bootwise.theory.weights import jackknife_inflation


def jackknife(model: Model, run: Run, n_resamples: int) -> Inference:
    changes = left_out_changes(model.fit, model.cluster, run)
    root = changes - _mean(changes)
    root *= np.sqrt(1 - 1 / len(changes))
    note = verdict(model, jackknife_inflation(model.kappa), "it is wider still")
    return _inference("jackknife", model, changes, root, note)


def corrected_jackknife(model: Model, run: Run, n_resamples: int) -> Inference:
    """Each squared change counts as 1 - leverage, which gives HC2 for squared loss."""
    changes = left_out_changes(model.fit, model.cluster, run)
    root = changes * np.sqrt(_slack(model))[:, None]
    note = verdict(model, 1.0, "it is a little too wide")
    return _inference("corrected-jackknife", model, changes, root, note)


def _mean(changes: Floats) -> Floats:
    return np.einsum("ij->j", changes) / len(changes)  # on few columns, far quicker than mean


def _slack(model: Model) -> Floats:
    """1 - leverage; for a cluster, averaged over the directions that it informs."""
    design, cluster = model.design, model.cluster
    if cluster is None:
        return 1 - design.leverage
    slack = np.empty(cluster.count)
    for rows, _, leverage in HatBlocks.of(design.weighted_basis, cluster.codes).batches:
        mean = np.square(leverage).sum(axis=1) / np.maximum(leverage.sum(axis=1), 1e-300)
        slack[cluster.codes[rows[:, 0]]] = 1 - mean
    return slack


def _inference(method: str, model: Model, changes: Floats, root: Floats, note: str) -> Inference:
    unit = "cluster" if model.cluster else "row"
    mean = _mean(changes)
    failed = np.isnan(changes).sum(axis=0) if np.isnan(mean).any() else np.zeros(len(mean), int)
    if failed.all():
        raise MethodError(
            f"a fit without one {unit} was singular or did not converge",
            f"use {argument('method', 'auto')}",
        )
    if model.cluster:
        note = (
            f"Whole clusters are left out. Normal limits on {len(changes)} of them may be narrow."
        )
    notes = [note, *zero_width_notes(model, changes, tails=0)]
    if isinstance(model.fit.loss, PiecewiseLinear) and not model.cluster:
        notes.append(
            "The jackknife is inconsistent for absolute and quantile loss: its standard errors do "
            f"not settle however many rows there are. Use {argument('method', 'auto')}."
        )
    if failed.any():
        notes.append(
            f"Leaving out one {unit} leaves {listed(model.design.names, failed > 0)} undetermined, "
            f"so the jackknife has no standard error there; {argument('method', 'auto')} gives one."
        )
    bias = (len(changes) - 1) * mean
    return Inference(method, Factored(root, bias, n_failed=failed), tuple(notes))
