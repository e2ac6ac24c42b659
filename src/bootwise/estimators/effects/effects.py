"""The hat matrix of absorbed effects: leverages, and its columns and blocks by cluster.

The notation is that of `elimination`.
"""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array, diags_array, hstack

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data.groups import Groups, members
from bootwise.engine.algebra import reciprocal, row_pieces, squared_lengths
from bootwise.engine.jit import simd_kernel
from bootwise.estimators.effects.elimination import Elimination
from bootwise.estimators.effects.schur import MOST_INVERTED
from bootwise.estimators.effects.tables import (
    Table,
    cross_table,
    parents,
    sums_by,
)

# Random projections that stand in for a root of S⁻ that is too large to form. With more
# rows their noise averages out, and fewer serve.
_PROBES, _PROBED_ROWS = (8, 48), 2.4e7
_MOST_CELLS = 4e6


class Effects(Elimination):
    """Rows hold the roots of their masses."""

    @property
    def is_exact(self) -> bool:
        """Whether `leverage`, `columns` and `coordinates` are exact, or from random projections."""
        return sum(factor.count for factor in self._others) <= MOST_INVERTED

    @cached_property
    def shares(self) -> Floats:
        """Each row's share of its level of the largest factor, which is its leverage on that."""
        return self.masses * self._inverse.take(self.factors[0].codes)

    @cached_property
    def leverage(self) -> Floats:
        """m (1/W + d̃ᵀS⁻d̃) of a row with its copies; d̃ is its row of D₂ less its level's mean."""
        if not self._others:
            return self.shares
        if not self.is_exact:
            leverage = self.shares + (1 - self.shares) * self._sketch[1]
            return np.where(self.singletons, 1, leverage)
        first, root = self.factors[0].codes, self._schur.root
        inverse, places, shares = root @ root.T, self._places, self._shares
        own = sum(inverse.take(a * len(inverse) + b) for a in places for b in places)
        if isinstance(shares, np.ndarray):
            products = shares @ inverse
            towards = sum(products.take(first * len(inverse) + codes) for codes in places)
        else:
            towards, parts = np.zeros(len(first)), (shares.indptr, shares.indices, shares.data)
            for codes in places:
                _add_products(*parts, inverse, first, codes, towards)
        centre = np.bincount(first, self.shares * towards).take(first)
        return np.clip(self.shares + self.masses * (own - 2 * towards + centre), 0, 1)

    def variances(self, weights: list[csr_array]) -> Floats:
        """dᵀ(DᵀMD)⁻d for each row d of ``weights`` on the levels."""
        found = (weights[0] * weights[0]) @ self._inverse
        for rows in row_pieces(len(found)) if self._others else ():
            rest = hstack([own[rows] for own in weights[1:]]) - weights[0][rows] @ self._shares
            found[rows] += squared_lengths(rest @ self._root)
        return found

    def nested_in(self, cluster: Groups) -> list[bool]:
        """For each factor, whether each of its levels lies within one cluster."""
        return [parents(factor, cluster) is not None for factor in self.factors]

    def columns(self, largest: bool = True) -> Floats:
        """An orthonormal basis of √M D; without ``largest``, of what √M D₁ leaves of it."""
        first, parts = self.factors[0], [np.empty((len(self.masses), 0))]
        if self._others:
            parts.append(self.fitted([-(self._shares @ self._root), *self._by_factor(self._root)]))
        if largest:
            parts.append(np.diag(np.sqrt(self._inverse))[first.codes])
        return self._roots[:, None] * np.hstack(parts)

    def local_columns(self, cluster: Groups) -> Floats:
        """Those of a largest factor that is nested: column j holds each cluster's j-th level."""
        first = self.factors[0]
        order, starts, sizes = members(np.asarray(parents(first, cluster)))
        places = np.empty_like(order)
        places[order] = np.arange(first.count) - np.repeat(starts, sizes)
        n = len(self.masses)
        check_size("the levels of a cluster", 10 * n * sizes.max(), "use the default method")
        columns = np.zeros((n, sizes.max()))
        columns[np.arange(n), places[first.codes]] = np.sqrt(self.shares)
        return columns

    def coordinates(self, cluster: Groups, column: Floats, rough: bool = False) -> list[Table]:
        """Each cluster's part of ``column`` on those `columns`, in tables of a row a cluster.

        A table of zeros is left out, as for nested levels and a column orthogonal to them. A
        ``rough`` table of very many cells has random projections of its columns.
        """
        first, values, found = self.factors[0], column * self._roots, []
        table = cross_table(cluster, self._others, values) if self._others else None
        on_levels = sums_by(first, self._roots, column[:, None])[:, 0] ** 2 @ self._inverse
        if on_levels > 1e-20 * (column @ column) or parents(first, cluster) is None:
            cells = cross_table(cluster, (first,), values)
            roots = np.sqrt(self._inverse)
            found.append(
                cells * roots if isinstance(cells, np.ndarray) else cells @ diags_array(roots)
            )
            table = None if table is None else table - cells @ self._shares
        if table is None:
            return found
        root, count = self._root, _PROBES[1]
        if rough and root.shape[1] > 2 * count and cluster.count * root.shape[1] > _MOST_CELLS:
            root = (
                root @ np.random.default_rng(0).choice([-1, 1], (root.shape[1], count)) / count**0.5
            )
        return [*found, table @ root]

    @property
    def _places(self) -> list[Ints]:
        """The rows' levels of each other factor, as rows of S."""
        return [own.codes + at for own, at in zip(self._others, self._starts, strict=False)]

    @cached_property
    def _roots(self) -> Floats:
        return np.sqrt(self.masses)

    @property
    def _root(self) -> Floats:
        return self._schur.root if self.is_exact else self._sketch[0]

    @cached_property
    def _sketch(self) -> tuple[Floats, Floats]:
        """A random root of S⁻, and the share that D₂ fits of what D₁ leaves of each row.

        Both come from fits to random signs (Kline, Saggio and Sølvsten 2020). The share is shrunk
        so that 1 / (1 − share) is unbiased.
        """
        rng, n = np.random.default_rng(0), len(self.masses)
        count, largest = int(np.clip(_PROBED_ROWS / n, *_PROBES)), self.largest
        roots, fitted, left = [], np.zeros(n), np.zeros(n)
        for _ in range(count):
            signs = 2 * rng.integers(2, size=(n, 1), dtype=np.int8) - 1
            effects = self.solve(probe := largest.residuals(signs / self._roots[:, None]))
            roots.append(np.vstack(effects[1:]))
            fit = self.fitted(effects)[:, 0]
            left += (probe[:, 0] - fit) ** 2
            fitted += fit**2 * (1 - 2 / count)
        return np.hstack(roots) / np.sqrt(count), fitted * reciprocal(fitted + left)


@simd_kernel
def _add_products(
    starts: Ints,
    indices: Ints,
    data: Floats,
    matrix: Floats,
    rows: Ints,
    columns: Ints,
    out: Floats,
) -> None:
    """``out += (A @ matrix)[rows, columns]``, for A in sparse rows and a symmetric ``matrix``."""
    for i in range(len(rows)):
        line, total = matrix[columns[i]], 0.0
        for at in range(starts[rows[i]], starts[rows[i] + 1]):
            total += data[at] * line[indices[at]]
        out[i] += total
