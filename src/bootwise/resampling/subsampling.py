"""Resamples smaller than the data: their size, the rate that rescales them, and when they help."""

from dataclasses import replace

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import OptionError
from bootwise.estimators.base import Estimator
from bootwise.resampling.replicates import draw
from bootwise.results.bca import ties
from bootwise.schemes import Multinomial
from bootwise.schemes.subsets import Smaller

_SIZES, _DRAWS_PER_SIZE, _PROBES = 5, 500, 48


def rescaled(
    estimator: Estimator, scheme: Smaller, total: int, run: Run, stream: str, extreme: bool
) -> tuple[Smaller, Floats, str]:
    """The scheme with its size filled in, replicates on the scale of the estimate, and a note."""
    units = estimator.units
    n, kind = units.size, "clusters" if units.clustered else "rows"
    if scheme.m is None:
        scheme = replace(scheme, m=min(max(round(n ** (1 / 2 if extreme else 2 / 3)), 2), n - 1))
    elif scheme.m > n - (not scheme.replace):
        rule = "at most" if scheme.replace else "less than"
        raise OptionError(f"m must be {rule} the number of {kind}, {n}, got {scheme.m}", option="m")
    rates, source = _rates(estimator, scheme, run, extreme)
    errors = draw(estimator, scheme, total, run, stream) - estimator.estimate
    listed = ", ".join(dict.fromkeys(f"n^{rate:.2g}" for rate in rates))
    note = (
        f"Replicates use {scheme.sizes(units).sum()} of the {n} {kind}, and are rescaled to the "
        f"full sample at the rate {listed} ({source})."
    )
    return scheme, estimator.estimate + errors * scheme.ratio(units) ** rates, note


def _rates(estimator: Estimator, scheme: Smaller, run: Run, extreme: bool) -> tuple[Floats, str]:
    """The exponents of n at which the errors shrink, and where they come from."""
    if isinstance(scheme.rate, str):
        return np.nan_to_num(estimated_rates(estimator, scheme, run), nan=0.5), "estimated"
    if scheme.rate is not None:
        return np.array([scheme.rate], dtype=float), "as given"
    if estimator.compiled and not extreme:
        return np.array([0.5]), "the usual one"
    return _likely_rates(estimated_rates(estimator, scheme, run), extreme), "chosen from the data"


def estimated_rates(estimator: Estimator, scheme: Smaller, run: Run) -> Floats:
    """The slope of log spread on log size (Bertail, Politis and Romano 1999); NaN if unknown."""
    n = estimator.units.size
    sizes = np.unique(np.round(np.geomspace(max(n**0.35, 2), min(n / 4, n**0.75), _SIZES)))
    if n < 20:
        return np.full(len(estimator.names), np.nan)
    ratios, spreads = [], []
    for m in sizes:
        sized = replace(scheme, m=int(m))
        errors = draw(estimator, sized, _DRAWS_PER_SIZE, run, f"size {m:g}") - estimator.estimate
        ratios.append(sized.ratio(estimator.units))
        spreads.append(np.ma.filled(np.ma.masked_invalid(errors).std(axis=0), np.nan))
    x = np.log(ratios) - np.log(ratios).mean()
    with np.errstate(all="ignore"):
        rates = -(x @ np.log(spreads)) / (x @ x)
    return np.where(np.isfinite(rates), np.clip(rates, 0.1, 2), np.nan)


def _likely_rates(rates: Floats, extreme: bool) -> Floats:
    """An estimated rate is noisy, so the usual one is kept unless the data clearly differ."""
    if extreme:  # a density that ends abruptly gives n; one that tapers off, less
        return np.where(rates < 0.7, np.minimum(rates, 0.5), 1.0)
    return np.where(rates > 0.8, 1.0, np.where(rates < 0.3, rates, 0.5))


def like_extremes(estimator: Estimator, replicates: Floats, run: Run) -> Bools:
    """The components that fail under the bootstrap in the way that a maximum does.

    Their replicates pile up on the estimate, and depend on which units were drawn but not on how
    often. The second mark tells them from a statistic at a boundary, or the median of tied data.
    """
    units = estimator.units
    if estimator.compiled or units.size < 5:
        return np.zeros(len(estimator.names), dtype=bool)
    tied = ties(estimator.estimate, replicates).mean(axis=0)
    suspect = (tied > 0.25) & (tied < 1)
    rng, moved = run.generator("extremes"), np.zeros(len(suspect), dtype=bool)
    for probe in range(_PROBES):
        if not suspect.any():
            break
        drawn = Multinomial().weights(units, Block(run.key("extremes"), probe, probe + 1))[0]
        lopsided = np.minimum(drawn, 1)  # the same units, with all the repeats given to one
        for stratum, size in zip(units.strata(), units.sizes, strict=True):
            own = lopsided[stratum]
            own[rng.choice(np.flatnonzero(own))] += size - own.sum()
        with np.errstate(all="ignore"):
            values = estimator.at(np.array([drawn, lopsided]))
        suspect &= np.isclose(values[0], values[1], rtol=1e-12, atol=0)
        moved |= values[0] != estimator.estimate
    return suspect & moved
