"""What every experiment takes and returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.progress import progress_bar
from bootwise.simulation.scores import Records
from bootwise.simulation.simulate import simulate
from bootwise.simulation.trial import Procedure

T = TypeVar("T")


@dataclass(frozen=True)
class Effort:
    """How large to run. ``n_datasets`` and ``n_resamples`` override the experiment's own sizes.

    ``losses`` limits the regression experiments, and ``folder`` keeps a checkpoint for each cell.
    """

    seed: int
    published: bool = False
    n_datasets: int | None = None
    n_resamples: int | None = None
    losses: tuple[str, ...] = ("squared", "Huber", "absolute")
    workers: int | None = None
    progress: bool | None = None
    folder: Path | None = None

    def datasets(self, quick: int) -> int:
        return self.n_datasets or (1000 if self.published else quick)

    def simulate(
        self,
        key: Sequence[object],
        generate: Callable[[np.random.Generator], Any],
        truth: float,
        procedures: Mapping[str, Procedure],
        n_datasets: int,
    ) -> Mapping[str, Records]:
        """The records of the cell that ``key`` describes."""
        name = "-".join(map(str, (*key, self.seed)))
        return simulate(
            generate,
            truth,
            procedures,
            n_datasets=n_datasets,
            rng=self.seed,
            workers=self.workers,
            progress=False,
            checkpoint=self.folder and self.folder / f"{name}.jsonl",
        ).records

    def each(self, cells: Sequence[T]) -> Iterator[T]:
        """``cells``, under a progress bar."""
        with progress_bar("cells", len(cells), self.progress) as update:
            for done, cell in enumerate(cells):
                update(done)
                yield cell
            update(len(cells))


@dataclass(frozen=True)
class Measurements:
    """``rows`` form the table; ``samples`` holds what else the figure draws."""

    rows: list[dict[str, Any]]
    notes: tuple[str, ...] = ()
    samples: Mapping[Any, Any] = field(default_factory=dict)


def row(labels: Mapping[str, str], estimate: float, se: float = 0.0, **more: Any) -> dict[str, Any]:
    """A line of a table, named by its ``labels``. ``se`` is a Monte Carlo error."""
    kappa = {"kappa": more.pop("kappa")} if "kappa" in more else {}
    limits = {"low": estimate - 1.96 * se, "high": estimate + 1.96 * se}
    name = ", ".join(labels.values())
    return {"name": name, **labels, **kappa, "estimate": estimate, "se": se, **limits, **more}


def mean_and_error(values: Floats) -> tuple[float, float]:
    return float(values.mean()), float(values.std(ddof=1) / np.sqrt(len(values)))


def ratio_and_error(top: Floats, bottom: Floats) -> tuple[float, float]:
    """The ratio of two means over the same data sets, less any where one is missing."""
    known = np.isfinite(top + bottom)
    if known.sum() < 2:
        return np.nan, np.nan
    ratio = top[known].mean() / bottom[known].mean()
    return float(ratio), mean_and_error((top - ratio * bottom)[known] / bottom[known].mean())[1]
