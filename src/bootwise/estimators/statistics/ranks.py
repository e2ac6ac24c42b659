"""Statistics of ranks: Spearman's correlation and the area under the ROC curve.

The data are sorted once. Under any weights, a row's centred mid-rank is then half the weight below
it less half the weight above.
"""

from collections.abc import Sequence

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.units import SEGMENT, Units
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.counter import bits
from bootwise.engine.jit import kernel
from bootwise.errors import DataError
from bootwise.estimators.base import Choice
from bootwise.estimators.statistics.builtin import Builtin, OfRows
from bootwise.results.exact import AucScore
from bootwise.schemes import Multinomial, Scheme
from bootwise.schemes.draws import CHUNK, tally


@kernel
def _below_less_above(levels: np.ndarray, weights: Floats) -> Floats:
    """For each row, the (b, n) ``weights`` of the rows at lower levels less those at higher."""
    n = len(levels)
    out, table = np.empty(weights.shape), np.empty(n)
    for b in range(weights.shape[0]):
        for i in range(n):
            table[i] = 0.0
        for i in range(n):
            table[levels[i]] += weights[b, i]
        passed = 0.0
        for level in range(n):
            own = table[level]
            table[level] = 2 * passed + own
            passed += own
        for i in range(n):
            out[b, i] = table[levels[i]] - passed
    return out


@kernel
def _areas(
    unit: np.ndarray, mass: Floats, below: np.ndarray, through: np.ndarray, weights: Floats
) -> Floats:
    """Rows are the sorted negatives, then the positives, each with the negatives that it beats."""
    negatives = len(unit) - len(below)
    out, passed = np.empty(weights.shape[0]), np.zeros(negatives + 1)
    for b in range(weights.shape[0]):
        total, area, positives = 0.0, 0.0, 0.0
        for i in range(negatives):
            total += mass[i] * weights[b, unit[i]]
            passed[i + 1] = total
        for i in range(len(below)):
            row = np.uint64(negatives + i)
            weight = mass[row] * weights[b, unit[row]]
            area += weight * (passed[below[i]] + passed[through[i]])
            positives += weight
        out[b] = area / (2 * positives * total)
    return out


