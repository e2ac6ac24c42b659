"""Rows as a time series: whether they look like one, and how long its blocks should be."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.errors import OptionError, argument
from bootwise.inference.study import Part, Study
from bootwise.schemes.blocks import Blocks

_COLUMNS, _ROWS = 8, 20_000
_FALSE_ALARMS = 0.001


def _columns(part: Part, rows: int | None = None) -> Iterator[Floats]:
    """The first few numeric columns, leaving out counters and dates, which only rise."""
    design = part.functional.design
    for sample in part.samples:
        if any(hasattr(array, "tocsr") for array in sample.arrays):
            continue
        for _, column in islice(sample.columns, _COLUMNS):
            values = np.asarray(column)[:rows]
            if values.dtype.kind not in "biuf":
                continue
            values = values.astype(float)
            if design.n_strata > 1 and len(part.samples) == 1:  # each is a series of its own
                codes = np.searchsorted(design.bounds, design.unit_of_row[:rows], side="right")
                means = np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)
                values = (values - means[codes])[np.argsort(codes, kind="stable")]
            steps = np.diff(values)
            if len(steps) and steps.min() < 0 < steps.max():
                yield values


def dependence_notes(study: Study) -> list[str]:
    """A note if neighbouring rows are more alike, or unalike, than chance allows."""
    if any(s.cluster is not None or s.freq_weights is not None for s in study.samples):
        return []
    columns = [x for part in study.parts for x in _columns(part, _ROWS) if len(x) >= 20]
    # Centring in small strata makes neighbours unalike by itself.
    centred_in_strata = any(part.functional.design.n_strata > 1 for part in study.parts)
    for values in columns:
        centred = values - values.mean()
        centred /= np.abs(centred).max()
        correlation = centred[1:] @ centred[:-1] / (centred @ centred)
        chance = -ndtri(_FALSE_ALARMS / (2 * len(columns))) / np.sqrt(len(values))
        if (correlation if centred_in_strata else abs(correlation)) > max(chance, 0.05):
            return [
                f"The rows look serially dependent (lag-1 autocorrelation {correlation:.2f}), but "
                "are treated as independent. For a time series, use "
                f"{argument('scheme', 'blocks')}."
            ]
    return []


def with_length(scheme: Blocks, part: Part) -> tuple[Blocks, str]:
    """The scheme with its length checked or chosen, and a note."""
    design, slopes = part.functional.design, part.functional.slopes
    source = "as given"
    if scheme.length is None:
        if slopes is None:  # the statistic is unknown, so allow for memory in level or in spread
            series = [s for x in _columns(part) for s in (x, np.abs(x - x.mean()))]
        else:
            series = list(slopes)
        best = max((scheme.best_length(own) for own in series), default=design.size ** (1 / 3))
        scheme = replace(scheme, length=int(max(min(best, design.sizes.min() // 2), 1)))
        source = "chosen from the data"
    assert scheme.length is not None
    if scheme.length >= design.sizes.min():
        raise OptionError(
            f"a block must be shorter than the series, but its length is {scheme.length:g} for "
            f"{design.sizes.min()} rows",
            "leave the length out to have it chosen",
            option="length",
        )
    return scheme, f"The block length is {scheme.length:g} ({source})."
