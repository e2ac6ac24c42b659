"""Where a command's report goes. Every command has these options."""

import sys
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from bootwise.checks import check_choice
from bootwise.cli.messages import in_flags, say
from bootwise.io.report import Report
from bootwise.io.save import check_writable, save


@dataclass(frozen=True)
class Output:
    format: Annotated[
        Literal["table", "json", "csv"] | None,
        Option(help="Default: table, or what the name of --output implies."),
    ] = None
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write here, not to standard output."),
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
        Option(metavar="KIND", help="forest, histogram, influence, jackknife or scree."),
    ] = None
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Save a self-contained HTML report.")
    ] = None

    def check(self, inputs: list[str]) -> None:
        """Refuse bad destinations before any work is done."""
        if self.plot:
            check_choice("the ending of --plot", self.plot.suffix.lower(), (".png", ".svg", ".pdf"))
        elif self.plot_kind:
            raise ValueError("--plot-kind needs --plot FILE")
        if self.report:
            check_choice("the ending of --report", self.report.suffix.lower(), (".html", ".htm"))
        paths = [path for path in (self.output, self.plot, self.report) if path]
        if len({path.resolve() for path in paths}) < len(paths):
            raise ValueError("--output, --plot and --report must name different files")
        for path in paths:
            check_writable(path)
            if path.is_file() and any(Path(i).exists() and path.samefile(i) for i in inputs):
                raise ValueError(f"{path} is the data file, and would be overwritten; name another")

    def deliver(self, report: Report, command: str) -> None:
        """Render everything first, so that a failure writes nothing."""
        from bootwise.io.formats import FORMATS

        report = replace(self._shown(report), notes=tuple(map(in_flags, report.notes)))
        implied = self.output.suffix.lower()[1:] if self.output else ""
        text = FORMATS[self.format or (implied if implied in FORMATS else "table")](report)
        files = {self.output: text.encode()} if self.output else {}
        save(files | self._pictures(report, command))
        if not self.output:
            encoding = "utf-8" if self.format == "csv" else sys.stdout.encoding
            sys.stdout.buffer.write(text.encode(encoding, "backslashreplace"))
            sys.stdout.flush()
        for note in report.notes:
            say("note", note)

    def _shown(self, report: Report) -> Report:
        if not self.show:
            return report
        names = [str(name).casefold() for name in report.table.index]
        # Brackets occur in names, such as site[T.b], so only * and ? are special.
        patterns = [pattern.casefold().replace("[", "[[]") for pattern in self.show]
        kept = [any(fnmatchcase(name, pattern) for pattern in patterns) for name in names]
        if not any(kept):
            raise ValueError(f"--show matches no row; the first are {list(report.table.index[:8])}")
        return replace(report, table=report.table[kept])

    def _pictures(self, report: Report, command: str) -> dict[Path, bytes]:
        if not (self.plot or self.report):
            return {}
        from bootwise.io.page import as_html, as_image

        files = {}
        if self.plot:
            if not report.figures:
                raise ValueError("this result has no figure; leave out --plot")
            kind = self.plot_kind or next(iter(report.figures))
            check_choice("--plot-kind here", kind, report.figures)
            files[self.plot] = as_image(report, kind, self.plot.suffix.lower()[1:])
        if self.report:
            files[self.report] = as_html(report, command).encode()
        return files
