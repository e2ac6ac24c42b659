"""From a formula and a frame to a response and a design matrix."""

import ast
import unicodedata
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.parser import DefaultFormulaParser
from formulaic.parser.types import Factor, Token
from formulaic.transforms import TRANSFORMS
from formulaic.utils.code import sanitize_variable_names

from bootwise.arrays import Floats
from bootwise.checks import check_size, suggestion
from bootwise.data.frames import as_floats, to_pandas
from bootwise.errors import DataError, InputTypeError, OptionError

_BUILTINS = ("abs", "float", "int", "len", "list", "max", "min", "range", "round", "str")
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Formulaic's errors as ValueError, and no warnings for values that are checked afterwards."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        raise DataError(f"a factor has a level that the fit never saw: {error}") from None
    except (FormulaicError, SyntaxError) as error:
        raise OptionError(
            f"cannot use the formula: {str(error).splitlines()[0]}", option="formula"
        ) from error


def parse(formula: str, columns: Sequence[str], reserved: Collection[str] = ()) -> Any:
    """The formula, with ``.`` standing for the other ``columns`` that are not ``reserved``."""
    with _plain_errors():
        tokens = list(DefaultFormulaParser().get_tokens(formula))
        seen: set[str] = set()
        taken = set(reserved)
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.kind in (Token.Kind.NAME, Token.Kind.PYTHON):
                seen |= _names(token.token, token.kind is Token.Kind.NAME, columns)
            elif token.token.startswith("~"):
                taken |= seen  # formulaic itself misses the y of scale(y)
            elif token.token in ("^", "**") and before is not None and before.token != ")":
                raise OptionError(
                    f"{before.token}{token.token} crosses terms and does not raise to a power",
                    f"write I({before.token}**2) for a square",
                    option="formula",
                )
        _check_known(seen, columns)
        available = [name for name in columns if name not in taken]
        parsed: Any = Formula.from_spec(
            formula, context={"__formulaic_variables_available__": available}
        )
    if not hasattr(parsed, "lhs") or isinstance(parsed.rhs, tuple) or len(parsed.lhs) != 1:
        raise OptionError(
            f'a formula has one response, a tilde and predictors, as in "y ~ x"; got {formula!r}',
            option="formula",
        )
    return parsed


def columns_used(formula: str, columns: Sequence[str], reserved: Collection[str] = ()) -> list[str]:
    """The columns that ``formula`` reads. A name that is not among them is an error."""
    return columns_read([*(parsed := parse(formula, columns, reserved)).lhs, *parsed.rhs], columns)


def label_columns(formula: str, columns: Sequence[str]) -> set[str]:
    """The columns that ``formula`` makes categories of with ``C(...)``."""
    return factor_columns(parse(formula, columns).rhs, columns)


def columns_read(terms: Any, columns: Sequence[str]) -> list[str]:
    used = set()
    for factor in {factor for term in terms for factor in term.factors}:
        if factor.eval_method is not Factor.EvalMethod.LITERAL:
            used |= _names(factor.expr, factor.eval_method is Factor.EvalMethod.LOOKUP, columns)
    return [name for name in columns if name in used]


def _names(expression: str, is_name: bool, columns: Sequence[str]) -> set[str]:
    """The data's names in one factor, which is a bare name or Python code."""
    if is_name:
        return {expression}
    spellings = {_as_python(name): name for name in columns} | {name: name for name in columns}
    quoted: dict[str, str] = {}
    nodes = list(ast.walk(ast.parse(sanitize_variable_names(expression, {}, quoted), mode="eval")))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    owners = [c.func for c in calls] + [n.value for n in nodes if isinstance(n, ast.Attribute)]
    names = {ast.literal_eval(c.args[0]) for c in calls if ast.unparse(c.func) == "Q" and c.args}
    for node in nodes:
        if isinstance(node, ast.Attribute) and (dotted := ast.unparse(node)) in spellings:
            raise OptionError(
                f"inside a function, write the column {dotted} in backticks", option="formula"
            )
        if isinstance(node, ast.Name):
            name = quoted.get(node.id, spellings.get(node.id, node.id))
            provided = name in TRANSFORMS or name in _BUILTINS
            if not provided or (name in spellings and node not in owners):
                names.add(name)
    return names


def _as_python(name: str) -> str:
    """Python reads identifiers in this form, in which a micro sign is a Greek mu."""
    return unicodedata.normalize("NFKC", name)


