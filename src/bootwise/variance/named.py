"""The textbook variances by name. Each serves every estimator that can be linearised."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bootwise.display import listed
from bootwise.estimators.linearisation import Linearisation
from bootwise.results.uncertainty import Inference
from bootwise.variance.base import NamedVariance
from bootwise.variance.cr import CR1, CR2, CR3
from bootwise.variance.hc import HC

VARIANCES: dict[str, Callable[[Linearisation], NamedVariance]] = {
    "hc0": HC,
    "hc1": partial(HC, unbias=True),
    "hc2": partial(HC, power=1),
    "hc3": partial(HC, power=2),
    "cr1": CR1,
    "cr2": CR2,
    "cr3": CR3,
}


def by_name(name: str, linear: Linearisation, names: Sequence[str]) -> Inference:
    found = VARIANCES[name](linear).uncertainty()
    notes: tuple[str, ...] = ()
    if (lost := np.isnan(found.se)).any():
        notes = (f"A row of leverage 1 leaves {listed(names, lost)} without a standard error.",)
    return Inference(name, found, notes)