@kernel
def _drawn_areas(
    key: np.uint64, first: int, edges: Ints, shares: Ints, below: np.ndarray, through: np.ndarray
) -> Floats:
    """`_areas` under multinomial counts within each class, drawn a segment at a time."""
    negatives = edges[-1] - len(below)
    out, passed = np.empty(len(shares)), np.zeros(negatives + 1, np.uint32)
    words, counts = np.empty(CHUNK // 2, np.uint64), np.empty(SEGMENT, np.int32)
    picks = words.view(np.uint32)
    for b in range(len(shares)):
        total, area = 0, 0
        for s in range(len(edges) - 1):
            low, n = edges[s], edges[s + 1] - edges[s]
            tally(bits(bits(key, first + b), s), shares[b, s], n, words, picks, counts)
            if low < negatives:
                for i in range(n):
                    total += counts[i]
                    passed[np.uint64(low + i + 1)] = total
            else:
                for i in range(n):
                    row = np.uint64(low - negatives + i)
                    area += counts[i] * (
                        np.int64(passed[below[row]]) + np.int64(passed[through[row]])
                    )
        out[b] = area / (2.0 * negatives * len(below))
    return out


def _levels(x: np.ndarray) -> np.ndarray:
    return np.unique(x, return_inverse=True)[1].astype(np.uint32)


def _dot(*factors: Floats) -> Floats:
    return np.einsum(",".join(["bn"] * len(factors)) + "->b", *factors)[:, None]


class Spearman(OfRows):
    """The correlation of mid-ranks."""

    bounds = (-1.0, 1.0)

    def __init__(self, columns: Sequence[Floats], mass: Floats | None, units: Units) -> None:
        self.x, self.y = map(_levels, columns)
        self.mass, self.units = mass, units

    def at(self, weights: Floats) -> Floats:
        w = self._rows(weights)
        a, b = _below_less_above(self.x, w), _below_less_above(self.y, w)
        return np.clip(_dot(w, a, b) / np.sqrt(_dot(w, a, a) * _dot(w, b, b)), -1, 1)

    def gradient(self, weights: Floats) -> Floats:
        w = self._rows(weights)
        a, b = _below_less_above(self.x, w), _below_less_above(self.y, w)
        aa, ab, bb = _dot(w, a, a), _dot(w, a, b), _dot(w, b, b)
        # A row's weight counts directly, and through the ranks of all the others.
        u, v = b - a * ab / aa, a - b * ab / bb
        direct = (a * u + b * v) / 2
        through = _below_less_above(self.x, w * u) + _below_less_above(self.y, w * v)
        return self._by_unit((direct - through) / np.sqrt(aa * bb))


class Auc(OfRows):
    """The chance that a positive outscores a negative, ties counting as half."""

    bounds = (0.0, 1.0)

    def __init__(self, columns: Sequence[Floats], mass: Floats | None, units: Units) -> None:
        labels, scores = columns
        self.positive = two_classes(labels) == 1
        self.mass, self.units = mass, units
        order = np.argsort(scores)
        self.levels = np.zeros(len(order), np.uint32)
        self.levels[order[1:]] = np.cumsum(np.diff(scores[order]) != 0)
        negatives, positives = order[~self.positive[order]], order[self.positive[order]]
        rows = np.concatenate([negatives, positives])
        beaten, own = scores[negatives], scores[positives]
        self._layout = (
            units.unit_of_row[rows].astype(np.uint32),
            np.ones(len(rows)) if mass is None else mass[rows],
            np.searchsorted(beaten, own, "left").astype(np.uint32),
            np.searchsorted(beaten, own, "right").astype(np.uint32),
        )

    def at(self, weights: Floats) -> Floats:
        return np.clip(_areas(*self._layout, np.ascontiguousarray(weights)), 0, 1)[:, None]

    def _is_plain(self, scheme: Scheme | None) -> bool:
        """Whether the rows of a class are exchangeable, so that any order of them will do."""
        units = self.units
        by_class = units.n_strata == 2 and not units.stratified and units.copies is None
        return by_class and units.masses is None and type(scheme) is Multinomial

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        if not self._is_plain(scheme):
            return super().resample(scheme, block)
        edges, shares = self.units.segments[0], Multinomial.shares(self.units, block)
        return _drawn_areas(block.key, block.start, edges, shares, *self._layout[2:])[:, None]

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        if self._is_plain(scheme):
            return block_size(total, seconds_each=1e-9 * self.units.n_units)
        return super().block_size(total)

    def gradient(self, weights: Floats) -> Floats:
        w, excess = self._rows(weights), self.at(weights) - 0.5
        up, down = w * self.positive, w * ~self.positive
        ups, downs = up.sum(axis=1, keepdims=True), down.sum(axis=1, keepdims=True)
        as_positive = (_below_less_above(self.levels, down) / (2 * downs) - excess) / ups
        as_negative = (-_below_less_above(self.levels, up) / (2 * ups) - excess) / downs
        return self._by_unit(np.where(self.positive, as_positive, as_negative))

    def nudged(self, own: Floats, rest: Floats) -> Floats:
        """The area before it is divided by the classes' weights is a quadratic form in them."""
        units, unit = self.units, self.units.unit_of_row
        mass = np.ones(len(unit)) if self.mass is None else self.mass
        stratum = np.repeat(np.arange(units.n_strata), np.diff(units.bounds))
        observed, rows = units.observed, mass * units.observed[unit]
        in_all, in_stratum, in_unit = (
            units.per_unit(mass * self._ordered_pairs(groups, weights))
            for groups, weights in ((0 * unit, rows), (stratum[unit], rows), (unit, mass))
        )
        own, rest = own[stratum], rest[stratum]

        def linear(by_unit: Floats) -> Floats:
            return rest * units.totals(observed * by_unit)[stratum] + own * by_unit

        area = observed @ in_all / 2 + linear(in_all)
        area += (rest * (linear(in_stratum) + own * in_stratum) + own**2 * in_unit) / 2
        classes = (units.per_unit(mass * kind) for kind in (self.positive, ~self.positive))
        ups, downs = (observed @ kind + linear(kind) for kind in classes)
        emptied = ups * downs < 1e-12 * (rows @ self.positive) * (rows @ ~self.positive)
        return np.where(emptied, np.nan, np.clip(area / (ups * downs), 0, 1))[:, None]

    def _ordered_pairs(self, groups: Ints, weights: Floats) -> Floats:
        """For each row, the weight of the other class in its group that it is in order with."""
        classes = np.array([weights * ~self.positive, weights * self.positive])
        totals = np.array([np.bincount(groups, kind) for kind in classes])
        places = _levels(groups * len(groups) + self.levels)
        under = (_below_less_above(places, classes) + totals.sum(axis=1, keepdims=True)) / 2
        through = totals.cumsum(axis=1)[:, groups]
        beaten = under[0] - (through[0] - totals[0, groups])
        return np.where(self.positive, beaten, through[1] - under[1])

    def exact_interval(self) -> Choice | None:
        units, auc = self.units, float(self.estimate[0])
        positives = np.minimum(units.per_unit(1.0 * self.positive), 1) @ units.observed
        negatives = np.minimum(units.per_unit(1.0 * ~self.positive), 1) @ units.observed
        if min(positives, negatives) >= 200 and 0 < auc < 1:
            return None
        sizes, ratio, df = (float(positives), float(negatives)), 1.0, np.inf
        if 0 < auc < 1:
            assert self.slopes is not None
            factor, freedom = units.expansion(self.slopes)
            variance = units.observed @ (self.slopes[0] * factor[0]) ** 2
            # The model's variance counts as a few observations, and weighs most near the ends,
            # where the estimated one rests on a handful of misordered pairs.
            own = freedom[0] * 4 * auc * (1 - auc)
            ratio = (own * variance / AucScore.model_variance(auc, sizes) + 3) / (own + 3)
            df = freedom[0] + 3
        return Choice("score", AucScore(auc, sizes, ratio, df))


def two_classes(labels: np.ndarray, name: str = "auc") -> Ints:
    """1 for the larger of two labels, and 0 for the smaller."""
    low, high = labels.min(), labels.max()
    positive = labels == high
    if low == high or not (positive | (labels == low)).all():
        raise DataError(
            f"{name} needs labels of two classes, then scores, but the first column holds "
            f"{len(np.unique(labels))} distinct values"
        )
    return positive.astype(np.int64)


def spearman() -> Builtin:
    """Spearman's correlation, with mid-ranks for ties."""
    return Builtin("spearman", 2, Spearman, null=0)


def auc() -> Builtin:
    """The area under the ROC curve of (labels, scores). The larger label is the positive class."""
    return Builtin("auc", 2, Auc, labelled=True, null=0.5)
