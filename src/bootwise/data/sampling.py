"""The one gate for rows: which of them are used, and their groups, clusters, strata and weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.checks import check_choice
from bootwise.data.frames import as_floats, as_series, check_aligned, column, is_unusable
from bootwise.data.groups import Groups, check_exact
from bootwise.data.time import periods_of
from bootwise.data.units import Units, units_of
from bootwise.errors import DataError, InputTypeError, OptionError, argument

if TYPE_CHECKING:
    import pandas as pd

LABELS, WEIGHTS = ("by", "within", "cluster", "strata"), ("weights", "freq_weights")
ROLES = (*LABELS, *WEIGHTS)
MEASURES = ("trials", "offset", "exposure")
NAN_POLICIES = ("raise", "omit", "propagate")


@dataclass(frozen=True, eq=False)
class Sampling:
    """How the data were sampled. Every array covers only the rows in use.

    Attributes
    ----------
    rows : their positions in the input, which has ``n_input``. Rows of zero weight are not used
    n_dropped : the rows that ``nan_policy`` left out
    named : the column that plays each of `ROLES`, where a column does
    second_cluster : a second clustering, across the first; only a regression has one
    absorbed : the factors whose effects a regression absorbs, by name
    time : a regression's periods in order, whose levels are their places on a line
    trials, offset, exposure : what a regression's family knows of each row, its `MEASURES`
    """

    rows: Ints
    n_input: int
    n_dropped: int
    nan_policy: str
    named: dict[str, str]
    by: Groups | None = None
    within: Groups | None = None
    cluster: Groups | None = None
    strata: Groups | None = None
    weights: Floats | None = None
    freq_weights: Floats | None = None
    second_cluster: Groups | None = None
    absorbed: dict[str, Groups] = field(default_factory=dict)
    time: Groups | None = None
    trials: Floats | None = None
    offset: Floats | None = None
    exposure: Floats | None = None

    @staticmethod
    def of(
        values: Mapping[str, Any],
        *,
        given: Mapping[str, Any] | None = None,
        names: Sequence[Any] | None = None,
        frame: "pd.DataFrame | None" = None,
        nan_policy: str = "raise",
        own_function: bool = False,
        may_be_empty: bool = False,
        **roles: Any,
    ) -> "Sampling":
        """Pair up the rows of ``values`` and of the ``roles``, and apply ``nan_policy``.

        ``values`` are arrays or series, keyed by what errors call them, and were read from the
        user's ``given`` objects; the columns of a matrix among them may have ``names``. A role is
        an array or the name of a column of ``frame``. See `check_policy` for ``own_function``.
        """
        check_policy(nan_policy, own_function)
        roles = {role: value for role, value in roles.items() if value is not None}
        named = {role: value for role, value in roles.items() if isinstance(value, str)}
        check_aligned({**(given or {}), **roles})
        first, n = next((what, len(own)) for what, own in values.items())
        roles = {role: _read(role, value, frame, n) for role, value in roles.items()}
        keep = np.ones(n, dtype=bool)
        for what, own in (*values.items(), *roles.items()):
            if len(own) != n:
                raise DataError(
                    f"{what} has {len(own)} rows but {first} has {n}", "they must match"
                )
            is_role = what in roles
            if (nan_policy == "propagate" and not is_role) or not (bad := is_unusable(own)).any():
                continue
            if nan_policy != "omit":
                raise _missing(what, own, bad, named.get(what), names, own_function and not is_role)
            keep &= ~bad.reshape(n, -1).any(axis=1)
        n_dropped = n - int(np.count_nonzero(keep))
        for role in roles.keys() & WEIGHTS:
            _check_weights(role, roles[role], keep, named.get(role))
            keep &= roles[role] > 0
        if not (may_be_empty or keep.any()):
            cause = "every row has a missing value or no weight" if n else "the data are empty"
            raise DataError(f"there are no rows to analyse: {cause}")
        for role, own in roles.items():
            own = own[keep] if role in WEIGHTS or not keep.all() else own
            roles[role] = own if role in (*WEIGHTS, *MEASURES) else groups_of(role, own)
        return Sampling(np.flatnonzero(keep), n, n_dropped, nan_policy, named, **roles)

    def without(self, bad: Bools, what: str) -> Self:
        """Apply the policy to rows in use in which ``what`` turns out to be missing."""
        if self.nan_policy != "omit":
            raise DataError(
                f"{what} is missing or infinite", _remedy(False), row=self.rows[bad.argmax()]
            )
        n_dropped = self.n_dropped + int(np.count_nonzero(bad))
        return replace(self.take(np.flatnonzero(~bad)), n_dropped=n_dropped)

    def take(self, rows: Ints) -> Self:
        """Those of the rows in use, with the levels that they do not hold left out."""
        held = {r: getattr(self, r) for r in (*ROLES, *MEASURES, "second_cluster", "time")}
        taken = {role: own.take(rows) for role, own in held.items() if own is not None}
        absorbed = {name: factor.take(rows) for name, factor in self.absorbed.items()}
        return replace(self, rows=self.rows[rows], absorbed=absorbed, **taken)

    def kept(self, values: Any) -> Any:
        """The rows in use of an input array or frame; no copy is made if they are all."""
        return values if len(self.rows) == self.n_input else values.take(self.rows, axis=0)

    def role(self, name: str) -> Any:
        """The argument that gives one of `ROLES` for the rows in use."""
        value = self.named.get(name, getattr(self, name))
        return value.labels if isinstance(value, Groups) else value

    @property
    def clusterings(self) -> dict[str, Groups]:
        """None, one or two, by the names of their columns."""
        held = {role: getattr(self, role) for role in ("cluster", "second_cluster")}
        return {self.named.get(r, r.replace("_", " ")): own for r, own in held.items() if own}

    @property
    def count(self) -> int:
        """The rows, with each repeated as its frequency weight says."""
        return len(self.rows) if self.freq_weights is None else int(self.freq_weights.sum())

    @cached_property
    def mass(self) -> Floats | None:
        """What each row weighs when its unit is drawn once; None if all weigh 1."""
        mass = None
        if self.weights is not None and np.ptp(self.weights) > 0:
            mass = self.weights / self.weights.max()
            mass /= np.average(mass, weights=self.freq_weights)
        if self.cluster is not None and self.freq_weights is not None:
            return self.freq_weights if mass is None else mass * self.freq_weights
        return mass

    def units(self, classes: Ints | None = None, where: str = "") -> Units:
        """The units and strata, with the units' masses; see `units_of`."""
        units = units_of(self.rows, self.cluster, self.strata, self.freq_weights, classes, where)
        if self.mass is None and self.cluster is None:
            return units
        mass = np.ones(len(self.rows)) if self.mass is None else self.mass
        return replace(units, masses=units.per_unit(mass))


