"""Resamples smaller than the data: their size, the rate that rescales them, and when they help."""

from dataclasses import replace

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import OptionError
from bootwise.inference.resampled import draw
from bootwise.results.bca import ties
from bootwise.schemes import Multinomial
from bootwise.schemes.subsets import Smaller
from bootwise.stats.base import Functional

_SIZES, _DRAWS_PER_SIZE, _PROBES = 5, 500, 48


def rescaled(
    functional: Functional, scheme: Smaller, total: int, run: Run, stream: str, extreme: bool
) -> tuple[Smaller, Floats, str]:
    """The scheme with its size filled in, replicates on the scale of the estimate, and a note."""
    design = functional.design
    n, kind = design.size, "clusters" if design.clustered else "rows"
    if scheme.m is None:
        scheme = replace(scheme, m=min(max(round(n ** (1 / 2 if extreme else 2 / 3)), 2), n - 1))
    elif scheme.m > n - (not scheme.replace):
        rule = "at most" if scheme.replace else "less than"
        raise OptionError(f"m must be {rule} the number of {kind}, {n}, got {scheme.m}", option="m")
    if isinstance(scheme.rate, str):
        rates, source = (
            np.nan_to_num(estimated_rates(functional, scheme, run), nan=0.5),
            "estimated",
        )
    elif scheme.rate is not None:
        rates, source = np.array([scheme.rate], dtype=float), "as given"
    elif functional.compiled and not extreme:
        rates, source = np.array([0.5]), "the usual one"
    else:
        rates, source = (
            _likely_rates(estimated_rates(functional, scheme, run), extreme),
            "chosen from the data",
        )
    errors = draw(functional, scheme, total, run, stream) - functional.estimate
    listed = ", ".join(dict.fromkeys(f"n^{rate:.2g}" for rate in rates))
    note = (
        f"Replicates use {scheme.sizes(design).sum()} of the {n} {kind}, and are rescaled to the "
        f"full sample at the rate {listed} ({source})."
    )
    return scheme, functional.estimate + errors * scheme.ratio(design) ** rates, note


def estimated_rates(functional: Functional, scheme: Smaller, run: Run) -> Floats:
    """The slope of log spread on log size (Bertail, Politis and Romano 1999); NaN if unknown."""
    n = functional.design.size
    sizes = np.unique(np.round(np.geomspace(max(n**0.35, 2), min(n / 4, n**0.75), _SIZES)))
    if n < 20:
        return np.full(len(functional.names), np.nan)
    ratios, spreads = [], []
    for m in sizes:
        sized = replace(scheme, m=int(m))
        errors = draw(functional, sized, _DRAWS_PER_SIZE, run, f"size {m:g}") - functional.estimate
        ratios.append(sized.ratio(functional.design))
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


def like_extremes(functional: Functional, replicates: Floats, run: Run) -> Bools:
    """The components that fail under the bootstrap in the way that a maximum does.

    Their replicates pile up on the estimate, and depend on which units were drawn but not on how
    often. The second mark tells them from a statistic at a boundary, or the median of tied data.
    """
    design = functional.design
    if functional.compiled or design.size < 5:
        return np.zeros(len(functional.names), dtype=bool)
    tied = ties(functional.estimate, replicates).mean(axis=0)
    suspect = (tied > 0.25) & (tied < 1)
    rng, moved = run.generator("extremes"), np.zeros(len(suspect), dtype=bool)
    for probe in range(_PROBES):
        if not suspect.any():
            break
        drawn = Multinomial().weights(design, Block(run.key("extremes"), probe, probe + 1))[0]
        lopsided = np.minimum(drawn, 1)  # the same units, with all the repeats given to one
        for units, size in zip(design.strata(), design.sizes, strict=True):
            own = lopsided[units]
            own[rng.choice(np.flatnonzero(own))] += size - own.sum()
        with np.errstate(all="ignore"):
            values = functional.at(np.array([drawn, lopsided]))
        suspect &= np.isclose(values[0], values[1], rtol=1e-12, atol=0)
        moved |= values[0] != functional.estimate
    return suspect & moved
