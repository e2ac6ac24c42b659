"""What a call is about: its data, split into independent parts, each with its statistic."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import prod
from typing import Any

from bootwise.calls.statistics.binding import bind
from bootwise.calls.statistics.parts import Component, Layout, Part
from bootwise.calls.statistics.reading import read
from bootwise.calls.statistics.statistic import (
    Several,
    Statistic,
    counts_as_weights,
    each_of,
    needs_rows,
    resolve,
    settled,
)
from bootwise.checks import check_size
from bootwise.data.frames import index_of
from bootwise.data.partitions.source import check_in_memory
from bootwise.data.sample import Sample
from bootwise.data.sampling import ROLES
from bootwise.engine.run import Run
from bootwise.errors import DataError, argument
from bootwise.estimators.base import Estimator
from bootwise.estimators.compose import Independent
from bootwise.estimators.statistics.builtin import Builtin


@dataclass(frozen=True, eq=False)
class Analysis:
    """A call, kept so that it can be made again.

    ``data`` is a private copy of the rows that were used, and ``index`` their pandas index, if any.
    ``options`` holds the keyword arguments that describe the analysis, with any arrays cut down to
    those rows.
    """

    procedure: Callable[..., Any]
    data: Any
    statistic: Any
    options: Mapping[str, Any]
    index: Any = None

    def rerun(self, data: Any = None, **changes: Any) -> Any:
        """The same call on other ``data``, or with other keyword arguments such as ``rng``."""
        for role in self.options.keys() & ROLES - changes.keys():
            if data is not self.data and not isinstance(self.options[role], str | None):
                self._check_order(data, role)
        data = self.data if data is None else data
        return self.procedure(data, self.statistic, **{**self.options, **changes})

    def _check_order(self, data: Any, role: str) -> None:
        """A role that was kept as an array goes by position, so the rows must not be shuffled."""
        index = index_of(dict(enumerate(data)) if isinstance(data, tuple) else data)
        if index is None or self.index is None or len(index) != len(self.index):
            return
        if not index.equals(self.index) and index.isin(self.index).all():
            raise DataError(
                f"the data hold the index of the analysis in another order than its {role}",
                f"align them with .loc, or pass {argument(role, '')} again",
                option=role,
            )


@dataclass(frozen=True, eq=False)
class Problem:
    """The ``components`` describe the estimates of the ``parts``, one after another.

    ``analysis(procedure, **options)`` is the record of a call on it. Partitioned data have no
    ``samples``. If the estimates are of every pair of some columns, ``square`` names those.
    """

    samples: Sequence[Sample]
    analysis: Callable[..., Analysis]
    parts: Sequence[Part]
    components: Sequence[Component]
    notes: tuple[str, ...]
    n_rows: int
    n_dropped: int
    square: Sequence[str] = ()

    @classmethod
    def of(
        cls,
        data: Any,
        statistic: Any,
        run: Run,
        *,
        paired: bool | None,
        nan_policy: str,
        vectorized: bool | None = None,
        real_weights: bool = False,
        in_order: bool = False,
        each: bool = False,
        **roles: Any,
    ) -> "Problem":
        """Read the arguments that all the public calls share; see `binding.bind` for the rest.

        Rows that are ``in_order`` form a series, and are never sorted into classes.
        """
        check_in_memory(data, "the jackknife and the delta method")
        statistic = resolve(statistic)
        samples = read(data, statistic, paired, each, nan_policy, roles)
        statistic = settled(statistic, samples, run, each)
        as_weights = len(samples) == 1 and counts_as_weights(statistic, samples[0])
        rows = [s.repeated() if needs_rows(statistic) and not as_weights else s for s in samples]
        real_weights |= as_weights
        builtins = [own for own in each_of(statistic) if isinstance(own, Builtin)]
        if builtins:  # their working copies, by benchmarks/memory.py
            peak = sum(8 * prod(a.shape) + 2 * len(s.rows) for s in rows for a in s.arrays)
            check_size("this analysis", peak, "use fewer columns, or read the data by partition")
        notes = ["The counts were passed as sample_weight."] * as_weights
        notes += [note for own in builtins if own.labels for note in own.labels.notes]
        whole_rows = needs_rows(statistic) and not isinstance(statistic, Several)
        if whole_rows and any(s.n_dropped and len(s.columns) > 1 for s in samples):
            notes.append(
                "A row is dropped if any column is missing. If the function needs only some, or "
                f"imputes, use {argument('nan_policy', 'propagate')}."
            )
        rebind = partial(
            bind, statistic, vectorized=vectorized, real_weights=real_weights, each=each
        )
        layout = Layout(statistic, rebind, in_order)
        layout.add(rows, each)
        estimators = [own for part in layout.parts for own in part.estimator.parts]
        notes += [*layout.notes, *(note for own in estimators for note in own.notes)]
        counts = sum(s.count for s in samples), sum(s.n_dropped for s in samples)
        if any(own.present for own in estimators):
            notes += gap_notes(layout.components, counts[0])
        analysis = partial(_analysis, samples, statistic)
        square = []
        if getattr(statistic, "takes", "") == "pairs" and not (rows[0].by or rows[0].within):
            square = [name for name, _ in rows[0].columns]
        found = layout.parts, layout.components, tuple(dict.fromkeys(notes))
        return cls(samples, analysis, *found, *counts, square)

    @property
    def partitioned(self) -> bool:
        return not self.samples

    @cached_property
    def estimator(self) -> Estimator:
        """The whole statistic, as a function of the weights of all the units."""
        members = [part.estimator for part in self.parts]
        return members[0] if len(members) == 1 else Independent(members)


def _analysis(
    samples: Sequence[Sample], statistic: Statistic, procedure: Callable[..., Any], **options: Any
) -> Analysis:
    first, several = samples[0], len(samples) > 1
    options["nan_policy"] = first.nan_policy
    for role in ROLES:
        values = tuple(sample.role(role) for sample in samples)
        if any(value is not None for value in values):
            options[role] = values if several else values[0]
    data = tuple(sample.data for sample in samples) if several else first.data
    if isinstance(data, tuple):
        options["paired"] = not several
    return Analysis(procedure, data, statistic, options, first.index)


def gap_notes(components: Sequence[Component], total: int) -> list[str]:
    """How many rows each statistic has, of those that have fewer than all."""
    used = Counter[tuple[str, str]]()
    for component in components:
        used[component.entry, component.own] += component.n_rows
    widths = Counter(entry for entry, _ in used)
    named = {entry if entry and widths[entry] == 1 else own: n for (entry, own), n in used.items()}
    return [f"Rows used for {name!r}: {n} of {total}." for name, n in named.items() if n < total]
