"""The maximum of a uniform sample, whose bootstrap law is wrong at every size."""

from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics.bootstrap import bootstrap
from bootwise.simulation.experiments.base import Effort, Measurements, mean_and_error, row
from bootwise.simulation.scores import score


def maximum(effort: Effort) -> Measurements:
    n, drawn = (1000 if effort.published else 200), effort.n_resamples or 999
    draw, count = partial(np.random.Generator.random, size=n), effort.datasets(quick=400)
    procedures = {"": partial(_intervals, drawn)}
    records = effort.simulate(("max", n, drawn), draw, 1.0, procedures, count)
    ties = mean_and_error(records["/ties"].estimate[:, 0])
    rows = [
        row({"quantity": "replicates equal to the estimate"}, *ties, theory=1 - (1 - 1 / n) ** n)
    ]
    for method in ("percentile", "basic", "auto"):
        scores = score(records[f"/{method}"], 0.95)
        rate, error = scores["miss_rate"], scores["miss_rate_mc"]
        rows.append(row({"quantity": f"miss rate, {method}"}, rate, error))
    x = draw(np.random.default_rng(effort.seed))
    samples = {"true": n * (1 - records["/auto"].estimate[:, 0])}
    for label, scheme in (("bootstrap", "multinomial"), ("subsampling", None)):
        found = bootstrap(x, "max", scheme=scheme, n_resamples=drawn, rng=effort.seed)
        samples[label] = n * (found.estimate - found.replicates)
    return Measurements(
        rows, (f"{count} data sets of {n} rows, with {drawn} replicates.",), samples
    )


def _intervals(n_resamples: int, x: Floats, rng: np.random.Generator) -> dict[str, Any]:
    run = partial(bootstrap, x, "max", n_resamples=n_resamples, rng=rng, workers=1, progress=False)
    plain = run(scheme="multinomial")
    return {
        "ties": {"estimate": np.mean(plain.replicates == plain.estimate)},
        "percentile": plain,
        "basic": (plain.estimate, plain.se, *plain.interval(method="basic")),
        "auto": run(),
    }
