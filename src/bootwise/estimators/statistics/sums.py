"""Statistics that are functions of weighted sums. One kernel resamples them all."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.units import Units
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.jit import kernel
from bootwise.estimators.base import UNBOUNDED, Estimator
from bootwise.schemes import Multinomial, Scheme
from bootwise.schemes.subsets import Smaller

_STEP = 1e-20
# A variance under this share of its sum of squares is rounding.
ROUNDING = 1e-13
# Past this many terms, their products cost more than forming the weights does.
_MOST_TERMS = 8


@kernel
def _add_picked(terms: Floats, picks: Ints, weights: Floats, out: Floats) -> None:
    """Add up the (units, d) ``terms`` of each row of ``picks``, weighted by column."""
    for b in range(len(picks)):
        for j in range(terms.shape[1]):
            total = 0.0
            for i in range(picks.shape[1]):
                total += weights[i] * terms[picks[b, i], j]
            out[b, j] = total


class Sums(Estimator):
    """T(w) = ``finish(terms @ w)``, with (d, units) ``terms``.

    Sums over parts of the data add up, so T needs one pass over each part. ``finish`` takes the d
    sums on its first axis. It must accept complex numbers, through which it is differentiated
    exactly (Squire and Trapp 1998).
    """

    def __init__(
        self,
        terms: Floats,
        finish: Callable[[np.ndarray], np.ndarray],
        units: Units,
        bounds: tuple[float, float] = UNBOUNDED,
    ) -> None:
        self.terms, self.finish = np.ascontiguousarray(terms), finish
        self.units, self.bounds = units, bounds

    @staticmethod
    def terms_of(values: Sequence[Floats | float], mass: Floats | None, units: Units) -> Floats:
        """Terms from values per row, which are weighted and added up within units."""
        terms = np.empty((len(values), units.n_units))
        rows = 0 if units.unit is None else len(units.unit)
        for j, value in enumerate(values):
            row = value if mass is None else value * mass
            terms[j] = row if units.unit is None else units.per_unit(np.broadcast_to(row, rows))
        return terms

    def of_sums(self, sums: Floats) -> Floats:
        """T from (b, d) sums, of shape (b, 1)."""
        values = self.finish(sums.T)[:, None]
        return values if self.bounds is UNBOUNDED else np.clip(values, *self.bounds)

    def derivatives(self, sums: Floats, which: np.ndarray | slice = slice(None)) -> Floats:
        """The (b, d) derivatives of ``finish``, by ``which`` of the sums."""
        steps = 1j * _STEP * np.eye(len(self.terms))[:, which]
        return self.finish(sums.T[:, :, None] + steps[:, None]).imag / _STEP

    def at(self, weights: Floats) -> Floats:
        return self.of_sums(np.dot(weights, self.terms.T))

    def gradient(self, weights: Floats) -> Floats:
        return np.dot(self.derivatives(np.dot(weights, self.terms.T)), self.terms)[:, None]

    def nudged(self, own: Floats, rest: Floats) -> Floats:
        units = self.units
        totals = units.totals(self.terms * units.observed)
        change = units.spread(totals * rest) + units.spread(own) * self.terms
        return self.of_sums(totals.sum(axis=1) + change.T)

    @cached_property
    def _varies(self) -> np.ndarray:
        """Which terms differ between units. The others, such as the count, need no resampling."""
        return np.flatnonzero((self.terms != self.terms[:, :1]).any(axis=1))

    @cached_property
    def varying(self) -> Floats:
        """The terms that differ between units."""
        return self.terms[self._varies]

    def _all_sums(self, drawn: Floats) -> Floats:
        sums = np.empty((len(self.terms), len(drawn)))
        sums[:] = self.terms[:, :1] * self.units.size
        sums[self._varies] = drawn.T
        return sums.T

    def of_varying(self, drawn: Floats) -> Floats:
        """T from the multinomial sums of the `varying` terms."""
        return self.of_sums(self._all_sums(drawn))

    def is_fused(self, scheme: Scheme | None) -> bool:
        """Whether the sums can be drawn without forming the weights."""
        return type(scheme) is Multinomial and self.units.has_few_copies

    @cached_property
    def _by_unit(self) -> Floats:
        return np.ascontiguousarray(self.terms.T)

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        if self.is_fused(scheme):
            return self.of_varying(Multinomial().sums(self.varying, self.units, block)[:, 0])
        if isinstance(scheme, Smaller) and (picks := scheme.picks(self.units, block)) is not None:
            sums = np.zeros((block.size, len(self.terms)))
            weights = np.repeat(scheme.stratum_weights(self.units), scheme.sizes(self.units))
            _add_picked(self._by_unit, picks, weights, sums)
            return self.of_sums(sums)
        return super().resample(scheme, block)

    @cached_property
    def _second_order(self) -> tuple[Floats, np.ndarray, np.ndarray]:
        """The varying terms, centred, above their products; and the factors of each product."""
        centred = self.units.centred(self.varying)
        i, j = np.nonzero(np.tri(len(centred)))
        return np.vstack([centred, centred[i] * centred[j]]), i, j

    def studentize(self, block: Block) -> Floats | None:
        if not self.units.has_few_copies or len(self.terms) > _MOST_TERMS:
            return None
        (terms, i, j), d = self._second_order, len(self.varying)
        drawn = Multinomial().sums(terms, self.units, block, by_stratum=True)
        first, second = drawn[:, :, :d], drawn[:, :, d:].sum(axis=1)
        sums = self._all_sums(self.varying @ self.units.observed + first.sum(axis=1))
        slopes = self.derivatives(sums, self._varies)
        squares = (second * slopes[:, i] * slopes[:, j]) @ np.where(i == j, 1.0, 2.0)
        means = np.einsum("bsd,bd->bs", first, slopes) ** 2 @ (1 / self.units.sizes)
        variance = np.where(squares - means > ROUNDING * squares, squares - means, 0)
        return np.column_stack([self.of_sums(sums), np.sqrt(variance)])

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        if isinstance(scheme, Smaller) and self.units.copies is None:
            return scheme.block_size(self.units, total)
        if not self.is_fused(scheme):
            return super().block_size(total)
        # A block has a fixed cost in Python of about a hundred microseconds, so it is kept long.
        held = 8 * len(self.terms) ** 2 * len(self.units.segments[1])
        held += 32 * self.units.n_units * (len(self.terms) > _MOST_TERMS)  # to studentize
        return block_size(
            total, seconds_each=1e-10 * max(len(self.varying) * self.units.size, 1), bytes_each=held
        )


class OfTwo(Sums):
    """``combine`` of two functions of sums over the same units, which is itself one."""

    def __init__(self, first: Sums, second: Sums, combine: Callable[..., Floats], units: Units):
        d = len(first.terms)

        def finish(s: np.ndarray) -> np.ndarray:
            return combine(first.finish(s[:d]), second.finish(s[d:]))

        super().__init__(np.vstack([first.terms, second.terms]), finish, units)

    def studentize(self, block: Block) -> None:
        """Products of terms would lose the variance of two statistics that are nearly the same."""
