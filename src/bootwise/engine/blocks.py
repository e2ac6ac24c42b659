"""Blocks of replicates: the unit of randomness, of memory and of parallel work."""

from dataclasses import dataclass

import numpy as np

# Working memory of one block. A constant, so that draws never depend on the machine's state.
BLOCK_BYTES = 32 * 2**20
# A block is long enough to hide its dispatch, and short enough for Ctrl-C to act at once.
_SHORTEST, _LONGEST = 4e-4, 0.1
_PREFERRED_COUNT = 32


@dataclass(frozen=True)
class Block:
    """Replicates ``start`` to ``stop`` of the stream ``key``.

    A kernel takes ``counter.bits(key, b)`` as the key of replicate ``b``; Python code draws from
    `generator`.
    """

    key: np.uint64
    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def generator(self) -> np.random.Generator:
        """A generator that is the same whenever and wherever this block runs."""
        return np.random.default_rng([self.start, int(self.key)])


def block_size(total: int, *, seconds_each: float, bytes_each: float = 0, fewest: int = 1) -> int:
    """Replicates per block, from a rough cost model of one replicate.

    The costs must follow from the problem's shape and never from a clock or the number of
    workers, because the size of a block can affect the last bits of its results. A kernel that
    shares work between replicates asks for the ``fewest`` over which that pays.
    """
    size = min(
        max(total / _PREFERRED_COUNT, _SHORTEST / seconds_each, fewest), _LONGEST / seconds_each
    )
    size = min(size, BLOCK_BYTES / max(bytes_each, 1))
    return max(1, min(int(size), total))
