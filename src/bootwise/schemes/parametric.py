"""The parametric bootstrap."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.data.sampling import WEIGHTS
from bootwise.errors import InputTypeError, OptionError
from bootwise.schemes.base import Scheme


@dataclass(frozen=True)
class Parametric(Scheme):
    """New data from a model, in place of weights on the old.

    ``model`` is a function ``model(data, rng)`` that returns data of the same form, a frozen SciPy
    distribution such as ``norm(3, 2)``, or a family such as ``norm``, which is fitted first.
    """

    model: Any
    name = "parametric"
    refuses = dict.fromkeys(
        ("cluster", "strata", *WEIGHTS), "the model must simulate that structure itself"
    )

    def __post_init__(self) -> None:
        if not (callable(self.model) or hasattr(self.model, "rvs")):
            raise InputTypeError(
                f"model must be a function of (data, rng) or a SciPy law, got {self.model!r}"
            )

    def simulator(self, data: Any) -> Callable[[Any, np.random.Generator], Any]:
        """The model as a function of (data, rng), fitted to ``data`` if it is a family."""
        law = self.model
        if not hasattr(law, "rvs"):
            return law
        if isinstance(data, tuple):
            raise OptionError("a distribution simulates one array", "for a tuple, pass a function")
        if callable(law):
            if not hasattr(law, "fit"):
                raise InputTypeError(
                    "this family has no fit method", "freeze it at your own estimates"
                )
            law = law(*law.fit(np.asarray(data, dtype=float).squeeze()))
        return lambda data, rng: law.rvs(size=len(data), random_state=rng)
