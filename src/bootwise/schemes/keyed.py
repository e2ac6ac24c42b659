"""Sums under Poisson(1) weights that depend on nothing but a unit's key and the replicate.

One hash gives four draws of 16 bits, so the chances are multiples of 2**-16. They are chosen to
make the mean and variance exactly 1; the law is within 7e-5 of Poisson's in total variation.
"""

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.counter import bits
from bootwise.engine.interrupt import stop_if_abandoned
from bootwise.engine.jit import kernel, simd_kernel

# Of 65536 equally likely values, how many give the weight 0, 1, ..., 7.
CHANCES = (24109, 24109, 12057, 4017, 1004, 200, 34, 6)
_STEPS = (np.cumsum(CHANCES)[:-1] - 2**15).astype(np.int16)
# Replicates taken at once, so that their sums stay in the cache, and units likewise.
_TILE, _UNITS = 512, 4


@kernel
def _count(draws: np.ndarray, counts: np.ndarray) -> None:
    for i in range(len(draws)):
        count = 0
        for k in range(len(_STEPS)):
            count += draws[i] >= _STEPS[k]
        counts[i] = count


@simd_kernel
def _add(counts: np.ndarray, terms: Floats, sums: Floats) -> None:
    """Two terms at a time, which share the conversion of the counts."""
    for j in range(0, len(sums), 2):
        a0, a1, a2, a3 = terms[j, 0], terms[j, 1], terms[j, 2], terms[j, 3]
        b0, b1, b2, b3 = terms[j + 1, 0], terms[j + 1, 1], terms[j + 1, 2], terms[j + 1, 3]
        for i in range(_TILE):
            w0, w1 = float(counts[i]), float(counts[_TILE + i])
            w2, w3 = float(counts[2 * _TILE + i]), float(counts[3 * _TILE + i])
            sums[j, i] += w0 * a0 + w1 * a1 + w2 * a2 + w3 * a3
            sums[j + 1, i] += w0 * b0 + w1 * b1 + w2 * b2 + w3 * b3


@simd_kernel
def _tile_sums(keys: np.ndarray, terms: Floats, tile: int, sums: Floats) -> None:
    words, counts = np.empty(_UNITS * _TILE // 4, np.uint64), np.empty(_UNITS * _TILE, np.int16)
    draws, own, each = words.view(np.int16), np.zeros((len(sums), _UNITS)), _TILE // 4
    for at in range(0, len(keys), _UNITS):
        for u in range(_UNITS):
            key = keys[min(at + u, len(keys) - 1)]
            for i in range(each):
                words[u * each + i] = bits(key, tile * each + i)
            for j in range(len(terms)):
                own[j, u] = terms[j, at + u] if at + u < len(keys) else 0.0
        _count(draws, counts)
        _add(counts, own, sums)


def poisson_sums(keys: np.ndarray, terms: Floats, total: int) -> Floats:
    """The (d, units) ``terms`` summed in each of ``total`` replicates, of shape (d, total).

    ``keys`` are random 64-bit numbers; units with the same key have the same weights.
    """
    d, terms = len(terms), np.ascontiguousarray(terms)
    sums = np.zeros((-(-total // _TILE), d + d % 2, _TILE))
    for tile, own in enumerate(sums):
        stop_if_abandoned()
        _tile_sums(keys, terms, tile, own)
    return np.hstack(list(sums))[:d, :total]
