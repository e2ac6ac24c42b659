"""Where a command's report goes. Every command has these options."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from bootwise.checks import check_choice
from bootwise.cli.messages import say
from bootwise.display import matching
from bootwise.errors import OptionError
from bootwise.report.formats import ENDINGS
from bootwise.report.report import Report
from bootwise.report.save import check_writable, is_stream, save

_ENDINGS = ENDINGS | {".json": "json"}
_ANY_TEXT = ("", ".txt", ".log", ".out", ".dat")


@dataclass(frozen=True)
class Output:
    format: Annotated[
        Literal["table", "json", "csv", "markdown", "latex", "html"] | None,
        Option(help="Default: table, or what the name of --output implies."),
    ] = None
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write a .csv, .json, .xlsx, .parquet, .tex, .docx, .md, .html or .txt file.",
        ),
    ] = None
    show: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="List only rows with such names, e.g. 'dose*'. Repeatable."),
    ] = None
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Save a figure as .png, .svg or .pdf.")
    ] = None
    plot_kind: Annotated[
        str | None,
        Option(
            metavar="KIND", help="event-study, forest, histogram, influence, jackknife or scree."
        ),
    ] = None
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Save a self-contained HTML report.")
    ] = None

    def check(self, inputs: list[str]) -> None:
        """Refuse bad destinations before any work is done."""
        self._format()
        if self.plot:
            check_choice("the ending of --plot", self.plot.suffix.lower(), (".png", ".svg", ".pdf"))
        elif self.plot_kind:
            raise OptionError("--plot-kind needs --plot FILE", option="plot_kind")
        if self.report:
            check_choice("the ending of --report", self.report.suffix.lower(), (".html", ".htm"))
        paths = [path for path in (self.output, self.plot, self.report) if path]
        if len({path.resolve() for path in paths}) < len(paths):
            raise OptionError("--output, --plot and --report must name different files")
        for path in paths:
            check_writable(path)
            if path.is_file() and any(Path(i).exists() and path.samefile(i) for i in inputs):
                raise OptionError(
                    f"{path} is the data file, and would be overwritten", "name another"
                )

    def deliver(self, report: Report, command: str) -> None:
        """Render everything first, so that a failure writes nothing."""
        from bootwise.report.content import content_of

        report = self._shown(report)
        content = content_of(report, self._format())
        files = {self.output: content} if self.output else {}
        save(files | self._pictures(report, command))
        if not self.output:
            encoding = sys.stdout.encoding if self._format() == "table" else "utf-8"
            sys.stdout.buffer.write(content.decode().encode(encoding, "backslashreplace"))
            sys.stdout.flush()
        for note in report.notes:
            say("note", note)

    def _format(self) -> str:
        """The format to write, which the ending of the file must not belie."""
        ending = self.output.suffix.lower() if self.output and not is_stream(self.output) else ""
        if ending in _ANY_TEXT:
            return self.format or "table"
        if ending not in _ENDINGS:
            raise OptionError(
                f"--output cannot write {ending} files",
                f"use one of {', '.join(_ENDINGS)}",
                option="output",
            )
        if self.format not in (None, _ENDINGS[ending]):
            raise OptionError(
                f"--format {self.format} does not suit a {ending} file", option="format"
            )
        return _ENDINGS[ending]

    def _shown(self, report: Report) -> Report:
        if not self.show:
            return report
        names = list(map(str, report.table.index))
        chosen = {name for pattern in self.show for name in matching(pattern, names)}
        kept = [name in chosen for name in names]
        if not any(kept):
            raise OptionError(
                "--show matches no row",
                f"the first are {list(report.table.index[:8])}",
                option="show",
            )
        return replace(report, table=report.table[kept])

    def _pictures(self, report: Report, command: str) -> dict[Path, bytes]:
        if not (self.plot or self.report):
            return {}
        from bootwise.report.page import as_image, as_page

        files = {}
        if self.plot:
            if not report.figures:
                raise OptionError("this result has no figure", "leave out --plot", option="plot")
            kind = self.plot_kind or next(iter(report.figures))
            check_choice("--plot-kind here", kind, report.figures)
            files[self.plot] = as_image(report, kind, self.plot.suffix.lower()[1:])
        if self.report:
            files[self.report] = as_page(report, command).encode()
        return files
