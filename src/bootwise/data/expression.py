"""One variable of a formula: a column, or Python code that computes it from columns.

Formulaic would evaluate the code as it stands. Here it is rewritten first, so that truth values
add up as numbers, each transform has a state of its own, and no missing value is absorbed.
"""

import ast
import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from formulaic.materializers.types import FactorValues

from bootwise.arrays import Bools, Floats
from bootwise.data.frames import is_unusable
from bootwise.data.transforms import FUNCTIONS, State, counted_state, learns
from bootwise.errors import Error, OptionError

# NumPy's functions that, like the operators < and ==, would turn a missing value into a plain one.
_COMPARISONS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
_COMPARISONS |= {"digitize", "isin", "isclose"}


class MissingRows(Exception):
    """Evaluation met missing or infinite values in the rows ``bad``, at a step of ``text``."""

    def __init__(self, bad: Bools, text: str, step: int) -> None:
        self.bad, self.text, self.step = bad, text, step


@dataclass(frozen=True)
class Rows:
    """``n`` rows of ``columns``: arrays, or series that count from 0. A frame is slow to make."""

    columns: Mapping[str, Any]
    n: int

    def only(self, row: int) -> "Rows":
        one = {name: pd.Series(own, copy=False).iloc[[row]] for name, own in self.columns.items()}
        return Rows({name: own.reset_index(drop=True) for name, own in one.items()}, 1)


