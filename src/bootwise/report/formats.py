"""The formats that a table can be written in."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bootwise.report.sheet import Sheet

ENDINGS = {
    ".txt": "table",
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
    ".htm": "html",
    ".docx": "word",
    ".xlsx": "excel",
    ".parquet": "parquet",
}


def written(sheets: "Sequence[Sheet]", file_format: str) -> bytes:
    """The content of a file, in one of the formats of `ENDINGS`."""
    from bootwise.report import html, latex, office, text

    content: Any = {
        "table": text.as_plain,
        "csv": text.as_csv,
        "markdown": text.as_markdown,
        "latex": latex.as_latex,
        "html": html.as_html,
        "word": office.as_word,
        "excel": office.as_excel,
        "parquet": office.as_parquet,
    }[file_format](sheets)
    return content.encode() if isinstance(content, str) else content
