"""One column of text cells as numbers or as categories."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.arrays import Floats
from bootwise.io import spellings
from bootwise.io.options import ReadOptions
from bootwise.io.spellings import CURRENCY, GROUPING, NUMBER, QUANTITY

_TRUTH = pa.array(["false", "true"])


@dataclass(frozen=True)
class TextColumn:
    """``usual_decimal(mark)`` settles a column in which ``mark`` could also separate thousands."""

    name: str
    cells: pa.Array
    row_numbers: Any
    options: ReadOptions
    usual_decimal: Callable[[str], str | None]
    notes: list[str]

    def is_numeric(self) -> bool:
        """Whether numbers make up half of the cells, or half of the distinct values."""
        if self._plain is not None:
            return True
        values, counts = self._present().drop_null().value_counts().flatten()
        if _matches(values, "^(?i:true|false)$").all():
            return True
        endings = pc.utf8_ltrim(values, "0123456789").unique()
        if len(endings) > 1 and _matches(endings, "^[A-Za-z]+$").all():
            return False  # codes such as 1st and 2nd, or 1A and 1B; a unit would not vary
        pattern = "|".join([*NUMBER.values(), QUANTITY, "^(?i:true|false)$"])
        numeric = _matches(values, pattern)
        return bool(
            2 * numeric.sum() >= len(values)
            or 2 * counts.to_numpy()[numeric].sum() >= counts.to_numpy().sum()
        )

    def numbers(self) -> Floats:
        """The cells as doubles, NaN where missing. Any other text is an error."""
        if (plain := self._plain) is not None:
            return plain
        cells = self._present()
        truth = pc.index_in(pc.utf8_lower(cells), _TRUTH)
        if truth.null_count == cells.null_count:
            return _doubles(truth)
        cells, divisor = self._without_symbol(cells)
        decimal = self.options.decimal or self._decimal(cells)
        valid = _matches(cells, NUMBER[decimal])
        if (strays := np.flatnonzero(~valid)).size:
            raise self._stray(strays, valid & cells.is_valid().to_numpy(zero_copy_only=False))
        thousands = "," if decimal == "." else "[.]"
        cells = pc.replace_substring_regex(cells, f"{thousands}|{GROUPING}|^[+]", "")
        cells = pc.replace_substring_regex(pc.replace_substring(cells, ",", "."), "^[−–]", "-")
        return _doubles(cells) / divisor

    def labels(self) -> pd.Series:
        """The cells as categories. Numbers stay numbers, and sort so, unless that merges some."""
        encoded = self._without(self.options.missing or spellings.MISSING).dictionary_encode()
        distinct, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
        if _matches(distinct, r"^-?(0|[1-9][0-9]{0,14})([.,]00?)?$").all():
            whole = _doubles(pc.replace_substring_regex(distinct, "[.,].*", ""))
            integers = whole.astype(np.int64)
            return pd.Series(
                (np.array([*integers.tolist(), None]) if -1 in codes else integers)[codes]
            )
        levels = [unicodedata.normalize("NFC", level) for level in distinct.to_pylist()]
        if _matches(distinct, r"^-?(0|[1-9][0-9]{0,8})([.,][0-9]+)?$").all():
            with suppress(ValueError):
                if (numbers := pd.Series(self.numbers())).nunique() == len(levels):
                    return numbers
        self._note_lookalikes(levels)
        return pd.Series(np.array([*levels, None], dtype=object)[codes])

    @cached_property
    def _plain(self) -> Floats | None:
        """The quick way, for a column in which every cell is as Python would write it."""
        head = self.cells[:50].to_pylist()
        has_points = any(spellings.decimal_marks(cell) == {"."} for cell in head)
        is_text = any(map(spellings.is_word, head[:3]))  # a cast that fails is slow
        if self.options.missing or self.options.decimal == "," or is_text:
            return None
        if has_points or not pc.any(pc.match_substring(self.cells, ".")).as_py():
            with suppress(pa.ArrowInvalid):
                return _doubles(self._without(("NA",)))
        return None

    def _without(self, missing: tuple[str, ...]) -> pa.Array:
        return pc.if_else(pc.is_in(self.cells, pa.array(["", *missing])), None, self.cells)

    def _present(self) -> pa.Array:
        """The cells, null where they spell a missing number."""
        absent = pc.is_in(pc.utf8_lower(self.cells), pa.array(spellings.MISSING_NUMBER))
        return pc.if_else(absent, None, self._without(self.options.missing))

    def _without_symbol(self, cells: pa.Array) -> tuple[pa.Array, int]:
        """Strip a currency or per cent sign that every number has, and give what to divide by."""
        with_digits = cells.filter(pc.match_substring_regex(cells, "[0-9]"))
        found = len(with_digits) and re.search(f"{CURRENCY}|%$", with_digits[0].as_py())
        if not found or not pc.all(pc.match_substring(with_digits, found[0])).as_py():
            return cells, 1
        pattern = f"{GROUPING}?{re.escape(found[0])}{GROUPING}?"
        if found[0] == "%":
            self.notes.append(f"Read the percentages in {self.name!r} as fractions: 5% is 0.05.")
        return pc.replace_substring_regex(cells, pattern, ""), 100 if found[0] == "%" else 1

    def _decimal(self, cells: pa.Array) -> str:
        point, comma = (_matches(cells, NUMBER[decimal]) for decimal in ".,")
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
        marked = np.flatnonzero(point & ~_matches(cells, "^[^.,]*$"))
        if not marked.size:
            return "."
        example = cells[marked[0]].as_py()
        if decimal := self.usual_decimal("." if "." in example else ","):
            return decimal
        raise ValueError(
            f"{self._place(marked[0])}, where the mark could separate decimals or thousands; "
            "pass --decimal . or --decimal ,"
        )

    def _place(self, at: int) -> str:
        cell = self.cells[at].as_py()[:40]
        return f"row {self.row_numbers[at]}, column {self.name!r} holds {cell!r}"

    def _stray(self, strays: np.ndarray, numbers: np.ndarray) -> ValueError:
        others = f" (like {len(strays) - 1} more of its cells)" if len(strays) > 1 else ""
        if spellings.decimal_marks(self.cells[strays[0]].as_py()):
            remedy = "its decimal mark is not the column's"
        elif numbers.any():
            remedy = "correct it, or pass it as --missing, or the column as --categorical"
        else:
            remedy = "write bare numbers, or use the column as --categorical"
        return ValueError(f"{self._place(strays[0])}, which is not a number{others}; {remedy}")

    def _note_lookalikes(self, levels: list[str]) -> None:
        seen: dict[str, str] = {}
        for level in levels:
            if (twin := seen.setdefault(level.casefold(), level)) != level:
                self.notes.append(f"In {self.name!r}, {twin!r} and {level!r} count as two values.")
                return


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Where cells match or are null."""
    matched = pc.match_substring_regex(cells, pattern).fill_null(True)
    return np.asarray(matched.to_numpy(zero_copy_only=False))


def _doubles(cells: pa.Array) -> Floats:
    return np.asarray(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))
