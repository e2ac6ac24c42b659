"""Which coefficients of a regression an audit's verdict speaks of."""

from collections.abc import Iterator, Mapping

import numpy as np

from bootwise.estimators.regression.design import Design

# Up to three groups are usually compared; more are usually adjusted for.
_MANY_COLUMNS = 3


def headline(design: Design, terms: Mapping[str, list[int]]) -> tuple[tuple[str, ...], ...]:
    """The slopes to average over, and the nuisance coefficients to keep out of the verdict.

    The nuisances are the terms of many columns, such as a factor or a spline, and with them the
    intercept, which is the first level's. If there is nothing else, the narrowest term is spared.
    """
    names, places = np.array(design.names, dtype=object), design.kept.cumsum() - 1
    slope = design.constant == 0
    blocks = [places[own][design.kept[own]].tolist() for own in terms.values()]
    blocks = [own for own in (*blocks, *_dummy_runs(design)) if len(own) >= _MANY_COLUMNS]
    main = slope & ~np.isin(np.arange(design.p), [j for own in blocks for j in own])
    if blocks and not main.any():
        main[min(blocks, key=len)] = True
    nuisance = names[~main] if (slope & ~main).any() else ()
    return tuple(names[main]) or design.names, tuple(nuisance)


def _dummy_runs(design: Design) -> Iterator[list[int]]:
    """Runs of two-valued columns that mark disjoint rows: a factor that the user coded."""
    run: list[int] = []
    marked = np.zeros(len(design.basis), bool)
    for j in np.flatnonzero(design.constant == 0).tolist():
        column = design.basis @ design.triangle[:, j]
        high, low = (np.abs(column - end) < 1e-6 for end in (column.max(), column.min()))
        dummy = bool((high | low).all())
        if not dummy or (high & marked).any():
            yield run
            run, marked = [], np.zeros_like(marked)
        if dummy:
            run, marked = [*run, j], marked | high
    yield run
