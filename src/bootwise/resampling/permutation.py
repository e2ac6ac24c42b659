"""Permutation tests of any estimator. A group's statistic is T(w) at weights of 0 and 1.

A difference is divided by its standard error in each permutation. The test stays exact if the
groups are exchangeable, and in large samples it also holds its level if they share only the
statistic's value (Chung and Romano 2013).
"""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.engine.blocks import Block, block_size
from bootwise.engine.jit import simd_kernel
from bootwise.engine.run import Run
from bootwise.engine.threads import one_blas_thread
from bootwise.estimators.base import Estimator
from bootwise.estimators.statistics.sums import Sums
from bootwise.resampling.influence import linear_part
from bootwise.resampling.replicates import check_replicates, evaluate
from bootwise.resampling.shuffles import Shuffles

# A function's influence values cost an evaluation for each unit, as `jackknife` allows.
MOST_UNITS = 20_000
_EPSILON = np.finfo(float).eps


@simd_kernel
def _masked_sums(labels: np.ndarray, g: np.uint8, values: Floats) -> tuple[float, float]:
    total, squares = 0.0, 0.0
    for i in range(len(labels)):
        value = values[i]
        value = value if labels[i] == g else 0.0
        total += value
        squares += value * value
    return total, squares


@simd_kernel
def _group_sums(labels: np.ndarray, terms: Floats, which: Ints, out: Floats) -> None:
    """Into (b, groups, d) ``out``, the sums of ``which`` of the (d, units) ``terms``."""
    for b in range(len(labels)):
        for g in range(out.shape[1]):
            for j in which:
                out[b, g, j] = _masked_sums(labels[b], np.uint8(g), terms[j])[0]


@simd_kernel
def _add_slopes(labels: np.ndarray, terms: Floats, factors: Floats, slopes: Floats) -> None:
    if len(factors) == 2:  # a choice of two vectorises, and a look-up does not
        first, second = factors[0], factors[1]
        for i in range(len(labels)):
            slopes[i] += terms[i] * (second if labels[i] else first)
    else:
        for i in range(len(labels)):
            slopes[i] += terms[i] * factors[labels[i]]


@simd_kernel
def _matched_variance(labels: np.ndarray, slopes: Floats, bounds: Ints) -> float:
    n, total, squares = len(bounds) - 1, 0.0, 0.0
    for s in range(n):
        gap = 0.0
        for i in range(bounds[s], bounds[s + 1]):
            gap += slopes[i] * (2.0 * labels[i] - 1.0)
        total, squares = total + gap, squares + gap * gap
    return max(squares - total * total / n, 0.0) * n / (n - 1)


@simd_kernel
def _variances(
    labels: np.ndarray,
    terms: Floats,
    factors: Floats,
    bounds: Ints,
    counts: Ints,
    n_strata: int,
    n_matched: int,
    out: Floats,
) -> None:
    """Into (b, groups + 1) ``out``: each group's variance from the strata, and then that of the
    second group less the first from the matched sets.

    Unit i of group g has the slope Σⱼ ``factors[b, g, j] * terms[b, j, i]``. One set of ``terms``
    may serve every b.
    """
    slopes = np.empty(labels.shape[1])
    for b in range(len(labels)):
        own = labels[b]
        slopes[:] = 0.0
        for j in range(terms.shape[1]):
            _add_slopes(own, terms[min(b, len(terms) - 1), j], factors[b, :, j], slopes)
        for s in range(n_strata):
            low, high = bounds[s], bounds[s + 1]
            for g in range(counts.shape[1]):
                n = counts[s, g]
                if n > 1:
                    total, squares = _masked_sums(own[low:high], np.uint8(g), slopes[low:high])
                    out[b, g] += max(squares - total * total / n, 0.0) * n / (n - 1)
        if n_matched > 1:
            out[b, -1] = _matched_variance(own, slopes, bounds[n_strata : n_strata + n_matched + 1])


