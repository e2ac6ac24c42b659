"""Which estimates a comparison sets against which, and what each contrast is called."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.calls.statistics.parts import Component
from bootwise.checks import suggestion
from bootwise.data.groups import baseline
from bootwise.display import listed
from bootwise.errors import DataError, OptionError, argument

CONTRASTS = {"difference": "{} - {}", "ratio": "{} / {}", "lift": "{} / {} - 1"}


def contrasted(values: Floats, bases: Floats, contrast: str) -> Floats:
    return values - bases if contrast == "difference" else values / bases - (contrast == "lift")


@dataclass(frozen=True, eq=False)
class Pairing:
    """For each contrast, a component, the one of the reference that it is set against, and a name.

    A name gives the statistic and segment, where there are several, and then the two groups.
    """

    others: Ints
    bases: Ints
    names: tuple[str, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls, components: Sequence[Component], reference: Any, contrast: str, by_position: bool
    ) -> "Pairing":
        """Without groups, the outputs of each statistic are compared: its columns, as a rule."""
        keys = _keys(components)
        groups = list(dict.fromkeys(group for group, _, _ in keys))
        if len(groups) < 2:
            raise DataError(
                f"there is nothing to compare {str(groups[0])!r} with",
                f"pass {argument('by', '')} with two levels or more, or several arrays or columns",
            )
        by_column = components[0].group is None
        cells: dict[tuple[Any, str], dict[Any, int]] = {}
        for j, (group, segment, measure) in enumerate(keys):
            cells.setdefault((segment, measure), {})[group] = j
        base = None if by_column else groups[position(groups, reference, by_position)]
        found, lone = [], []
        for (segment, measure), own in cells.items():
            if by_column:
                base = list(own)[position(list(own), reference, by_position)]
            if segment is None and not by_column and len(own) < len(groups):
                raise DataError("the statistic must have the same components in every group")
            if base not in own or len(own) < 2:
                lone.append(repr(measure if segment is None else str(segment)))
                continue
            about, form = prefix(measure, segment), CONTRASTS[contrast]
            found += [
                (j, own[base], about + form.format(g, base)) for g, j in own.items() if g != base
            ]
        if not found:
            raise DataError(f"no segment holds both {str(base)!r} and another group")
        others, bases, names = zip(*sorted(found), strict=True)
        note = f"Nothing to compare in {listed(list(dict.fromkeys(lone)))}, which lack a group."
        return cls(np.array(others), np.array(bases), names, (note,) if lone else ())


def check_bases(bases: Floats, names: Sequence[str], contrast: str) -> None:
    if contrast != "difference" and (zero := bases == 0).any():
        raise DataError(
            f"a {contrast} needs a reference other than 0, in {listed(names, zero)}",
            f"use {argument('contrast', 'difference')}",
            option="contrast",
        )


def prefix(measure: str, segment: Any) -> str:
    """What stands before the two groups in the name of a contrast."""
    about = ", ".join(str(word) for word in (measure or None, segment) if word is not None)
    return about and f"{about}: "


def measures(components: Sequence[Component]) -> list[str]:
    """What each component measures in its group; nothing, if that is always the same."""
    widths = Counter((c.group, c.segment, c.entry) for c in components)
    wide = {entry for (_, _, entry), width in widths.items() if width > 1}
    return [": ".join(filter(None, (c.entry, c.own * (c.entry in wide)))) for c in components]


def _keys(components: Sequence[Component]) -> list[tuple[Any, Any, str]]:
    """The group, the segment and the name of what is measured. A repeated name gets a number."""
    seen, numbered = Counter[tuple](), []
    for c in components:
        seen[c[:4]] += 1
        numbered.append(c if seen[c[:4]] == 1 else c._replace(own=f"{c.own} ({seen[c[:4]]})"))
    components = numbered
    if components[0].group is None:
        return [(c.own, c.segment, c.entry) for c in components]
    return [(c.group, c.segment, m) for c, m in zip(components, measures(components), strict=True)]


def position(groups: Sequence[Any], reference: Any, by_position: bool) -> int:
    if reference is None:
        return baseline(groups)
    for j, group in enumerate(groups if isinstance(reference, Hashable) else ()):
        if _same_date(group, reference) or group == reference or str(group) == str(reference):
            return j
    if by_position and isinstance(reference, int) and 0 <= reference < len(groups):
        return reference
    known = [str(group) for group in groups]
    raise OptionError(
        "reference must be one of "
        f"{', '.join(map(repr, known[:10]))}{', ...' * (len(known) > 10)}, got {reference!r}",
        suggestion(reference, known),
        option="reference",
    )


def _same_date(group: Any, reference: Any) -> bool:
    """Whether ``group`` is a date, and ``reference`` that date in any form, such as text."""
    if not isinstance(group, np.datetime64 | datetime):
        return False
    import pandas as pd

    return pd.to_datetime(reference, errors="coerce") == group
