"""``bootwise reproduce``."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from bootwise.checks import check_choice, check_count
from bootwise.cli.options import RunOptions
from bootwise.errors import OptionError
from bootwise.report.report import Report

_LOSSES = {"squared": "squared", "huber": "Huber", "l1": "absolute", "absolute": "absolute"}
# A row's name already spells these out.
_LABELS = ("errors", "loss", "method", "rows", "spike", "quantile", "quantity", "estimator")


def reproduce(
    sampling: RunOptions,
    experiments: Annotated[
        list[str] | None,
        Argument(metavar="[EXPERIMENT]...", help="Names, or all. None lists them."),
    ] = None,
    size: Annotated[
        Literal["quick", "published"], Option(help="quick takes seconds; published, up to hours.")
    ] = "quick",
    datasets: Annotated[
        int | None, Option(min=2, metavar="N", help="Simulated data sets in each cell.")
    ] = None,
    loss: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only squared, huber or l1. Repeatable.")
    ] = None,
    checkpoints: Annotated[
        Path | None, Option(metavar="FOLDER", help="Keep progress here, and resume from it.")
    ] = None,
) -> Report:
    """The published experiments on where the bootstrap fails, as tables and figures."""
    import pandas as pd

    from bootwise.engine.run import Run
    from bootwise.plots.experiments import figure
    from bootwise.simulation.experiments import EXPERIMENTS
    from bootwise.simulation.experiments.base import Effort

    if not experiments:
        listing = pd.DataFrame({"shows": {name: about[0] for name, about in EXPERIMENTS.items()}})
        return Report("Experiments", {}, listing, ("Run one with: bootwise reproduce NAME",))
    for name in experiments:
        check_choice("the experiment", name, [*EXPERIMENTS, "all"])
    names = list(EXPERIMENTS if "all" in experiments else dict.fromkeys(experiments))
    chosen = [_LOSSES[check_choice("loss", name.lower(), _LOSSES)] for name in loss or _LOSSES]
    if sampling.resamples is not None:
        check_count("n_resamples", sampling.resamples, minimum=39)
    if checkpoints and sampling.seed is None:
        raise OptionError(
            "--checkpoints needs --seed, so that the next run draws the same data", option="seed"
        )
    run = Run.start(sampling.seed, sampling.workers, sampling.progress)
    effort = Effort(
        seed=run.seed,
        published=size == "published",
        n_datasets=datasets,
        n_resamples=sampling.resamples,
        losses=tuple(dict.fromkeys(chosen)),
        workers=run.workers,
        progress=run.progress,
        folder=checkpoints,
    )
    found = {name: EXPERIMENTS[name][1](effort) for name in names}
    tables = {name: pd.DataFrame(own.rows).set_index("name") for name, own in found.items()}
    figures: dict[str, Any] = {
        n: lambda _, n=n: figure(n, tables[n], found[n].samples) for n in names
    }
    title, table, notes = EXPERIMENTS[names[0]][0], tables[names[0]], found[names[0]].notes
    if len(names) > 1:
        title = "Experiments"
        table = pd.concat(own.set_axis(f"{name}: " + own.index) for name, own in tables.items())
        notes = tuple(f"{name}: {note}" for name in names for note in found[name].notes)
    hidden = tuple(column for column in (*_LABELS, "low", "high") if column in table)
    facts = {"experiment": ", ".join(names), "size": size, "seed": run.seed}
    return Report(title, facts, table, notes, figures, json_only=hidden)
