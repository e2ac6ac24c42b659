"""From a formula's variables to the columns of a design.

Formulaic names the columns and chooses the contrasts. It is slow on many rows, and so it sees only
one row of each cell, a combination of levels in a term, with 1 for each column of numbers. A term's
columns are then the row of the cell times the product of those numbers.
"""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from typing import Any

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.materializers.types import FactorValues

from bootwise.arrays import Floats, Ints
from bootwise.data.column_types import codes_among
from bootwise.data.expression import unwrapped
from bootwise.data.formula import Formula
from bootwise.data.groups import Groups, check_exact, crossed
from bootwise.errors import DataError, OptionError

# The values of the design that are filled at once, while they are in the cache.
_PIECE = 2**17


class Variables:
    """The ``values`` of a formula's variables in ``n`` rows, by their texts.

    Each is a factor, a column of numbers, or several columns such as a spline's.
    """

    def __init__(self, formula: Formula, values: Mapping[str, Any], n: int) -> None:
        self.formula, self.values, self.n = formula, values, n
        self.factors: dict[str, Groups] = {}
        self.numbers: dict[str, Floats] = {}
        for text, value in values.items():
            if not is_factor(value):
                if not isinstance(value, FactorValues | dict) and value.ndim == 1:
                    self.numbers[text] = np.asarray(value, dtype=float)
            elif np.ndim(own := unwrapped(value)) == 1:
                self.factors[text] = Groups.as_met(pd.Series(own, copy=False))

    def check_labels(self) -> None:
        for text, factor in self.factors.items():
            check_exact(factor.levels, text)
            value = self.values[text]
            declared = isinstance(value, FactorValues) or hasattr(value, "cat")
            if factor.count == self.n > 2 and not declared:
                raise DataError(
                    f"column {text!r} has another label in every row", "leave it out", column=text
                )

    @property
    def width(self) -> int:
        """At most how many columns the design has."""
        widths = {text: width_of(value) for text, value in self.values.items()}
        widths |= {text: factor.count for text, factor in self.factors.items()}
        terms = self.formula.terms
        return sum(math.prod(widths.get(f.expr, 1) for f in term.factors) for term in terms)

    def cells(self, term: Any) -> tuple[Ints, Ints | None]:
        """A row of each of the term's cells, and the cell of each row if there are several."""
        texts = [f.expr for f in term.factors if f.expr in self.values.keys() - self.numbers.keys()]
        if not texts:
            return np.arange(min(self.n, 1)), None
        everything = np.arange(self.n)
        if not self.factors.keys() >= set(texts):
            return everything, everything
        cells = crossed([self.factors[text] for text in texts], labelled=False)
        rows = np.empty(cells.count, dtype=np.int64)
        rows[cells.codes] = everything
        return rows, cells.codes