def _check_known(names: set[str], columns: Sequence[str]) -> None:
    for name in sorted(names.difference(columns)):
        raise OptionError(
            f"the formula names {name!r}, which is not in the data",
            suggestion(name, columns),
            column=name,
        )


@dataclass(frozen=True, eq=False)
class FormulaEncoder:
    """Turns new rows into rows of the design, with the levels and transforms of the fit."""

    spec: ModelSpec
    needed: list[str]
    response: ModelSpec

    def with_response(self, frame: pd.DataFrame) -> Floats:
        """The design of complete rows, with their response as a last column."""
        frame = _prepared(frame, [*self.response.formula, *self.spec.formula])
        with _plain_errors():
            parts = [spec.get_model_matrix(frame) for spec in (self.spec, self.response)]
        return np.hstack([np.asarray(part, dtype=float) for part in parts])

    def __call__(self, new: Any) -> Floats:
        frame = to_pandas(new).rename(columns=str)
        _check_known(set(self.needed), list(frame.columns))
        for name in self.needed:
            if (missing := np.flatnonzero(frame[name].isna())).size:
                raise DataError(
                    f"column {name!r} is missing in new row {missing[0]}", "drop that row"
                )
        with _plain_errors():
            return np.asarray(
                self.spec.get_model_matrix(_prepared(frame, self.spec.formula)), dtype=float
            )


def evaluate(
    parsed: Any, frame: pd.DataFrame
) -> tuple[Floats, Floats, FormulaEncoder, dict[str, list[int]]]:
    """The response, the design, the encoder of new rows, and each term's columns."""
    columns, frame = list(frame.columns), _prepared(frame, [*parsed.lhs, *parsed.rhs])
    for name in columns_read(parsed.rhs, columns):
        if frame[name].dtype.kind == "O":
            levels = frame[name].nunique()
            if levels == len(frame) > 2:
                raise DataError(f"column {name!r} has another label in every row", "leave it out")
            check_size(f"the factor {name!r}", len(frame) * levels, "merge levels, or leave it out")
    with _plain_errors():
        matrices = parsed.get_model_matrix(frame, output="numpy", na_action="ignore", context={})
    if matrices.lhs.shape[1] != 1 or matrices.lhs.model_spec.factor_contrasts:
        raise DataError(f"the response {parsed.lhs} must be one column of numbers", "recode it")
    spec = matrices.rhs.model_spec
    terms = {str(term): list(columns) for term, columns in spec.term_indices.items()}
    encoder = FormulaEncoder(spec, columns_read(parsed.rhs, columns), matrices.lhs.model_spec)
    return (
        np.asarray(matrices.lhs, dtype=float)[:, 0],
        np.asarray(matrices.rhs, dtype=float),
        encoder,
        terms,
    )


def factor_columns(terms: Any, columns: Sequence[str]) -> set[str]:
    """The columns that ``terms`` put inside ``C(...)``."""
    expressions = {factor.expr for term in terms for factor in term.factors}
    return {
        n for text in expressions if text.startswith("C(") for n in _names(text, False, columns)
    }


def holds_numbers(values: pd.Series) -> bool:
    return pd.api.types.infer_dtype(values) in _NUMBERS


def _prepared(frame: pd.DataFrame, terms: Any) -> pd.DataFrame:
    """The columns that ``terms`` read, as factors or as doubles, since integers could overflow."""
    columns = list(frame.columns)
    labels = factor_columns(terms, columns)
    frame, prepared = frame.reset_index(drop=True), {}
    for name in columns_read(terms, columns):
        values = frame[name]
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.cat.remove_unused_categories()
        elif name not in labels:
            values = _numbers_or_labels(values, name)
        prepared[name] = prepared[_as_python(name)] = values
    return pd.DataFrame(prepared, index=pd.RangeIndex(len(frame)), copy=False)


def _numbers_or_labels(values: pd.Series, name: str) -> Any:
    kind = pd.api.types.infer_dtype(values)
    if kind in _NUMBERS:
        return as_floats(values, f"column {name!r}")
    if kind.startswith("mixed"):
        raise InputTypeError(f"column {name!r} mixes numbers and text", "make it one or the other")
    if kind.startswith(("date", "time", "period")):
        raise InputTypeError(
            f"column {name!r} holds dates or times", "convert it to numbers, or use C()"
        )
    return values.astype(object)
