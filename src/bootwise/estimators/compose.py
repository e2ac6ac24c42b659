"""Statistics made of others: side by side, on independent data, or through a function."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.estimators.base import Choice, Estimator
from bootwise.estimators.statistics.sums import Sums
from bootwise.results.function import Function
from bootwise.schemes import Multinomial, Scheme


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

    @property
    def last_error(self) -> str:  # type: ignore[override]
        return max(member.last_error for member in self.members)


class SideBySide(_Composite):
    """Statistics of the same units, under the same weights."""

    def __init__(self, members: Sequence[Estimator]) -> None:
        super().__init__([part for member in members for part in member.parts], members[0].units)

    @property
    def parts(self) -> Sequence[Estimator]:
        return self.members

    def at(self, weights: Floats) -> Floats:
        return np.hstack([member.at(weights) for member in self.members])

    def gradient(self, weights: Floats) -> Floats | None:
        return _together([member.gradient(weights) for member in self.members])

    def nudged(self, own: Floats, rest: Floats) -> Floats | None:
        return _together([member.nudged(own, rest) for member in self.members])

    def _fused(self, scheme: Scheme | None) -> list[Sums]:
        sums = [m for m in self.members if isinstance(m, Sums) and m.is_fused(scheme)]
        return sums if len(sums) == len(self.members) else []

    @cached_property
    def _terms(self) -> Floats:
        return np.vstack([member.varying for member in self._fused(Multinomial())])

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        if not self.compiled:  # each draws the same rows, and sees them in the order drawn
            return np.hstack([member.resample(scheme, block) for member in self.members])
        if not (members := self._fused(scheme)):
            return super().resample(scheme, block)
        sums = Multinomial().sums(self._terms, self.units, block)[:, 0]
        own = np.split(sums, np.cumsum([len(member.varying) for member in members[:-1]]), axis=1)
        return np.hstack([m.of_varying(part) for m, part in zip(members, own, strict=True)])

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        fused = self._fused(scheme)
        size = fused[0].block_size(total, scheme) if fused else super().block_size(total)
        return max(size // (1 + len(self.members) // 8), 1)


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


class OnSomeRows(_Composite):
    """``inner``, which has only the ``rows`` of a sample, as a function of all of its ``units``.

    So a column with gaps is resampled together with the others, and keeps its covariances.
    """

    scalar = True

    def __init__(self, inner: Estimator, units: Units, rows: Ints) -> None:
        own = inner.units
        self.inner, self.bounds, self._places = inner, inner.bounds, np.empty(own.n_units, np.int64)
        self._places[own.unit_of_row] = units.unit_of_row[rows]
        masses = np.zeros(units.n_units)
        masses[self._places] = 1 if own.masses is None else own.masses
        super().__init__([inner], replace(units, masses=masses))

    @property
    def usual_range(self) -> tuple[float, float]:
        return self.inner.usual_range

    def exact_interval(self) -> Choice | None:
        return self.inner.exact_interval()

    def at(self, weights: Floats) -> Floats:
        return self.inner.at(weights[:, self._places])

    def gradient(self, weights: Floats) -> Floats | None:
        if (own := self.inner.gradient(weights[:, self._places])) is None:
            return None
        whole = np.zeros((*own.shape[:2], self.units.n_units))
        whole[..., self._places] = own
        return whole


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
