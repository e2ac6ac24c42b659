"""``method="auto"``: what it runs, and why."""

from dataclasses import replace

from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.losses import PiecewiseLinear
from bootwise.regression.auto.assemble import sandwich
from bootwise.regression.methods.weights import weighted
from bootwise.regression.model import Model
from bootwise.regression.solvers.least_squares import LeastSquaresFit
from bootwise.regression.uncertainty import Inference

_COEFFICIENTS_PER_TAIL_ROW = 4


def auto(model: Model, run: Run, n_resamples: int) -> Inference:
    _check_tail(model)
    if model.tied:
        note = (
            "Chose calibrated weights: many responses lie exactly on the fit, so the errors have "
            "no density from which to work out a standard error."
        )
        inference = weighted(model, run, n_resamples)
        return replace(inference, notes=(note, *inference.notes[1:]))
    if model.cluster:
        method = "cluster-sandwich"
        note = (
            f"Chose a sandwich over {model.cluster.count} clusters, corrected for their leverage, "
            "with t limits: resampling few or unequal clusters is too narrow."
        )
    else:
        method = "corrected-sandwich"
        note = (
            f"Chose a sandwich corrected for p/n = {model.kappa:.2g}, with t limits: unlike the "
            "textbook bootstraps it holds its level at any p/n and with unequal variances."
        )
    if not isinstance(model.fit, LeastSquaresFit):
        note += " Intervals are centred on the estimate less its bias."
    return Inference(method, sandwich(model), (note,))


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
