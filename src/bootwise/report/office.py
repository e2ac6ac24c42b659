"""Sheets as Word, Excel and Parquet files."""

import io
import math
from collections.abc import Sequence
from typing import Any

from bootwise.display import printable
from bootwise.report.sheet import Sheet

_NAME_WIDTH = 40  # characters, past which a cell of Word wraps


def as_word(sheets: Sequence[Sheet]) -> bytes:
    """Tables with horizontal rules only, whose header repeats on each page."""
    from docx import Document
    from docx.enum.text import WD_ALIGN_PARAGRAPH as Align
    from docx.oxml import OxmlElement
    from docx.oxml.ns import qn
    from docx.shared import Inches, Pt

    def rule(cell: Any, sides: list[str]) -> None:
        borders = OxmlElement("w:tcBorders")
        line = {qn("w:val"): "single", qn("w:sz"): "6"}
        borders.extend(OxmlElement(f"w:{side}", line) for side in sides)
        cell._tc.get_or_add_tcPr().append(borders)

    document = Document()
    document.core_properties.author = document.core_properties.comments = ""
    normal: Any = document.styles["Normal"]
    normal.font.size, normal.paragraph_format.space_after = Pt(10), Pt(2)
    page = document.sections[0]
    page.left_margin = page.right_margin = Inches(1)
    for sheet in sheets:
        if sheet.title:
            document.add_paragraph().add_run(sheet.title).bold = True
        rows, start = sheet.rows, len(sheet.header)
        table = document.add_table(0, len(sheet.align))
        lengths = [min(max(map(len, own)), _NAME_WIDTH) + 3 for own in zip(*rows, strict=True)]
        for column, length in zip(table.columns, lengths, strict=True):
            column.width = Inches(length * min(0.085, 6.5 / sum(lengths)))
        for at, texts in enumerate(rows):
            row = table.add_row()
            if at < start:
                row._tr.get_or_add_trPr().append(OxmlElement("w:tblHeader"))
            sides = ["top"] * (at == 0)
            sides += ["bottom"] * (at + 1 in (start, start + len(sheet.body), len(rows)))
            for cell, text, side in zip(row.cells, texts, sheet.align, strict=True):
                cell.text = text
                cell.paragraphs[0].alignment = {"c": Align.CENTER, "r": Align.RIGHT}.get(side)
                if sides:
                    rule(cell, sides)
        document.add_paragraph().add_run(sheet.footnote).font.size = Pt(9)
    document.save(content := io.BytesIO())
    return content.getvalue()


def as_excel(sheets: Sequence[Sheet]) -> bytes:
    """A worksheet of numbers for each sheet, and one of the title and notes."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book = Workbook()
    book.remove(book.worksheets[0])

    def add(name: str, rows: list[Sequence[Any]]) -> None:
        page = book.create_sheet(name)
        for row in rows:
            page.append(list(map(_for_excel, row)))
        for column in page.iter_cols():
            texts = [cell for cell in column if isinstance(cell.value, str)]
            for cell in texts:  # or else "=1+1" is a formula, at once or when it is edited
                cell.data_type, cell.quotePrefix = "s", True
            for cell in column:
                if isinstance(cell.value, float) and not cell.value.is_integer():
                    decimals = max(3 - math.floor(math.log10(abs(cell.value))), 1)
                    cell.number_format = "0." + "0" * decimals if decimals < 9 else "0.000E+00"
                    column[0].alignment = Alignment(horizontal="right")
            longest = max((len(cell.value) for cell in texts), default=0)
            page.column_dimensions[column[0].column_letter].width = min(max(longest + 2, 12), 100)
            column[0].font = Font(bold=True)
        page.freeze_panes = "B2"

    for at, sheet in enumerate(sheets):
        rows = [("name", *sheet.values), *sheet.values.itertuples(name=None)]
        add(sheet.title if at else "table", list(rows))
    add("notes", [[line] for line in (sheets[0].title or "Notes", *sheets[0].notes)])
    book.save(content := io.BytesIO())
    return content.getvalue()


def as_parquet(sheets: Sequence[Sheet]) -> bytes:
    """The first sheet, with the columns that it has in CSV."""
    values = sheets[0].values.rename(index=str)
    return bytes(values.reset_index(names="name").to_parquet(index=False))


def _for_excel(value: Any) -> Any:
    """Excel has no NaN, infinity or control characters."""
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return printable(value) if isinstance(value, str) else value
