"""The default analysis: population eigenvalues and shares with limits, and what stands clear."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.estimators.pca.curve import Tabulated
from bootwise.estimators.pca.decompose import Decomposition, principal_axes
from bootwise.estimators.pca.lengths import Lengths
from bootwise.estimators.pca.limits import AT_95, RESOLVED, SCORES, TiedGroups, lower_and_upper
from bootwise.estimators.pca.moments import ScoreMoments, gaps
from bootwise.estimators.pca.separation import separation_pvalues
from bootwise.estimators.pca.tuning import TUNING, Tuning
from bootwise.estimators.pca.weighting import Weighting

LEVEL = 0.05


@dataclass(frozen=True, eq=False)
class Component:
    """Component ``k`` of ``moments``, with the groups that it may be tied to.

    The limits allow for any of the groups. The estimate, the label and the overlap take the
    first ``n_separated`` components as distinct from the rest.
    """

    moments: ScoreMoments
    k: int
    n_separated: int

    @cached_property
    def below(self) -> TiedGroups:
        return TiedGroups.of(self.moments, self.k, 1)

    @cached_property
    def above(self) -> TiedGroups:
        return TiedGroups.of(self.moments, self.k, -1)

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        """Where the largest plausible group stands in `below` and in `above`, at a few levels.

        Averages over them shade from tied to distinct as the evidence grows. The last is the
        strictest, and the only one for a component that may be noise.
        """
        below, above, k, clear = self.below, self.above, self.k, self.n_separated
        if k < clear:
            z = np.linspace(0, RESOLVED, 8)
            return below.largest(z, clear - k), above.largest(z)
        z = np.array([RESOLVED])
        return below.largest(z), above.largest(z, k + 1 - clear)

    @property
    def tied_below(self) -> int:
        """How many of the following eigenvalues cannot be told from this one."""
        return int(self.below.size[self._groups[0][-1]]) - 1

    @property
    def label(self) -> str:
        if self.k >= self.n_separated:
            return "bulk"
        return "tied" if np.any(self._groups) else "clear"

    @property
    def estimate(self) -> float:
        """The population eigenvalue, with the push of the ties on both sides taken out."""
        below, above = self._groups
        # A tie only ever lowers the level; where it seems not to, the group ends in a tiny gap.
        level = np.maximum.accumulate(self.below.level[::-1])[::-1]
        level = level[below] * np.exp(self.above.offset[above])
        return float(np.maximum(level, self.below.pooled[below]).mean())

    def limits(self, share: bool) -> tuple[Floats, Floats]:
        """The lower and upper limits at `SCORES`."""
        return lower_and_upper(self.below, self.above, share)

    @property
    def overlap(self) -> float:
        """The squared cosine between the sample direction and the population's.

        It is a / (a + Σⱼ κⱼ λ λⱼ / (λ − λⱼ)² / n), where a is 1 plus the push from below.
        """
        moments, k = self.moments, self.k
        values, kurtosis = moments.values, moments.kurtosis[k] / moments.df
        distance = gaps(values[k], values)
        push = kurtosis[k + 1 :] @ (values / distance)[k + 1 :]
        stray = np.delete(kurtosis * values * values[k] / distance**2, k).sum()
        # Within a tie of m the direction is arbitrary, and the squared cosine averages 1/m.
        tied = self.below.size[self._groups[0]] + self.above.size[self._groups[1]] - 1
        return float(np.minimum((1 + push) / (1 + push + stray), 1 / tied).mean())


class Spectrum:
    """The default's estimate of the population spectrum behind a ``sample``, in its units."""

    def __init__(self, sample: Decomposition, tuning: Tuning = TUNING) -> None:
        self.sample, self.tuning = sample, tuning
        self.plain = self.balanced = ScoreMoments(sample, sample, tuning)
        self.lengths = Lengths.of(sample, self.plain.dimension, tuning)
        if self.lengths.unequal:
            rows = self.lengths.balance(sample.rows)
            axes = Decomposition.of(rows, sample.weighting, sample.correlation, sample.rank)
            self.balanced = ScoreMoments(sample, axes, tuning)
        self.pvalues = separation_pvalues(self.balanced)
        if self.lengths.unequal and self.lengths.skewed:  # balancing them can fake a component
            self.pvalues = np.maximum(self.pvalues, separation_pvalues(self.plain))
        self.n_separated = int(np.count_nonzero(self.pvalues < LEVEL))

    def components(self, count: int) -> list[Component]:
        """The leading components: of the rows as they are, until long rows get in the way."""
        first = count
        if self.balanced is not self.plain:
            first = next(filter(self._needs_balance, range(count)), count)
        return [
            Component(self.plain if k < first else self.balanced, k, self.n_separated)
            for k in range(count)
        ]

    def _needs_balance(self, k: int) -> bool:
        """Whether the eigenvalue that the longest row would make rivals component ``k``."""
        moments = self.balanced
        rest = moments.scores[:, k + 1 + self.tuning.next_few :]
        longest = np.einsum("ij,ij->i", rest, rest).max() / moments.df
        if longest < self.tuning.long_row * moments.variances[k]:
            return False
        # Long rows that agree on a direction are a component, which balancing would understate.
        held_out = _held_out_variance(self.plain.scores[:, k:], self.sample.weighting)
        return held_out < moments.variances[k]

    def curve(self, components: list[Component], share: bool) -> Tabulated:
        """The limits of the eigenvalues or of their shares. At score 0 they are the estimates."""
        trace, dimension = self.plain.trace, self.plain.dimension
        # The trace of a correlation matrix is known, so its eigenvalues are shares of it.
        bounded = share or self.sample.correlation
        lower, upper = np.stack([c.limits(bounded) for c in components], axis=1)
        estimate = np.minimum.accumulate([c.estimate for c in components])
        estimate /= trace if bounded else 1
        floor, ceiling = np.zeros(len(components)), np.full(len(components), np.inf)
        if bounded:
            floor[0], ceiling = (1 - 1e-12) / dimension, 1 / np.arange(1, len(components) + 1)
        lower, upper = (np.clip(side.T, floor, ceiling).T for side in (lower, upper))
        upper = np.minimum.accumulate(upper, axis=0)
        estimate = np.clip(estimate, floor, np.minimum(upper[:, AT_95], ceiling))[:, None]
        table = [
            np.minimum(lower, estimate)[:, :0:-1],
            estimate,
            np.maximum(upper, estimate)[:, 1:],
        ]
        curve = Tabulated(np.r_[-SCORES[:0:-1], SCORES], np.hstack(table), floor, ceiling)
        return curve.times(self.sample.rows.shape[1] if bounded and not share else 1)

    def root(self, components: list[Component], share: bool) -> Floats:
        """A root of the first-order covariance of the log eigenvalues, or of their log shares."""
        influence = [c.moments.influence @ c.below.gradient(share)[0] for c in components]
        return np.asarray(np.linalg.qr(self.sample.weighting.root(np.column_stack(influence)), "r"))


def _held_out_variance(scores: Floats, weighting: Weighting) -> float:
    """The variance along the top axis of the other half of the rows, less one standard error.

    The units are dealt into halves by turns, in order of length.
    """
    units, mass = weighting.units, weighting.sampling.mass
    order = np.argsort(units.per_unit(np.einsum("ij,ij->i", scores, scores)))
    first = np.empty(units.n_units)
    first[order] = np.diff(np.ceil(np.r_[0, units.observed[order].cumsum()] / 2))
    halves = units.per_row(np.array([first, units.observed - first]))
    halves *= 1 if mass is None else mass
    axes = [principal_axes(scores[w > 0] * np.sqrt(w[w > 0, None]), 1)[1][:, 0] for w in halves]
    squares = np.array([scores @ axes[1], scores @ axes[0]]) ** 2
    mean = np.vdot(halves, squares) / weighting.n
    variance = np.vdot(halves, (squares - mean) ** 2) / weighting.n
    return float(mean - np.sqrt(variance / weighting.effective_units))
