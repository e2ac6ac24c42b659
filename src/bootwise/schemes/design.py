"""The units that are resampled, and the strata within which that happens."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.schemes.draws import SEGMENT


@dataclass(frozen=True, eq=False)
class Design:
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
    def joined(cls, designs: Sequence["Design"]) -> "Design":
        """The units of independent designs, one after another."""
        if len(designs) == 1:
            return designs[0]
        starts = np.cumsum([0] + [design.n_units for design in designs])
        pairs = list(zip(designs, starts, strict=False))
        plain = all(design.unit is None for design in designs)
        single = all(design.copies is None for design in designs)
        masses = [design.masses for design in designs if design.masses is not None]
        return cls(
            np.concatenate([[0], *(design.bounds[1:] + at for design, at in pairs)]),
            np.concatenate([design.labels for design in designs]),
            None if plain else np.concatenate([design.unit_of_row + at for design, at in pairs]),
            None if single else np.concatenate([design.observed for design in designs]),
            any(design.clustered for design in designs),
            any(design.stratified for design in designs),
            np.concatenate(masses) if len(masses) == len(designs) else None,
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

    @property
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
