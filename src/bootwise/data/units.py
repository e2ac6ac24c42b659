"""The units that are resampled, and the strata within which that happens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups, compact, members
from bootwise.errors import DataError

# Units are drawn in segments of at most this many, whose counts and data stay in the cache.
SEGMENT = 2048
_FEW_COPIES = 16


@dataclass(frozen=True, eq=False)
class Units:
    """Units (rows, or clusters of rows), numbered so that each stratum is a run of them.

    Weights are on the scale of counts: the data as observed give every unit a weight of 1, or of
    its number of ``copies``. Arrays over units have them on the last axis.

    Attributes
    ----------
    bounds : stratum s holds units ``bounds[s]`` up to ``bounds[s + 1]``
    labels : each unit's row number or cluster label
    unit : the unit of each row; None if row i is unit i
    copies : frequency weights of the units, if any
    stratified : whether the statistic depends on the strata's shares. It does not where they only
        keep samples or classes apart.
    masses : the total weight of each unit's rows, if there are clusters or weights
    """

    bounds: Ints
    labels: np.ndarray
    unit: Ints | None = None
    copies: Floats | None = None
    clustered: bool = False
    stratified: bool = False
    masses: Floats | None = None

    @classmethod
    def joined(cls, all_units: Sequence["Units"]) -> "Units":
        """The units of independent samples, one after another."""
        if len(all_units) == 1:
            return all_units[0]
        starts = np.cumsum([0] + [units.n_units for units in all_units])
        pairs = list(zip(all_units, starts, strict=False))
        plain = all(units.unit is None for units in all_units)
        single = all(units.copies is None for units in all_units)
        masses = [units.masses for units in all_units if units.masses is not None]
        return cls(
            np.concatenate([[0], *(units.bounds[1:] + at for units, at in pairs)]),
            np.concatenate([units.labels for units in all_units]),
            None if plain else np.concatenate([units.unit_of_row + at for units, at in pairs]),
            None if single else np.concatenate([units.observed for units in all_units]),
            any(units.clustered for units in all_units),
            any(units.stratified for units in all_units),
            np.concatenate(masses) if len(masses) == len(all_units) else None,
        )

    def take(self, used: Ints) -> "Units":
        """Those units, which are in order, without their rows."""
        copies, masses = (None if own is None else own[used] for own in (self.copies, self.masses))
        bounds = np.unique(used.searchsorted(self.bounds))
        return Units(
            bounds, self.labels[used], None, copies, self.clustered, self.stratified, masses
        )

    @property
    def n_units(self) -> int:
        return int(self.bounds[-1])

    @property
    def n_strata(self) -> int:
        return len(self.bounds) - 1

    @property
    def unit_of_row(self) -> Ints:
        return np.arange(self.n_units) if self.unit is None else self.unit

    @cached_property
    def has_few_copies(self) -> bool:
        """Whether it is quicker to draw the copies one by one than to draw each unit's total."""
        return self.size <= _FEW_COPIES * self.n_units

    @cached_property
    def of_copies(self) -> "Units":
        return Units(np.append(0, self.sizes.cumsum()), self.unit_of_copy)

    @cached_property
    def unit_of_copy(self) -> Ints:
        return np.arange(self.n_units).repeat(self.observed.astype(np.int64))

    @property
    def observed(self) -> Floats:
        """The weights that give the estimate."""
        return np.ones(self.n_units) if self.copies is None else self.copies

    @cached_property
    def sizes(self) -> Ints:
        """The units in each stratum, copies included."""
        if self.copies is None:
            return np.diff(self.bounds)
        return self.totals(self.copies).astype(np.int64)

    @cached_property
    def size(self) -> int:
        return int(self.sizes.sum())

    @property
    def is_simple(self) -> bool:
        """Whether the rows are one sample of independent, identically distributed draws."""
        return self.n_strata == 1 and not self.clustered

    @property
    def in_data_order(self) -> Ints:
        """The units in the order of their rows, or of their cluster labels."""
        labels = self.labels.astype(str) if self.labels.dtype == object else self.labels
        return np.argsort(labels, kind="stable")

    @property
    def deletion(self) -> tuple[Floats, Floats]:
        """The ``own`` and ``rest`` of `Estimator.nudged` that delete one unit of each stratum."""
        grown = self.sizes / (self.sizes - 1) if self.stratified else np.ones(self.n_strata)
        return -grown, grown - 1

    def strata(self) -> list[slice]:
        """The units of each stratum."""
        return [slice(*ends) for ends in zip(self.bounds[:-1], self.bounds[1:], strict=True)]

    @cached_property
    def segments(self) -> tuple[Ints, Ints]:
        """The edges of pieces of strata that fit the cache, and the stratum of each piece."""
        if self.n_units <= SEGMENT:
            return self.bounds, np.arange(self.n_strata)
        lengths = np.diff(self.bounds)
        pieces = -(-lengths // SEGMENT)
        stratum = np.repeat(np.arange(self.n_strata), pieces)
        place = np.arange(len(stratum)) - (np.cumsum(pieces) - pieces)[stratum]
        starts = self.bounds[stratum] + lengths[stratum] * place // pieces[stratum]
        return np.append(starts, self.n_units), stratum

    def totals(self, values: Floats) -> Floats:
        """Sums by stratum."""
        return np.add.reduceat(values, self.bounds[:-1], axis=-1)

    def spread(self, values: np.ndarray) -> Floats:
        """A value per stratum, as an array that broadcasts over units."""
        return values if self.n_strata == 1 else np.repeat(values, np.diff(self.bounds), axis=-1)

    def per_unit(self, values: Floats) -> Floats:
        """Sums by unit of values that have rows on their last axis."""
        if self.unit is None:
            return values
        flat = values.reshape(-1, values.shape[-1])
        sums = [np.bincount(self.unit, row, self.n_units) for row in flat]
        return np.array(sums, dtype=float).reshape(*values.shape[:-1], -1)

    def per_row(self, weights: Floats) -> Floats:
        """The weight of each row, from those of the units."""
        return weights if self.unit is None else np.take(weights, self.unit, axis=-1)

    def centred(self, values: Floats, weights: Floats | None = None) -> Floats:
        """``values`` less their weighted mean in each stratum."""
        weights = self.copies if weights is None else weights
        totals = self.totals(values if weights is None else values * weights)
        return values - self.spread(totals / self.sizes)

    def balance(self, weights: Floats) -> None:
        """Give each stratum its share of ``weights`` in the data, in place, keeping their total."""
        totals = self.totals(weights)
        if not totals.all():
            np.copyto(weights, self.observed, where=self.spread(totals) == 0)
            totals = self.totals(weights)
        weights *= self.spread(self.sizes * totals.sum(axis=-1, keepdims=True) / self.size / totals)

    def expansion(self, slopes: Floats) -> tuple[Floats, Floats]:
        """What turns a plug-in standard error into an unbiased one, and its degrees of freedom.

        ``slopes`` are (k, units) centred influence values. Strata combine as in Welch's test.
        """
        largest = np.abs(slopes).max(axis=-1, keepdims=True)
        scaled = np.divide(slopes, largest, out=np.ones_like(slopes), where=largest > 0)
        squares, (kept, df) = self.observed * scaled**2, self._shrinkage
        unbiased = self.totals(squares / kept)
        total = unbiased.sum(axis=-1)
        return np.sqrt(total / squares.sum(axis=-1)), total**2 / (unbiased**2 @ (1 / df))

    @cached_property
    def _shrinkage(self) -> tuple[Floats, Floats]:
        """The share of its variance that each unit's residual keeps, and each stratum's degrees.

        They are Bell and McCaffrey's (2002) for a weighted mean. The working model gives rows equal
        variances, so that a cluster's mean has a variance inverse to its weight.
        """
        most = np.maximum(self.sizes - 1.0, 1)
        if self.masses is None:
            return self.spread(most / self.sizes), most

        def total(values: Floats) -> Floats:
            return self.totals(self.observed * values)

        share = self.masses / self.spread(np.maximum(total(self.masses), 1e-300))
        with_mean = np.ones_like(share) if self.clustered else share  # each unit's covariance
        variance = np.maximum(total(share * with_mean), 1e-100)
        kept = 1 - 2 * share + self.spread(variance) * (share if self.clustered else 1)
        kept = np.maximum(kept, 1e-15)
        # Two residuals have the covariance half[u] + half[v], and their squares weigh pull.
        pull, half = share**2 / kept, self.spread(variance) / 2 - with_mean
        noise = total((share * with_mean) ** 2 - (2 * pull * half) ** 2)
        noise += 2 * total(pull) * total(pull * half**2) + 2 * total(pull * half) ** 2
        return kept, np.clip(variance**2 / np.maximum(noise, 1e-200), 1, most)


def units_of(
    rows: Ints,
    cluster: Groups | None,
    strata: Groups | None,
    counts: Floats | None = None,
    classes: Ints | None = None,
    where: str = "",
) -> Units:
    """``rows`` are the rows' numbers, and ``counts`` their frequencies. Errors say ``where``.

    The rows' ``classes`` are kept apart as well, unless clusters span them or some would be left
    with one unit.
    """
    unit = None if cluster is None else cluster.codes
    labels = rows if cluster is None else cluster.levels
    copies = counts if cluster is None else None
    kind = "row" if cluster is None else "cluster"
    if (len(labels) if copies is None else copies.sum()) < 2:
        count = "is only one" if len(labels) else "is no"
        raise DataError(f"there {count} {kind}{where}", "its error needs at least two")
    cells = None if strata is None else _strata(strata, cluster, copies, kind + where)
    if classes is not None and (own := of_units(classes, cluster)) is not None:
        finer = own if cells is None else cells * (own.max() + 1) + own
        finer = compact(finer, finer.max() + 1)[0]
        cells = finer if np.bincount(finer, copies).min() > 1 else cells
    bounds = np.array([0, len(labels)])
    if cells is not None:
        order, starts, _ = members(cells)
        bounds = np.append(starts, len(cells))
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        unit, labels = place if unit is None else place[unit], labels[order]
        copies = None if copies is None else copies[order]
    stratified = strata is not None and strata.count > 1
    return Units(bounds, labels, unit, copies, cluster is not None, stratified)


def of_units(codes: Ints, cluster: Groups | None) -> Ints | None:
    """The rows' ``codes`` by unit; None if they vary within a cluster."""
    if cluster is None:
        return codes
    own = np.empty(cluster.count, dtype=np.int64)
    own[cluster.codes] = codes
    return own if np.array_equal(own[cluster.codes], codes) else None


def _strata(strata: Groups, cluster: Groups | None, copies: Floats | None, kind: str) -> Ints:
    codes = of_units(strata.codes, cluster)
    if codes is None:
        raise DataError(
            "each cluster must lie in one stratum, but some span several",
            "if clusters are numbered afresh in each stratum, give them distinct labels",
        )
    if (single := np.flatnonzero(np.bincount(codes, copies) < 2)).size:
        raise DataError(
            f"each stratum needs two units to show any variance, but {single.size} of "
            f"{strata.count} strata (such as {str(strata.levels[single[0]])!r}) hold only one "
            f"{kind}",
            "merge them with similar strata",
        )
    return codes
