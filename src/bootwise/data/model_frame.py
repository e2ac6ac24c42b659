"""From the arguments of `regress` to clean rows of a response and a design matrix."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data.changes import Change, of_columns, of_formula
from bootwise.data.factors import Factors, several
from bootwise.data.frames import as_floats, column, is_frame, to_pandas, with_text_names
from bootwise.data.labels import coded, labels_or_floats
from bootwise.data.sampling import Sampling
from bootwise.data.time import FEWEST_PERIODS, date_index
from bootwise.errors import DataError

# It may refuse the rows and a number of columns, before a design of that size is built.
Check = Callable[[Sampling, int], None]


@dataclass(frozen=True, eq=False)
class ModelFrame:
    """``encode`` turns new data into rows of ``matrix``, and ``terms`` groups its columns by name.

    Where some columns determine others, they are kept in the order of ``precedence``. A family's
    response may be the codes of two ``labels``, and ``changes`` serves its marginal effects.
    """

    response: Floats
    matrix: Floats
    names: tuple[str, ...]
    sampling: Sampling
    encode: Callable[[Any], Floats]
    terms: Mapping[str, list[int]] = field(default_factory=dict)
    precedence: Ints | None = None
    response_name: str = "y"
    factors: Factors | None = None
    levels: Mapping[str, Any] = field(default_factory=dict)
    labels: tuple[Any, Any] | None = None
    changes: Callable[[], Iterator[Change]] | None = None


@dataclass(frozen=True)
class ArrayEncoder:
    """``labels`` are the predictors' names if they came in a frame."""

    width: int
    labels: tuple[Any, ...] | None
    intercept: bool

    def __call__(self, new: Any) -> Floats:
        if self.labels and self.width > 1 and hasattr(new, "iloc") and new.ndim == 1:
            new = new.to_frame().T  # one row of a frame
        if self.labels and (is_frame(new) or isinstance(new, dict)):
            frame = to_pandas(new)
            new = frame[[column(frame, label, "predict").name for label in self.labels]]
        matrix = np.atleast_1d(as_floats(new, "the new data"))
        if matrix.ndim == 1:
            matrix = matrix[:, None] if self.width == 1 else matrix[None]
        if matrix.ndim != 2 or matrix.shape[1] != self.width:
            raise DataError(
                f"the new data must have the {self.width} columns of X, got shape {matrix.shape}"
            )
        return np.column_stack([np.ones(len(matrix)), matrix]) if self.intercept else matrix


def from_arrays(
    X: Any, y: Any, intercept: bool, options: Mapping[str, Any], check: Check, family: str = ""
) -> ModelFrame:
    """``options`` are the roles and the policy of `Sampling.of`."""
    frame = to_pandas(X) if is_frame(X) or isinstance(X, dict) else None
    response = labels_or_floats(y, "y") if family == "binomial" else as_floats(y, "y")
    factors, options = _factors(options, (), frame, len(np.atleast_1d(response)))
    intercept = intercept and not factors.absorbed
    predictors = X
    if frame is not None:
        predictors = frame.drop(columns=_reserved(options, factors), errors="ignore")
    matrix = as_floats(predictors, "X")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    response = response[:, 0] if response.shape[1:] == (1,) else response
    if matrix.ndim != 2 or response.ndim != 1:
        raise DataError(
            f"X must have shape (n, p) and y shape (n,), got {matrix.shape} and {response.shape}"
        )
    labels = None if frame is None else tuple(predictors.columns)
    values, given = {"X": matrix, "y": response}, {"X": X, "y": y}
    sampling = _sampling(values, given, factors, names=labels, frame=frame, **options)
    names = [f"x{j + 1}" for j in range(matrix.shape[1])]
    if labels:
        names = [str(label) for label in labels]
    elif matrix.shape[1] == 1 and isinstance(getattr(X, "name", None), str) and X.name:
        names, labels = [X.name], (X.name,)
    check(sampling, len(names) + intercept)
    encode = ArrayEncoder(matrix.shape[1], labels, intercept)
    design = encode(sampling.kept(matrix))
    name = own if isinstance(own := getattr(y, "name", None), str) else "y"
    columns = ("Intercept",) * intercept + tuple(names)
    response, two = coded(sampling.kept(response), name, sampling.rows)
    return ModelFrame(
        response,
        design,
        columns,
        sampling,
        encode,
        response_name=name,
        factors=factors,
        labels=two,
        changes=partial(of_columns, design, columns),
    )


def from_formula(
    text: str,
    data: Any,
    intercept: bool,
    options: Mapping[str, Any],
    check: Check,
    family: str = "",
) -> ModelFrame:
    from bootwise.data.encoder import Encoder  # formulaic is slow to load
    from bootwise.data.formula import Formula

    frame = with_text_names(to_pandas(data))
    factors, roles = _factors(options, (), frame, len(frame))
    reserved = _reserved(roles, factors)
    formula = Formula.parse(text, frame.columns.tolist(), reserved, intercept)
    if formula.absorbed:
        factors, roles = _factors(options, formula.absorbed, frame, len(frame))
    values = {f"column {name!r}": frame[name] for name in formula.used} or {"data": frame.index}
    sampling = _sampling(values, {"data": data}, factors, frame=frame, **roles)
    constant = not factors.absorbed  # which hold it
    encode, response, matrix, sampling = Encoder.fit(
        formula, frame, sampling, check, constant, family == "binomial"
    )
    columns = encode.names, sampling, encode, encode.terms, encode.precedence
    response, two = coded(response, name := formula.response.text, sampling.rows)
    changes = partial(of_formula, encode, sampling.kept(frame[formula.used])) if family else None
    return ModelFrame(response, matrix, *columns, name, factors, encode.layout.levels, two, changes)


def _factors(
    options: Mapping[str, Any], barred: Sequence[Any], frame: Any, n: int
) -> tuple[Factors, dict[str, Any]]:
    """The absorbed factors, with those after a formula's bar; and the options that remain."""
    rest = dict(options)
    absorb = [*barred, *several(rest.pop("absorb", None), n)]
    clusters = several(rest["cluster"], n)
    if absorb or len(clusters) > 1:  # so that labels that serve twice are read once
        return Factors.of(absorb, clusters, frame), rest | {"cluster": None}
    return Factors.of((), (), frame), rest | {"cluster": clusters[0] if clusters else None}


def _sampling(
    values: dict[str, Any],
    given: dict[str, Any],
    factors: Factors,
    time: Any = False,
    **options: Any,
) -> Sampling:
    """A ``time`` of None is the date index of the data, if they have one and no clusters."""
    for name, labels in factors.columns.items():
        values[name if name in factors.given else f"column {name!r}"] = labels
    implied = time is None and options["cluster"] is None and not factors.clusters
    options["time"] = date_index(given.values()) if implied else None if time is False else time
    frame = options["frame"]
    if isinstance(time, str) and frame is not None and time in {*frame.index.names} - {*frame}:
        options["time"] = frame.index.get_level_values(time)
    found = factors.bind(Sampling.of(values, given=given | factors.given, **options))
    if implied and found.time and found.time.count < FEWEST_PERIODS:
        return replace(found, time=None)
    return found


def _reserved(options: Mapping[str, Any], factors: Factors) -> list[str]:
    """The columns that serve as clusters, time, strata, weights or absorbed factors."""
    named = [v for role, v in options.items() if role != "nan_policy" and isinstance(v, str)]
    return [*named, *(name for name in factors.columns if name not in factors.given)]
