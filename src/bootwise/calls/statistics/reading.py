"""The ``data`` argument as samples: one, or one for each array of an independent tuple."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.calls.statistics.statistic import Several, Statistic, each_of
from bootwise.data import containers
from bootwise.data.frames import check_column, is_frame, to_pandas
from bootwise.data.sample import Sample
from bootwise.errors import InputTypeError, OptionError
from bootwise.estimators.statistics.builtin import Builtin
from bootwise.estimators.statistics.functions import arity
from bootwise.estimators.statistics.learners import Refit


def read(
    data: Any,
    statistic: Statistic,
    paired: bool | None,
    comparing: bool,
    nan_policy: str,
    roles: dict[str, Any],
) -> list[Sample]:
    """Columns that are ``comparing`` with each other must have the same rows."""
    if paired not in (None, True, False):
        raise InputTypeError(f"paired must be True or False, got {paired!r}")
    if isinstance(data, tuple) and all(np.isscalar(value) or value is None for value in data):
        data = list(data)
    if isinstance(data, tuple) and len(data) == 1:
        data = data[0]
    shared = statistic.shared if isinstance(statistic, Builtin) and not comparing else None
    if isinstance(statistic, Several):
        data, shared = _used(data, statistic, roles), 0
    own_function = not any(isinstance(own, Builtin) for own in each_of(statistic))
    read = partial(Sample.read, nan_policy=nan_policy, own_function=own_function, shared=shared)
    if not isinstance(data, tuple) or _is_paired(data, statistic, paired, comparing):
        return [read(data, **roles)]
    for role in ("by", "within"):
        if roles.pop(role, None) is not None:
            rule = f"{role} splits paired rows into groups"
            raise OptionError(rule, "it cannot go with independent samples", option=role)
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


def _used(data: Any, statistic: Several, roles: dict[str, Any]) -> Any:
    """Without the columns that nothing uses, so that their missing values do not count."""
    named = [name for entry in statistic.entries for name in entry.columns]
    if not named:
        return data
    if not (is_frame(data) or isinstance(data, dict)):
        rule = f"the statistic names the column {named[0]!r}, but the data are not a frame"
        raise OptionError(rule, "pass a frame, or a dict of columns", option="statistic")
    frame = to_pandas(data)
    kept = [check_column(name, frame.columns, "statistic") for name in named]
    if not all(entry.columns for entry in statistic.entries):
        return frame
    kept += [check_column(v, frame.columns, r) for r, v in roles.items() if isinstance(v, str)]
    return frame[list(dict.fromkeys(kept))]


def _is_paired(data: tuple, statistic: Statistic, paired: bool | None, comparing: bool) -> bool:
    if isinstance(statistic, Several):
        return any(_is_paired(data, own, paired, comparing) for own in each_of(statistic))
    of_two = (
        statistic.arity > 1
        if isinstance(statistic, Builtin)
        else comparing and arity(statistic) == 2 < len(data)
    )
    if of_two or isinstance(statistic, Refit):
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
