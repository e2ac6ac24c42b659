"""Block bootstraps for time series, and the choice of their length."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_count
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.engine.counter import below, bits, uniform
from bootwise.engine.jit import kernel
from bootwise.errors import OptionError
from bootwise.schemes.base import Scheme


@kernel
def _runs(
    key: np.uint64, first: int, bounds: Ints, length: float, wraps: bool, random: bool, out: Ints
) -> None:
    for b in range(out.shape[0]):
        stream, drawn = bits(key, first + b), 0
        for s in range(len(bounds) - 1):
            low, n = bounds[s], bounds[s + 1] - bounds[s]
            done = 0
            while done < n:
                start = np.int64(below(stream, drawn, n if wraps else n - int(length) + 1))
                run = int(length)
                if random:
                    run = 1 + int(np.log(uniform(stream, drawn + 1)) / np.log1p(-1 / length))
                run = min(run, n - done)
                for i in range(run):
                    at = start + i
                    out[b, np.uint64(low + done + i)] = low + (at if at < n else at - n)
                done += run
                drawn += 2


@dataclass(frozen=True)
class Blocks(Scheme):
    """Runs of ``length`` consecutive rows; left out, it is chosen from the series' memory.

    Each stratum is a series of its own, with its rows in the order given.
    """

    length: float | None = None
    wraps: ClassVar[bool] = True
    random: ClassVar[bool] = False
    refuses: ClassVar[dict[str, str]] = {
        "cluster": "whole clusters already keep their dependence; pass separate series as strata",
        "freq_weights": "repeated rows have no place in time; pass the series itself",
    }

    def __post_init__(self) -> None:
        if self.length is None:
            return
        if not self.random:
            check_count("length", self.length)
        elif not isinstance(self.length, Real) or not 1 <= self.length < np.inf:
            raise OptionError(
                f"length must be a number of at least 1, got {self.length!r}", option="length"
            )

    def picks(self, units: Units, block: Block) -> Ints:
        assert self.length is not None
        out = np.empty((block.size, units.n_units), dtype=np.int64)
        _runs(
            block.key, block.start, units.bounds, float(self.length), self.wraps, self.random, out
        )
        return out

    @property
    def _noise(self) -> float:
        """The variance estimate's own relative variance is this times length / n."""
        return 2 if self.random else 4 / 3

    def expansion(self, series: Iterable[Floats], n: int) -> tuple[float, float]:
        """What makes the bootstrap's standard error unbiased, and its degrees of freedom.

        Blocks lose the share memory / length of the variance at their ends, at most a half here,
        and length / n by centring on the sample's mean (Künsch 1989).
        """
        assert self.length is not None
        memory = max((_memory(own) for own in series), default=0.0)
        kept = (1 - np.clip(memory / self.length, 0, 0.5)) * (1 - self.length / n)
        return float(kept**-0.5), 2 * n / (self._noise * self.length)

    def best_length(self, series: Floats) -> int:
        """The length for the mean of ``series``.

        Short blocks lose the share memory / length of the variance, and long ones make it noisy.
        Politis and White (2004) balance the two for the variance's mean squared error; balancing
        them for the coverage of a 95% interval asks for longer blocks in a long series.
        """
        n, memory, noise = len(series), abs(_memory(series)), self._noise
        for_variance = (2 * memory**2 * n / noise) ** (1 / 3)
        for_coverage = np.sqrt(memory * n / (1.95 * noise))
        return int(np.clip(np.ceil(max(for_variance, for_coverage)), 1, max(n // 4, 1)))


class CircularBlocks(Blocks):
    """Blocks of one length on the series joined into a circle (Politis and Romano 1992)."""

    name = "circular-blocks"


class MovingBlocks(Blocks):
    """Blocks of one length that lie wholly inside the series (Künsch 1989)."""

    name = "moving-blocks"
    wraps = False


class StationaryBlocks(Blocks):
    """Blocks of geometric length with mean ``length`` (Politis and Romano 1994)."""

    name = "stationary-blocks"
    random = True


def _memory(series: Floats) -> float:
    """Σ|k|ρ(k) / Σρ(k), with Politis and White's flat-top window and bandwidth."""
    n, centred = len(series), series - series.mean()
    if not centred.any():
        return 0.0
    padded = 1 << (2 * n - 1).bit_length()
    power = np.abs(np.fft.rfft(centred / np.abs(centred).max(), padded)) ** 2
    covariances = np.fft.irfft(power, padded)[:n]
    quiet_run = max(5, int(np.ceil(np.sqrt(np.log10(n)))))
    correlations = covariances[1 : int(np.ceil(np.sqrt(n))) + 2 * quiet_run] / covariances[0]
    loud = np.abs(correlations) >= 2 * np.sqrt(np.log10(n) / n)
    last = next(lag for lag in range(len(loud) + 1) if not loud[lag : lag + quiet_run].any())
    width = 2 * max(last, 1)
    lags = np.arange(1, min(width, len(correlations)) + 1)
    tapered = np.minimum(1, 2 * (1 - lags / width)) * correlations[: len(lags)]
    return float(2 * lags @ tapered / max(1 + 2 * tapered.sum(), 0.05))