@dataclass(frozen=True, eq=False)
class Layout:
    """The columns of a design. ``spec`` is formulaic's record of them and of the factors' levels.

    Without ``constant`` the intercept is left out, and the factors keep their contrasts.
    """

    spec: ModelSpec
    constant: bool

    @classmethod
    def fit(cls, variables: Variables, constant: bool) -> tuple["Layout", Floats]:
        """With the design of these rows."""
        if variables.numbers.keys() == variables.values.keys():
            layout, table = _of_numbers(variables.formula, constant)
            cells = [(np.zeros(1, np.int64), None)] * len(layout.spec.term_indices)
            return layout, layout._filled(variables, table, cells)
        return cls(_blank(variables.formula), constant)._applied(variables)

    def __call__(self, variables: Variables) -> Floats:
        """The design of other rows."""
        return self._applied(variables)[1]

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.spec.column_names[self._skipped :])

    @cached_property
    def terms(self) -> dict[Any, list[int]]:
        """The columns of each term."""
        terms = list(self.spec.term_indices.items())[self._skipped :]
        return {term: [j - self._skipped for j in columns] for term, columns in terms}

    @cached_property
    def precedence(self) -> Ints:
        """The columns in the order in which they are kept, where some determine others.

        Terms of factors alone come first, and the finer before the coarser: it is the clusters
        that determine a cluster's treatment, and not the other way round.
        """

        def rank(term: Any) -> tuple[int, int, int]:
            if all(f.expr in self.levels or f.eval_method.value == "literal" for f in term.factors):
                return 0, term.degree, -len(self.terms[term])
            return 1, 0, 0

        return np.array([j for term in sorted(self.terms, key=rank) for j in self.terms[term]], int)

    @cached_property
    def _skipped(self) -> int:
        return int(not self.constant and "1" in map(str, self.spec.term_indices))

    @cached_property
    def levels(self) -> dict[str, pd.Index]:
        """Those of each factor."""
        states = self.spec.encoder_state.items()
        return {
            text: pd.Index(own["categories"]) for text, (_, own) in states if "categories" in own
        }

    def _applied(self, variables: Variables) -> tuple["Layout", Floats]:
        cells = [variables.cells(term) for term in self.spec.formula]
        rows = np.unique(np.concatenate([np.zeros(0, int), *(first for first, _ in cells)]))
        shown = {text: self._shown(variables, text, rows) for text in variables.values}
        spec, table = _materialised(self.spec, shown, len(rows))
        layout = Layout(spec, self.constant)
        cells = [(rows.searchsorted(first), codes) for first, codes in cells]
        return layout, layout._filled(variables, table, cells)

    def _shown(self, variables: Variables, text: str, rows: Ints) -> Any:
        """What formulaic sees of a variable."""
        if text in variables.numbers and text not in self.levels:
            return np.ones(len(rows))
        own = unwrapped(value := variables.values[text])
        if text in self.levels:
            levels = self.levels[text]
            codes = codes_among(pd.Series(own), levels, text)[rows]
            own = pd.Series(pd.Categorical.from_codes(codes, levels))
        elif text in variables.factors:
            own = pd.Series(own).take(rows).reset_index(drop=True)
            own = own.astype(object) if isinstance(own.dtype, pd.StringDtype) else own
        else:
            return value  # each row is a cell
        is_wrapped = isinstance(value, FactorValues)
        return FactorValues(own, value.__formulaic_metadata__) if is_wrapped else own

    def _filled(self, variables: Variables, table: Floats, cells: list[Any]) -> Floats:
        """``cells`` has for each term its cells' rows in ``table``, and the cell of each row."""
        matrix, parts = np.empty((variables.n, len(self.names))), []
        for (term, columns), (rows, codes) in zip(
            self.terms.items(), cells[self._skipped :], strict=True
        ):
            if columns:
                span = slice(columns[0], columns[-1] + 1)
                coding = table[:, self._skipped :][rows, span]
                found = [variables.numbers.get(f.expr) for f in term.factors]
                parts.append((span, coding, codes, [own for own in found if own is not None]))
        step = max(_PIECE // max(matrix.shape[1], 1), 1024)
        for piece in (slice(at, at + step) for at in range(0, variables.n, step)):
            for span, coding, codes, numbers in parts:
                block = coding if codes is None else coding.take(codes[piece], axis=0)
                if numbers:
                    product = reduce(np.multiply, [own[piece] for own in numbers])
                    np.multiply(block, product[:, None], out=matrix[piece, span])
                else:
                    matrix[piece, span] = block
        return matrix


@lru_cache(maxsize=64)
def _of_numbers(formula: Formula, constant: bool) -> tuple[Layout, Floats]:
    """Where each variable is a column of numbers, the layout does not depend on the data."""
    ones = {own.text: np.ones(1) for own in formula.variables}
    spec, table = _materialised(_blank(formula), ones, 1)
    return Layout(spec, constant), table


def _blank(formula: Formula) -> ModelSpec:
    return ModelSpec(formula.terms, output="numpy", na_action="ignore")


def _materialised(spec: ModelSpec, values: Mapping[str, Any], n: int) -> tuple[ModelSpec, Floats]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            table: Any = spec.get_model_matrix(pd.DataFrame(index=pd.RangeIndex(n)), context=values)
    except (FormulaicError, DataMismatchWarning) as error:
        raise OptionError(f"cannot use the formula: {error}", option="formula") from error
    return table.model_spec, np.asarray(table, dtype=float)


def is_factor(value: Any) -> bool:
    if isinstance(value, FactorValues) and value.__formulaic_metadata__.kind.value == "categorical":
        return True
    return hasattr(value, "dtype") and value.dtype.kind == "O"


def width_of(value: Any) -> int:
    """The columns of a variable of numbers."""
    own = unwrapped(value)
    return len(own) if isinstance(own, dict) else math.prod(np.shape(own)[1:])
