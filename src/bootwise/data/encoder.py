"""From a formula and rows to a design matrix: learnt from the fitted rows, and the same for all."""

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.materializers.types import FactorValues

from bootwise.arrays import Floats, Ints
from bootwise.data.column_types import as_fitted, codes_among, holds_numbers, typed
from bootwise.data.expression import Expression, MissingRows, unwrapped
from bootwise.data.formula import Formula, check_known
from bootwise.data.frames import is_missing, to_pandas
from bootwise.data.groups import check_exact
from bootwise.data.sampling import Sampling
from bootwise.data.transforms import State, cannot_count
from bootwise.errors import DataError, MethodError, OptionError

S = TypeVar("S", bound=Sampling)


@dataclass(frozen=True, eq=False)
class Encoder:
    """A formula, with all that it learnt from the fitted rows.

    Attributes
    ----------
    types : the type that each column had
    states : what the transforms of each expression learnt, such as a mean or knots
    spec : formulaic's record of the design's columns and of the factors' levels
    mixing : the expressions whose value in one row depends on the other rows
    """

    formula: Formula
    types: Mapping[str, Any]
    states: Mapping[Expression, dict[int, State]]
    spec: ModelSpec
    mixing: list[Expression]

    @classmethod
    def fit(
        cls, formula: Formula, frame: pd.DataFrame, sampling: S, check: Callable[[S, int], None]
    ) -> tuple["Encoder", Floats, Floats, S]:
        """The encoder, the response, the design, and the rows that no transform made missing.

        ``check`` may refuse those rows and a number of columns, before the design is built.
        """
        expressions = formula.expressions
        states: dict[Expression, dict[int, State]] = {}

        def evaluate(sampling: S) -> tuple[pd.DataFrame, list[Any]]:
            if not len(sampling.rows):
                raise DataError("there are no rows to analyse: each has a missing value")
            rows = typed(sampling.kept(frame[formula.used]), formula.labels)
            states.update({own: {} for own in expressions})  # dropped rows must leave no trace
            return rows, [own(rows, states[own], sampling.freq_weights) for own in expressions]

        (rows, values), sampling = _on_complete_rows(evaluate, sampling)
        pairs = list(zip(expressions, values, strict=True))
        mixing = [own for own, value in pairs if own.mixes_rows(rows, states[own], value)]
        if mixing and sampling.freq_weights is not None:
            raise cannot_count(mixing[0].text)
        variables = {own.text: value for own, value in pairs[1:]}
        check(sampling, _width(formula, variables))
        matrix = _design(
            ModelSpec(formula.terms, output="numpy", na_action="ignore"), variables, len(rows)
        )
        encoder = cls(formula, dict(rows.dtypes), states, matrix.model_spec, mixing)
        return encoder, _response(formula, values[0]), np.asarray(matrix, dtype=float), sampling

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.spec.column_names)

    @property
    def terms(self) -> dict[str, list[int]]:
        """The columns of each term."""
        return {str(term): list(columns) for term, columns in self.spec.term_indices.items()}

    @property
    def precedence(self) -> Ints:
        """The columns in the order in which they are kept, where some determine others.

        Terms of factors alone come first, and the finer before the coarser: it is the clusters
        that determine a cluster's treatment, and not the other way round.
        """

        def rank(term: Any) -> tuple[int, int, int]:
            if all(f.expr in self._levels or f.expr not in self._texts for f in term.factors):
                return 0, term.degree, -len(self.spec.term_indices[term])
            return 1, 0, 0

        terms = sorted(self.spec.term_indices, key=rank)
        return np.array([j for term in terms for j in self.spec.term_indices[term]], dtype=np.int64)

    def __call__(self, new: Any) -> Floats:
        """The design of new rows."""
        if mixing := [own for own in self.mixing if own is not self.formula.response]:
            raise MethodError(
                f"{mixing[0].text} depends on other rows, so it has no value for new ones",
                "use center(x) or scale(x), which remember the fitted rows, or make it a column",
            )
        frame, variables = to_pandas(new).rename(columns=str), self.formula.variables
        check_known(needed := set().union(*(own.reads for own in variables)), list(frame.columns))
        for name in sorted(needed):
            if (missing := is_missing(frame[name])).any():
                raise DataError(
                    f"column {name!r} of the new data is missing",
                    "drop that row",
                    row=missing.argmax(),
                    column=name,
                )
        try:
            return self._encoded(self._evaluate(variables, frame), len(frame))
        except MissingRows as gap:
            problem = f"the term {gap.text} is missing or infinite for the new data"
            raise DataError(problem, "drop that row", row=int(gap.bad.argmax())) from None

    def with_response(self, frame: pd.DataFrame, sampling: S) -> tuple[Floats, S]:
        """The design of further rows with their response as a last column, and the rows kept."""
        expressions = self.formula.expressions

        def evaluate(sampling: S) -> list[Any]:
            return self._evaluate(expressions, sampling.kept(frame)) if len(sampling.rows) else []

        values, sampling = _on_complete_rows(evaluate, sampling)
        if not values:
            return np.empty((0, len(self.names) + 1)), sampling
        design = self._encoded(values[1:], len(sampling.rows))
        return np.column_stack([design, _response(self.formula, values[0])]), sampling

    @cached_property
    def _texts(self) -> list[str]:
        return [own.text for own in self.formula.variables]

    @cached_property
    def _levels(self) -> dict[str, pd.Index]:
        states = self.spec.encoder_state.items()
        return {
            text: pd.Index(own["categories"]) for text, (_, own) in states if "categories" in own
        }

    def _evaluate(self, expressions: Sequence[Expression], frame: pd.DataFrame) -> list[Any]:
        reads = set().union(*(own.reads for own in expressions))
        columns = {name: as_fitted(frame[name], self.types[name]) for name in reads}
        rows = pd.DataFrame(columns, pd.RangeIndex(len(frame)), copy=False)
        return [own(rows, self.states[own]) for own in expressions]

    def _encoded(self, values: Sequence[Any], n: int) -> Floats:
        variables = dict(zip(self._texts, values, strict=True))
        for text, levels in self._levels.items():  # as codes, so that no text is matched twice
            value = variables[text]
            codes = codes_among(pd.Series(unwrapped(value)), levels, text)
            variables[text] = pd.Series(pd.Categorical.from_codes(codes, levels))
            if isinstance(value, FactorValues):
                variables[text] = FactorValues(variables[text], value.__formulaic_metadata__)
        return np.asarray(_design(self.spec, variables, n), dtype=float)


