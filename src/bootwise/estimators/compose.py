"""Statistics made of others: side by side, on independent data, or through a function."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data.units import Units
from bootwise.engine.blocks import Block, block_size
from bootwise.estimators.base import Estimator
from bootwise.estimators.statistics.callables import OfData
from bootwise.estimators.statistics.sums import Sums
from bootwise.results.function import Function
from bootwise.schemes import Multinomial, Scheme

# Past this many terms, one matrix product on the weights beats adding each up as they are drawn.
_MOST_FUSED = 32


class _Composite(Estimator):
    scalar = False

    def __init__(self, members: Sequence[Estimator], units: Units) -> None:
        self.members, self.units = members, units
        self.names = tuple(name for member in members for name in member.names)
        self.smooth = all(member.smooth for member in members)
        self.real_weights = all(member.real_weights for member in members)
        self.compiled = all(member.compiled for member in members)
        self.kinked = any(member.kinked for member in members)
        self.null = np.concatenate([np.full(len(m.names), m.null) for m in members])
        self.extreme = any(member.extreme for member in members)

    @cached_property
    def estimate(self) -> Floats:
        return np.concatenate([member.estimate for member in self.members])

    def for_subsets(self) -> None:
        for member in self.members:
            member.for_subsets()

    @property
    def last_error(self) -> str:  # type: ignore[override]
        return max(member.last_error for member in self.members)


class SideBySide(_Composite):
    """Statistics of the same units, under the same weights."""

    def __init__(self, members: Sequence[Estimator], units: Units | None = None) -> None:
        parts = [part for member in members for part in member.parts]
        super().__init__(parts, units or members[0].units)

    @cached_property
    def alone(self) -> Estimator:  # type: ignore[override]
        some = [member for member in self.members if isinstance(member, OnSomeUnits)]
        if len(some) < len(self.members):
            return self
        masses = np.zeros(self.units.n_units)
        for member in some:
            own = member.inner.units.masses
            masses[member.places] += 1 if own is None else own
        used = np.unique(np.concatenate([member.places for member in some]))
        units = replace(self.units, masses=masses).take(used)
        return SideBySide(
            [OnSomeUnits.of(m.inner, units, used.searchsorted(m.places)) for m in some], units
        )

    def rename(self, names: Sequence[str]) -> None:
        self.names, rest = tuple(names), iter(names)
        for member in self.members:
            member.rename([next(rest) for _ in member.names])

    @property
    def parts(self) -> Sequence[Estimator]:
        return self.members

    def at(self, weights: Floats) -> Floats:
        return np.hstack([member.at(weights) for member in self.members])

    def gradient(self, weights: Floats) -> Floats | None:
        return _together([member.gradient(weights) for member in self.members])

    def nudged(self, own: Floats, rest: Floats) -> Floats | None:
        return _together([member.nudged(own, rest) for member in self.members])

    @cached_property
    def sums(self) -> list[Sums]:
        """The members as functions of sums over all the units, if they all are."""
        sums = [m.as_sums() if isinstance(m, OnSomeUnits) else m for m in self.members]
        found = [own for own in sums if isinstance(own, Sums)]
        return found if len(found) == len(sums) else []

    def _is_fused(self, scheme: Scheme | None) -> bool:
        return bool(self.sums) and self.sums[0].is_fused(scheme)

    @cached_property
    def _terms(self) -> Floats:
        return np.vstack([member.varying for member in self.sums])

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        if self._is_fused(scheme):
            if len(self._terms) > _MOST_FUSED:
                sums = np.dot(scheme.weights(self.units, block), self._terms.T)
            else:
                sums = Multinomial().sums(self._terms, self.units, block)[:, 0]
            own = np.split(sums, np.cumsum([len(m.varying) for m in self.sums[:-1]]), axis=1)
            return np.hstack([m.of_varying(part) for m, part in zip(self.sums, own, strict=True)])
        if self.real_weights or scheme.picks(self.units, block) is None:
            return super().resample(scheme, block)
        # A function of the rows sees them in the order drawn, and the others get their counts.
        counts = Scheme.weights(scheme, self.units, block)
        return np.hstack(
            [
                m.resample(scheme, block) if isinstance(m, OfData) else m.at(counts)
                for m in self.members
            ]
        )

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        fused = self._is_fused(scheme)
        if fused and len(self._terms) <= _MOST_FUSED:
            return max(self.sums[0].block_size(total, scheme) // (1 + len(self.members) // 8), 1)
        if not self.compiled:
            return max(super().block_size(total) // (1 + len(self.members) // 8), 1)
        owns = [member.alone.units for member in self.members]
        rows = [own.n_units if own.unit is None else len(own.unit) for own in owns]
        held = 16 * self.units.size if self.units.has_few_copies else 16 * self.units.n_units
        held += 0 if fused else 112 * max(rows)
        # Each member costs a block some tens of microseconds in Python, so many make it longer.
        length = total * (1 + len(self.members) // 16)
        each = (2e-10 if fused else 4e-9) * sum(rows)
        return min(total, block_size(length, seconds_each=each, bytes_each=held))


class Independent(_Composite):
    """Statistics of separate samples, each with units of its own."""

    def __init__(self, members: Sequence[Estimator]) -> None:
        super().__init__(members, Units.joined([member.units for member in members]))

    def _shares(self, values: Floats, count: str) -> list[tuple[Estimator, Floats]]:
        ends = np.cumsum([getattr(member.units, count) for member in self.members[:-1]])
        return list(zip(self.members, np.split(values, ends, axis=-1), strict=True))

    def at(self, weights: Floats) -> Floats:
        return np.hstack([member.at(own) for member, own in self._shares(weights, "n_units")])

    def gradient(self, weights: Floats) -> Floats | None:
        shape = (len(weights), len(self.names), self.units.n_units)
        check_size("the influence values", float(np.prod(shape)), "analyse fewer groups at once")
        out, row, unit = np.zeros(shape), 0, 0
        for member, own in self._shares(weights, "n_units"):
            if (part := member.gradient(own)) is None:
                return None
            out[:, row : row + part.shape[1], unit : unit + part.shape[2]] = part
            row, unit = row + part.shape[1], unit + part.shape[2]
        return out

    def nudged(self, own: Floats, rest: Floats) -> Floats | None:
        blocks, at = [], 0
        for member, changes in self._shares(np.array([own, rest]), "n_strata"):
            if (part := member.nudged(*changes)) is None:
                return None
            blocks.append(np.tile(self.estimate, (len(part), 1)))
            blocks[-1][:, at : at + part.shape[1]] = part
            at += part.shape[1]
        return np.vstack(blocks)


class OnSomeUnits(_Composite):
    """``inner``, whose units are those at ``places`` among ``units``, as a function of them all.

    So a segment, or a column with gaps, is resampled together with the others and keeps its
    covariances with them, at a cost that follows its own size.
    """

    def __init__(self, inner: Estimator, units: Units, places: Ints) -> None:
        super().__init__([inner], units)
        self.inner: Estimator = inner
        self.places: Ints = places
        self.scalar, self.bounds = inner.scalar, inner.bounds
        self.notes, self.present = inner.notes, inner.present

    @classmethod
    def of(cls, inner: Estimator, units: Units, places: Ints) -> Estimator:
        """With one layer around each statistic in ``inner``, or none if it has all the units."""
        if isinstance(inner, SideBySide):
            return SideBySide([cls.of(part, units, places) for part in inner.parts], units)
        if isinstance(inner, OnSomeUnits):
            inner.inner.present = inner.present
            places, inner = places[inner.places], inner.inner
        own = inner.units
        same = np.array_equal(own.bounds, units.bounds) and (np.diff(places) == 1).all()
        return inner if same else cls(inner, units, places)

    @property
    def alone(self) -> Estimator:
        return self.inner

    def rename(self, names: Sequence[str]) -> None:
        self.names = self.inner.names = tuple(names)

    def as_sums(self) -> Sums | None:
        """With terms of zero for the other units, unless those are most of them."""
        if not isinstance(self.inner, Sums) or 8 * len(self.places) < self.units.n_units:
            return None
        return Sums(self._spread(self.inner.terms), self.inner.finish, self.units, self.bounds)

    def _spread(self, values: Floats) -> Floats:
        whole = np.zeros((*values.shape[:-1], self.units.n_units))
        whole[..., self.places] = values
        return whole

    def at(self, weights: Floats) -> Floats:
        return self.inner.at(weights.take(self.places, axis=1))

    def gradient(self, weights: Floats) -> Floats | None:
        own = self.inner.gradient(weights.take(self.places, axis=1))
        return None if own is None else self._spread(own)

    def nudged(self, own: Floats, rest: Floats) -> Floats | None:
        units, inner = self.units, self.inner.units
        stratum = np.repeat(np.arange(units.n_strata), np.diff(units.bounds))
        held = stratum[self.places[inner.bounds[:-1]]]
        if (stratum[self.places] != inner.spread(held)).any():
            return None
        inside, outside = (self.inner.nudged(x, rest[held]) for x in (own[held], 0 * own[held]))
        if inside is None or outside is None:
            return None
        by_stratum = np.tile(self.estimate, (units.n_strata, 1))
        by_stratum[held] = outside[inner.bounds[:-1]]
        values = by_stratum[stratum]
        values[self.places] = inside
        return values


def places_of(own: Units, units: Units, rows: Ints) -> Ints:
    """Where the units of some ``rows`` of a sample lie among the ``units`` of all of it."""
    places = np.empty(own.n_units, np.int64)
    places[own.unit_of_row] = rows if units.unit is None else units.unit[rows]
    return places


class Mapped(_Composite):
    """A function of a statistic's components."""

    def __init__(self, inner: Estimator, function: Function) -> None:
        super().__init__([inner], inner.units)
        self.inner, self.function = inner, function
        self.names = function.names or ("function",) * len(function.value)
        self.scalar, self.null = function.scalar_out, np.nan

    @cached_property
    def estimate(self) -> Floats:
        return self.function.value

    def at(self, weights: Floats) -> Floats:
        return self.function.rows(self.inner.at(weights))

    def gradient(self, weights: Floats) -> Floats | None:
        inner = self.inner.gradient(weights)
        return None if inner is None else self.function.slopes(self.inner.at(weights)) @ inner

    def nudged(self, own: Floats, rest: Floats) -> Floats | None:
        inner = self.inner.nudged(own, rest)
        return None if inner is None else self.function.rows(inner)


def _together(parts: list[Floats | None]) -> Floats | None:
    known = [part for part in parts if part is not None]
    return np.concatenate(known, axis=1) if len(known) == len(parts) else None
