"""Sheets as HTML."""

from collections.abc import Sequence
from typing import Any

from bootwise.report.sheet import Sheet


def as_html(sheets: Sequence[Sheet]) -> str:
    """A page that holds only the tables."""
    return rendered("page", title=sheets[0].title or "Table", sheets=sheets)


def rendered(template: str, **values: Any) -> str:
    """One of this folder's templates, with every value escaped."""
    from jinja2 import Environment, PackageLoader

    loader = PackageLoader("bootwise", "report")
    environment = Environment(loader=loader, autoescape=True, trim_blocks=True)
    return environment.get_template(f"{template}.html.j2").render(values)
