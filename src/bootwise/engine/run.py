"""One seeded run: draws root entropy once, and keys blocks of replicates from it."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from hashlib import blake2b
from numbers import Integral
from typing import TypeAlias, TypeVar

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_count
from bootwise.engine.blocks import Block
from bootwise.engine.progress import progress_bar
from bootwise.engine.workers import default_workers, run_blocks
from bootwise.errors import InputTypeError

T = TypeVar("T")
RNG: TypeAlias = (
    int
    | np.integer
    | np.random.Generator
    | np.random.BitGenerator
    | np.random.SeedSequence
    | np.random.RandomState
    | None
)
# Under 2**53, so that a seed survives JSON and spreadsheets' doubles.
_SEEDS = 10**15


@dataclass(frozen=True)
class Run:
    """The seed, workers and progress setting of one public call."""

    seed: int
    workers: int
    progress: bool | None

    @classmethod
    def start(cls, rng: RNG, workers: int | None = None, progress: bool | None = None) -> "Run":
        """Check the shared arguments. ``rng=run.seed`` repeats a run; a generator advances."""
        if isinstance(rng, Integral):
            seed = check_count("rng", rng, minimum=0)
        elif rng is None:
            seed = secrets.randbelow(_SEEDS)
        else:
            if isinstance(rng, np.random.RandomState):  # as `default_rng` does from NumPy 2.2 on
                rng = rng._bit_generator
            try:
                seed = int(np.random.default_rng(rng).integers(_SEEDS))
            except TypeError:
                raise InputTypeError(
                    f"rng must be a whole number, a numpy Generator or None, got {rng!r}"
                ) from None
        if workers is None or workers == -1:
            workers = default_workers()
        return cls(seed, check_count("workers", workers), progress)

    def key(self, stream: str) -> np.uint64:
        """The key of a named stream. Streams with different names are independent."""
        digest = blake2b(f"{self.seed}/{stream}".encode(), digest_size=8).digest()
        return np.uint64(int.from_bytes(digest, "little"))

    def generator(self, stream: str) -> np.random.Generator:
        """A generator for draws made outside any block."""
        return np.random.default_rng(int(self.key(stream)))

    def map(
        self,
        task: Callable[[Block], T],
        total: int,
        size: int,
        *,
        stream: str = "resampling",
        holds_gil: bool = False,
        first: int = 0,
    ) -> Iterator[T]:
        """Yield ``task(block)`` in order, for blocks of ``size`` from ``first`` up to ``total``.

        ``stream`` names both the random stream and the progress bar. A task that ``holds_gil``
        moves to processes if it proves slow; any other runs on threads.
        """
        key = self.key(stream)
        blocks = [Block(key, at, min(at + size, total)) for at in range(first, total, size)]
        with (
            progress_bar(stream, total, self.progress) as update,
            closing(run_blocks(task, blocks, self.workers, holds_gil)) as results,
        ):
            for block, result in zip(blocks, results, strict=True):
                update(block.stop)
                yield result

    def stack(
        self,
        task: Callable[[Block], Floats],
        total: int,
        size: int,
        *,
        stream: str = "resampling",
        holds_gil: bool = False,
    ) -> Floats:
        """As `map`, for a task that returns a row per replicate: all the rows in one array."""
        return np.concatenate(list(self.map(task, total, size, stream=stream, holds_gil=holds_gil)))
