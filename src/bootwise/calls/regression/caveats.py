"""Notes on a textbook method of `regress`: how far off it is for these data."""

import numpy as np
from scipy.special import ndtr

from bootwise.calls.regression.diagnostics import zero_width_notes
from bootwise.errors import argument
from bootwise.estimators.regression.model import Model
from bootwise.losses import PiecewiseLinear, Squared
from bootwise.resampling.jackknife import Jackknife


def jackknife_notes(model: Model, found: Jackknife, note: str) -> tuple[str, ...]:
    rest = (*zero_width_notes(model, found.changes, tails=0), *found.notes)
    if model.cluster:
        count = model.cluster.count
        note = f"Whole clusters are left out. Normal limits on {count} of them may be narrow."
    elif isinstance(model.fit.loss, PiecewiseLinear):
        inconsistent = (
            "The jackknife is inconsistent for absolute and quantile loss: its standard errors do "
            f"not settle however many rows there are. Use {argument('method', 'auto')}."
        )
        return note, inconsistent, *rest
    return note, *rest


def few_clusters(model: Model, drawn: str) -> str:
    if model.cluster is None:
        return ""
    return (
        f"Each of the {model.cluster.count} clusters gets one {drawn}. With few or unequal "
        f"clusters this method is too narrow; {argument('method', 'auto')} allows for that."
    )


def verdict(model: Model, ratio: float, robust: str = "") -> str:
    """How far off a method is, from its variance over the true one in the least-squares limit.

    ``robust`` says how that changes for the other losses.
    """
    start = f"At p/n = {model.kappa:.2g}, with squared loss and equal variances, this method"
    if abs(ratio - 1) < 0.04:
        text = f"{start} has about the right width."
    else:
        width = np.sqrt(ratio)
        text = (
            f"{start} is about {abs(width - 1):.0%} too {'wide' if ratio > 1 else 'narrow'}: its "
            f"95% intervals miss about {2 * ndtr(-1.96 * width):.1%} of the time."
        )
    if robust and model.kappa > 0.02 and not isinstance(model.loss, Squared):
        text += f" With this loss {robust}."
    return text
