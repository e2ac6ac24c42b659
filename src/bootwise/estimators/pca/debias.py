"""The default analysis: population eigenvalues and shares with limits, and what stands clear."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.estimators.pca.curve import Tabulated
from bootwise.estimators.pca.decompose import decompose
from bootwise.estimators.pca.lengths import Lengths
from bootwise.estimators.pca.limits import RESOLVED, SCORES, Ties, lower_and_upper, ties_above
from bootwise.estimators.pca.moments import Moments, gaps
from bootwise.estimators.pca.separation import separation_pvalues

LEVEL = 0.05
# Rows are balanced for a component once one row's noise reaches this fraction of its variance,
# not counting the next few directions, where a long score is no sign of a long row.
_LONG_ROW, _NEXT_FEW = 0.2, 3
_NINETY_FIVE = int(np.searchsorted(SCORES, 1.95))


@dataclass(frozen=True, eq=False)
class Component:
    """Component ``k`` of ``moments``, with the groups that it may be tied to.

    The limits allow for any of the groups. The estimate, the label and the overlap take the
    first ``n_separated`` components as distinct from the rest.
    """

    moments: Moments
    k: int
    n_separated: int

    @cached_property
    def below(self) -> Ties:
        return Ties.of(self.moments, self.k, 1)

    @cached_property
    def above(self) -> list[Ties]:
        return ties_above(self.moments, self.k)

    @cached_property
    def _groups(self) -> tuple[Ints, Ints]:
        """Where the largest plausible group stands in `below` and in `above`, at a few levels.

        Averages over them shade from tied to distinct as the evidence grows. The last is the
        strictest, and the only one for a component that may be noise.
        """
        below, above, k, clear = self.below, self.above[0], self.k, self.n_separated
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
        level = level[below] * np.exp(self.above[0].offset[above])
        return float(np.maximum(level, self.below.pooled[below]).mean())

    def limits(self, share: bool) -> tuple[Floats, Floats]:
        """The lower and upper limits at `SCORES`."""
        return lower_and_upper(self.below, self.above, share)

    @property
    def overlap(self) -> float:
        """The squared cosine between the sample direction and the population's."""
        moments, k = self.moments, self.k
        values, kurtosis = moments.values, moments.kurtosis[k] / moments.df
        distance = gaps(values[k], values)
        push = kurtosis[k + 1 :] @ (values / distance)[k + 1 :]
        stray = np.delete(kurtosis * values * values[k] / distance**2, k).sum()
        # Within a tie of m the direction is arbitrary, and the squared cosine averages 1/m.
        tied = self.below.size[self._groups[0]] + self.above[0].size[self._groups[1]] - 1
        return float(np.minimum((1 + push) / (1 + push + stray), 1 / tied).mean())


class Analysis:
    """All that the default says of centred ``rows``, in their units."""

    def __init__(self, rows: Floats, correlation: bool) -> None:
        self.correlation = correlation
        self.plain = Moments(rows, decompose(rows), False, correlation)
        self.lengths = Lengths.of(self.plain.scores, self.plain.dimension)
        self.balanced = self.plain
        if self.lengths.unequal:
            components = decompose(self.lengths.balance(rows, correlation), self.plain.rank)
            self.balanced = Moments(rows, components, True, correlation)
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
        moments = self.balanced
        rest = moments.scores[:, k + 1 + _NEXT_FEW :]
        longest = np.einsum("ij,ij->i", rest, rest).max() / moments.df
        if longest < _LONG_ROW * moments.variances[k]:
            return False
        # Long rows that agree on a direction are a component, which balancing would understate.
        return _held_out_variance(self.plain.scores[:, k:]) < moments.variances[k]

    def curve(self, components: list[Component], share: bool) -> Tabulated:
        """The limits of the eigenvalues or of their shares. At score 0 they are the estimates."""
        trace, dimension = self.plain.trace, self.plain.dimension
        # The trace of a correlation matrix is known, so its eigenvalues are shares of it.
        bounded = share or self.correlation
        lower, upper = np.stack([c.limits(bounded) for c in components], axis=1)
        estimate = np.minimum.accumulate([c.estimate for c in components])
        estimate /= trace if bounded else 1
        floor, ceiling = np.zeros(len(components)), np.full(len(components), np.inf)
        if bounded:
            floor[0], ceiling = (1 - 1e-12) / dimension, 1 / np.arange(1, len(components) + 1)
        lower, upper = (np.clip(side.T, floor, ceiling).T for side in (lower, upper))
        upper = np.minimum.accumulate(upper, axis=0)
        estimate = np.clip(estimate, floor, np.minimum(upper[:, _NINETY_FIVE], ceiling))[:, None]
        table = [
            np.minimum(lower, estimate)[:, :0:-1],
            estimate,
            np.maximum(upper, estimate)[:, 1:],
        ]
        curve = Tabulated(np.r_[-SCORES[:0:-1], SCORES], np.hstack(table), floor, ceiling)
        return curve.times(self.plain.rows.shape[1] if bounded and not share else 1)

    def covariance(self, components: list[Component], share: bool) -> Floats:
        """(k, k): the first-order covariance of the logs of the eigenvalues or of their shares."""
        influence = np.array([c.moments.influence @ c.below.gradient(share)[0] for c in components])
        return influence @ influence.T / self.plain.df**2


def _held_out_variance(scores: Floats) -> float:
    """A cautious estimate of the variance along the top component, found on other rows."""
    order = np.argsort(np.einsum("ij,ij->i", scores, scores))
    halves = scores[order[::2]], scores[order[1::2]]
    directions = [decompose(half, rank=1).vectors[:, 0] for half in halves]
    squares = np.r_[halves[0] @ directions[1], halves[1] @ directions[0]] ** 2
    return float(squares.mean() - squares.std() / np.sqrt(len(squares)))
