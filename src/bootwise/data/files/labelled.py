"""A column of codes with value labels, as Stata, SPSS and SAS keep them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from bootwise.data.files.spellings import fold
from bootwise.display import listed

# What surveys call an answer that is none, perhaps after its code: "-9. Refused".
_NO_ANSWER = re.compile(
    r"[-\d.() ]*(refus(ed|al)( to answer)?|(don.?t|do not) know|dk|no (answer|response)|missing|"
    r"not (applicable|answered|asked|ascertained|stated)|inapplicable|iap|n/?a|unknown|"
    r"prefer not to (say|answer))( ?[/,;(].*)?"
)


@dataclass(frozen=True)
class LabelledColumn:
    """``stored`` has NaN for what the file declares missing. ``missing`` adds codes or labels."""

    name: str
    stored: pd.Series
    value_labels: Mapping[Any, str]
    missing: Sequence[str]
    notes: list[str]

    def is_numeric(self) -> bool:
        """Whether some number has no label, as when only the ends of a scale have one."""
        return self.stored.dtype.kind == "f" and len(self._labelled) < self._codes.nunique()

    def numbers(self) -> pd.Series:
        """The codes of the answers."""
        codes = self._answers()
        if kept := sorted(self._labelled.keys() & set(codes.unique().tolist())):
            self.notes.append(f"Used the codes of {self.name!r} as numbers: {self._listed(kept)}.")
        return codes

    def labels(self, answers_only: bool = False) -> pd.Series:
        """Categories in the order of their codes. Codes that share a label stay apart."""
        codes = (self._answers() if answers_only else self._codes).astype("category")
        texts = {code: self._labelled.get(code, _text(code)) for code in codes.cat.categories}
        counts = Counter(texts.values())
        return codes.cat.rename_categories(
            [text if counts[text] == 1 else f"{text} ({_text(c)})" for c, text in texts.items()]
        )

    def _answers(self) -> pd.Series:
        """The codes, without those labelled as no answer, unless ``missing`` holds ""."""
        absent = [code for code, text in self._labelled.items() if _NO_ANSWER.fullmatch(fold(text))]
        if not absent or "" in self.missing:
            return self._codes
        self.notes.append(
            f'In {self.name!r}, took {self._listed(absent)} as missing; --missing "" keeps all.'
        )
        return self._codes.mask(self._codes.isin(absent))

    @cached_property
    def _codes(self) -> pd.Series:
        words = set(map(fold, self.missing))
        named = [code for code, text in self.value_labels.items() if fold(text) in words]
        return without_codes(self.stored.mask(self.stored.isin(named)), self.missing)

    @cached_property
    def _labelled(self) -> dict[Any, str]:
        """The labels of the codes that occur."""
        codes = sorted(self._codes.dropna().unique().tolist())
        return {code: self.value_labels[code] for code in codes if code in self.value_labels}

    def _listed(self, codes: list[Any]) -> str:
        return listed([f"{_text(code)} = {self._labelled[code]}" for code in codes])


def without_codes(values: pd.Series, missing: Sequence[str]) -> pd.Series:
    """Mask the ``missing`` codes. Numbers are compared by value, in the column's own precision."""
    if not missing:
        return values
    codes = pd.to_numeric([code.replace(",", ".") for code in missing], errors="coerce")
    codes = codes.astype(values.dtype) if values.dtype.kind == "f" else codes
    values = values.mask(values.isin(codes) | values.isin(missing))
    return values.cat.remove_unused_categories() if values.dtype == "category" else values


def _text(code: Any) -> str:
    return str(code).removesuffix(".0") if isinstance(code, float) else str(code)
