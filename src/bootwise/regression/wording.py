"""Pieces of the notes that regression results carry."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr

from bootwise.arrays import Bools
from bootwise.losses import Squared
from bootwise.regression.model import Model

_MOST_NAMES = 8


def listed(names: Sequence[str], chosen: Bools | None = None) -> str:
    """The first few of the chosen names, and a count of the rest."""
    kept = list(names) if chosen is None else [names[j] for j in np.flatnonzero(chosen).tolist()]
    rest = len(kept) - _MOST_NAMES
    return ", ".join(kept[:_MOST_NAMES]) + (f" and {rest} more" if rest > 0 else "")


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
