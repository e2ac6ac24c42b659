"""Quantiles, extremes and trimmed means: means of the sorted values over a window of weight."""

from collections.abc import Sequence
from functools import cached_property, partial
from numbers import Real
from typing import TypeGuard

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_fraction
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.engine.jit import kernel
from bootwise.errors import OptionError
from bootwise.estimators.base import Choice
from bootwise.estimators.statistics.builtin import Builtin, OfRows
from bootwise.results.exact import OrderStatistics
from bootwise.schemes import Multinomial, Scheme
from bootwise.schemes.subsets import Smaller


@kernel
def _window_means(
    x: Floats, unit: np.ndarray, mass: Floats, weights: Floats, start: Floats, width: Floats
) -> Floats:
    """Lay the weight out in the order of ``x``, and average x from ``start`` over ``width``."""
    out = np.empty(len(start))
    for b in range(len(start)):
        i, passed = 0, mass[0] * weights[b, unit[0]]
        while passed <= start[b] and i + 1 < len(x):
            i += 1
            passed += mass[i] * weights[b, unit[i]]
        first, total, end = x[i], 0.0, start[b] + width[b]
        while passed < end and i + 1 < len(x):
            i += 1
            weight = mass[i] * weights[b, unit[i]]
            total += min(weight, end - passed) * (x[i] - first)
            passed += weight
        out[b] = first + total / width[b] if start[b] >= 0 and width[b] > 0 else np.nan
    return out


@kernel
def _picked_window_means(
    x: Floats, mass: Floats, ranks: np.ndarray, start: Floats, width: Floats
) -> Floats:
    """`_window_means` of the values at each rising row of ``ranks``."""
    out, unit, one = np.empty(len(ranks)), np.zeros(ranks.shape[1], np.uint32), np.ones((1, 1))
    for b in range(len(ranks)):
        own = ranks[b]
        out[b] = _window_means(x[own], unit, mass[own], one, start[b : b + 1], width[b : b + 1])[0]
    return out


class _Sorted(OfRows):
    def __init__(self, columns: Sequence[Floats], mass: Floats | None, units: Units) -> None:
        self.x, self.mass, self.units = columns[0], mass, units
        self.sorted = np.sort(self.x)

    @cached_property
    def _layout(self) -> tuple[np.ndarray, Floats, Floats]:
        """The unit and the mass of each sorted row, and the mass of each unit."""
        order = np.argsort(self.x)
        mass = np.ones(len(order)) if self.mass is None else self.mass
        unit = self.units.unit_of_row[order].astype(np.uint32)
        return unit, mass[order], self.units.per_unit(mass)

    def _span(self, total: Floats) -> tuple[Floats, Floats]:
        """The start and width of the window, for each total weight."""
        raise NotImplementedError

    def at(self, weights: Floats) -> Floats:
        return self._window(weights, *self._span(self._total(weights)))

    def _reads_picks(self, scheme: Scheme | None) -> TypeGuard[Smaller]:
        """Whether a replicate needs only the few units that were picked."""
        few = isinstance(scheme, Smaller) and self.units.copies is None
        return few and (self.extreme or not self.units.clustered)

    @cached_property
    def _ranks(self) -> np.ndarray:
        """The place in order of each unit's one row."""
        return np.argsort(self._layout[0]).astype(np.uint32)

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        if not self._reads_picks(scheme):
            return super().resample(scheme, block)
        units, (unit, mass, _) = self.units, self._layout
        ranks = np.sort(self._ranks[scheme.picks(units, block)], axis=1)
        if units.stratified:
            mass = mass * units.spread(scheme.stratum_weights(units))[unit]
        span = self._span(mass[ranks].sum(axis=1))
        return _picked_window_means(self.sorted, mass, ranks, *span)[:, None]

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        if self._reads_picks(scheme):
            return scheme.block_size(self.units, total)
        return super().block_size(total)

    def _total(self, weights: Floats) -> Floats:
        return np.dot(weights, self._layout[2])

    def _window(self, weights: Floats, start: Floats, width: Floats | float) -> Floats:
        weights, width = np.ascontiguousarray(weights), np.full(len(start), width)
        return _window_means(self.sorted, *self._layout[:2], weights, start, width)[:, None]


