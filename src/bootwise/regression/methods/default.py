"""``method="auto"``: what it runs, and why."""

from dataclasses import replace

from bootwise.engine.run import Run
from bootwise.regression.auto.assemble import sandwich
from bootwise.regression.methods.weights import weighted
from bootwise.regression.model import Model
from bootwise.regression.solvers.least_squares import LeastSquaresFit
from bootwise.regression.uncertainty import Inference


def auto(model: Model, run: Run, n_resamples: int) -> Inference:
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