def check_policy(nan_policy: Any, own_function: bool = False) -> str:
    """Missing values can be propagated only to the user's ``own_function``."""
    if check_choice("nan_policy", nan_policy, NAN_POLICIES) == "propagate" and not own_function:
        raise OptionError(
            f"{argument('nan_policy', 'propagate')} needs a function of your own to take the "
            "missing values",
            f"use {argument('nan_policy', 'omit')}",
            option="nan_policy",
        )
    return nan_policy


def _read(role: str, value: Any, frame: "pd.DataFrame | None", n: int) -> Any:
    if isinstance(value, str):
        value = column(frame, value, role)
    elif frame is not None and _lists_columns(value, frame):
        rule = f"{argument(role)} takes one column, got {value!r}"
        raise OptionError(rule, "pass one name, or combine the columns into one", option=role)
    if role not in (*WEIGHTS, *MEASURES):
        return as_series(value, role)
    weights = as_floats(value, role)
    if role in MEASURES and not weights.ndim:
        return np.full(n, weights)
    if weights.ndim != 1:
        raise DataError(
            f"{role} must have one value per row, got shape {weights.shape}", option=role
        )
    return weights


def _lists_columns(value: Any, frame: "pd.DataFrame") -> bool:
    short = isinstance(value, list | tuple) and 0 < len(value) < len(frame)
    return short and all(isinstance(name, str) and name in frame.columns for name in value)


def groups_of(role: str, labels: "pd.Series") -> Groups:
    try:
        if role == "time":
            return periods_of(labels)
        # Only the order of groups and segments matters. No other should change a seeded result.
        groups = Groups.of(labels, as_declared=role in ("by", "within"))
    except InputTypeError:
        raise
    except TypeError as error:
        raise InputTypeError(f"{role} must hold one label per row: {error}", option=role) from None
    check_exact(groups.levels, role)
    return groups


def _remedy(own_function: bool) -> str:
    remedy = f"correct it, or pass {argument('nan_policy', 'omit')} to drop such rows"
    propagate = f", or {argument('nan_policy', 'propagate')} to leave them to your function"
    return remedy + propagate if own_function else remedy


def _missing(
    what: str, values: Any, bad: Bools, name: Any, names: Any, own_function: bool
) -> DataError:
    """The error for the first of the ``bad`` values. The columns of a matrix have ``names``."""
    where = tuple(np.argwhere(bad)[0])
    value, option = np.asarray(values)[where], what if what in (*ROLES, *MEASURES, "time") else None
    if len(where) > 1:
        name = int(where[1]) if names is None else names[where[1]]
        what = what if isinstance(name, int) else f"column {name!r} of {what}"
    return DataError(
        f"{what} has a missing or infinite value ({value})",
        _remedy(own_function),
        row=where[0],
        column=getattr(values, "name", None) if name is None else name,
        option=option,
    )


def _check_weights(role: str, weights: Floats, keep: Bools, name: str | None) -> None:
    rules = [(weights < 0, "must not be negative", "")]
    if role == "freq_weights":
        remedy = f"pass others as {argument('weights', '')}"
        rules.append((weights != np.round(weights), "must be whole counts", remedy))
        too_many = np.cumsum(np.where(keep, weights, 0)) > 2**53  # doubles cannot count further
        rules.append((too_many, "must add up to at most 9e15", remedy))
    for broken, rule, remedy in rules:
        if (rows := np.flatnonzero(broken & keep)).size:
            problem = f"{argument(role)} {rule}, got {weights[rows[0]]:g}"
            raise DataError(problem, remedy, row=rows[0], column=name, option=role)
