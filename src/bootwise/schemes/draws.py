"""Kernels that fill a block of weights: row ``b`` of ``out`` is replicate ``first + b``."""

import math

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.counter import below, bits, uniform
from bootwise.engine.jit import kernel

_CHUNK = 1024
_POISSON_CDF = np.cumsum([math.exp(-1) / math.factorial(k) for k in range(18)])


@kernel
def multinomial_counts(key: np.uint64, first: int, n_draws: int, out: Floats) -> None:
    """How often each unit comes up in ``n_draws`` draws with replacement."""
    n = out.shape[1]
    picks = np.empty(_CHUNK, np.uint32)
    counts = np.empty(n, np.uint32)
    for b in range(out.shape[0]):
        stream = bits(key, first + b)
        for i in range(n):
            counts[i] = 0
        for at in range(0, n_draws, _CHUNK):
            size = min(_CHUNK, n_draws - at)
            for i in range(size):  # apart from the scatter, so that it vectorises
                picks[i] = below(stream, at + i, n)
            for i in range(size):
                counts[picks[i]] += 1
        for i in range(n):
            out[b, i] = counts[i]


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
