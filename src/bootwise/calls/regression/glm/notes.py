"""What a reader should know about a family's fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from bootwise.calls.regression.diagnostics import column_notes
from bootwise.data.model_frame import ModelFrame
from bootwise.display import listed
from bootwise.engine.run import Run
from bootwise.errors import argument
from bootwise.estimators import counted
from bootwise.estimators.glm.model import GLM
from bootwise.estimators.glm.profile import Profile
from bootwise.results.uncertainty import Uncertainty
from bootwise.variance.family_variance import robust_variance
from bootwise.variance.profiled import Profiled

# With this much information for each coefficient, maximum likelihood is inflated by under 0.2%.
_AMPLE = 500


def about(model: GLM, table: ModelFrame) -> Iterator[str]:
    if table.labels is not None:
        other, event = table.labels
        yield f"The event is {table.response_name} = {event!r}, as against {other!r}."
    yield from column_notes(model.design, (), False)
    if model.separated:
        yield (
            f"The outcomes are separated by {listed(model.separated)}, so the maximum-likelihood "
            "estimate is infinite. This estimate, and the limit on its far side, rest on the "
            "penalty; the data bound only the near side."
        )
    counts, p = model.design.counts, model.design.p
    events = counted.total(table.response, counts)
    if model.family.name == "binomial":
        events = min(events, counted.total(model.trials, counts) - events)
    if model.unit == 1 and events < p:
        yield (
            f"There are fewer events ({events:.0f}) than coefficients ({p}), so the "
            "estimates are drawn toward zero and the intervals are rough."
        )


def verdict(model: GLM, method: str, found: Uncertainty, run: Run) -> Iterator[str]:
    """How far off a textbook method is, taking the bias-reduced fit and its variance as right."""
    design = model.design
    if method == "classical":
        yield from _classical_notes(model)
    information = counted.total(model.weights, design.counts)
    if design.effects or method == "resized" or min(information, design.n) > _AMPLE * design.p:
        return
    fair = replace(model, point=model.likelihood.penalised_maximum(), penalised=True)
    default = Profiled(Profile(fair, run), robust_variance(fair)).symmetric
    truth, se, slopes = default.centre, np.maximum(default.se, 1e-100), design.constant == 0
    # The inflation α multiplies a slope's noise as well, which is not to be taken for its bias.
    scores = (truth / se)[slopes]
    inflation = 1 + scores @ ((model.estimate - truth) / se)[slopes] / (scores @ scores + 1)
    inflation = max(inflation, 1)
    signal = np.sign(truth) * np.sqrt(np.maximum(truth**2 - se**2, 0))
    bias = np.where(slopes, (inflation - 1) * signal, model.estimate - truth)
    bias += found.bias if found.default == "percentile" else 0
    misses = ndtr((np.outer([-1, 1], bias) - 1.96 * found.se) / (inflation * se)).sum(axis=0)
    if np.isnan(misses).all():
        return
    worst, usual = np.nanargmax(misses), np.nanmedian(misses)
    text = f"At p/n = {model.kappa:.2g}, "
    if inflation > 1.02:
        text += f"maximum likelihood overstates these slopes by about {inflation - 1:.0%}, and "
    if misses[worst] < 0.075 and usual > 0.03:
        if not (model.cluster or model.sampling.time):  # whose number matters more than p/n
            yield f"{text}this method has about the right width."
    else:
        text += f"this method's 95% intervals miss about {usual:.0%} of the time"
        if misses[worst] > max(usual + 0.02, 0.075):
            text += f", and {misses[worst]:.0%} for {model.names[worst]}"
        yield f"{text}."


def _classical_notes(model: GLM) -> Iterator[str]:
    design = model.design
    if model.sampling.weights is not None:
        yield (
            f"This method counts {argument('weights', '')} as repeated rows. If they are relative, "
            f"use {argument('method', 'auto')}."
        )
    if design.residual_df and model.family.excess(model.eta, model.trials).any():
        pearson = counted.total(model.scores**2 / model.weights, design.counts) * model.unit
        ratio = pearson / design.residual_df
        if abs(np.log(max(ratio, 1e-300))) > max(0.2, 3 * np.sqrt(2 / design.residual_df)):
            yield (
                f"The outcome's variance is {ratio:.3g} times the family's, which this method "
                f"assumes, so its standard errors are too {'small' if ratio > 1 else 'large'}."
            )
