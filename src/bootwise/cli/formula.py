"""The columns of a file that a formula reads."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

from bootwise.data.files.table import Role, Table
from bootwise.data.formula import Formula
from bootwise.errors import OptionError


def formula_frame(
    formula: str, table: Table, reserved: Mapping[str, Role], response: Role = "number"
) -> Any:
    """The ``reserved`` columns and those that ``formula`` reads, as it spells them.

    The columns are renamed and the formula never is, so no text from the file gets evaluated.
    """
    names = _as_typed(formula, table, reserved)
    parsed = Formula.parse(formula, names, reserved)
    roles: dict[str, Role] = dict.fromkeys(parsed.used, "either")
    # Arithmetic on a column with value labels is on its codes, unless it quotes a label.
    for own in parsed.expressions:
        if own.text not in roles and not {"'", '"'} & set(own.text):
            roles |= dict.fromkeys(filter(table.has_codes, own.reads), "number")
    roles |= dict.fromkeys(parsed.labels, "label")
    if parsed.response.text in roles:
        roles[parsed.response.text] = response
    absorbed = [name for factor in parsed.absorbed for name in factor]
    reserved = {**dict.fromkeys(absorbed, "label"), **reserved}
    # A column that is named only after a minus sign must exist, but is never read.
    return table.data({**reserved, **roles}, unread=[name for name in names if name in formula])


def _as_typed(formula: str, table: Table, reserved: Iterable[str]) -> list[str]:
    """The table's names, in the letter case and spacing in which the user typed them."""
    typed = {name: table.index(name) for name in reserved}  # a column may be spelled two ways
    while True:
        spellings = {at: [n for n in typed if typed[n] == at] for at in typed.values()}
        names = list(
            dict.fromkeys(chain(*(spellings.get(at, [n]) for at, n in enumerate(table.names))))
        )
        try:
            Formula.parse(formula, names)
            return names
        except OptionError as error:
            word = error.column or ""
            if word not in names and table.matches(word):
                typed[word] = table.index(word)
                continue
            for name in names:
                if " " in name and name in formula and f"`{name}`" not in formula:
                    problem = f"write `{name}` in backticks, with the formula in single quotes"
                    raise OptionError(problem, column=name, option="formula") from error
            raise
