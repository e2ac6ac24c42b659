"""The kinds of random shock that rows can share, of which `Dependence` is a sum."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np
from scipy.linalg.lapack import dtbtrs

from bootwise.arrays import Floats, Ints
from bootwise.data.groups import Groups, crossed, members
from bootwise.data.sampling import Sampling
from bootwise.estimators.effects.tables import parents

# A mixture of autoregressions whose memories grow by this factor is close to any between them.
_SPACING = 3.0
_ALTERNATING = -0.6
# A memory that fits fewer times into all the series cannot be told from the coefficients.
_FEWEST_MEMORIES = 8
# A slope that rests on fewer clusters takes up its own variation, which residuals cannot show.
_FEWEST = 4


@dataclass(frozen=True, eq=False)
class Shock:
    """Row i gets ``loadings[i]`` times the value of ``cells[i]``, which is standard normal.

    A cell's value has the correlation ``links`` with that of the cell before it, as in an
    autoregression of order 1. Without ``links`` the cells are independent.
    """

    label: str
    cells: Ints
    count: int
    loadings: Floats | float = 1.0
    links: Floats | None = None

    @classmethod
    def by(cls, label: str, groups: Groups, loadings: Floats | float = 1.0) -> "Shock":
        return cls(label, groups.codes, groups.count, loadings / np.sqrt(np.mean(loadings**2)))

    def draw(self, rng: np.random.Generator) -> Floats:
        return self._spread(rng.standard_normal(self.count))

    def times(self, values: Floats) -> Floats:
        """The rows' covariance matrix times ``values``."""
        sums = np.bincount(self.cells, self.loadings * values, self.count).astype(float)
        if self.links is not None:
            sums = np.sqrt(1 - self.links**2) * _recursion(self.links, sums, backward=True)
        return self._spread(sums)

    def _spread(self, innovations: Floats) -> Floats:
        if self.links is not None:
            innovations = _recursion(self.links, np.sqrt(1 - self.links**2) * innovations)
        return self.loadings * innovations[self.cells]


def _recursion(links: Floats, values: Floats, backward: bool = False) -> Floats:
    """xₜ = linkₜ xₜ₋₁ + valueₜ, which is a bidiagonal system; or that system's transpose."""
    band = np.array([np.ones(len(links)), -np.roll(links, -1)])
    return dtbtrs(band, values, uplo="L", trans="T" if backward else "N")[0]


def effects(rows: Sampling) -> Iterator[Shock]:
    """One value for all the rows of a cluster."""
    ways = dict(rows.clusterings)
    if len(ways) == 2:
        ways["pair of clusters"] = crossed(list(ways.values()), labelled=False)
    for name, groups in ways.items():
        if groups.count < len(groups.codes):
            yield Shock.by(f"an effect of each {name}", groups)


def serial(rows: Sampling) -> Iterator[list[Shock]]:
    """For each series and each way to order it, shocks that can mimic any memory along it.

    With a time, the series are all the rows together, the clusters and the absorbed levels. Without
    one, they are the clusters and the absorbed levels within them, and any factor that cuts across
    the clusters may be the period. Failing one, the period is the order of the rows.
    """
    factors = rows.clusterings | rows.absorbed
    if rows.time:
        yield over_time(rows.time, "serial correlation over time")
        for name, series in factors.items():
            earlier = takewhile(name.__ne__, factors)
            if any(np.array_equal(factors[other].codes, series.codes) for other in earlier):
                continue
            yield along(series, _periods(rows.time), f"serial correlation within each {name}")
        return
    for name, cluster in rows.clusterings.items():
        inner = {n: own for n, own in factors.items() if parents(own, cluster) is not None}
        periods = {n: own.codes for n, own in factors.items() if n not in inner}
        finer = {n: own for n, own in inner.items() if own.count > cluster.count}
        for part, series in {name: cluster, **finer}.items():
            for order, period in (periods or {"the order of the rows": _ranks(series)}).items():
                yield along(series, period, f"serial correlation within each {part} along {order}")


def slopes(rows: Sampling, name: str, loadings: Floats) -> Iterator[Shock]:
    """A coefficient, which has those ``loadings`` on the rows, that varies by cluster or period."""
    for way, cluster in rows.clusterings.items():
        if spread_over(cluster, loadings):
            yield Shock.by(f"a slope of {name} that varies by {way}", cluster, loadings)
    if rows.time and spread_over(rows.time, loadings):
        for shock in over_time(rows.time, f"a slope of {name} that varies over time"):
            yield replace(shock, loadings=loadings / np.sqrt(np.mean(loadings**2)))


def spread_over(groups: Groups, loadings: Floats) -> bool:
    """Whether the groups are not single rows, and the ``loadings`` rest on enough of them."""
    sizes = np.bincount(groups.codes, loadings**2)
    return groups.count < len(loadings) and sizes.sum() ** 2 >= _FEWEST * (sizes @ sizes)


def over_time(time: Groups, label: str) -> list[Shock]:
    """`along` one series of all the rows."""
    return along(Groups(0 * time.codes, np.zeros(1)), _periods(time), label)


def _periods(time: Groups) -> Ints:
    """Each row's time, in whole multiples of the usual step."""
    steps = np.diff(time.levels)
    steps = np.clip(np.rint(steps / np.median(steps)), 1, time.count).astype(np.int64)
    return np.r_[0, steps.cumsum()][time.codes]


def along(series: Groups, period: Ints, label: str) -> list[Shock]:
    """Autoregressions from no memory to the series' whole length, and a trend of each series."""
    span = int(period.max()) + 1
    keys, cells = np.unique(series.codes * span + period, return_inverse=True)
    gaps, same = np.diff(keys, prepend=0), np.diff(keys // span, prepend=-1) == 0
    if not same.any():
        return []
    plain = Shock(label, cells, len(keys))
    longest = max(span * min(series.count / _FEWEST_MEMORIES, 1), 1)
    memories = _SPACING ** np.arange(np.log(longest) // np.log(_SPACING) + 1)
    rhos = [_ALTERNATING, *np.exp(-1 / memories)]
    shocks = [replace(plain, links=same * rho**gaps) for rho in rhos]
    if len(keys) < len(cells):
        shocks.append(plain)
    if series.count > 1:
        shocks.append(Shock.by(label, series, period - period.mean()))
    return shocks


def _ranks(series: Groups) -> Ints:
    """Each row's place among those of its series."""
    order, starts, _ = members(series.codes)
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - starts[series.codes[order]]
    return ranks
