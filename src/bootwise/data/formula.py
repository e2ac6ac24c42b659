"""Parsing a formula. Its terms are formulaic's; its variables are `Expression`s."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from formulaic import Formula as Terms
from formulaic.errors import FormulaicError
from formulaic.parser.algos import tokenize
from formulaic.parser.types import Factor, Term, Token

from bootwise.checks import suggestion
from bootwise.data.expression import Expression, with_aliases
from bootwise.errors import OptionError

# What to write in place of functions that R's formulas have.
_OF_R = {
    "factor": "for R's factor(x), write C(x)",
    "i": "for fixest's i(x, ref=-1), write C(x, contr.treatment(-1))",
    "offset": "for R's offset(x), use the option offset",
    "cbind": "for R's cbind(), put the successes on the left and use the option trials",
}


@dataclass(frozen=True, eq=False)
class Formula:
    """``terms`` look their variables up by text, and ``used`` lists the columns that they read.

    ``absorbed`` holds the factors after a bar, each as the columns that it crosses.
    """

    response: Expression
    terms: Any
    variables: tuple[Expression, ...]
    used: list[str]
    absorbed: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def parse(
        cls,
        text: str,
        columns: Sequence[str],
        reserved: Collection[str] = (),
        intercept: bool = True,
    ) -> "Formula":
        """``.`` stands for the ``columns`` that are neither ``reserved`` nor in the response."""
        return cls._parse(text, tuple(columns), frozenset(reserved), bool(intercept))

    @classmethod
    @lru_cache(maxsize=64)
    def _parse(
        cls, text: str, columns: Sequence[str], reserved: Collection[str], intercept: bool
    ) -> "Formula":
        try:
            model, absorbed = _split_at_bar(text, columns)
            response, right = _sides(model, columns)
            reserved = {*reserved, *(name for factor in absorbed for name in factor)}
            available = [name for name in columns if name not in {*reserved, *response.reads}]
            context = {"__formulaic_variables_available__": available}
            right, quoted = _with_aliases(right)
            parsed: Any = Terms.from_spec(right if intercept else f"{right} - 1", context=context)
        except (FormulaicError, SyntaxError) as error:
            raise OptionError(f"cannot use the formula: {error}", option="formula") from error
        if not isinstance(parsed, Sequence):
            raise _malformed(text)
        variables: dict[str, Expression] = {}

        def looked_up(factor: Factor) -> Factor:
            if factor.eval_method is Factor.EvalMethod.LITERAL:
                return factor
            is_name, code = factor.eval_method is Factor.EvalMethod.LOOKUP, factor.expr
            for alias, name in {} if is_name else quoted.items():
                code = code.replace(alias, f"`{name}`")
            variables.setdefault(code, Expression(code, is_name, columns))
            return Factor(code, eval_method="lookup")

        terms = Terms([Term([looked_up(factor) for factor in term.factors]) for term in parsed])
        reads = response.reads.union(*(own.reads for own in variables.values()))
        used = [name for name in columns if name in reads]
        return cls(response, terms, tuple(variables.values()), used, absorbed)

    @property
    def expressions(self) -> tuple[Expression, ...]:
        return self.response, *self.variables

    @property
    def labels(self) -> set[str]:
        """The columns inside ``C(...)``."""
        return set().union(*(own.labels for own in self.variables))


def _split_at_bar(text: str, columns: Sequence[str]) -> tuple[str, tuple[tuple[str, ...], ...]]:
    """The formula before a bar, and the factors after it."""
    tokens = list(tokenize(text)) if "|" in text else []
    bar = next(
        (own for own in tokens if own.kind is Token.Kind.OPERATOR and "|" in own.token), None
    )
    if bar is None:
        return text, ()
    at = text.index("|", bar.source_start)
    factors: list[list[str]] = [[]]
    after = list(tokenize(text[at + 1 :]))
    for place, token in enumerate(after):
        if place % 2 and token.token in ("+", ":", "^"):
            factors += [[]] * (token.token == "+")
        elif not place % 2 and token.kind is Token.Kind.NAME:
            factors[-1].append(token.token)
        elif not place % 2 and (inner := re.fullmatch(r"C\(\s*`?([^`(),]+?)`?\s*\)", token.token)):
            factors[-1].append(inner[1])
        else:
            factors.append([])
            break
    if not all(factors) or not len(after) % 2:
        raise OptionError(
            'after the bar come the columns whose effects are absorbed, as in "y ~ x | unit + '
            f'region:year"; got {text!r}',
            option="formula",
        )
    check_known([name for factor in factors for name in factor], columns)
    return text[:at], tuple(map(tuple, factors))


def _sides(text: str, columns: Sequence[str]) -> tuple[Expression, str]:
    """The response, which is arithmetic and not a list of terms, and the text of the terms."""
    tildes = [
        token
        for token in tokenize(text)
        if token.kind is Token.Kind.OPERATOR and "~" in token.token
    ]
    if len(tildes) != 1:
        raise _malformed(text)
    at = text.index("~", tildes[0].source_start)
    left, right = text[:at].strip(), text[at + 1 :]
    if not (tokens := list(tokenize(left))):
        raise _malformed(text)
    is_name = len(tokens) == 1 and tokens[0].kind is Token.Kind.NAME
    response = Expression(tokens[0].token if len(tokens) == 1 else left, is_name, columns)
    named, tokens = set(response.reads), list(tokenize(right))
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.kind in (Token.Kind.NAME, Token.Kind.PYTHON) and token.token != ".":
            named |= Expression(token.token, token.kind is Token.Kind.NAME, columns).reads
        elif token.token in ("^", "**") and before is not None and before.token != ")":
            raise OptionError(
                f"{before.token}{token.token} crosses terms and does not raise to a power",
                f"write I({before.token}**2) for a square",
                option="formula",
            )
    check_known(named, columns)
    return response, right


def _with_aliases(terms: str) -> tuple[str, dict[str, str]]:
    """`with_aliases` inside each piece of code, and the names by alias."""
    names: dict[str, str] = {}
    for token in tokenize(terms):
        if token.kind is Token.Kind.PYTHON:
            terms = terms.replace(token.token, with_aliases(token.token, names))
    return terms, names


def _malformed(text: str) -> OptionError:
    return OptionError(
        f'a formula has one response, a tilde and predictors, as in "y ~ x"; got {text!r}',
        option="formula",
    )


def check_known(names: Collection[str], columns: Sequence[str]) -> None:
    for name in sorted(set(names).difference(columns)):
        raise OptionError(
            f"the formula names {name!r}, which is not in the data",
            _OF_R.get(name) or suggestion(name, columns),
            column=name,
        )
