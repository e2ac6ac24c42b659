"""The ways to deal group labels among units: drawn at random, or listed one by one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import compact, members
from bootwise.engine.blocks import Block
from bootwise.engine.counter import below, bits
from bootwise.engine.jit import kernel

# From this size on, a set of two groups is dealt faster by coins than by Fisher and Yates.
_LARGE = 64


@kernel
def _toss(
    stream: np.uint64, ones: int, words: np.ndarray, draws: np.ndarray, out: np.ndarray
) -> None:
    """Toss a coin for each unit, then turn over random ones until exactly ``ones`` are 1.

    Every step treats the units alike, so each such set is equally likely. ``draws`` is the buffer
    ``words`` as bytes.
    """
    n, count = len(out), 0
    for i in range(n // 8 + 1):
        words[i] = bits(stream, i)
    threshold = np.uint8(min(256 * ones // n, 255))
    for i in range(n):
        out[i] = draws[i] < threshold
    for i in range(n):
        count += out[i]
    surplus, step = np.uint8(count > ones), n
    while count != ones:
        at, step = below(stream, step, n), step + 1
        if out[at] == surplus:
            out[at] = 1 - surplus
            count += -1 if surplus else 1


@kernel
def _deal(
    key: np.uint64, first: int, labels: np.ndarray, bounds: Ints, counts: Ints, out: np.ndarray
) -> None:
    words = np.empty(len(labels) // 8 + 1, np.uint64)
    draws = words.view(np.uint8)
    for b in range(len(out)):
        stream, own = bits(key, first + b), out[b]
        for s in range(len(counts)):
            low, high = bounds[s], bounds[s + 1]
            if high - low >= _LARGE and counts.shape[1] == 2:
                _toss(bits(stream, low), counts[s, 1], words, draws, own[low:high])
                continue
            own[low] = labels[low]
            for i in range(low + 1, high):
                other = np.uint64(low) + below(stream, i, i - low + 1)
                own[i] = own[other]
                own[other] = labels[i]


@kernel
def _unrank(first: int, bounds: Ints, counts: Ints, ways: Ints, out: np.ndarray) -> None:
    """Dealing number ``first + b``: a digit for each set, which ranks its labels as a word."""
    left = np.empty(counts.shape[1], np.int64)
    for b in range(len(out)):
        number = first + b
        for s in range(len(counts)):
            rank, number, words = number % ways[s], number // ways[s], ways[s]
            for g in range(len(left)):
                left[g] = counts[s, g]
            for i in range(bounds[s], bounds[s + 1]):
                g, rest = 0, bounds[s + 1] - i
                while rank >= words * left[g] // rest:
                    rank, g = rank - words * left[g] // rest, g + 1
                out[b, i], words = g, words * left[g] // rest
                left[g] -= 1


@dataclass(frozen=True, eq=False)
class Shuffles:
    """Units with a group's label each, which they exchange within sets that lie between ``bounds``.

    ``counts`` are the (sets, groups) units. The first ``n_strata`` sets are strata, in which each
    group has a spread of its own. The next ``n_matched`` are too small for that, as pairs are. Any
    others hold one group only.
    """

    labels: np.ndarray
    bounds: Ints
    counts: Ints
    n_strata: int
    n_matched: int

    @classmethod
    def of(cls, groups: Ints, strata: Ints | None, cluster: Ints | None) -> tuple["Shuffles", Ints]:
        """From the rows' codes; also returns the unit of each row.

        A unit is a row, or a cluster's rows in one group. A cluster that spans groups is a set.
        """
        n, n_groups = len(groups), int(groups.max()) + 1
        unit, sets = np.arange(n), np.zeros(n, np.int64) if strata is None else strata
        if cluster is not None:
            unit, used = compact(cluster * n_groups + groups, n_groups * (cluster.max() + 1))
            spans = used.reshape(-1, n_groups).sum(axis=1) > 1
            sets = np.where(spans[cluster], sets.max() + 1 + cluster, sets)
        row = np.empty(unit.max() + 1, np.int64)
        row[unit] = np.arange(n)
        labels, sets = groups[row], compact(sets[row], sets.max() + 1)[0]
        counts = np.bincount(sets * n_groups + labels, minlength=n_groups * (sets.max() + 1))
        counts = counts.reshape(-1, n_groups)
        kind = np.where((counts > 0).sum(axis=1) < 2, 2, (counts == 1).any(axis=1))
        by_kind = np.argsort(kind, kind="stable")
        order, starts, _ = members(np.argsort(by_kind)[sets])
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        sizes, bounds = np.bincount(kind, minlength=2), np.append(starts, len(order))
        own = cls(labels[order].astype(np.uint8), bounds, counts[by_kind], *sizes[:2].tolist())
        return own, place[unit]

    @property
    def n_groups(self) -> int:
        return self.counts.shape[1]

    @cached_property
    def _log_ways(self) -> Floats:
        return gammaln(np.diff(self.bounds) + 1) - gammaln(self.counts + 1).sum(axis=1)

    @cached_property
    def count(self) -> float:
        """How many dealings there are; inf if they could never be listed."""
        if self._log_ways.sum() > np.log(1e10):
            return np.inf
        return float(np.rint(np.exp(self._log_ways)).prod())

    @cached_property
    def shares(self) -> Floats:
        """The (sets, groups) chance of each label."""
        return self.counts / np.diff(self.bounds)[:, None]

    def drawn(self, block: Block) -> np.ndarray:
        """Random dealings, of shape (b, units)."""
        out = np.zeros((block.size, len(self.labels)), np.uint8)
        _deal(block.key, block.start, self.labels, self.bounds, self.counts, out)
        return out

    def listed(self, block: Block) -> np.ndarray:
        """Those of all the dealings that the block numbers."""
        out = np.empty((block.size, len(self.labels)), np.uint8)
        ways = np.rint(np.exp(self._log_ways)).astype(np.int64)
        _unrank(block.start, self.bounds, self.counts, ways, out)
        return out
