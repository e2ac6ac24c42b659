"""The coefficients of a fit that trace an effect over time, each against a reference period."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_names
from bootwise.display import listed
from bootwise.errors import DataError, MethodError, OptionError
from bootwise.estimators.regression.design import Coordinates
from bootwise.results.result import Result

_DUMMY = re.compile(r"(.*?)(?:(lead|pre)|lag|post)_?(\d+)(?:\[T?\.?True\])?", re.IGNORECASE)
_NUMBER = re.compile(r"(?:(?<!\d)-)?\d+(?:\.\d+)?")
_BASE = re.compile(r"[Tt]reatment\(\s*(?:\w+\s*=\s*)?['\"]?([^'\")]+)")
# A time this far from the rest, in lengths of their range, marks units that are never treated.
_FAR = 3


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class EventStudy(Result):
    """The effect in each period, less that in the reference period. The names are the periods.

    Attributes
    ----------
    times : each period as a number; its place in order, if the periods are labels
    coefficients : each period's name in the fit, or "" if it has no column there
    reference, reference_time : the name and the time of the reference period
    response : the response's name
    """

    times: Floats
    coefficients: tuple[str, ...]
    reference: str
    reference_time: float
    response: str

    def _subject(self) -> str:
        return f"Event study against period {self.reference}"


@dataclass(frozen=True)
class Path:
    """The column of the design for each period, in order; None where the model has none.

    ``base`` is the period that the formula names as the reference, if it names one.
    """

    title: str
    columns: dict[str, int | None]
    base: str | None = None
    interacted: bool = False

    @cached_property
    def times(self) -> dict[str, float]:
        """The number in each name, such as "<=-5", if at most one has none; or else its place."""
        numbers = {period: _NUMBER.findall(period) for period in self.columns}
        times = {period: float(own[0]) for period, own in numbers.items() if len(own) == 1}
        if len(set(times.values())) < max(len(times), len(numbers) - 1):
            return {period: float(at) for at, period in enumerate(self.columns)}
        ordered = sorted(times, key=times.__getitem__)
        for end in (0, -1):
            rest = [times[own] for own in (ordered[1:] if end == 0 else ordered[:-1])]
            if len(rest) > 2 and np.ptp([*rest, times[ordered[end]]]) > (1 + _FAR) * np.ptp(rest):
                del ordered[end]
        return {period: times[period] for period in ordered}

    @property
    def is_relative(self) -> bool:
        """Whether its times run from before an event at 0 to after it."""
        return min(times := self.times.values()) < 0 <= max(times)

    @property
    def is_evident(self) -> bool:
        return self.is_relative or (self.interacted and self.base is not None)

    def is_identified(self, design: Coordinates) -> bool:
        try:
            self.contrasts(design, self.reference(design))
        except MethodError:
            return False
        return True

    def reference(self, design: Coordinates) -> str:
        """The formula's base; or else −1; or else the period that has no estimate."""
        lacking = [p for p in self.times if (j := self.columns[p]) is None or not design.kept[j]]
        return next(own for own in (self.base, "-1", *lacking, *self.times) if own in self.times)

    def contrasts(self, design: Coordinates, reference: str) -> tuple[list[str], Floats]:
        """The other periods, and weights on the coefficients for their differences from it."""
        if reference not in self.times:
            remedy = f"use one of {listed(list(self.times))}"
            raise OptionError(f"there is no period {reference}", remedy, option="reference")
        # A column that is empty, or that absorbed effects determine, has no effect to show.
        empty = np.flatnonzero(~design.kept)[~design.aliases.any(axis=0)].tolist()
        periods = [own for own in self.times if own != reference and self.columns[own] not in empty]
        matrix = np.zeros((len(periods), len(design.kept) + 1))  # the last is for no column
        places = {own: -1 if j is None else j for own, j in self.columns.items()}
        matrix[np.arange(len(periods)), [places[own] for own in periods]] = 1
        matrix[:, places[reference]] -= 1
        try:
            return periods, design.estimable(matrix[:, :-1])
        except DataError as error:
            raise MethodError(
                f"the effects of {self.title} are not identified against one reference period, "
                "as when every unit is treated in the end",
                "add units that are never treated, or pool the earliest and the latest periods",
            ) from error


