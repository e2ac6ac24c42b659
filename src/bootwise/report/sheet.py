"""A table laid out for a reader. Every format but JSON is written from this alone."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from bootwise.results.printing import readable


@dataclass(frozen=True)
class Sheet:
    """Rows of printable text, for pages, and their numbers, for spreadsheets.

    Attributes
    ----------
    header, body, footer : the rows, in three parts that rules set apart
    align : a letter for each column, as in LaTeX: ``l``, ``c`` or ``r``
    values : the same content at full precision. Its index becomes the first column, ``name``
    """

    title: str
    header: list[list[str]]
    body: list[list[str]]
    footer: list[list[str]]
    align: str
    values: pd.DataFrame
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, title: str, table: pd.DataFrame) -> Self:
        """With a row for each of the table's."""
        texts = readable(table)
        is_number = {str(name): kind.kind in "iuf" for name, kind in table.dtypes.items()}
        align = "l" + "".join("r" if is_number.get(name, True) else "l" for name in texts)
        body = [list(row) for row in texts.itertuples(name=None)]
        return cls(title, [["name", *texts]], body, [], align, table)

    @property
    def rows(self) -> list[list[str]]:
        return [*self.header, *self.body, *self.footer]

    @property
    def footnote(self) -> str:
        """The notes as one paragraph."""
        return " ".join(["Notes:", *self.notes]) if self.notes else ""
