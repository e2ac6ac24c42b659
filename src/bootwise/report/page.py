"""A report as one HTML file that needs no other, and figures as image files."""

import io
import platform
from base64 import b64encode
from contextlib import suppress
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import matplotlib

from bootwise import __version__
from bootwise.display import printable
from bootwise.errors import MethodError
from bootwise.report.formats import readable_facts, readable_rows, text_columns
from bootwise.report.report import Report

# Journals refuse Type 3 fonts. The salt and the absent dates make a repeated run the same bytes.
_SETTINGS: Any = {"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "bootwise"}
_METADATA: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def as_image(report: Report, kind: str, file_format: str) -> bytes:
    """The report's figure ``kind``, as ``"png"``, ``"svg"`` or ``"pdf"``."""
    matplotlib.use("agg")
    from matplotlib import pyplot

    image = io.BytesIO()
    with matplotlib.rc_context(_SETTINGS):
        figure = report.figures[kind](report.table).get_figure(root=True)
        assert figure is not None
        figure.savefig(image, format=file_format, dpi=200, metadata=_METADATA.get(file_format))
    pyplot.close(figure)
    return image.getvalue()


def as_html(report: Report, command: str) -> str:
    """The page: facts, tables, figures, notes, versions, and the ``command`` that made it."""
    from jinja2 import Environment

    source = files(__package__).joinpath("page.html.j2").read_text(encoding="utf-8")
    template = Environment(autoescape=True, trim_blocks=True).from_string(source)
    tables = {"result": report.printed_table, **report.appendices}
    figures = {}
    for kind in report.figures:
        with suppress(MethodError):  # not every scheme has influence values or a jackknife
            figures[kind] = b64encode(as_image(report, kind, "svg")).decode()
    versions = {"bootwise": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("NumPy", "SciPy", "Numba", "pandas")}
    return template.render(
        title=printable(report.title),
        facts=readable_facts(report),
        tables={key: (readable_rows(t), text_columns(t)) for key, t in tables.items()},
        figures=figures,
        notes=[printable(note) for note in report.notes],
        versions=versions,
        command=printable(command),
    )
