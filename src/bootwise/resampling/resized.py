"""The resized parametric bootstrap of a family (Zhao and Candès 2022).

A maximum-likelihood fit overstates the signal, so data simulated from it are not like the real
ones. They are simulated instead from a fit that is shrunk until their own fits are like it.
"""

from dataclasses import replace

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError, argument
from bootwise.estimators.glm.information import inverse_roots, row_variances
from bootwise.estimators.glm.model import GLM
from bootwise.estimators.glm.refits import refitted
from bootwise.resampling.replicates import check_replicates, evaluate
from bootwise.results import moments
from bootwise.results.uncertainty import Inference, Replicated

_SIZES, _FITS_EACH = np.linspace(0, 1, 11), 8


def resized(model: GLM, run: Run, total: int) -> Inference:
    """With β* the resized fit and α its refits' inflation, β − β* has the law of (β̂ − β̂*) / α."""
    if model.design.is_weighted or model.unit != 1:
        raise MethodError(
            f"{argument('method', 'resized')} simulates whole counts of equal weight",
            f"use {argument('method', 'auto')} or {argument('method', 'pairs')}",
            option="method",
        )
    check_replicates(total, model.design.p)
    point, size = resized_point(model, run)
    masses = model.likelihood.masses[None]

    def task(block: Block) -> Floats:
        return model.refit(point, masses, simulated(model, point, block.size, block.generator()))

    refits = evaluate(task, total, model.block_size(total), run, "resampling", False)
    remedy = f"the simulated outcomes were separated. Use {argument('method', 'auto')}"
    notes = moments.check_failures(refits, model.names, remedy, by_name=True)
    truth, slopes = model.design.transform @ point, model.design.constant == 0
    bias, se = moments.bias_and_se(truth, refits)
    scores = (truth / se)[slopes]
    # The regression of the mean refit on the truth, which a standard error's worth holds to 1.
    inflation = 1 + np.nansum(scores * (bias / se)[slopes]) / (np.nansum(scores**2) + 1)
    draws = truth + (model.estimate - refits) / inflation
    note = (
        f"Outcomes are simulated from {size:.2f} times the slopes, whose fits are {inflation:.2f} "
        "times too large. That assumes the family's own variance and a correct model."
    )
    found = Replicated(model.estimate, 2 * model.estimate - draws, "basic")
    return Inference("resized", found, (note, *notes))


def resized_point(model: GLM, run: Run) -> tuple[Floats, float]:
    """The shrunken fit at which simulated fits have the observed `signal`, and its size."""
    rng, masses = run.generator("resizing"), model.likelihood.masses[None]
    observed, signals = signal(model, model.point[None], model.likelihood.y[None])[0], []
    for size in _SIZES:
        point = shrunken(model, size)
        y = simulated(model, point, _FITS_EACH, rng)
        points, lost = refitted(model.likelihood, point, masses, y, 1e-6)
        found = signal(model, points, y)
        found[list(lost)] = np.nan
        signals.append(np.median(np.nan_to_num(found, nan=10 * observed)))
    from scipy.optimize import isotonic_regression  # slow to load

    size = float(np.interp(observed, isotonic_regression(signals).x, _SIZES))
    return shrunken(model, size), size


def shrunken(model: GLM, size: float) -> Floats:
    """The fit with its slopes times ``size``, and any intercept fitted again."""
    design, likelihood = model.design, model.likelihood
    if not design.constant.any():
        return size * model.point
    ones = design.project(np.ones(len(model.eta))) / np.sqrt(design.n)
    offset = likelihood.predictors(size * model.point)
    level = replace(likelihood, basis=design.basis @ ones[:, None], offset=offset).maximum()
    return size * model.point + level * ones


def simulated(model: GLM, point: Floats, count: int, rng: np.random.Generator) -> Floats:
    """(count, n) outcomes, each the mean over a row's trials and copies."""
    eta = np.tile(model.likelihood.predictors(point), (count, 1))
    copies = model.trials * (1 if model.design.counts is None else model.design.counts)
    return model.family.simulate(eta, copies, rng)


def signal(model: GLM, points: Floats, y: Floats) -> Floats:
    """SLOE (Yadlowsky et al. 2021): the spread of the leave-one-out linear predictors."""
    likelihood, design = model.likelihood, model.design
    eta = likelihood.predictors(points)
    with np.errstate(all="ignore"):
        information = model.family.information(eta)
        roots = inverse_roots(design.basis, likelihood.masses * information)
        variances = model.sizes * row_variances(design.basis, roots)
        scores = model.family.terms(y, eta)[1]
        left = (
            eta
            - likelihood.offset
            - variances * scores / np.maximum(1 - variances * information, 1e-3)
        )
        left -= (left @ design.masses / design.n)[:, None]
        return np.sqrt(np.square(left) @ design.masses / design.n)
