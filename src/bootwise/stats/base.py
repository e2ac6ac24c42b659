"""A statistic as a function T(w) of the weights of the units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.frames import as_floats
from bootwise.engine.blocks import Block, block_size
from bootwise.errors import DataError, InputTypeError
from bootwise.results.curves import Curve
from bootwise.schemes import Scheme
from bootwise.schemes.design import Design

UNBOUNDED = (-np.inf, np.inf)


class Choice(NamedTuple):
    """An interval method for one component, and what a reader should know of it."""

    name: str
    curve: Curve
    notes: tuple[str, ...] = ()


class Functional:
    """A statistic bound to data and a `Design`, with k components.

    A subclass gives `at`. The other methods are its chances to do better than the general path.
    """

    design: Design
    names: tuple[str, ...]
    scalar = True  # whether results are floats rather than arrays
    smooth = True  # False for quantiles and extremes, whose T(w) is a step function
    kinked = False  # differentiable only once
    extreme = False
    real_weights = True  # whether the weights may be other than whole counts
    compiled = True  # False for a user's function, which holds the GIL and may depend on order
    bounds = UNBOUNDED
    last_error = ""
    notes: tuple[str, ...] = ()

    def at(self, weights: Floats) -> Floats:
        """T at (b, units) weights, of shape (b, k). It is not finite where T is undefined."""
        raise NotImplementedError

    def gradient(self, weights: Floats) -> Floats | None:
        """The exact derivatives of T, of shape (b, k, units); None if they are not known."""
        return None

    def nudged(self, own: Floats, rest: Floats) -> Floats | None:
        """A fast T, of shape (units, k), at one set of weights per unit; None if there is none.

        For unit u of stratum s, the stratum's weights grow by the share ``rest[s]``, and u's by a
        further ``own[s]``.
        """
        return None

    def exact_interval(self) -> Choice | None:
        """An interval from the statistic's known sampling law, where that beats resampling."""
        return None

    @property
    def reach(self) -> tuple[float, float]:
        """How far the default interval may go."""
        return self.bounds

    @property
    def parts(self) -> Sequence["Functional"]:
        """The statistics that this one lists side by side."""
        return (self,)

    @cached_property
    def estimate(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.at(self.design.observed[None])[0]

    @cached_property
    def slopes(self) -> Floats | None:
        """The `gradient` at the data, centred in each stratum: the influence values over n."""
        with np.errstate(all="ignore"):
            gradient = self.gradient(self.design.observed[None])
        if gradient is None:
            return None
        return self.design.centred(np.where(np.isfinite(gradient[0]), gradient[0], 0))

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        """A block of replicates, of shape (b, k)."""
        weights = scheme.weights(self.design, block)
        if self.design.stratified and self.real_weights and not (scheme.balanced or self.extreme):
            self.design.balance(weights)
        return self.at(weights)

    def studentize(self, block: Block) -> Floats | None:
        """A fast (b, 2k) block of multinomial replicates and their delta-method errors, if any."""
        return None

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        """How many replicates to take at once: by `resample` or, with no ``scheme``, by `at`."""
        n = self.design.n_units if self.design.unit is None else len(self.design.unit)
        if not self.compiled:
            return min(64, block_size(total, seconds_each=1e-5 + 1e-8 * n, bytes_each=256 * n))
        # Far under the memory budget, so that a block's weights stay in the cache.
        return block_size(total, seconds_each=4e-9 * n, bytes_each=128 * n)


@dataclass(frozen=True)
class Builtin:
    """A statistic of ``arity`` columns that has a compiled path. Calling it gives its value."""

    name: str
    arity: int
    # From the columns, the rows' relative weights (or None) and the design.
    build: Callable[[Sequence[Floats], Floats | None, Design], Functional] = field(repr=False)
    labelled: bool = field(default=False, repr=False)  # whether column 0 holds two classes

    def __call__(self, *columns: Any) -> float:
        if len(columns) != self.arity:
            raise InputTypeError(f"{self.name} takes {self.arity} arrays, got {len(columns)}")
        arrays = [as_floats(values, "data").ravel() for values in columns]
        n = len(arrays[0])
        if any(len(array) != n for array in arrays):
            raise DataError(f"{self.name} needs arrays of one length")
        if not n or any(np.isnan(array).any() for array in arrays):
            return np.nan
        design = Design(np.array([0, n]), np.arange(n))
        return float(self.build(arrays, None, design).estimate[0])
