"""What the audit needs of a problem: data sets with known truth, and methods to run on them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block
from bootwise.errors import Error


@dataclass(frozen=True, eq=False)
class Method:
    """One run on a data set, which gives the audit's rows ``labels``; ``name`` keys its draws.

    ``answer(data, rng, labels=..., n_resamples=..., level=...)`` returns ``(estimate, se, low,
    high)``, or a dict of these by label. The costs are rough seconds that follow
    from the problem's shape, never from a clock, so that a seed fixes the whole audit.
    """

    name: str
    labels: tuple[str, ...]
    answer: Callable[..., Any]
    seconds: float
    seconds_per_replicate: float = 0.0


@dataclass(frozen=True)
class Sampler:
    """``errors(block)`` gives the estimate less the truth on new data sets; NaN if it fails."""

    errors: Callable[[Block], Floats]
    seconds: float


@dataclass(frozen=True, kw_only=True, eq=False)
class World:
    """A law of data sets that resemble the user's, with the truth that their methods estimate.

    Attributes
    ----------
    names, truth : of the components. Entries of ``truth`` past the names only steady the scores
    pooled : the names that a verdict averages over by default
    nuisance : the names that have no part in a verdict, unless they are asked for
    shared : turns a data set into what its methods take, so that they can share work on it
    own : the label of the method that the user ran
    estimator : gives the bare estimate, if all methods share it and widths barely depend on it
    budget : the rough seconds of one core that the whole audit may take
    datasets : the fewest and most data sets for a method
    tail_replicates : the replicates beyond a percentile interval, for a costly and a cheap method
    refusals : the errors that count as no answer on a data set. Any other stops the audit
    """

    title: str
    assumptions: tuple[str, ...]
    names: tuple[str, ...]
    truth: Floats
    pooled: tuple[str, ...]
    nuisance: tuple[str, ...] = ()
    draw: Callable[[np.random.Generator], Any]
    shared: Callable[[Any], Any] | None = None
    methods: tuple[Method, ...]
    own: str
    budget: float
    datasets: tuple[int, int]
    tail_replicates: tuple[int, int] = (5, 10)
    estimator: Sampler | None = None
    holds_gil: bool = True
    refusals: tuple[type[Exception], ...] = (Error,)

    def data(self, rng: np.random.Generator) -> Any:
        return self.shared(self.draw(rng)) if self.shared else self.draw(rng)

    def effort(self, method: Method, level: float, given: Mapping[str, int]) -> tuple[int, int]:
        """The data sets and replicates for ``method``, unless they are ``given``."""
        share, (fewest, most) = self.budget / len(self.methods), self.datasets
        few, many = (max(round(tail / (1 - level)), 10 * tail) - 1 for tail in self.tail_replicates)

        def affordable(n_resamples: int) -> int:
            return int(share / (method.seconds + n_resamples * method.seconds_per_replicate))

        n_resamples = given.get("n_resamples", many if affordable(many) >= most / 4 else few)
        return given.get("n_datasets", min(max(affordable(n_resamples), fewest), most)), n_resamples
