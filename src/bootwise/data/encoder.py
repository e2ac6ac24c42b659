"""From a formula and rows to a design matrix: learnt from the fitted rows, and the same for all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bootwise.arrays import Floats, Ints
from bootwise.data.column_types import as_fitted, holds_numbers, typed
from bootwise.data.expression import Expression, MissingRows, Rows, unwrapped
from bootwise.data.formula import Formula, check_known
from bootwise.data.frames import is_missing, to_pandas, with_text_names
from bootwise.data.layout import Layout, Variables, is_factor, width_of
from bootwise.data.sampling import Sampling
from bootwise.data.transforms import State, cannot_count
from bootwise.errors import DataError, MethodError

S = TypeVar("S", bound=Sampling)


@dataclass(frozen=True, eq=False)
class Encoder:
    """A formula, with all that it learnt from the fitted rows.

    Attributes
    ----------
    types : the type that each column had
    states : what the transforms of each expression learnt, such as a mean or knots
    layout : the design's columns
    mixing : the expressions whose value in one row depends on the other rows
    """

    formula: Formula
    types: Mapping[str, Any]
    states: Mapping[Expression, dict[int, State]]
    layout: Layout
    mixing: list[Expression]

    @classmethod
    def fit(
        cls,
        formula: Formula,
        frame: pd.DataFrame,
        sampling: S,
        check: Callable[[S, int], None],
        constant: bool = True,
        labelled: bool = False,
    ) -> tuple["Encoder", Any, Floats, S]:
        """The encoder, the response, the design, and the rows that no transform made missing.

        ``check`` may refuse those rows and a number of columns, before the design is built.
        See `Layout` for ``constant``. A response that may be ``labelled`` is a series if it is.
        """
        expressions = formula.expressions
        states: dict[Expression, dict[int, State]] = {}

        def evaluate(sampling: S) -> tuple[Rows, list[Any]]:
            if not len(sampling.rows):
                raise DataError("there are no rows to analyse: each has a missing value")
            rows = _rows(frame, formula.used, sampling, formula.labels)
            states.update({own: {} for own in expressions})  # dropped rows must leave no trace
            return rows, [own(rows, states[own], sampling.freq_weights) for own in expressions]

        (rows, values), sampling = _on_complete_rows(evaluate, sampling)
        pairs = list(zip(expressions, values, strict=True))
        mixing = [own for own, value in pairs if own.mixes_rows(rows, states[own], value)]
        if mixing and sampling.freq_weights is not None:
            raise cannot_count(mixing[0].text)
        variables = Variables(formula, {own.text: value for own, value in pairs[1:]}, rows.n)
        variables.check_labels()
        check(sampling, variables.width if constant or formula.variables else 0)
        layout, matrix = Layout.fit(variables, constant)
        types = {name: values.dtype for name, values in rows.columns.items()}
        encoder = cls(formula, types, states, layout, mixing)
        if labelled and is_factor(values[0]):
            return encoder, pd.Series(unwrapped(values[0])), matrix, sampling
        return encoder, _response(formula, values[0]), matrix, sampling

    @property
    def names(self) -> tuple[str, ...]:
        return self.layout.names

    @property
    def terms(self) -> dict[str, list[int]]:
        """The columns of each term."""
        return {str(term): list(columns) for term, columns in self.layout.terms.items()}

    @property
    def precedence(self) -> Ints:
        return self.layout.precedence

    def __call__(self, new: Any) -> Floats:
        """The design of new rows."""
        if mixing := [own for own in self.mixing if own is not self.formula.response]:
            raise MethodError(
                f"{mixing[0].text} depends on other rows, so it has no value for new ones",
                "use center(x) or scale(x), which remember the fitted rows, or make it a column",
            )
        frame, variables = with_text_names(to_pandas(new)), self.formula.variables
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
            return self.encoded(self.evaluate(variables, frame), len(frame))
        except MissingRows as gap:
            problem = f"the term {gap.text} is missing or infinite for the new data"
            raise DataError(problem, "drop that row", row=int(gap.bad.argmax())) from None

    def with_response(
        self, frame: pd.DataFrame, sampling: S, event: Any = None
    ) -> tuple[Floats, S]:
        """The design of further rows with their response as a last column, and the rows kept.

        A response of labels is 1 for the ``event``.
        """
        expressions = self.formula.expressions

        def evaluate(sampling: S) -> list[Any]:
            return self.evaluate(expressions, sampling.kept(frame)) if len(sampling.rows) else []

        values, sampling = _on_complete_rows(evaluate, sampling)
        if not values:
            return np.empty((0, len(self.names) + 1)), sampling
        design = self.encoded(values[1:], len(sampling.rows))
        if event is not None:
            return np.column_stack([design, np.asarray(unwrapped(values[0])) == event]), sampling
        return np.column_stack([design, _response(self.formula, values[0])]), sampling

    def evaluate(self, expressions: Sequence[Expression], frame: pd.DataFrame) -> list[Any]:
        reads = set().union(*(own.reads for own in expressions))
        columns = {name: as_fitted(frame[name], self.types[name]) for name in reads}
        return [own(Rows(columns, len(frame)), self.states[own]) for own in expressions]

    def encoded(self, values: Sequence[Any], n: int) -> Floats:
        texts = (own.text for own in self.formula.variables)
        return self.layout(Variables(self.formula, dict(zip(texts, values, strict=True)), n))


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
        rows = _rows(frame, reads, sampling, formula.labels)
        return {own.text: own(rows, {}) for own in computed}

    everything = Sampling(np.arange(len(frame)), len(frame), 0, "omit", {})
    values, sampling = _on_complete_rows(evaluate, everything)
    factors = {text: pd.Series(unwrapped(own)) for text, own in values.items() if is_factor(own)}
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


def _rows(frame: pd.DataFrame, names: Sequence[str], sampling: Sampling, labels: set[str]) -> Rows:
    columns = {name: typed(sampling.kept(frame[name]), name, name in labels) for name in names}
    return Rows(columns, len(sampling.rows))


def _response(formula: Formula, value: Any) -> Floats:
    numbers = not (is_factor(value) or isinstance(unwrapped(value), dict))
    if not numbers or width_of(value) != 1:
        raise DataError(
            f"the response {formula.response.text} must be one column of numbers", "recode it"
        )
    return np.asarray(unwrapped(value), dtype=float).ravel()