def best_paths(
    design: Coordinates, levels: Mapping[str, Sequence[Any]], term: Any = None
) -> list[Path]:
    """Those most like an event study, among those that ``term`` picks; see `event_study`."""
    names = design.columns
    if isinstance(term, Mapping):
        columns = dict(zip(term.values(), check_names(list(term), names), strict=True))
        return [_of_dummies("those columns", columns)]
    paths = [*_of_factors(names, levels), *_named_dummies(names)]
    paths = [own for own in paths if str(term or "") in own.title and _has_estimates(own, design)]
    paths = [own for own in paths if own.title == term] or paths
    ranks = [(own.is_relative, own.interacted, own.base is not None) for own in paths]
    best = max(ranks, default=None)
    return [own for own, rank in zip(paths, ranks, strict=True) if rank == best]


def event_study(fit: Any, design: Coordinates, paths: list[Path], reference: Any) -> EventStudy:
    if not paths:
        remedy = 'write one as in "y ~ C(rel, contr.treatment(-1)) | unit + year"'
        raise MethodError("no such term of the model runs over periods", remedy, option="term")
    if len(paths) > 1:
        problem = f"several terms could be the event study: {listed([own.title for own in paths])}"
        raise MethodError(problem, "pass one to .event_study()", option="term")
    (path,) = paths
    reference = path.reference(design) if reference is None else _period(reference)
    periods, matrix = path.contrasts(design, reference)
    return EventStudy(
        **vars(fit.contrast(matrix, periods)),
        times=np.array([path.times[own] for own in periods]),
        coefficients=tuple(
            "" if j is None else design.columns[j] for j in map(path.columns.get, periods)
        ),
        reference=reference,
        reference_time=path.times[reference],
        response=fit.response,
    )


def _has_estimates(path: Path, design: Coordinates) -> bool:
    return any(j is not None and design.kept[j] for j in path.columns.values())


def _of_factors(names: Sequence[str], levels: Mapping[str, Sequence[Any]]) -> Iterator[Path]:
    """A path for each factor, and for each column that it is crossed with."""
    for factor, own in levels.items():
        periods = {str(level): _period(level) for level in own}
        pattern = re.compile(rf"(.*:)?{re.escape(factor)}\[(?:T\.)?(.*?)\](:.*)?")
        found: dict[str, dict[str, int | None]] = {}
        for j, name in enumerate(names):
            if (parts := pattern.fullmatch(name)) and parts[2] in periods:
                title = f"{parts[1] or ''}{factor}{parts[3] or ''}"
                found.setdefault(title, {})[periods[parts[2]]] = j
        base = (named := _BASE.search(factor)) and _period(named[1].strip())
        for title, columns in found.items() if len(own) > 2 else ():
            yield Path(title, dict.fromkeys(periods.values()) | columns, base, title != factor)


def _named_dummies(names: Sequence[str]) -> Iterator[Path]:
    """Columns such as lead2, lag0 and lag1, if there are both leads and lags."""
    found: dict[str, dict[float, int]] = {}
    for j, name in enumerate(names):
        if parts := _DUMMY.fullmatch(name):
            found.setdefault(parts[1], {})[int(parts[3]) * (-1 if parts[2] else 1)] = j
    for stem, columns in found.items():
        if min(columns) < 0 <= max(columns) and not {-1, 0} <= columns.keys():
            yield _of_dummies(f"{stem}lead and {stem}lag", columns)


def _of_dummies(title: str, columns: Mapping[Any, int]) -> Path:
    """The reference is the first time without a column among −1, 0, and those between others."""
    if not all(isinstance(time, Real) for time in columns) or not columns:
        raise OptionError("term must give each column's time as a number", option="term")
    low, high = int(min(columns)), int(max(columns))
    near = [own for own in (-1, 0) if low - 1 <= own <= high]
    base = _period(next(own for own in (*near, *range(low, high), low - 1) if own not in columns))
    return Path(title, {base: None} | {_period(time): j for time, j in columns.items()}, base)


def _period(level: Any) -> str:
    """Its name, which is the same for 2 and 2.0, and has no time of day at midnight."""
    return re.sub(r"(?<=\d)(\.0+| 00:00:00)$", "", str(level))
