"""A report as one HTML file that needs no other, and figures as image files."""

import io
import platform
from base64 import b64encode
from contextlib import suppress
from importlib.metadata import version
from typing import Any

import matplotlib

from bootwise import __version__
from bootwise.display import printable
from bootwise.errors import MethodError
from bootwise.report.content import readable_facts, sheets_of
from bootwise.report.html import rendered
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


def as_page(report: Report, command: str) -> str:
    """The finding, tables, notes, figures, facts, versions, and the ``command`` that made it."""
    figures = {}
    for kind in report.figures:
        with suppress(MethodError):  # not every scheme has influence values or a jackknife
            figures[kind] = b64encode(as_image(report, kind, "svg")).decode()
    versions = {"bootwise": __version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in ("NumPy", "SciPy", "Numba", "pandas")}
    return rendered(
        "report",
        title=printable(report.title),
        finding=printable(report.finding(report.table)) if report.finding else "",
        facts=readable_facts(report),
        sheets=sheets_of(report),
        figures=figures,
        notes=[printable(note) for note in report.notes],
        versions=versions,
        command=printable(command),
    )
