"""An estimate as a function T(w) of the weights of the units."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bootwise.arrays import Floats
from bootwise.data.sampling import Sampling
from bootwise.data.units import Units
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.results.curves import Curve
from bootwise.schemes import Scheme

if TYPE_CHECKING:
    from bootwise.estimators.linearisation import Linearisation

UNBOUNDED = (-np.inf, np.inf)


class Choice(NamedTuple):
    """An interval method for one component, and what a reader should know of it."""

    name: str
    curve: Curve
    notes: tuple[str, ...] = ()


class Estimator:
    """A statistic, a regression or a PCA, bound to its data and `Units`, with k components.

    A subclass gives `at`. The other methods are its chances to do better than the general path.
    """

    units: Units
    names: tuple[str, ...]
    scalar = True  # whether results are floats rather than arrays
    smooth = True  # False for quantiles and extremes, whose T(w) is a step function
    kinked = False  # differentiable only once
    extreme = False
    real_weights = True  # whether the weights may be other than whole counts
    compiled = True  # False for a user's function, which holds the GIL and may depend on order
    bounds = UNBOUNDED
    null: Floats | float = np.nan  # the value that it is natural to test, if any
    last_error = ""
    notes: tuple[str, ...] = ()
    present: Sampling | None = None  # its own rows, if it has only some of its sample's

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

    def leave_out(self, run: Run) -> Floats | None:
        """The (units, k) change in T without one copy of each unit; None if there is no fast way.

        In a stratified sample the stratum's other units take up the weight.
        """
        with np.errstate(all="ignore"):
            values = self.nudged(*self.units.deletion)
        return (
            None if values is None else np.where(np.isinf(values), np.nan, values - self.estimate)
        )

    def least_upper_limit(self) -> Callable[[Floats], Floats] | None:
        """At a normal score, a value that a small sample's default upper limit must reach."""
        return None

    def linearise(self) -> "Linearisation":
        """The tangent at the data, from `slopes`."""
        if self.slopes is None or not self.smooth:
            raise MethodError("this estimate has no known derivative in the weights")
        from bootwise.estimators.linearisation import Linearisation  # and SciPy's algebra

        return Linearisation.of_slopes(self.estimate, self.slopes, self.units)

    def exact_interval(self) -> Choice | None:
        """An interval from the statistic's known sampling law, where that beats resampling."""
        return None

    @property
    def holds_gil(self) -> bool:
        return not self.compiled

    @property
    def usual_range(self) -> tuple[float, float]:
        """How far the default interval may go."""
        return self.bounds

    @property
    def parts(self) -> Sequence["Estimator"]:
        """The statistics that this one lists side by side."""
        return (self,)

    @property
    def alone(self) -> "Estimator":
        """This statistic on only the units that it depends on."""
        return self

    def for_subsets(self) -> None:
        """Make T at weights of 0 and 1 the statistic of those units alone, if it is not already."""

    def rename(self, names: Sequence[str]) -> None:
        self.names = tuple(names)

    @cached_property
    def estimate(self) -> Floats:
        with np.errstate(all="ignore"):
            return self.at(self.units.observed[None])[0]

    @cached_property
    def slopes(self) -> Floats | None:
        """The `gradient` at the data, centred in each stratum: the influence values over n."""
        with np.errstate(all="ignore"):
            gradient = self.gradient(self.units.observed[None])
        if gradient is None:
            return None
        return self.units.centred(np.where(np.isfinite(gradient[0]), gradient[0], 0))

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        """A block of replicates, of shape (b, k)."""
        return self.at(self.drawn_weights(scheme, block))

    def drawn_weights(self, scheme: Scheme, block: Block) -> Floats:
        weights = scheme.weights(self.units, block)
        if self.units.stratified and self.real_weights and not (scheme.balanced or self.extreme):
            self.units.balance(weights)
        return weights

    def studentize(self, block: Block) -> Floats | None:
        """A fast (b, 2k) block of multinomial replicates and their delta-method errors, if any."""
        return None

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        """How many replicates to take at once: by `resample` or, with no ``scheme``, by `at`."""
        n = self.units.n_units if self.units.unit is None else len(self.units.unit)
        n = max(n, self.units.size // 4) if self.units.has_few_copies else n
        if not self.compiled:
            return min(64, block_size(total, seconds_each=1e-5 + 1e-8 * n, bytes_each=256 * n))
        # Far under the memory budget, so that a block's weights stay in the cache.
        return block_size(total, seconds_each=4e-9 * n, bytes_each=128 * n)
