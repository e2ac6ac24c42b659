"""The simulation harness: how often do a procedure's intervals miss a known truth?"""

import os
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.checks import check_count, check_fraction, check_size
from bootwise.engine.run import RNG, Run
from bootwise.errors import InputTypeError, OptionError
from bootwise.simulation.checkpoint import Checkpoint
from bootwise.simulation.scores import Records, score
from bootwise.simulation.trial import Outcome, Procedure, Trial

if TYPE_CHECKING:
    import pandas as pd

_STREAM = "data sets"


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """What `simulate` found.

    Attributes
    ----------
    records : per procedure, ``truth``, ``estimate``, ``se``, ``low``, ``high`` and ``failed``,
        each of shape (n_datasets, k)
    errors : per procedure that raised, how often it gave each message
    seed : pass it as ``rng`` to repeat the simulation
    """

    records: Mapping[str, Records]
    errors: Mapping[str, Counter[str]]
    groups: Mapping[str, Any] | None
    n_datasets: int
    confidence_level: float
    seed: int

    def summary(self, groups: Mapping[str, Any] | None = None) -> "pd.DataFrame":
        """A row per (procedure, group). Columns ending in ``_mc`` are Monte Carlo errors.

        - ``miss_rate``: the share of intervals that miss, with the truth under the interval
          (``miss_below``) or over it (``miss_above``)
        - ``width``, ``oracle_width``, ``width_ratio``: the median width, the central range of
          ``estimate - truth`` at the same level, and the first over the second
        - ``bias``: the mean of ``estimate - truth``
        - ``se_ratio``: the root mean square ``se`` over the true standard error
        - ``failure_rate``: the share of answers that are missing, and left out of the rest

        Widths and ratios are taken per component, and a group reports their median.
        """
        import pandas as pd

        rows = {}
        for name, records in self.records.items():
            for group, components in (groups or self.groups or {"all": slice(None)}).items():
                # A procedure that never answered has one column, whatever its size would be.
                chosen = records if records.failed.all() else _take(records, components, group)
                rows[name, group] = score(chosen, self.confidence_level)
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["procedure", "group"])

    def __repr__(self) -> str:
        heading = f"{self.n_datasets} data sets, {100 * self.confidence_level:g}% intervals"
        table = self.summary().to_string(float_format="{:.3g}".format)
        commonest = {name: counts.most_common(1)[0] for name, counts in self.errors.items()}
        notes = [f"{name} raised {n} times: {text}" for name, (text, n) in commonest.items()]
        return "\n".join([heading, table, *notes])


def simulate(
    generate: Callable[[np.random.Generator], Any],
    truth: Any,
    procedures: Mapping[str, Procedure],
    *,
    n_datasets: int = 1000,
    groups: Mapping[str, Any] | None = None,
    confidence_level: float = 0.95,
    rng: RNG = None,
    workers: int | None = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> Simulation:
    """Run procedures on many simulated data sets, and score them against the truth.

    Parameters
    ----------
    generate : ``generate(rng)`` returns one data set, of any type.
    truth : a number, an array of shape (k,), a dict of these by result name, or a function of
        the data set that returns one of them.
    procedures : by name. ``procedure(data, rng)`` returns a `Result`, a tuple
        ``(estimate, se, low, high)`` or a dict with those keys. It may also return a dict of
        several such answers, which are scored as ``"procedure/key"``. A ValueError,
        ArithmeticError or RuntimeError counts as a failure on that data set.
    groups : components to pool, by name: each an index, a slice, a list or a mask. By default
        all are pooled as ``"all"``.
    checkpoint : a file that records each finished data set. The same call resumes from it, and
        a larger ``n_datasets`` extends it. One recorded data set is run again, and the file is
        refused if the answers differ.

    Examples
    --------
    >>> def z_interval(x, rng):
    ...     mean, se = x.mean(), x.std(ddof=1) / len(x) ** 0.5
    ...     return mean, se, mean - 1.96 * se, mean + 1.96 * se
    >>> found = simulate(lambda rng: rng.normal(size=5), 0.0, {"z": z_interval}, rng=0)
    >>> bool(found.summary().loc[("z", "all"), "miss_rate"] > 0.09)
    True
    """
    n_datasets = check_count("n_datasets", n_datasets)
    level = check_fraction("confidence_level", confidence_level)
    if not isinstance(procedures, Mapping) or not all(map(callable, procedures.values())):
        raise InputTypeError(f"procedures must be a dict of functions by name, got {procedures!r}")
    if not procedures:
        raise OptionError("procedures is empty", "name at least one", option="procedures")
    trial = Trial(generate, truth, {str(name): f for name, f in procedures.items()}, level)
    saved = None if checkpoint is None else Checkpoint(Path(checkpoint))
    if rng is None and saved and saved.settings:
        rng = saved.settings["seed"]
    run = Run.start(rng, workers, progress)
    outcomes = _resume(saved, trial, run)[:n_datasets] if saved else []
    for outcome in run.map(
        trial, n_datasets, 1, stream=_STREAM, holds_gil=True, first=len(outcomes)
    ):
        size = n_datasets * sum(values.size for values in outcome.values.values())
        check_size("the records", size, "use fewer data sets or components")
        outcomes.append(outcome)
        if saved:
            saved.add(outcome)
    errors = {
        name: counts
        for name in trial.procedures
        if (counts := Counter(o.errors[name] for o in outcomes if name in o.errors))
    }
    return Simulation(_records(trial, outcomes), errors, groups, n_datasets, level, run.seed)


def _resume(saved: Checkpoint, trial: Trial, run: Run) -> list[Outcome]:
    names = sorted(trial.procedures)
    saved.claim({"seed": run.seed, "procedures": names, "level": trial.confidence_level})
    if saved.outcomes:
        # Code cannot be compared, but what it does can: replay the data set with most answers.
        at = int(np.argmax([len(outcome.values) for outcome in saved.outcomes]))
        (again,) = Run(run.seed, 1, False).map(trial, at + 1, 1, stream=_STREAM, first=at)
        if not again.matches(saved.outcomes[at]):
            raise saved.refusal(
                f"data set {at} now gives other answers (the generator, the truth or a procedure "
                "has changed, or draws numbers from elsewhere than its rng)"
            )
    return saved.outcomes


def _records(trial: Trial, outcomes: list[Outcome]) -> dict[str, Records]:
    answered = dict.fromkeys(label for outcome in outcomes for label in outcome.values)
    records = {}
    for name in trial.procedures:
        labels = [label for label in answered if f"{label}/".startswith(f"{name}/")]
        for label in labels or [name]:
            records[label] = Records.of(label, [o.values.get(label) for o in outcomes])
    return records


def _take(records: Records, components: Any, group: str) -> Records:
    try:
        return records.take(components)
    except IndexError as error:
        raise OptionError(f"group {group!r} does not fit the estimates: {error}") from None
