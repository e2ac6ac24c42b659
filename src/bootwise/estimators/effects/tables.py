"""Sums over the levels of a factor, and over the cells of two."""

from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack

from bootwise.arrays import Bools, Floats, Ints
from bootwise.data.groups import Groups
from bootwise.engine.jit import kernel

# Dense or sparse, whichever is the smaller. Both multiply and transpose alike.
Table: TypeAlias = Floats | csr_array


def sums_by(factor: Groups, masses: Floats, values: Floats) -> Floats:
    """The (levels, k) sums of (n, k) ``values`` times ``masses``."""
    sums = np.zeros((factor.count, values.shape[1]))
    _add_by(factor.codes, masses, np.ascontiguousarray(values), sums)
    return sums


def totals(factor: Groups, values: Floats) -> Floats:
    return np.bincount(factor.codes, values, factor.count).astype(float, copy=False)


def cross_table(rows: Groups, factors: tuple[Groups, ...], masses: Floats) -> Table:
    """The masses in each level of ``rows`` and each level of the ``factors``, side by side."""
    width = sum(factor.count for factor in factors)
    if rows.count * width > 4 * len(masses):
        tables = [
            csr_array((masses, (rows.codes, own.codes)), shape=(rows.count, own.count))
            for own in factors
        ]
        return tables[0] if len(tables) == 1 else hstack(tables, format="csr")
    table, start = np.zeros((rows.count, width)), 0
    for factor in factors:
        _add_to_cells(rows.codes, factor.codes, start, masses, table)
        start += factor.count
    return table


def dense(table: Table) -> Floats:
    return table if isinstance(table, np.ndarray) else table.toarray()


def parents(fine: Groups, coarse: Groups) -> Ints | None:
    """The level of ``coarse`` in which each level of ``fine`` lies; None if it is not nested."""
    if fine is coarse:
        return np.arange(fine.count)
    found = np.full(fine.count, -1)
    return found if _nests(fine.codes, coarse.codes, found) else None


def singletons(factors: tuple[Groups, ...], repeated: Bools) -> Bools:
    """The rows alone in a level, or alone once those have gone. ``repeated`` rows are not."""
    alone = np.zeros(len(repeated), dtype=bool)
    sizes = [factor.sizes for factor in factors]
    if min(own.min() for own in sizes) == 1:
        starts = np.cumsum([0, *(factor.count for factor in factors)])
        codes = np.column_stack([f.codes + at for f, at in zip(factors, starts, strict=False)])
        _peel(codes, np.concatenate(sizes), repeated, alone)
    return alone


@kernel
def _add_by(codes: Ints, masses: Floats, values: Floats, sums: Floats) -> None:
    for i in range(len(codes)):
        level, mass = np.uint64(codes[i]), masses[i]
        sums[level, 0] += mass * values[i, 0]  # apart, since a loop is slow to start
        for j in range(1, values.shape[1]):
            sums[level, j] += mass * values[i, j]


@kernel
def subtract_by(codes: Ints, levels: Floats, values: Floats) -> None:
    """``values -= levels[codes]``."""
    for i in range(len(codes)):
        level = np.uint64(codes[i])
        values[i, 0] -= levels[level, 0]
        for j in range(1, values.shape[1]):
            values[i, j] -= levels[level, j]


@kernel
def _add_to_cells(rows: Ints, columns: Ints, start: int, masses: Floats, table: Floats) -> None:
    for i in range(len(rows)):
        table[rows[i], start + columns[i]] += masses[i]


@kernel
def _nests(fine: Ints, coarse: Ints, found: Ints) -> bool:
    for i in range(len(fine)):
        if found[fine[i]] >= 0 and found[fine[i]] != coarse[i]:
            return False
        found[fine[i]] = coarse[i]
    return True


@kernel
def _peel(codes: Ints, sizes: Ints, repeated: Bools, alone: Bools) -> None:
    # The sum of the numbers of a level's rows is the number of its last one.
    totals, stack, depth = np.zeros(len(sizes), np.int64), np.empty(len(sizes), np.int64), 0
    for i in range(len(codes)):
        for level in codes[i]:
            totals[level] += i
            if sizes[level] == 1:
                stack[depth], depth = level, depth + 1
    while depth:
        depth -= 1
        i = totals[stack[depth]]
        if sizes[stack[depth]] == 1 and not repeated[i]:
            alone[i] = True
            for level in codes[i]:
                sizes[level], totals[level] = sizes[level] - 1, totals[level] - i
                if sizes[level] == 1:
                    stack[depth], depth = level, depth + 1