def factors_of(formula: Formula, frame: pd.DataFrame) -> tuple[Ints, dict[str, pd.Series]]:
    """The rows that no transform of numbers makes missing, and in them whatever has levels.

    That is each column that is not numbers, and each factor that is computed from numbers.
    """
    numbers = {name for name in formula.used if holds_numbers(frame[name])}
    computed = [own for own in formula.expressions if own.is_code and own.reads & numbers]
    reads = sorted(set().union(*(own.reads for own in computed)))

    def evaluate(sampling: Sampling) -> dict[str, Any]:
        if not (computed and len(sampling.rows)):
            return {}
        rows = typed(sampling.kept(frame[reads]), formula.labels)
        return {own.text: own(rows, {}) for own in computed}

    everything = Sampling(np.arange(len(frame)), len(frame), 0, "omit", {})
    values, sampling = _on_complete_rows(evaluate, everything)
    factors = {text: pd.Series(unwrapped(own)) for text, own in values.items() if _is_factor(own)}
    texts = {name: sampling.kept(frame[name]) for name in formula.used if name not in numbers}
    return sampling.rows, texts | factors


def _on_complete_rows(evaluate: Callable[[S], Any], sampling: S) -> tuple[Any, S]:
    """What ``evaluate`` gives once the rows that it finds missing have met the policy."""
    seen = set()
    while True:
        try:
            return evaluate(sampling), sampling
        except MissingRows as gap:
            if (gap.text, gap.step) in seen:
                raise DataError(
                    f"the term {gap.text} depends on other rows: it is missing in other rows once "
                    "its missing rows are dropped, as a lag is",
                    "compute it as a column of the data first",
                ) from None
            seen.add((gap.text, gap.step))
            sampling = sampling.without(gap.bad, f"the term {gap.text}")


def _design(spec: ModelSpec, variables: Mapping[str, Any], n: int) -> Any:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            return spec.get_model_matrix(pd.DataFrame(index=pd.RangeIndex(n)), context=variables)
    except (FormulaicError, DataMismatchWarning) as error:
        raise OptionError(f"cannot use the formula: {error}", option="formula") from error


def _is_factor(value: Any) -> bool:
    kind = getattr(getattr(value, "__formulaic_metadata__", None), "kind", None)
    return (
        getattr(kind, "value", "") == "categorical"
        or getattr(value, "dtype", np.dtype(float)).kind == "O"
    )


def _width(formula: Formula, variables: Mapping[str, Any]) -> int:
    """At most how many columns the design has."""
    widths = {}
    for text, value in variables.items():
        own = unwrapped(value)
        if not _is_factor(value):
            widths[text] = len(own) if isinstance(own, dict) else math.prod(np.shape(own)[1:])
            continue
        widths[text] = len(levels := pd.Series(own).unique())
        check_exact(np.asarray(levels), text)
        if len(levels) == len(own) > 2 and own is value and not hasattr(own, "cat"):
            raise DataError(
                f"column {text!r} has another label in every row", "leave it out", column=text
            )
    return sum(math.prod(widths.get(f.expr, 1) for f in term.factors) for term in formula.terms)


def _response(formula: Formula, value: Any) -> Floats:
    numbers = not (_is_factor(value) or isinstance(unwrapped(value), dict))
    if not numbers or math.prod(np.shape(unwrapped(value))[1:]) != 1:
        raise DataError(
            f"the response {formula.response.text} must be one column of numbers", "recode it"
        )
    return np.asarray(unwrapped(value), dtype=float).ravel()
