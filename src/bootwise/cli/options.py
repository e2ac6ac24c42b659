"""Groups of options that commands share. A command takes a group as one parameter."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from bootwise.checks import check_fraction
from bootwise.data.files.options import ReadOptions
from bootwise.errors import OptionError

if TYPE_CHECKING:
    from bootwise.data.files.table import Role, Table

Level = Annotated[
    float, Option("--level", "--confidence-level", metavar="P", help="The confidence level.")
]
Adjust = Annotated[
    Literal["stepdown", "single-step", "holm", "fdr"] | None,
    Option(help="Adjust the p-values for testing every row."),
]
Contrast = Literal["difference", "ratio", "lift"]


@dataclass(frozen=True)
class Source:
    """The data file, and how to read it."""

    file: Annotated[
        str,
        Argument(
            metavar="FILE",
            help="CSV, TSV, Parquet, Excel, Stata, SPSS or SAS; a folder of Parquet; - for stdin.",
        ),
    ]
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The worksheet. Default: the first with data.")
    ] = None
    header_row: Annotated[
        int | None, Option(min=0, metavar="N", help="The row of column names; 0 for none.")
    ] = None
    last_row: Annotated[int | None, Option(min=1, metavar="N", help="The last row of data.")] = None
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="What separates cells: a character, tab or space.")
    ] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.")] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text encoding, e.g. cp1251.")
    ] = None
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Text that means missing. Repeatable.")
    ] = None
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Read this column as categories. Repeatable."),
    ] = None
    numeric: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Read this column as numbers, such as 007. Repeatable."),
    ] = None
    nan_policy: Annotated[
        Literal["omit", "raise"], Option(help="Drop rows with missing values, or stop.")
    ] = "omit"

    def read(self) -> "Table":
        from bootwise.data.files.read import read_table

        given = {name: value for name, value in vars(self).items() if value is not None}
        return read_table(given.pop("file"), ReadOptions(**given))


@dataclass(frozen=True)
class RoleOptions:
    """Columns that say how the rows were sampled."""

    cluster: Annotated[
        str | None, Option(metavar="COLUMN", help="Rows with the same value here are dependent.")
    ] = None
    strata: Annotated[
        str | None, Option(metavar="COLUMN", help="Resample within each value of this column.")
    ] = None
    weights: Annotated[
        str | None, Option(metavar="COLUMN", help="Relative weights: survey or precision.")
    ] = None
    freq_weights: Annotated[
        str | None, Option(metavar="COLUMN", help="Counts: how often each row occurred.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        """The columns that were named, by the library's keyword."""
        return {keyword: name for keyword, name in vars(self).items() if name is not None}

    def roles(self) -> dict[str, "Role"]:
        return {
            name: "number" if keyword.endswith("weights") else "label"
            for keyword, name in self.arguments().items()
        }


@dataclass(frozen=True)
class RunOptions:
    """The seed and the amount of work."""

    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="Default: a new seed, which is printed.")
    ] = None
    resamples: Annotated[
        int | None,
        Option("--resamples", "--n-resamples", "-B", metavar="N", help="Replicates to draw."),
    ] = None
    workers: Annotated[
        int | None, Option(metavar="N", help="Cores to use; results are the same. Default: all.")
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
    ] = None
    progress: Annotated[
        bool | None, Option(help="Default: on a terminal, after a second.", show_default=False)
    ] = None

    def cluster(self) -> AbstractContextManager[None]:
        """The context in which a command runs."""
        if self.scheduler is None:
            return nullcontext()
        if self.workers is not None:
            raise OptionError(
                "--scheduler uses all of the cluster's workers",
                "leave out --workers",
                option="workers",
            )
        from bootwise.engine.cluster import connected

        return connected(self.scheduler)

    def arguments(self) -> dict[str, Any]:
        """As the library's keywords."""
        counted = {} if self.resamples is None else {"n_resamples": self.resamples}
        return {"rng": self.seed, "workers": self.workers, "progress": self.progress, **counted}


@dataclass(frozen=True)
class Intervals:
    """Which intervals to report."""

    level: Level = 0.95
    interval: Annotated[
        str, Option(metavar="NAME", help="auto, percentile, basic, normal, bca, studentized, abc.")
    ] = "auto"
    alternative: Annotated[
        Literal["two-sided", "less", "greater"],
        Option(help="less gives an upper limit only, greater a lower."),
    ] = "two-sided"
    simultaneous: Annotated[
        bool,
        Option("--simultaneous", help="Intervals and p-values that hold for all rows at once."),
    ] = False
    adjust: Adjust = None

    def __post_init__(self) -> None:
        check_fraction("level", self.level)

    def arguments(self) -> dict[str, Any]:
        """As the keywords of `Result.interval`."""
        return {
            "confidence_level": self.level,
            "method": self.interval,
            "alternative": self.alternative,
            "simultaneous": self.simultaneous,
        }
