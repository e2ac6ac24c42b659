"""Kernels that draw a block of resamples: row ``b`` of ``out`` is replicate ``first + b``."""

import math

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.units import SEGMENT
from bootwise.engine.counter import below, bits, uniform
from bootwise.engine.jit import add_picked_rows, kernel

CHUNK = 1024
# Up to this many units, 32 bits make a draw, with a relative bias under 2**-16.
_NARROW = 2**16
_POISSON_CDF = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(18)])


@kernel
def _fill(stream: np.uint64, at: int, size: int, n: int, words: np.ndarray) -> None:
    """Draws ``at`` (even) to ``at + size`` from 0, ..., n - 1, packed two to a 64-bit word.

    They are made apart from their use, so that the loop vectorises.
    """
    half, low, bound = np.uint64(32), np.uint64(0xFFFFFFFF), np.uint64(np.uint32(n))
    if n > _NARROW:
        for i in range((size + 1) // 2):
            words[i] = below(stream, at + 2 * i, n) | (below(stream, at + 2 * i + 1, n) << half)
        return
    for i in range((size + 15) // 16 * 8):  # whole vectors, which cost less than a ragged end
        z = bits(stream, at // 2 + i)
        words[i] = (((z & low) * bound) >> half) | (((z >> half) * bound) & ~low)


@kernel
def tally(
    stream: np.uint64,
    n_draws: int,
    n: int,
    words: np.ndarray,
    picks: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count ``n_draws`` draws from n units. ``picks`` is the buffer ``words`` as 32-bit numbers."""
    for i in range(n):
        counts[i] = 0
    for at in range(0, n_draws, CHUNK):
        size = min(CHUNK, n_draws - at)
        _fill(stream, at, size, n, words)
        for i in range(size):
            counts[picks[i]] += 1


@kernel
def segment_counts(key: np.uint64, first: int, edges: Ints, draws: Ints, out: Floats) -> None:
    """Counts of ``draws[b, s]`` draws with replacement between ``edges[s]`` and the next."""
    words, counts = np.empty(CHUNK // 2, np.uint64), np.empty(SEGMENT, np.int32)
    picks = words.view(np.uint32)
    for b in range(out.shape[0]):
        for s in range(len(edges) - 1):
            low, n = np.uint64(edges[s]), edges[s + 1] - edges[s]
            tally(bits(bits(key, first + b), s), draws[b, s], n, words, picks, counts)
            for i in range(n):
                out[b, low + np.uint64(i)] = counts[i]


def segment_sums(
    key: np.uint64, first: int, edges: Ints, draws: Ints, slots: Ints, terms: Floats
) -> Floats:
    """The (d, n) ``terms`` summed under `segment_counts`, segment s into ``[b, slots[s]]``."""
    # A unit's terms are added several at once, from groups that fill a cache line at most.
    lanes = min(1 << max(len(terms) - 1, 0).bit_length(), 8)
    groups, rows = -(-len(terms) // lanes), min(SEGMENT, edges[-1])
    space = np.empty(groups * rows * lanes + 8)
    table = space[-space.ctypes.data // 8 % 8 :][: len(space) - 8].reshape(groups, rows, lanes)
    out = np.zeros((len(draws), slots[-1] + 1, groups, lanes))
    _add_drawn(key, first, edges, draws, slots, terms, table, out)
    return out.reshape(*out.shape[:2], groups * lanes)[:, :, : len(terms)]


@kernel
def _add_drawn(
    key: np.uint64,
    first: int,
    edges: Ints,
    draws: Ints,
    slots: Ints,
    terms: Floats,
    table: Floats,
    out: Floats,
) -> None:
    groups, _, lanes = table.shape
    words, streams = np.empty(CHUNK // 2, np.uint64), np.empty(len(out), np.uint64)
    picks = words.view(np.uint32)
    for s in range(len(edges) - 1):
        n = edges[s + 1] - edges[s]
        for j in range(groups * lanes):
            group, lane, term = j // lanes, j % lanes, min(j, len(terms) - 1)
            for i in range(n):
                table[group, i, lane] = terms[term, edges[s] + i]
        for b in range(len(out)):  # ahead of their use, so that no short sum waits for one
            streams[b] = bits(bits(key, first + b), s)
        for b in range(len(out)):
            for at in range(0, draws[b, s], CHUNK):
                size = min(CHUNK, draws[b, s] - at)
                _fill(streams[b], at, size, n, words)
                for group in range(groups):
                    add_picked_rows(table[group], picks, size, out[b, slots[s], group])


@kernel
def picks_with_replacement(
    key: np.uint64, first: int, bounds: Ints, sizes: Ints, out: Ints
) -> None:
    """``sizes[s]`` units from between ``bounds[s]`` and the next, one stratum after another."""
    words = np.empty(CHUNK // 2, np.uint64)
    picks = words.view(np.uint32)
    for b in range(out.shape[0]):
        done = 0
        for s in range(len(sizes)):
            stream, low = bits(bits(key, first + b), s), bounds[s]
            for at in range(0, sizes[s], CHUNK):
                size = min(CHUNK, sizes[s] - at)
                _fill(stream, at, size, bounds[s + 1] - low, words)
                for i in range(size):
                    out[b, np.uint64(done + i)] = low + picks[i]
                done += size


@kernel
def picks_without_replacement(
    key: np.uint64, first: int, bounds: Ints, sizes: Ints, out: Ints
) -> None:
    """As `picks_with_replacement`, by the first steps of a Fisher–Yates shuffle."""
    deck = np.empty(bounds[-1], np.int64)
    for i in range(len(deck)):
        deck[i] = i
    for b in range(out.shape[0]):
        stream, done = bits(key, first + b), 0
        for s in range(len(sizes)):
            for top in range(bounds[s], bounds[s] + sizes[s]):
                other = top + np.int64(below(stream, done, bounds[s + 1] - top))
                deck[top], deck[other] = deck[other], deck[top]
                out[b, done] = deck[top]
                done += 1


@kernel
def count_picks(picks: Ints, out: Floats) -> None:
    """Add to ``out`` how often each unit was picked."""
    for b in range(picks.shape[0]):
        for i in range(picks.shape[1]):
            out[b, picks[b, i]] += 1


@kernel
def poisson_counts(key: np.uint64, first: int, out: Floats) -> None:
    """Independent Poisson(1) counts."""
    for b in range(out.shape[0]):
        stream = bits(key, first + b)
        for i in range(out.shape[1]):
            u = uniform(stream, i)
            count = 0
            for k in range(len(_POISSON_CDF)):
                count += u > _POISSON_CDF[k]
            out[b, i] = count
