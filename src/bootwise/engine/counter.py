"""Counter-based random numbers for kernels.

Draw ``i`` of a stream is a pure function of the stream's key and ``i``: the SplitMix64 output
function (Steele, Lea and Flood 2014) of ``key + i * GOLDEN``. Loops over ``i`` therefore
vectorise, and any draw can be rebuilt without the ones before it.
"""

import numpy as np

from bootwise.engine.jit import kernel

GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def bits(key: np.uint64, i: int) -> np.uint64:
    """64 random bits. They also serve as the key of sub-stream ``i``, such as a replicate's."""
    z = np.uint64(key) + np.uint64(i + 1) * GOLDEN
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


@kernel
def uniform(key: np.uint64, i: int) -> float:
    """A uniform draw strictly inside (0, 1)."""
    return (float(np.int64(bits(key, i) >> np.uint64(12))) + 0.5) * 2.0**-52


@kernel
def below(key: np.uint64, i: int, n: int) -> np.uint64:
    """A uniform draw from 0, ..., n - 1 for n < 2**32, with a relative bias under n / 2**64."""
    z = bits(key, i)
    half = np.uint64(32)
    low = (z & np.uint64(0xFFFFFFFF)) * np.uint64(n)
    return ((z >> half) * np.uint64(n) + (low >> half)) >> half
