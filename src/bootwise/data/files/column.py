"""One column of text cells as numbers or as categories."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bootwise.arrays import Floats
from bootwise.data.files import spellings
from bootwise.data.files.options import ReadOptions, RowError
from bootwise.data.files.spellings import CURRENCY, GROUPING, NUMBER, QUANTITY
from bootwise.errors import DataError

_TRUTHS = pa.array(["false", "true"]), pa.array(["no", "yes"])
_LEVELS_COMPARED = 10_000


@dataclass(frozen=True)
class TextColumn:
    """``usual_decimal(mark)`` settles a column in which ``mark`` could also separate thousands.

    Where the format has types, ``stored`` holds the cells stored as numbers, and NaN for the rest.
    """

    name: str
    cells: pa.Array
    row_numbers: Any
    options: ReadOptions
    usual_decimal: Callable[[str], str | None]
    notes: list[str]
    stored: Floats | None = None

    def is_numeric(self) -> bool:
        """Whether numbers that are no codes make up half of the cells, or of their values."""
        if self.code_sign:
            return False
        if self._plain is not None:
            return True
        values, counts = self._present().drop_null().value_counts().flatten()
        if _matches(values, "^(?i:true|false)$").all():
            return True
        endings = pc.utf8_ltrim(values, "0123456789").unique()
        if len(endings) > 1 and _matches(endings, "^[A-Za-z]+$").all():
            return False  # codes such as 1st and 2nd, or 1A and 1B; a unit would not vary
        bare = _matches(values, "|".join([*NUMBER.values(), "^(?i:true|false)$"]))
        if not bare.any() and _matches(values, "^[<>≤≥]").any():
            return False  # ranges such as <6m and >6m
        numeric = bare | (_matches(values, QUANTITY) & ~_matches(values, spellings.DOTTED_DATE))
        return bool(
            2 * numeric.sum() >= len(values)
            or 2 * counts.to_numpy()[numeric].sum() >= counts.to_numpy().sum()
        )

    def numbers(self) -> Floats:
        """The cells as doubles, NaN where missing. Any other text is an error."""
        if (plain := self._plain) is not None:
            return plain
        cells = self._present()
        lower = pc.utf8_lower(cells)
        for words in _TRUTHS:
            if (truth := pc.index_in(lower, words)).null_count == cells.null_count:
                return _doubles(truth)
        stored = np.full(len(cells), np.nan) if self.stored is None else self.stored
        cells, divisor = self._without_symbol(pc.if_else(np.isnan(stored), cells, None))
        decimal = self.options.decimal or self._decimal(cells)
        valid = _matches(cells, NUMBER[decimal])
        if (strays := np.flatnonzero(~valid)).size:
            raise self._stray(strays, len(strays) < len(cells) - self._present().null_count)
        thousands = "," if decimal == "." else "[.]"
        cells = pc.replace_substring_regex(cells, f"{thousands}|{GROUPING}|^[+]", "")
        cells = pc.replace_substring_regex(pc.replace_substring(cells, ",", "."), "^[−–]", "-")
        return np.where(np.isnan(stored), _doubles(cells) / divisor, stored)

    def labels(self) -> pd.Series:
        """The cells as categories. Numbers stay numbers, and sort so, unless that merges some."""
        encoded = self._without(self.options.missing or spellings.MISSING).dictionary_encode()
        distinct, codes = encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
        if (failed := np.flatnonzero(_matches(distinct, spellings.FAILED_FORMULA))).size:
            at = int(np.argmax(codes == failed[0]))
            raise self._error(at, "a formula's error", "correct it, or pass it as --missing")
        if _matches(distinct, r"^-?(0|[1-9][0-9]{0,14})([.,]00?)?$").all():
            whole = _doubles(pc.replace_substring_regex(distinct, "[.,].*", ""))
            integers = whole.astype(np.int64)
            return pd.Series(
                (np.array([*integers.tolist(), None]) if -1 in codes else integers)[codes]
            )
        spaced = pc.replace_substring_regex(distinct, "[\xa0\u202f]", " ")
        levels = [unicodedata.normalize("NFC", level) for level in spaced.to_pylist()]
        if _matches(distinct, r"^-?(0|[1-9][0-9]{0,8})([.,][0-9]+)?$").all():
            with suppress(DataError):  # marks that differ or are ambiguous
                if (numbers := pd.Series(self.numbers())).nunique() == len(levels):
                    return numbers
        self._note_lookalikes(levels)
        return pd.Series(np.array([*levels, None], dtype=object)[codes])

    @cached_property
    def code_sign(self) -> str:
        """What shows a column of digits to hold codes, or ""."""
        as_text = self.stored is not None and np.isnan(self.stored).all()
        padded = pc.and_(pc.starts_with(self.cells, "0"), pc.ascii_is_decimal(self.cells))
        padded = self.cells.filter(pc.and_(padded, pc.not_equal(self.cells, "0")))
        padded = padded.filter(pc.invert(pc.is_in(padded, pa.array(["", *self.options.missing]))))
        if not (as_text or len(padded)) or not pc.all(pc.ascii_is_decimal(self._present())).as_py():
            return ""
        return "it is stored as text" if as_text else f"{padded[0].as_py()!r} has a leading zero"

    @cached_property
    def _plain(self) -> Floats | None:
        """The quick way, for a column in which every cell is as Python would write it."""
        if self.stored is not None:
            return self.stored if not np.isnan(self.stored).any() else None
        head = self.cells[:50].to_pylist()
        has_points = any(spellings.decimal_marks(cell) == {"."} for cell in head)
        is_text = any(map(spellings.is_word, head[:3]))  # a cast that fails is slow
        if self.options.missing or self.options.decimal == "," or is_text:
            return None
        if has_points or not pc.any(pc.match_substring(self.cells, ".")).as_py():
            with suppress(pa.ArrowInvalid):
                return _doubles(self._without(("NA",)))
        return None

    def _without(self, missing: Sequence[str]) -> pa.Array:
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
        raise self._error(
            marked[0],
            "where the mark could separate decimals or thousands",
            "pass --decimal . or --decimal ,",
        )

    def _error(self, at: int, problem: str, remedy: str) -> RowError:
        problem = f"holds {self.cells[at].as_py()[:40]!r}, {problem}"
        return RowError(problem, remedy, row=self.row_numbers[at] - 1, column=self.name)

    def _stray(self, strays: np.ndarray, has_numbers: bool) -> RowError:
        others = f" (like {len(strays) - 1} more of its cells)" if len(strays) > 1 else ""
        if spellings.decimal_marks(self.cells[strays[0]].as_py()):
            remedy = "its decimal mark is not the column's"
        elif has_numbers:
            remedy = "correct it, or pass it as --missing, or the column as --categorical"
        elif not self.is_numeric():  # its use calls for numbers, so --categorical is refused
            remedy = "this column must hold numbers, TRUE and FALSE, or yes and no"
        else:
            remedy = "write bare numbers, or use the column as --categorical"
        return self._error(strays[0], f"which is not a number{others}", remedy)

    def _note_lookalikes(self, levels: list[str]) -> None:
        seen: dict[str, str] = {}
        for level in levels[:_LEVELS_COMPARED]:
            if (twin := seen.setdefault(spellings.fold(level).rstrip("."), level)) != level:
                self.notes.append(f"In {self.name!r}, {twin!r} and {level!r} count as two values.")
                return


def _matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Where cells match or are null."""
    matched = pc.match_substring_regex(cells, pattern).fill_null(True)
    return np.asarray(matched.to_numpy(zero_copy_only=False))


def _doubles(cells: pa.Array) -> Floats:
    return np.asarray(pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False))
