"""From a formula and a frame to a response and a design matrix."""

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
from formulaic.utils.variables import get_required_variables

from bootwise.arrays import Floats
from bootwise.checks import check_size, suggestion
from bootwise.data.frames import as_floats, to_pandas

_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Formulaic's errors as ValueError, and no warnings for values that are checked afterwards."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except DataMismatchWarning as error:
        raise ValueError(f"a factor has a level that the fit never saw: {error}") from None
    except (FormulaicError, SyntaxError) as error:
        raise ValueError(f"cannot use the formula: {str(error).splitlines()[0]}") from error


def parse(formula: str, columns: Sequence[str], reserved: Collection[str] = ()) -> Any:
    """The formula, with ``.`` standing for the other ``columns`` that are not ``reserved``."""
    with _plain_errors():
        tokens = list(DefaultFormulaParser().get_tokens(formula))
        for before, token in zip([None, *tokens], tokens, strict=False):
            if token.kind is Token.Kind.OPERATOR and token.token in ("^", "**"):
                if before is not None and before.token != ")":
                    raise ValueError(
                        f"{before.token}{token.token} crosses terms and does not raise to a power; "
                        f"write I({before.token}**2) for a square"
                    )
            elif token.kind in (Token.Kind.NAME, Token.Kind.PYTHON):
                _check_known(_names(token.token, token.kind is Token.Kind.NAME, columns), columns)
        available = [name for name in columns if name not in reserved]
        parsed: Any = Formula.from_spec(
            formula, context={"__formulaic_variables_available__": available}
        )
    if not hasattr(parsed, "lhs") or isinstance(parsed.rhs, tuple) or len(parsed.lhs) != 1:
        raise ValueError(
            f'a formula has one response, a tilde and predictors, as in "y ~ x"; got {formula!r}'
        )
    return parsed


def columns_used(formula: str, columns: Sequence[str], reserved: Collection[str] = ()) -> list[str]:
    """The columns that ``formula`` reads. A name that is not among them is an error."""
    return columns_read([*(parsed := parse(formula, columns, reserved)).lhs, *parsed.rhs], columns)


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
    variables = get_required_variables(expression, TRANSFORMS)
    names = {str(v) if str(v) in columns else str(v).partition(".")[0] for v in variables}
    return {name for name in names if name in columns or name not in TRANSFORMS}


def _check_known(names: set[str], columns: Sequence[str]) -> None:
    for name in sorted(names.difference(columns)):
        raise ValueError(
            f"the formula names {name!r}, which is not in the data{suggestion(name, columns)}"
        )


@dataclass(frozen=True, eq=False)
class FormulaEncoder:
    """Turns new rows into rows of the design, with the levels and transforms of the fit."""

    spec: ModelSpec
    needed: list[str]

    def __call__(self, new: Any) -> Floats:
        frame = to_pandas(new).rename(columns=str)
        _check_known(set(self.needed), list(frame.columns))
        for name in self.needed:
            if (missing := np.flatnonzero(frame[name].isna())).size:
                raise ValueError(
                    f"column {name!r} is missing in new row {missing[0]}; drop that row"
                )
        with _plain_errors():
            return np.asarray(
                self.spec.get_model_matrix(_prepared(frame[self.needed])), dtype=float
            )


def evaluate(
    parsed: Any, frame: pd.DataFrame
) -> tuple[Floats, Floats, FormulaEncoder, dict[str, list[int]]]:
    """The response, the design, the encoder of new rows, and each term's columns."""
    frame = _prepared(frame)
    for name in columns_read(parsed.rhs, list(frame.columns)):
        if frame[name].dtype.kind == "O":
            levels = frame[name].nunique()
            if levels == len(frame) > 2:
                raise ValueError(f"column {name!r} has another label in every row; leave it out")
            check_size(f"the factor {name!r}", len(frame) * levels, "merge levels, or leave it out")
    with _plain_errors():
        matrices = parsed.get_model_matrix(frame, output="numpy", na_action="ignore", context={})
    if matrices.lhs.shape[1] != 1 or matrices.lhs.model_spec.factor_contrasts:
        raise ValueError(f"the response {parsed.lhs} must be one column of numbers; recode it")
    spec = matrices.rhs.model_spec
    terms = {str(term): list(columns) for term, columns in spec.term_indices.items()}
    encoder = FormulaEncoder(spec, columns_read(parsed.rhs, list(frame.columns)))
    return (
        np.asarray(matrices.lhs, dtype=float)[:, 0],
        np.asarray(matrices.rhs, dtype=float),
        encoder,
        terms,
    )


def _prepared(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns in the two types that formulaic reads rightly: doubles, and factors."""
    changed = {}
    for name, kind in frame.dtypes.items():
        if isinstance(kind, np.dtype) and kind.kind in "biuf":
            continue
        values = frame[name]
        if isinstance(kind, pd.CategoricalDtype):
            changed[name] = values.cat.remove_unused_categories()
        elif kind.kind in "mM":
            raise TypeError(
                f"column {name!r} holds dates or times; convert it to numbers or labels"
            )
        elif pd.api.types.infer_dtype(values) in _NUMBERS:
            changed[name] = as_floats(values, f"column {name!r}")
        elif pd.api.types.infer_dtype(values).startswith("mixed"):
            raise TypeError(f"column {name!r} mixes numbers and text; make it one or the other")
        else:
            changed[name] = values.astype(object)
    return (
        pd.DataFrame({**frame, **changed}).reset_index(drop=True)
        if changed
        else frame.reset_index(drop=True)
    )
