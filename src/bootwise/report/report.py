"""What a command found, before it is given a format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from bootwise.report.sheet import Sheet


@dataclass(frozen=True)
class Report:
    """Every output format is drawn from this alone.

    Attributes
    ----------
    facts : what was run, by JSON key: the data's shape, the method, the seed. None is not shown
    table : the main result. Its index becomes the first column, ``name``
    figures : by kind, functions that draw on new axes, given the rows of ``table`` that are shown.
        The first is what ``--plot`` saves
    appendices : further tables by JSON key, shown in every format but CSV and Parquet
    json_only : facts, and columns of ``table``, that the other formats leave out
    finding : the sentence that opens the page, given the rows that are shown
    legend : what the columns mean, to stand under the table
    layout : arranges the rows that are shown, if they are not to be listed one under another
    """

    title: str
    facts: Mapping[str, Any]
    table: "pd.DataFrame"
    notes: tuple[str, ...] = ()
    figures: Mapping[str, Callable[["pd.DataFrame"], "Axes"]] = field(default_factory=dict)
    appendices: Mapping[str, "pd.DataFrame"] = field(default_factory=dict)
    json_only: tuple[str, ...] = ()
    finding: Callable[["pd.DataFrame"], str] | None = None
    legend: tuple[str, ...] = ()
    layout: Callable[["pd.DataFrame"], "Sheet"] | None = None
    result: Any = None  # what the table describes, for a command that builds on another