class _InGroups:
    """One statistic in each group, with its variances if it is to be ``studentized``.

    With no known derivatives, a unit's influence is the jackknife's in all the groups together.
    """

    def __init__(self, part: Estimator, shuffles: Shuffles, studentize: bool | None, run: Run):
        self.part, self.shuffles, n = part, shuffles, part.units.n_units
        self.pooled: Floats | None = None
        self.studentized = studentize is not False and not part.extreme
        if self.studentized and not isinstance(part, Sums) and part.slopes is None:
            self.studentized = bool(studentize) or n <= MOST_UNITS
            self.pooled = linear_part(part, run, n).slopes if self.studentized else None
        if isinstance(part, Sums):
            self._varies = np.flatnonzero((part.terms != part.terms[:, :1]).any(axis=1))

    def __call__(self, labels: np.ndarray) -> Floats:
        """Of shape (b, k, 2 × groups + 1): the statistic by group, and then `_variances`."""
        part, n_groups, size = self.part, self.shuffles.n_groups, len(labels)
        out = np.zeros((size, len(part.names), 2 * n_groups + 1))
        if isinstance(part, Sums):
            sums = np.tile(
                np.outer(self.shuffles.counts.sum(axis=0), part.terms[:, 0]), (size, 1, 1)
            )
            _group_sums(labels, part.terms, self._varies, sums)
            flat = sums.reshape(size * n_groups, -1)
            out[:, 0, :n_groups] = part.of_sums(flat).reshape(size, n_groups)
            if self.studentized:
                factors = part.derivatives(flat).reshape(sums.shape)
                out[:, 0, n_groups:] = self._spread(labels, part.terms[None], factors)
            return out
        exact = self.studentized and self.pooled is None
        slopes, masses = np.zeros((size * exact, *out.shape[1:2], labels.shape[1])), []
        for g in range(n_groups):
            weights = (labels == g).astype(float)
            out[:, :, g] = part.at(weights)
            if exact:
                slopes += weights[:, None] * part.gradient(weights)  # type: ignore[operator]
            elif self.studentized:
                own = part.units.masses
                masses.append(weights.mean(axis=1) if own is None else weights @ own / own.sum())
        factors = np.ones((size, n_groups)) if not masses else 1 / np.column_stack(masses)
        for j in range(len(part.names) * self.studentized):
            terms = slopes[:, j, None] if self.pooled is None else self.pooled[None, j, None]
            out[:, j, n_groups:] = self._spread(labels, terms, factors[:, :, None])
        return out

    def _spread(self, labels: np.ndarray, terms: Floats, factors: Floats) -> Floats:
        own, out = self.shuffles, np.zeros((len(labels), self.shuffles.n_groups + 1))
        terms, factors = np.ascontiguousarray(terms), np.ascontiguousarray(factors)
        _variances(labels, terms, factors, own.bounds, own.counts, own.n_strata, own.n_matched, out)
        return out


