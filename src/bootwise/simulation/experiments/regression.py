"""The regression experiments of El Karoui and Purdom (JMLR 2018)."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from bootwise import theory
from bootwise.errors import OptionError
from bootwise.losses import Huber
from bootwise.simulation.experiments import published
from bootwise.simulation.experiments.base import Effort, Measurements, ratio_and_error, row
from bootwise.simulation.experiments.cells import Cell
from bootwise.simulation.scores import score

_LOSSES = ("squared", "Huber", "absolute")
_ERRORS = ("normal", "Laplace")
# The errors, loss and method of each curve.
_SERIES = {
    "residual": [*product(["normal"], _LOSSES, ["residual", "standardized"])],
    "predicted": [*product(["Laplace"], _LOSSES[1:], ["residual", "predicted", "deconvolution"])],
    "pairs": [*product(["normal"], _LOSSES, ["pairs", "weighted"])],
    "jackknife": [*product(_ERRORS, _LOSSES, ["jackknife"])],
    "miss-rates": [
        (errors, loss, method)
        for errors, loss in product(_ERRORS, _LOSSES)
        for method in [*(s[2] for s in published.SERIES if s[:2] == (errors, loss)), "auto"]
    ],
}


def miss_rates(experiment: str, effort: Effort) -> Measurements:
    cells, rows = _cells(_SERIES[experiment], published.KAPPAS, effort), []
    for cell in effort.each(cells):
        records = cell.run(effort)
        pooled, first = (score(part, 0.95) for part in (records, records.take(0)))
        rate, error = pooled["miss_rate"], pooled["miss_rate_mc"]
        theirs = published.MISS_RATES.get((cell.errors, cell.loss, cell.method, cell.kappa), np.nan)
        more = {"kappa": cell.kappa, "first": first["miss_rate"], "published": theirs}
        if effort.published:
            more["z"] = published.distance(rate, error, records.estimate.size, theirs)
        more |= {"failed": pooled["failure_rate"], "n_datasets": len(records.estimate)}
        rows.append(row(_labels(cell), rate, error, **more))
    note = (
        "estimate is the share of 95% intervals that miss, over all coefficients, and first is "
        "that of the first alone, which is what was published."
    )
    if effort.published:
        note += " z is estimate less published, in combined standard errors."
    return Measurements(rows, (note, _sizes(cells)))


def width(effort: Effort) -> Measurements:
    cells, rows = _cells([("normal", "squared", "pairs")], published.KAPPAS, effort), []
    for cell in effort.each(cells):
        classical = Cell.of(cell.errors, cell.loss, "classical", cell.kappa, effort)
        widths = [(r.high - r.low).mean(axis=1) for r in (cell.run(effort), classical.run(effort))]
        more = {"published": published.WIDTHS[cell.kappa], "theory": _inflation(cell) ** 0.5}
        rows.append(row(_labels(cell), *ratio_and_error(*widths), kappa=cell.kappa, **more))
    return Measurements(rows, (_sizes(cells),))


def variance(effort: Effort) -> Measurements:
    series = product(["normal"], _LOSSES, ["pairs"])
    cells, rows = _cells(series, (0.01, 0.1, 0.2, 0.3, 0.4, 0.5), effort), []
    for cell in effort.each(cells):
        records = cell.run(effort)
        found = ratio_and_error((records.se**2).mean(axis=1), (records.estimate**2).mean(axis=1))
        rows.append(row(_labels(cell), *found, kappa=cell.kappa, theory=_inflation(cell)))
    return Measurements(rows, (_sizes(cells),))


def risk(effort: Effort) -> Measurements:
    from scipy.stats import laplace

    kappas, rows = [0.01, 0.05, *np.arange(1, 10) / 10], []
    for name, loss in (("Huber", Huber(k=1, scale=1)), ("absolute", "l1")):
        for resampled in ("predicted", "gaussian"):
            ratios = theory.relative_risk(loss, laplace(), kappas, resampled)
            labels = {"loss": name, "method": resampled}
            rows += [row(labels, r, kappa=k) for k, r in zip(kappas, ratios, strict=True)]
    note = "The limit theory for Laplace errors, with Huber's threshold at 1; nothing is simulated."
    return Measurements(rows, (note,))


def _cells(
    series: Iterable[tuple[str, ...]], kappas: Sequence[float], effort: Effort
) -> list[Cell]:
    cells = [
        Cell.of(errors, loss, method, kappa, effort)
        for errors, loss, method in series
        for kappa in (published.WEIGHTED_KAPPAS if method == "weighted" else kappas)
        if loss in effort.losses
    ]
    if not cells:
        raise OptionError(
            f"this experiment has no {effort.losses[0]} loss", "name another, or none"
        )
    return cells


def _labels(cell: Cell) -> dict[str, str]:
    return {"errors": cell.errors, "loss": cell.loss, "method": cell.method}


def _inflation(cell: Cell) -> float:
    return float(theory.pairs_inflation(cell.kappa)) if cell.loss == "squared" else np.nan


def _sizes(cells: list[Cell]) -> str:
    drawn = " or ".join(map(str, sorted({cell.n_resamples for cell in cells})))
    return f"Gaussian designs of {cells[0].n} rows (published: 500), with {drawn} replicates."
