"""Kernels that draw a block of resamples: row ``b`` of ``out`` is replicate ``first + b``."""

import math

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.counter import below, bits, uniform
from bootwise.engine.jit import kernel, simd_kernel

# Units are drawn in segments of at most this many, whose counts and data stay in the cache.
SEGMENT = 2048
_CHUNK = 1024
# Up to this many units, 32 bits make a draw, with a relative bias under 2**-16.
_NARROW = 2**16
_POISSON_CDF = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(18)])


@kernel
def _fill(stream: np.uint64, at: int, size: int, n: int, picks: np.ndarray) -> None:
    """Draws ``at`` (even) to ``at + size`` from 0, ..., n - 1; it may write one more."""
    if n > _NARROW:
        for i in range(size):
            picks[i] = below(stream, at + i, n)
        return
    half, bound = np.uint64(32), np.uint64(np.uint32(n))
    for i in range((size + 1) // 2):
        z = bits(stream, at // 2 + i)
        picks[2 * i] = ((z & np.uint64(0xFFFFFFFF)) * bound) >> half
        picks[2 * i + 1] = ((z >> half) * bound) >> half


@kernel
def _tally(stream: np.uint64, n_draws: int, n: int, picks: np.ndarray, counts: np.ndarray) -> None:
    for i in range(n):
        counts[i] = 0
    for at in range(0, n_draws, _CHUNK):
        size = min(_CHUNK, n_draws - at)
        _fill(stream, at, size, n, picks)  # apart from the scatter, so that it vectorises
        for i in range(size):
            counts[picks[i]] += 1


@kernel
def multinomial_counts(key: np.uint64, first: int, n_draws: int, out: Floats) -> None:
    """How often each unit comes up in ``n_draws`` draws with replacement."""
    n = out.shape[1]
    picks, counts = np.empty(_CHUNK, np.uint32), np.empty(n, np.int32)
    for b in range(out.shape[0]):
        _tally(bits(key, first + b), n_draws, n, picks, counts)
        for i in range(n):
            out[b, i] = counts[i]


@kernel
def segment_counts(key: np.uint64, first: int, edges: Ints, draws: Ints, out: Floats) -> None:
    """Counts of ``draws[b, s]`` draws with replacement between ``edges[s]`` and the next."""
    picks, counts = np.empty(_CHUNK, np.uint32), np.empty(SEGMENT, np.int32)
    for b in range(out.shape[0]):
        for s in range(len(edges) - 1):
            low, n = np.uint64(edges[s]), edges[s + 1] - edges[s]
            _tally(bits(bits(key, first + b), s), draws[b, s], n, picks, counts)
            for i in range(n):
                out[b, low + np.uint64(i)] = counts[i]


@simd_kernel
def segment_sums(
    key: np.uint64, first: int, edges: Ints, draws: Ints, slots: Ints, terms: Floats, out: Floats
) -> None:
    """Add to ``out[b, slots[s]]`` the (d, n) ``terms`` summed under `segment_counts`."""
    picks, counts = np.empty(_CHUNK, np.uint32), np.empty(SEGMENT, np.int32)
    for s in range(len(edges) - 1):
        low, n = np.uint64(edges[s]), edges[s + 1] - edges[s]
        for b in range(out.shape[0]):
            _tally(bits(bits(key, first + b), s), draws[b, s], n, picks, counts)
            for j in range(terms.shape[0]):
                total = 0.0
                for i in range(n):
                    total += counts[i] * terms[j, low + np.uint64(i)]
                out[b, slots[s], j] += total


@kernel
def picks_with_replacement(
    key: np.uint64, first: int, bounds: Ints, sizes: Ints, out: Ints
) -> None:
    """``sizes[s]`` units from between ``bounds[s]`` and the next, one stratum after another."""
    picks = np.empty(_CHUNK, np.uint32)
    for b in range(out.shape[0]):
        done = 0
        for s in range(len(sizes)):
            stream, low = bits(bits(key, first + b), s), bounds[s]
            for at in range(0, sizes[s], _CHUNK):
                size = min(_CHUNK, sizes[s] - at)
                _fill(stream, at, size, bounds[s + 1] - low, picks)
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


@kernel
def exponential_weights(key: np.uint64, first: int, out: Floats) -> None:
    """Independent Exponential(1) weights; divided by their sum they are Dirichlet(1, ..., 1)."""
    for b in range(out.shape[0]):
        stream = bits(key, first + b)
        for i in range(out.shape[1]):
            out[b, i] = -math.log(uniform(stream, i))