@dataclass(frozen=True, eq=False)
class Permuted:
    """The data's dealing in row 0, and then the others: all of them if ``exact``.

    ``values`` are the (1 + B, k, groups) statistics, ``variances`` those of `_variances`, and
    ``centres`` the (k, groups) statistics at the mean weights, less the pooled one. Those are 0
    unless the groups' shares differ between sets.
    """

    values: Floats
    variances: Floats
    centres: Floats
    studentized: tuple[bool, ...]
    shuffles: Shuffles
    exact: bool

    def differences(self, resolution: float) -> tuple[Floats, Floats, Floats]:
        """The second group less the first, its distance from the centre, and the data's t.

        The first two are (1 + B, k). Each row is rescaled to the standard error of row 0, so that
        the order is that of t.
        """
        centre = self.centres[:, 1] - self.centres[:, 0]
        raw = self.values[..., 1] - self.values[..., 0]
        slack, share = self._rounding(raw - centre, resolution)
        gaps = np.where(np.abs(raw - centre) <= slack, 0, raw - centre)
        se = np.sqrt(self.variances.sum(axis=-1) + self._least_variance(gaps))
        growth = se[0] / se
        slack = (slack + share * np.abs(gaps)) * growth
        law = tied(gaps * growth, slack, gaps[0])
        t = np.where(self.variances[0].any(axis=-1), gaps[0] / se[0], np.nan)
        return (
            np.where(law == law[0], raw[0], centre + law),
            tied(np.abs(law), slack, np.abs(law[0])),
            t,
        )

    def ratios(self, resolution: float) -> Floats:
        """The second group over the first, (1 + B, k)."""
        ratios = self.values[..., 1] / self.values[..., 0]
        share = self._rounding(ratios, resolution)[1]
        return tied(ratios, 2 * share * np.abs(ratios[0]), ratios[0])

    def dispersions(self, resolution: float) -> Floats:
        """Σ wᵍ(Tᵍ − T̄)², (1 + B, k), with w the inverse variances, or else the groups' sizes."""
        gaps = self.values - self.centres - self.values[0, :, :1]
        ranges = np.ptp(gaps, axis=-1)
        slack, share = self._rounding(ranges, resolution)
        weights = 1 / (self.variances[..., :-1] + self._least_variance(ranges)[:, None])
        by_size = ~np.array(self.studentized) | (self.shuffles.n_matched > 0)
        weights[:, by_size] = self.shuffles.counts.sum(axis=0)
        gaps -= (weights * gaps).sum(axis=-1, keepdims=True) / weights.sum(axis=-1, keepdims=True)
        found = np.where(ranges <= slack, 0, (weights * gaps**2).sum(axis=-1))
        return tied(found, 4 * found * (share + slack / np.maximum(ranges, 1e-300)), found[0])

    def _rounding(self, gaps: Floats, resolution: float) -> tuple[Floats, float]:
        """How far rounding can move a gap of 0, and by what share it can move any other.

        A sum of n terms may lose n roundings, and the data themselves have a ``resolution``: a
        double's spacing at their largest value, over their range.
        """
        share = _EPSILON * (256 + 16 * len(self.shuffles.labels)) + 16 * resolution
        typical = np.nan_to_num(np.nanmean(np.abs(gaps), axis=0))
        return 4 * _EPSILON * np.abs(self.values[0]).max(axis=-1) + share * typical, share

    @staticmethod
    def _least_variance(gaps: Floats) -> Floats:
        """Negligible beside any true variance. It orders dealings that have none by their gaps."""
        return np.maximum((1e-7 * np.nanmean(np.abs(gaps), axis=0)) ** 2, 1e-300)


def tied(values: Floats, slack: Floats, observed: Floats) -> Floats:
    """``values``, with those within ``slack`` of the ``observed`` ones made equal to them."""
    return np.where(np.abs(values - observed) <= slack, observed, values)


def _block_size(estimator: Estimator, total: int, n_groups: int) -> int:
    """A block costs a few hundred microseconds in Python, so it is kept long."""
    units, k = estimator.units, len(estimator.names)
    if not estimator.compiled:
        return estimator.block_size(total)
    sums = [len(part.terms) for part in estimator.parts if isinstance(part, Sums)]
    held = 4 * units.n_units + 64 * n_groups * max(sums, default=0) ** 2
    if len(sums) < k:  # the others take weights as doubles
        held += 256 * len(units.unit_of_row)
    return block_size(total, seconds_each=2e-10 * units.n_units * k * n_groups, bytes_each=held)


def permute(
    estimator: Estimator,
    shuffles: Shuffles,
    total: int,
    studentize: bool | None,
    run: Run,
    stream: str,
) -> Permuted:
    """Every dealing if there are at most ``total``, and otherwise that many at random."""
    exact, n_groups = shuffles.count <= total, shuffles.n_groups
    total, k = int(shuffles.count) if exact else total, len(estimator.names)
    check_replicates(total, 3 * k * (2 * n_groups + 1))
    estimator.for_subsets()
    parts = [_InGroups(part, shuffles, studentize, run) for part in estimator.parts]

    def of_labels(labels: np.ndarray) -> Floats:
        return np.hstack([part(labels) for part in parts])

    def task(block: Block) -> Floats:
        return of_labels(shuffles.listed(block) if exact else shuffles.drawn(block))

    size = _block_size(estimator, total, n_groups)
    centres = np.zeros((k, n_groups))
    with np.errstate(all="ignore"), one_blas_thread():
        observed = of_labels(shuffles.labels[None])
        if np.ptp(shuffles.shares, axis=0).any() and estimator.real_weights:
            expected = np.repeat(shuffles.shares.T, np.diff(shuffles.bounds), axis=1)
            centres = np.nan_to_num(estimator.at(expected) - estimator.estimate).T
    found = np.vstack([observed, evaluate(task, total, size, run, stream, estimator.holds_gil)])
    studentized = tuple(part.studentized for part in parts for _ in part.part.names)
    values, variances = found[..., :n_groups], found[..., n_groups:]
    return Permuted(values, variances, centres, studentized, shuffles, exact)
