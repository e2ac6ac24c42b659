"""Weighted least squares on the dummies D = [D₁ D₂] of any number of factors.

The largest factor, D₁, is eliminated by its means. With the masses M, W = D₁ᵀMD₁ and C = D₁ᵀMD₂,
that leaves the Schur complement S = D₂ᵀMD₂ − CᵀW⁻¹C, whose size is that of the other factors.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array, vstack

from bootwise.arrays import Bools, Floats, Ints
from bootwise.data.groups import Groups
from bootwise.engine.algebra import reciprocal
from bootwise.estimators.counted import Counts
from bootwise.estimators.effects.schur import Schur
from bootwise.estimators.effects.tables import (
    Table,
    cross_table,
    dense,
    parents,
    singletons,
    subtract_by,
    sums_by,
    totals,
)


@dataclass(frozen=True, eq=False)
class Elimination:
    """``factors`` from the largest down, and each row's ``masses`` with all its copies.

    Effects, and anything else by level, are in a list with an array for each factor.
    """

    factors: tuple[Groups, ...]
    masses: Floats
    counts: Counts = None

    @classmethod
    def of(cls, factors: Iterable[Groups], masses: Floats, counts: Counts = None) -> Self:
        """A factor that a finer one determines adds nothing, and is left out."""
        kept: list[Groups] = []
        for factor in sorted(factors, key=lambda own: -own.count):
            if all(parents(finer, factor) is None for finer in kept):
                kept.append(factor)
        return cls(tuple(kept), masses, counts)

    def reweighted(self, masses: Floats) -> Self:
        return replace(self, masses=masses)

    @cached_property
    def largest(self) -> Self:
        """The largest factor alone."""
        return replace(self, factors=self.factors[:1])

    @cached_property
    def rank(self) -> int:
        return self.factors[0].count + (self._schur.rank if self._others else 0)

    @cached_property
    def singletons(self) -> Bools:
        """The rows that effects of their own fit exactly. Each takes up one unit of `rank`."""
        ones = np.ones(len(self.masses), dtype=bool)
        return singletons(self.factors, ~ones if self.counts is None else self.counts > 1)

    def solve(self, values: Floats) -> list[Floats]:
        """Effects that fit (n, k) ``values``."""
        sums = [sums_by(factor, self.masses, values) for factor in self.factors]
        return self.from_sums(sums, values)

    def from_sums(self, sums: list[Floats], values: Floats | None = None) -> list[Floats]:
        """A solution of DᵀMD α = ``sums``, which are DᵀM ``values``."""
        means = sums[0] * self._inverse[:, None]
        if not self._others:
            return [means]
        targets, lengths = np.vstack(sums[1:]), np.empty(0)
        if not self._schur.is_small:  # the sizes against which its iteration stops
            rows, masses = (means, self._totals) if values is None else (values, self.masses)
            lengths = np.sqrt(np.einsum("i,ij,ij->j", masses, rows, rows))
        rest = self._schur.solve(targets - self._crossed.T @ means, lengths)
        return [means - self._shares @ rest, *self._by_factor(rest)]

    def fitted(self, effects: list[Floats]) -> Floats:
        values = np.zeros((len(self.masses), effects[0].shape[1]))
        for factor, own in zip(self.factors, effects, strict=True):
            subtract_by(factor.codes, np.negative(own, order="C"), values)
        return values

    def split(self, values: Floats) -> tuple[list[Floats], Floats]:
        """The effects that fit (n, k) ``values``, and the residuals."""
        residuals = np.empty(values.shape)  # an offset would cost digits
        if values.shape[1] > 4:
            np.subtract(values, values[0], out=residuals)
        else:  # NumPy is slow along short rows
            np.subtract(values.T, values[:1].T, out=residuals.T, order="C")
        effects = self.solve(residuals)
        for factor, own in zip(self.factors, effects, strict=True):
            subtract_by(factor.codes, np.ascontiguousarray(own), residuals)
        return [effects[0] + values[0], *effects[1:]], residuals

    def residuals(self, values: Floats) -> Floats:
        return self.split(values)[1]

    @property
    def _others(self) -> tuple[Groups, ...]:
        return self.factors[1:]

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(factor.count for factor in self._others)])

    def _by_factor(self, stacked: Floats) -> list[Floats]:
        return np.split(stacked, self._starts[1:-1])

    @cached_property
    def _totals(self) -> Floats:
        return totals(self.factors[0], self.masses)

    @cached_property
    def _inverse(self) -> Floats:
        return reciprocal(self._totals)

    @cached_property
    def _crossed(self) -> Table:
        return cross_table(self.factors[0], self._others, self.masses)

    @cached_property
    def _shares(self) -> Table:
        """W⁻¹C."""
        if isinstance(self._crossed, np.ndarray):
            return self._inverse[:, None] * self._crossed
        return diags_array(self._inverse) @ self._crossed

    @cached_property
    def _schur(self) -> Schur:
        others, masses = self._others, np.ones(self.factors[0].count) @ self._crossed
        own = diags_array(masses)
        if len(others) > 1:
            own = vstack([csr_array(cross_table(one, others, self.masses)) for one in others])
        shared = self._crossed.T @ self._shares
        matrix = dense(own) - shared if isinstance(shared, np.ndarray) else csr_array(own - shared)
        return Schur(matrix, masses, others[0].count)