def with_aliases(code: str, names: dict[str, str]) -> str:
    """``code`` with an identifier for each name in backticks. ``names`` gains those, by identifier.

    Formulaic's own identifiers can collide, or go wrong when one name begins another.
    """

    def alias(found: re.Match[str]) -> str:
        if found[1] is None:  # a string
            return found[0]
        known = next((own for own, name in names.items() if name == found[1]), None)
        names[identifier := known or f"_quoted_{len(names)}_"] = found[1]
        return identifier

    return re.sub(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`([^`]*)`""", alias, code)


class Expression:
    """``text`` is the name of a column if ``is_name``, and otherwise code.

    ``reads`` holds the names that it takes from the data, and ``labels`` those inside ``C(...)``.
    """

    def __init__(self, text: str, is_name: bool, columns: Collection[str]) -> None:
        self.text, self.is_code, self._tree = text, not is_name, None
        self.reads: set[str] = {text}
        self.labels: set[str] = set()
        self._may_mix_rows = False
        if not is_name:
            quoted: dict[str, str] = {}
            tree = ast.parse(with_aliases(text, quoted), mode="eval")
            rewriter = _Rewriter(columns, quoted)
            self._tree = ast.fix_missing_locations(rewriter.visit(tree))
            self.reads, self.labels = set(rewriter.reads), rewriter.labels
            self._may_mix_rows = rewriter.may_mix_rows

    def __call__(self, rows: Rows, states: dict[int, State], counts: Floats | None = None) -> Any:
        """Its values. A transform with no entry in ``states`` learns one from these rows."""
        if self._tree is None:
            return rows.columns[self.text]
        steps = _Steps(self.text, self.labels, rows, states, counts)
        try:
            with np.errstate(all="ignore"):
                value = eval(compile(self._tree, "<formula>", "eval"), {**FUNCTIONS, "_": steps})
        except (Error, MissingRows, MemoryError):
            raise
        except Exception as error:  # the user's code can raise anything
            problem = f"cannot evaluate {self.text}: {type(error).__name__}: {error}"
            raise OptionError(problem, option="formula") from error
        return _as_variable(steps.complete(-1, value), rows.n, self.text)

    def mixes_rows(self, rows: Rows, states: dict[int, State], values: Any) -> bool:
        """Whether a row's value depends on the other rows, as in ``x - x.mean()``.

        It is tried on single rows: the first, the last, and each column's extremes.
        """
        if not self._may_mix_rows:
            return False
        numbers = [own for name in sorted(self.reads) if _kind(own := rows.columns[name]) in "iuf"]
        extremes = [row for own in numbers for row in (own.argmin(), own.argmax())]
        whole = np.asarray(_by_row(values))
        for row in {0, rows.n // 2, rows.n - 1, *extremes}:
            try:
                alone = self(rows.only(row), states)
            except (OptionError, MissingRows):
                return True
            same = (
                partial(np.allclose, rtol=1e-9, atol=0)
                if whole.dtype.kind == "f"
                else np.array_equal
            )
            if not same(np.asarray(_by_row(alone))[0], whole[row]):
                return True
        return False


class _Rewriter(ast.NodeTransformer):
    """Routes the code's columns and operations through `_Steps`, which it names ``_``."""

    def __init__(self, columns: Collection[str], quoted: dict[str, str]) -> None:
        # Python reads identifiers in this form, in which a micro sign is a Greek mu.
        self.spellings = {unicodedata.normalize("NFKC", name): name for name in columns}
        self.spellings |= {name: name for name in columns}
        self.spellings |= {unicodedata.normalize("NFKC", k): v for k, v in quoted.items()}
        self.reads: list[str] = []
        self.labels: set[str] = set()
        self.may_mix_rows, self.count = False, 0

    def _step(self, method: str, *arguments: ast.expr, numbered: bool = False) -> ast.Call:
        self.count += 1
        number: list[ast.expr] = [ast.Constant(self.count)] * numbered
        function = ast.Attribute(ast.Name("_", ast.Load()), method, ast.Load())
        return ast.Call(function, [*number, *arguments], [])

    def _column(self, name: str) -> ast.expr:
        self.reads.append(name)
        return self._step("column", ast.Constant(name))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in FUNCTIONS and node.id not in self.spellings:
            return node
        return self._column(self.spellings.get(node.id, node.id))

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if (dotted := ast.unparse(node)) in self.spellings:
            raise OptionError(
                f"inside an expression, write the column {dotted} in backticks", option="formula"
            )
        if isinstance(node.value, ast.Name) and node.value.id in ("np", "contr"):
            return node
        self.may_mix_rows = True
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.may_mix_rows = True
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> ast.expr:
        name, before = ast.unparse(node.func), len(self.reads)
        if name == "Q" and node.args:
            return self._column(ast.literal_eval(node.args[0]))
        function = FUNCTIONS.get(name) or getattr(np, name.removeprefix("np."), None)
        node.func = node.func if name in FUNCTIONS else self.visit(node.func)
        node.args = [self.visit(own) for own in node.args]
        node.keywords = [self.visit(own) for own in node.keywords]
        if name.removeprefix("np.") in _COMPARISONS:
            node.args[:2] = [self._step("complete", own, numbered=True) for own in node.args[:2]]
        if isinstance(function, np.ufunc):
            if not function.__name__.startswith(("bitwise", "invert")):
                node.args = [self._step("number", own) for own in node.args]
        elif node.args and (name == "C" or (learns(function) and name != "lag")):
            node.args[0] = self._step("complete", node.args[0], numbered=True)
            if name == "C":
                self.labels.update(self.reads[before:])
            else:
                call = self._step("learning", ast.Constant(name), *node.args, numbered=True)
                return ast.Call(call.func, call.args, node.keywords)
        elif name != "I":
            self.may_mix_rows = True
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        sides = (self.visit(own) for own in (node.left, *node.comparators))
        left, *rest = (self._step("complete", own, numbered=True) for own in sides)
        return ast.Compare(left, node.ops, list(rest))

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if isinstance(node.op, ast.BitXor):
            raise OptionError("^ does not raise to a power", "write **", option="formula")
        self.may_mix_rows |= isinstance(node.op, ast.MatMult)
        kind = "truth" if isinstance(node.op, ast.BitAnd | ast.BitOr) else "number"
        left, right = (self._step(kind, self.visit(own)) for own in (node.left, node.right))
        return ast.BinOp(left, node.op, right)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        kind = "truth" if isinstance(node.op, ast.Invert) else "number"
        return ast.UnaryOp(node.op, self._step(kind, self.visit(node.operand)))


@dataclass(frozen=True)
class _Steps:
    """What the rewritten code calls."""

    text: str
    labels: Collection[str]
    rows: Rows
    states: dict[int, State]
    counts: Floats | None

    def column(self, name: str) -> pd.Series:
        """Numbers as doubles, which cannot overflow, though another term takes them as labels."""
        values = pd.Series(self.rows.columns[name], name=name, copy=False)
        is_number = name not in self.labels and _kind(values) in "iuf"
        return values.astype(float) if is_number and values.dtype != float else values

    def number(self, value: Any) -> Any:
        """NumPy would add truth values as "or", and wrap short integers round."""
        short = _kind(value) in "biu" and value.dtype.itemsize < 8
        return value.astype(np.int64) if short else value

    def truth(self, value: Any) -> Any:
        return value == 1 if _kind(value) in "if" and np.isin(value, (0, 1)).all() else value

    def complete(self, step: int, value: Any) -> Any:
        """``value``, if none of its rows is missing."""
        values = _by_row(value)
        if values.shape[:1] == (self.rows.n,) and (bad := is_unusable(values)).any():
            raise MissingRows(np.asarray(bad.reshape(len(bad), -1).any(axis=1)), self.text, step)
        return value

    def learning(self, step: int, name: str, x: Any, *arguments: Any, **options: Any) -> Any:
        x = self.number(x)
        if step not in self.states and self.counts is not None:
            self.states[step] = counted_state(name, self.counts, x, *arguments, **options)
        return FUNCTIONS[name](x, *arguments, **options, _state=self.states.setdefault(step, {}))


def _kind(value: Any) -> str:
    return getattr(value, "dtype", np.dtype(object)).kind


def unwrapped(value: Any) -> Any:
    return value.__wrapped__ if isinstance(value, FactorValues) else value


def _by_row(value: Any) -> Any:
    """A series as it is, since text is slow to convert; else an array of one column or several."""
    if isinstance(value := unwrapped(value), pd.Series):
        return value
    return np.column_stack(list(value.values())) if isinstance(value, dict) else np.asarray(value)


def _as_variable(value: Any, n: int, text: str) -> Any:
    """With text as objects, which is how formulaic knows a factor."""
    if _by_row(value).shape[:1] != (n,):
        raise OptionError(f"{text} must have a value for each row", option="formula")
    if isinstance(value, FactorValues) or np.ndim(value) != 1 or hasattr(value, "cat"):
        return value
    return pd.Series(np.asarray(value), dtype=None if _kind(value) in "biuf" else object)