class SampleQuantile(_Sorted):
    """The mean over one row's worth of weight, which for whole counts is `numpy.quantile`."""

    smooth = False

    def __init__(
        self, q: float, columns: Sequence[Floats], mass: Floats | None, units: Units
    ) -> None:
        self.q, self.extreme = q, q in (0, 1)
        super().__init__(columns, None if self.extreme else mass, units)
        self._plain = units.is_simple and self.mass is None and units.unit is None

    def _span(self, total: Floats, q: float | None = None) -> tuple[Floats, Floats]:
        width = np.minimum(total, 1)
        return (total - width) * (self.q if q is None else q), width

    def gradient(self, weights: Floats) -> Floats | None:
        """The influence function, with the density from a difference of quantiles."""
        if self.extreme:
            return None
        half = 2 * np.sqrt(self.q * (1 - self.q) / self.units.size)
        low, high = max(self.q - half, 0), min(self.q + half, 1)
        total = self._total(weights)
        below, above = (self._window(weights, *self._span(total, q)) for q in (low, high))
        sparsity = (above - below) / (high - low)
        signs = np.sign(self.x - self.at(weights)) / 2 + self.q - 0.5
        return self._by_unit(signs * sparsity / total[:, None])

    @cached_property
    def _ends(self) -> Floats:
        return np.cumsum(self.units.observed[self._layout[0]])

    def _order_statistics(self, ranks: np.ndarray) -> Floats:
        """The values at ``ranks``, counting from 0 and counting copies."""
        if self.units.copies is not None:
            ranks = np.searchsorted(self._ends, ranks, side="right")
        return self.sorted[np.minimum(ranks.astype(np.int64), len(self.sorted) - 1)]

    @cached_property
    def estimate(self) -> Floats:
        if not self._plain:
            return super().estimate
        place = np.array([(self.units.size - 1) * self.q])
        return self._between(np.floor(place), np.ceil(place), place % 1)

    def _between(self, low: np.ndarray, high: np.ndarray, share: Floats | float) -> Floats:
        below = self._order_statistics(low)
        return below + share * (self._order_statistics(high) - below)

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        if self._plain and type(scheme) is Multinomial:
            # The kth of n uniforms is Beta(k, n + 1 − k), and the next is the least of those above.
            n, rng = self.units.size, block.generator()
            below, share = divmod((n - 1) * self.q, 1)
            low = high = rng.beta(below + 1, n - below, block.size)
            if share:
                high = low + (1 - low) * rng.beta(1, n - below - 1, block.size)
            return self._between(np.floor(n * low), np.floor(n * high), share)[:, None]
        if not (self.extreme and self._reads_picks(scheme)):
            return super().resample(scheme, block)
        ends = (np.max if self.q else np.min)(self._extremes[scheme.picks(self.units, block)], 1)
        return np.where(np.isfinite(ends), ends, np.nan)[:, None]

    @cached_property
    def _extremes(self) -> Floats:
        """The extreme of each unit."""
        out = np.full(self.units.n_units, -np.inf if self.q else np.inf)
        (np.maximum if self.q else np.minimum).at(out, self.units.unit_of_row, self.x)
        return out

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        if self._plain and type(scheme) is Multinomial:
            return min(total, 2**16)
        return super().block_size(total, scheme)

    def exact_interval(self) -> Choice | None:
        if not self._plain or self.extreme or self.sorted[0] == self.sorted[-1]:
            return None
        n = self.units.size
        tied = 1 + np.count_nonzero(np.diff(self.sorted)) <= 2 * n / 3
        curve = OrderStatistics(self._order_statistics, n, self.q, bool(tied))
        notes: tuple[str, ...] = ()
        if min(np.min(ranks) for ranks in curve.ranks(np.array([-1.96, 1.96]))) < 1:
            notes = (
                f"{n} rows are too few to bound this quantile at 95% by the data alone; "
                "beyond them, the interval assumes an exponential tail.",
            )
        return Choice("order-statistic", curve, notes)


class TrimmedMean(_Sorted):
    """The mean without a share of the weight at each end."""

    kinked = True
    _rows_cut_from: Floats | None

    def __init__(
        self, cut: float, columns: Sequence[Floats], mass: Floats | None, units: Units
    ) -> None:
        super().__init__(columns, mass, units)
        self._fraction, self._rows_cut_from = cut, self._total(units.observed)

    def for_subsets(self) -> None:
        self._rows_cut_from = None

    def _cut(self, total: Floats) -> Floats:
        """The share at each end: whole rows of the data, as `scipy.stats.trim_mean` cuts."""
        rows = np.round(total if self._rows_cut_from is None else self._rows_cut_from, 6)
        return np.floor(self._fraction * rows) / rows

    def _span(self, total: Floats) -> tuple[Floats, Floats]:
        cut = self._cut(total)
        return cut * total, (1 - 2 * cut) * total

    def gradient(self, weights: Floats) -> Floats:
        # Where a cut falls between two rows, the mean of the derivatives from either side.
        total, x = self._total(weights), np.broadcast_to(self.x, (len(weights), len(self.x)))
        if np.all((cut := self._cut(total)) > 0):
            sliver = 1e-7 * total
            ends = (cut * total - sliver, (1 - cut) * total - sliver)
            x = np.clip(x, *(self._window(weights, end, 2 * sliver) for end in ends))
        x = x - x[:, :1]
        x -= (self._rows(weights) * x).sum(axis=1, keepdims=True) / total[:, None]
        return self._by_unit(x / ((1 - 2 * cut) * total)[:, None])


def quantile(q: float) -> Builtin:
    """Quantile ``q``, interpolated as `numpy.quantile` does by default."""
    q = float(q) if isinstance(q, Real) and q in (0, 1) else check_fraction("q", q)
    name = {0.0: "min", 0.5: "median", 1.0: "max"}.get(q, f"quantile({q:g})")
    return Builtin(name, 1, partial(SampleQuantile, q))


def trimmed_mean(fraction: float) -> Builtin:
    """The mean without ``fraction`` of the rows at each end, as `scipy.stats.trim_mean`."""
    if not isinstance(fraction, Real) or not 0 <= fraction < 0.5:
        raise OptionError(f"the fraction cut from each end must lie in [0, 0.5), got {fraction!r}")
    return Builtin(f"trimmed_mean({fraction:g})", 1, partial(TrimmedMean, float(fraction)))
