"""The restricted wild cluster bootstrap, WCR (Cameron, Gelbach and Miller 2008).

To test a value, responses are rebuilt from the fit under that null, with each cluster's residuals
times a random multiplier v. An estimate with loadings a of length 1, which lies δ from the null,
has the restricted residuals r = e + δa. A replicate then moves by Σ vᵍ aᵍᵀrᵍ, and has the scores
vᵍ aᵍᵀrᵍ − Σₕ vʰ aᵍᵀHrʰ. Both are linear in δ, so five numbers give its t statistic under every
null (Roodman, MacKinnon, Nielsen and Webb 2019).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import iadd

import numpy as np
from scipy.special import chdtri

from bootwise.arrays import Floats
from bootwise.engine.algebra import unit_rows
from bootwise.engine.blocks import BLOCK_BYTES, Block
from bootwise.engine.counter import below, bits
from bootwise.engine.jit import kernel, simd_kernel
from bootwise.engine.run import Run
from bootwise.engine.threads import one_blas_thread
from bootwise.estimators.effects.tables import Table, dense, totals
from bootwise.estimators.linearisation import Linearisation
from bootwise.resampling.wild import WEBB
from bootwise.results.inverted import TIE, Inverted
from bootwise.results.uncertainty import HypothesisTest, Uncertainty
from bootwise.variance.cr import CR1

# Signs give fewer clusters under 512 distinct t statistics, so they get six values (Webb 2023).
_FEWEST_FOR_SIGNS = 10
# Multipliers in a block: few enough to stay in the cache, and for at least this many replicates.
_BLOCK, _FEWEST_IN_BLOCK = 2**16, 16
_WORTH_THREADS = 2**22


@dataclass(frozen=True)
class Multipliers:
    """``total`` draws for ``count`` clusters; if ``enumerated``, every pattern of signs.

    That is but for the data's own, and for the negatives, which give the same |t|.
    """

    count: int
    total: int
    enumerated: bool
    run: Run

    @classmethod
    def of(cls, count: int, total: int, run: Run) -> "Multipliers":
        if _FEWEST_FOR_SIGNS <= count <= (total + 1).bit_length():
            return cls(count, 2 ** (count - 1) - 1, True, run)
        return cls(count, total, False, run)

    def __str__(self) -> str:
        if self.enumerated:
            return f"all {2**self.count:,} patterns of signs"
        law = "Webb's six-point weights" if self.count < _FEWEST_FOR_SIGNS else "random signs"
        return f"{self.total:,} draws of {law}"

    def each(self, task: Callable[[Floats], Floats], width: int = 1) -> Floats:
        """``task`` of (count, b) multipliers, for all of them, joined on its last axis."""
        size = max(_BLOCK // self.count, _FEWEST_IN_BLOCK)
        size = max(min(size, BLOCK_BYTES // (8 * self.count * width)), 1)
        run = self.run if self.count * self.total > _WORTH_THREADS else replace(self.run, workers=1)
        with one_blas_thread():
            found = run.map(lambda block: task(self._draw(block)), self.total, size)
            return np.concatenate(list(found), axis=-1)

    def _draw(self, block: Block) -> Floats:
        out = np.empty((self.count, block.size))
        if self.count < _FEWEST_FOR_SIGNS:
            _choose(block.key, block.start, WEBB[0], out)
        else:
            _signs(block.key, block.start, self.enumerated, out)
        return out


class WildRestricted(Uncertainty):
    """Tests by that bootstrap, and the intervals that invert them. The errors are ``cr1``'s.

    ``transform`` takes the coordinates of the basis to the estimates.
    """

    def __init__(
        self, linear: Linearisation, transform: Floats, cr1: Uncertainty, multipliers: Multipliers
    ) -> None:
        self._linear, self._transform, self._cr1 = linear, transform, cr1
        self.estimate, self.se, self.bias = cr1.estimate, cr1.se, cr1.bias
        self._multipliers, (self._directions, lengths) = multipliers, unit_rows(transform)
        assert linear.cluster is not None
        self._cluster, self._residuals = linear.cluster, linear.scores[:, 0]
        # An error that is 0 whatever the responses, as of a cluster's own dummy, bounds nothing.
        self._least = 1e-10 * np.sqrt(np.mean(self._residuals**2))
        self._kept: dict[int, tuple[float, Floats]] = {}
        total, exact = multipliers.total, multipliers.enumerated
        inverted = Inverted(self.estimate, lengths * (self._least > 0), self._moments, total, exact)
        self.curves = {"inverted": inverted, **cr1.curves}

    @classmethod
    def of(cls, linear: Linearisation, multipliers: Multipliers) -> "WildRestricted":
        cr1 = CR1(linear)
        return cls(cr1.linear, linear.transform, cr1.uncertainty(), multipliers)

    def cov(self) -> Floats:
        return self._cr1.cov()

    def combined(self, matrix: Floats, estimate: Floats) -> "WildRestricted":
        cr1 = self._cr1.combined(matrix, estimate)
        return WildRestricted(self._linear, matrix @ self._transform, cr1, self._multipliers)

    def test(self, null: Floats) -> HypothesisTest:
        """Wald's statistic among its replicates under the joint null, as an F of that tail."""
        if (k := len(null)) == 1:
            share = min(2 * self.curves["inverted"].smaller_tail(null)[0], 1)
            return HypothesisTest(float(chdtri(1, share)), 1, np.inf)
        self._cr1.test(null)  # which refuses a singular covariance
        axes, triangle = np.linalg.qr(self._transform.T)
        gaps, loadings = (
            np.linalg.solve(triangle.T, self.estimate - null),
            self._linear.basis @ axes,
        )
        residuals = self._residuals + loadings @ gaps
        parts = [self._parts(own, residuals) for own in loadings.T]

        def wald(v: Floats) -> Floats:
            moves = np.array([own @ v for own, _ in parts]).T[..., None]
            scores = np.array([(own[:, None] * v - taken(v)).T for own, taken in parts])
            cov = (by_draw := scores.swapaxes(0, 1)) @ by_draw.mT
            return (moves.mT @ np.linalg.pinv(cov, hermitian=True) @ moves).ravel()

        observed = wald(np.ones((self._cluster.count, 1)))
        reached = np.count_nonzero(self._multipliers.each(wald, k) >= observed * (1 - TIE))
        share = (1 + reached) / (1 + self._multipliers.total)
        return HypothesisTest(float(chdtri(k, share) / k), k, np.inf)

    def _moments(self, j: int) -> tuple[float, Floats]:
        """As `Inverted` takes them. They are kept while they are few, and else drawn again."""
        if j in self._kept:
            return self._kept[j]
        loadings = self._linear.basis @ self._directions[j]
        scale = float(np.linalg.norm(totals(self._cluster, loadings * self._residuals)))
        if scale <= self._least:
            return 1.0, np.zeros((5, self._multipliers.total))
        parts = [self._parts(loadings, own) for own in (self._residuals / scale, loadings)]
        found = scale, self._multipliers.each(partial(_five_numbers, *parts[0], *parts[1]))
        if len(self._kept) * found[1].nbytes < BLOCK_BYTES:
            self._kept[j] = found
        return found

    def _parts(self, loadings: Floats, residuals: Floats) -> tuple[Floats, Callable]:
        """aᵍᵀrᵍ, and the map from multipliers to Σₕ vʰ aᵍᵀHrʰ."""
        hat, cluster = self._linear.hat, self._cluster
        tables = zip(*(hat.coordinates(cluster, own) for own in (loadings, residuals)), strict=True)
        # Effects nested in clusters have tables of rounding errors.
        pairs = [(left, right) for left, right in tables if abs(left).max() > 1e-12]
        sums = totals(self._cluster, loadings * residuals)
        if cluster.count**2 <= min(2 * sum(left.size for left, _ in pairs), BLOCK_BYTES // 8):
            return sums, partial(np.matmul, sum(dense(left @ right.T) for left, right in pairs))
        return sums, partial(_through, pairs)


def _through(pairs: list[tuple[Table, Table]], v: Floats) -> Floats:
    return reduce(iadd, (left @ (right.T @ v) for left, right in pairs))


def _five_numbers(
    first: Floats, first_taken: Callable, second: Floats, second_taken: Callable, v: Floats
) -> Floats:
    out = np.zeros((5, v.shape[1]))
    _add_up(v, first, first_taken(v), second, second_taken(v), *out)
    return out


@simd_kernel
def _add_up(
    v: Floats,
    first: Floats,
    first_taken: Floats,
    second: Floats,
    second_taken: Floats,
    n0: Floats,
    n1: Floats,
    q0: Floats,
    q1: Floats,
    q2: Floats,
) -> None:
    for g in range(len(v)):
        row, taken0, taken1, own0, own1 = v[g], first_taken[g], second_taken[g], first[g], second[g]
        for b in range(len(row)):
            n0[b] += row[b] * own0
            n1[b] += row[b] * own1
        for b in range(len(row)):
            score0, score1 = row[b] * own0 - taken0[b], row[b] * own1 - taken1[b]
            q0[b] += score0 * score0
            q1[b] += score0 * score1
            q2[b] += score1 * score1


@kernel
def _signs(key: np.uint64, first: int, enumerated: bool, out: Floats) -> None:
    """A bit for each cluster: of random words, or of the replicate's number from 1."""
    words = np.empty(out.shape[1], np.uint64)
    for g in range(len(out)):
        if g % 64 == 0:
            for b in range(len(words)):
                drawn = bits(bits(key, first + b), g)
                words[b] = np.uint64(first + b + 1) if enumerated else drawn
        row, bit = out[g], np.uint64(1) << np.uint64(g % 64)
        for b in range(len(words)):
            row[b] = -1.0 if words[b] & bit else 1.0


@kernel
def _choose(key: np.uint64, first: int, values: Floats, out: Floats) -> None:
    for b in range(out.shape[1]):
        stream = bits(key, first + b)
        for g in range(len(out)):
            out[g, b] = values[below(stream, g, len(values))]
