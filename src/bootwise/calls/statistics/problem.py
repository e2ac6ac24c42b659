"""What a call is about: its data, split into independent parts, each with its statistic."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.calls.statistics.binding import (
    Statistic,
    bind,
    classes,
    counts_as_weights,
    label,
    needs_rows,
    recognise,
    resolve,
)
from bootwise.checks import check_size
from bootwise.data import containers
from bootwise.data.frames import index_of
from bootwise.data.groups import rows_by_code
from bootwise.data.partitions.source import check_in_memory
from bootwise.data.sample import Sample
from bootwise.data.sampling import ROLES
from bootwise.data.units import Units, of_units
from bootwise.engine.run import Run
from bootwise.errors import DataError, InputTypeError, OptionError, argument
from bootwise.estimators.base import Estimator
from bootwise.estimators.compose import Independent, SideBySide
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.functions import arity
from bootwise.estimators.statistics.learners import Refit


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
class Part:
    """Data that are resampled independently of all others, and their statistic.

    ``drawn`` holds the Poisson replicates of partitioned data, which are drawn as they are read.
    """

    estimator: Estimator
    samples: Sequence[Sample] = ()
    rebind: Callable[[Sequence[Sample], Units], Estimator] | None = None
    drawn: Floats | None = None

    def evaluate(self, data: Any) -> Floats:
        """The statistic on other data of the same form."""
        assert self.rebind is not None
        pairs = zip(data if len(self.samples) > 1 else [data], self.samples, strict=True)
        samples = [
            replace(Sample.read(new, old.nan_policy, own_function=True), named=old.named)
            for new, old in pairs
        ]
        return self.rebind(samples, Units.joined([own.units() for own in samples])).estimate


@dataclass(frozen=True, eq=False)
class Problem:
    """``groups`` names the groups, samples or columns that the components come in, if any.

    ``analysis(procedure, **options)`` is the record of a call on it. Partitioned data have no
    ``samples``.
    """

    samples: Sequence[Sample]
    analysis: Callable[..., Analysis]
    parts: Sequence[Part]
    groups: Sequence[Any]
    notes: tuple[str, ...]
    n_rows: int
    n_dropped: int

    def __post_init__(self) -> None:
        for estimator in (part.estimator for part in self.parts):
            for name, value in zip(estimator.names, estimator.estimate, strict=True):
                if not np.isfinite(value):
                    raise DataError(
                        f"the statistic must be finite on the data, but {name!r} is {value}",
                        "look for a constant column or a denominator of zero",
                    )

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
        if isinstance(statistic, Refit):
            statistic = statistic.seeded(run.generator("model"))
        samples = _read(data, statistic, paired, each, nan_policy, roles)
        if nan_policy != "propagate":
            statistic = recognise(statistic, samples, each)
        as_weights = len(samples) == 1 and counts_as_weights(statistic, samples[0])
        rows = [s.repeated() if needs_rows(statistic) and not as_weights else s for s in samples]
        real_weights |= as_weights
        if isinstance(statistic, Builtin):  # its working copies, by benchmarks/memory.py
            peak = sum(8 * prod(a.shape) + 2 * len(s.rows) for s in rows for a in s.arrays)
            check_size("this analysis", peak, "use fewer columns, or read the data by partition")
        notes = ["The counts were passed as sample_weight."] * as_weights
        if needs_rows(statistic) and any(s.n_dropped and len(s.columns) > 1 for s in samples):
            notes.append(
                "A row is dropped if any column is missing. If the function needs only some, or "
                f"imputes, use {argument('nan_policy', 'propagate')}."
            )

        def rebind(own: Sequence[Sample], units: Units) -> Estimator:
            return bind(
                statistic, own, units, vectorized=vectorized, real_weights=real_weights, each=each
            )

        def part(own: Sequence[Sample], where: str = "") -> Part:
            apart = None if in_order else classes(statistic, own[0])
            all_units = [sample.units(apart, where) for sample in own]
            if apart is not None and all_units[0].n_strata > getattr(own[0].strata, "count", 1):
                notes.append("The two classes are resampled separately, keeping their sizes.")
            if apart is not None and (top := np.asarray(own[0].columns[0][1])[apart.argmax()]) != 1:
                notes.append(f"The positive class is {str(top)!r}, the later label in order.")
            return Part(rebind(own, Units.joined(all_units)), own, rebind)

        first, groups = rows[0], []
        separately = isinstance(statistic, Builtin) or (each and arity(statistic) == 1)
        if len(rows) > 1 and separately:
            groups = [containers.columns(s.arrays[0], s.stems[0])[0][0] for s in rows]
            groups = groups if len(set(groups)) == len(groups) else [s.stems[0] for s in rows]
            parts = [part([s], f" in {name}") for s, name in zip(rows, groups, strict=True)]
            members = [own.estimator for own in parts]
        elif first.by is None:
            parts, members = [part(rows)], []
        else:
            groups = list(first.by.levels)
            held = rows_by_code(first.by.codes)
            if of_units(first.by.codes, first.cluster) is not None:
                pairs = zip(held, groups, strict=True)
                parts = [part([first.take(own)], f" in group {str(g)!r}") for own, g in pairs]
                members = [own.estimator for own in parts]
            else:
                units = first.units()
                members = [_on_shared_units(first, own, units, rebind) for own in held]
                parts = [Part(SideBySide(members), [first], rebind)]
                notes.append("Clusters that span groups are resampled whole.")
        for member, group in zip(members, groups, strict=True):
            label(member, str(group))
        if members and len(parts) == 1:
            parts[0].estimator.names = tuple(name for own in members for name in own.names)
        notes += [note for own in parts for member in own.estimator.parts for note in member.notes]
        counts = sum(s.count for s in samples), sum(s.n_dropped for s in samples)
        analysis = partial(_analysis, samples, statistic)
        return cls(samples, analysis, parts, groups, tuple(dict.fromkeys(notes)), *counts)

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


def _on_shared_units(
    sample: Sample, rows: np.ndarray, units: Units, rebind: Callable[..., Estimator]
) -> Estimator:
    own = sample.take(rows)
    assert own.by is not None
    own.units(where=f" in group {str(own.by.levels[0])!r}")  # refuses a group of one cluster
    return rebind([own], replace(units, unit=units.unit_of_row[rows]))


def _read(
    data: Any,
    statistic: Statistic,
    paired: bool | None,
    comparing: bool,
    nan_policy: str,
    roles: dict[str, Any],
) -> list[Sample]:
    """One sample, or one for each array of an independent tuple."""
    if paired not in (None, True, False):
        raise InputTypeError(f"paired must be True or False, got {paired!r}")
    if isinstance(data, tuple) and all(np.isscalar(value) or value is None for value in data):
        data = list(data)
    if isinstance(data, tuple) and len(data) == 1:
        data = data[0]
    builtin = isinstance(statistic, Builtin)
    # Columns that are compared with each other must have the same rows.
    shared = statistic.arity - 1 if isinstance(statistic, Builtin) and not comparing else None
    read = partial(Sample.read, nan_policy=nan_policy, own_function=not builtin, shared=shared)
    if not isinstance(data, tuple) or _is_paired(data, statistic, paired, comparing):
        return [read(data, **roles)]
    if roles.pop("by", None) is not None:
        raise OptionError(
            "by splits paired rows into groups",
            "it cannot go with independent samples",
            option="by",
        )
    for role, value in roles.items():
        if isinstance(value, str) or value is None:
            roles[role] = (value,) * len(data)
        elif not isinstance(value, tuple | list) or len(value) != len(data):
            raise OptionError(
                f"for independent samples, {role} must be a tuple with an array for each",
                option=role,
            )
    samples, start = [], 0
    for j, own in enumerate(data):
        given = {role: value[j] for role, value in roles.items()}
        sample = read(own, stem=f"data[{j}]", **given)
        samples.append(replace(sample, rows=sample.rows + start))
        start += sample.n_input
    return samples


def _is_paired(data: tuple, statistic: Statistic, paired: bool | None, comparing: bool) -> bool:
    if isinstance(statistic, Refit) or (isinstance(statistic, Builtin) and statistic.arity > 1):
        if paired is not None and not paired:
            raise OptionError(
                "this statistic is of paired columns", "leave out paired=False", option="paired"
            )
        return True
    if paired is not None:
        return paired
    if len({containers.as_container(own, "data").shape[0] for own in data}) > 1:
        return False
    if isinstance(statistic, Builtin) and not comparing:
        return True
    raise OptionError(
        "the arrays are equally long: do their rows go together? Pass paired=True if they do "
        "(the same subjects), or paired=False for independent samples",
        option="paired",
    )
