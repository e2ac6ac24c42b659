"""Each way of saving a table gives the clean file's frame, or a message that names the cause."""

import gzip
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bootwise.data.files import read
from bootwise.data.files.options import ReadOptions
from bootwise.errors import DataError

CLEAN = """\
site,dose mg,âge,income
Zürich,1.5,34,1200.5
Genève,2.25,51,35000
Zürich,0.125,,999
Bern,-4,29,1500000
"""
EXPECTED = pd.DataFrame(
    {
        "site": pd.Series(["Zürich", "Genève", "Zürich", "Bern"]).astype("category"),
        "dose mg": [1.5, 2.25, 0.125, -4],
        "âge": [34, 51, np.nan, 29],
        "income": [1200.5, 35000, 999, 1500000],
    }
)
HEADER, *ROWS = CLEAN.splitlines()
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def lines(*rows):
    return "\n".join(rows) + "\n"


@pytest.fixture
def table_of(tmp_path):
    def build(content, **options):
        path = tmp_path / "data"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read.read_table(path, ReadOptions(**options))

    return build


def whole(table, names=None):
    return table.frame(dict.fromkeys(table.names if names is None else names, "either"))


def assert_clean(table):
    assert len(table.names) == 4
    pd.testing.assert_frame_equal(
        whole(table, EXPECTED.columns), EXPECTED, check_exact=True, check_categorical=False
    )


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


CELLS = [list(EXPECTED), *EXPECTED.astype(object).where(EXPECTED.notna(), None).values.tolist()]
SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": lines(
        *('"' + r.replace(";", '","') + '"' for r in GERMAN.split("\n")[:-1])
    ),
    "thousands commas": CLEAN.replace("1200.5", '"1,200.5"').replace("35000", '"35,000"'),
    "thousands points": GERMAN.replace("1200,5", "1.200,5").replace("35000", "35.000"),
    "thousands spaces": GERMAN.replace("1200,5", "1\xa0200,5").replace("35000", "35 000"),
    "currency": lines(HEADER, *(",$".join(row.rsplit(",", 1)) for row in ROWS)),
    "exponents and minus signs": CLEAN.replace("35000", "+3.5E+04").replace("-4", "−4"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Trial 7, spring\n\n" + CLEAN,
    "padded title": "Trial 7,,,\n,,,\n" + CLEAN,
    "title above semicolons": "Trial 7, spring\n\n" + GERMAN,
    "comments": "# Exported: 2024-01-05\n# Rows,4\n" + CLEAN,
    "sep line": "sep=;\n" + GERMAN,
    "group row": "Where,What,,\n" + CLEAN,
    "empty rows": lines(HEADER, "", ROWS[0], ",,,", "   ", *ROWS[1:], ",,,", ""),
    "total and footnote": CLEAN + "Total,-0.125,114,1537199.5\n\nSource: the clinic\n",
    "padded cells": CLEAN.replace(",", " , "),
    "padded quotes": CLEAN.replace("Bern", ' "Bern" '),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": lines(HEADER, *(row + "," for row in ROWS)),
    "margin": lines(*("," + row for row in (HEADER, *ROWS))),
    "pandas index": EXPECTED.to_csv(),
    "row names from R": lines(HEADER, *(f"{i},{row}" for i, row in enumerate(ROWS, 1))),
    "capitals": lines(HEADER.upper(), *ROWS),
    "no accents, underscores": lines("site,dose_mg,age,income", *ROWS),
    "decomposed accents": CLEAN.replace("â", "a\u0302").replace("ü", "u\u0308", 1),
    **{
        f"missing as {text}": CLEAN.replace(",,", f",{text},")
        for text in ("NA", "n/a", "#N/A", "NaN", "null", "None", ".", "-", "?")
    },
    "parquet": EXPECTED.set_index(pd.Index([3, 1, 7, 9])).to_parquet(),
    "xlsx": workbook(Data=CELLS),
    "xlsx with a cover sheet": workbook(About=[["Trial", 7], ["By the clinic"]], Data=CELLS),
    "xlsx with a title": workbook(Empty=[], Data=[["Trial 7"], [], *CELLS]),
}


@pytest.mark.parametrize("kind", SAME)
def test_same_as_the_clean_file(table_of, kind):
    assert_clean(table_of(SAME[kind]))


@pytest.mark.parametrize("kind", ["utf-16", "gzip", "parquet", "xlsx"])
def test_standard_input(monkeypatch, kind):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(SAME[kind])))
    assert_clean(read.read_table("-"))


SUMS = "x,y\n" + "".join(f"{i},{i * i}\n" for i in (3, 1, 4, 2, 6)) + "16,66\n"
REFUSED = {
    "stray word": (CLEAN.replace("51", "fifty"), "row 3, column 'âge' holds 'fifty'"),
    "stray below a title": ("T\n\n" + CLEAN.replace("1.5", "x"), "row 4, column 'dose mg'"),
    "mostly one word": ("x\n1.5\n<LOD\n<LOD\n<LOD\n2\n", "row 3, column 'x' holds '<LOD'"),
    "formula error": (CLEAN.replace("999", "#DIV/0!"), "row 4, column 'income'"),
    "xlsx error": (workbook(S=[["x"], [1], ["#DIV/0!"], [2]]), "row 3, column 'x'"),
    "units": ("x,y\n1 mg,1\n2 mg,2\n3 mg,3\n", "row 2, column 'x' holds '1 mg'"),
    "units row": (lines(HEADER, ",mg,years,CHF", *ROWS), "row 2, column 'dose mg' holds 'mg'"),
    "mixed marks": ("x;y\n1,5;1\n2.5;2\n3,5;3\n", "row 3.*decimal mark"),
    "point or thousands": ("x;y\n1.234;1\n12.500;2\n", "row 2.*--decimal"),
    "comma or thousands": ("x\ty\n1,234\t1\n12,500\t2\n", "row 2.*--decimal"),
    "short row": (CLEAN.replace("2.25,", ""), "row 3 has 3 cells but the header has 4"),
    "long row": (CLEAN.replace("35000", "35,000"), "row 3 has 5 cells"),
    "open quote": (CLEAN.replace("35000", '"35000'), "row 3 opens a quotation mark"),
    "no header": (lines(*ROWS), "row 1 holds numbers.*--header-row"),
    "repeated name": (CLEAN.replace("income", "site"), "2 columns are called 'site'"),
    "unlabelled sums": (SUMS, "row 7 is the sum.*--last-row"),
    "row of means": (CLEAN + "Mean,0,38,384300\n", "row 6 is labelled 'Mean'"),
    "empty column": ("x,y\n1,\n2,\n", "'y' has no values"),
    "header only": (HEADER, "no rows"),
    "empty": ("", "empty"),
    "cut gzip": (SAME["gzip"][:-9], "gzip file is damaged"),
    "cut parquet": (SAME["parquet"][:-9], "Parquet file is damaged"),
    "cut xlsx": (SAME["xlsx"][:99], "not a readable workbook"),
    "binary": (bytes(range(256)) * 3 + b"\x81", "not Parquet, a workbook, or text"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_refused_with_the_cause(table_of, kind):
    content, message = REFUSED[kind]
    with pytest.raises(ValueError, match=message):
        whole(table_of(content))


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("value\n1.5\n2\n", {}, [1.5, 2]),
        ("my value\n1,5\n2\n3,25\n", {}, [1.5, 2, 3.25]),
        ("x;y\n1.234;1\n12.500;2\n", {"decimal": ","}, [1234, 12500]),
        ("x;y\n1.234;1\n12.500;2\n", {"decimal": "."}, [1.234, 12.5]),
        ("x;y\n1.234;0,5\n12.500;2\n", {}, [1234, 12500]),
        ("x,y\n1.234,1\n12.500,2\n", {}, [1.234, 12.5]),
        ("x\n5%\n12.5 %\n", {}, [0.05, 0.125]),
        ("x,y\nTRUE,1\nfalse,2\n,3\n", {}, [1, 0, np.nan]),
        ("x\n1\n-999\n", {"missing": ("-999",)}, [1, np.nan]),
        ("1,2\n5,4\n", {"header_row": 0}, [1, 5]),
        ("7,2\n5,4\n", {"header_row": 1}, [5]),
        ("2019,2020\n5,4\n6,1\n", {}, [5, 6]),
        ("Title\n\nx\n1\n2\n3\n", {}, [1, 2, 3]),
        ("x y\n1  2\n3  4\n", {"delimiter": "space"}, [1, 3]),
        (SUMS, {"last_row": 6}, [3, 1, 4, 2, 6]),
        (workbook(A=[["x"], [1]], B=[["x"], [1.234]]), {"sheet": "B"}, [1.234]),
    ],
    ids=lambda value: repr(value)[:30] if not isinstance(value, bytes) else "xlsx",
)
def test_first_column(table_of, content, options, expected):
    np.testing.assert_array_equal(whole(table_of(content, **options)).iloc[:, 0], expected)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["None", "Low", "-", "NA"], ["None", "Low", "-"]),
        (["10", "2", "2.0"], [10, 2, 2]),
        (["007", "7", "7a"], ["007", "7", "7a"]),
        (["1.1", "1.10"], ["1.1", "1.10"]),
        (["0.5", "1.25"], [0.5, 1.25]),
        (["9007199254740992", "9007199254740993"], ["9007199254740992", "9007199254740993"]),
    ],
)
def test_labels_are_neither_merged_nor_lost(table_of, cells, expected):
    table = table_of(lines("g,y", *(f"{cell},1" for cell in cells)))
    assert table.frame({"g": "label"})["g"].dropna().tolist() == expected


def test_ranges_are_categories_and_codes_can_be(table_of):
    table = table_of("age,arm,y\n18-24,0,1\n25-34,5,2\n65+,placebo,3\n", categorical=("ARM",))
    assert [table.is_numeric(name) for name in table.names] == [False, False, True]


def test_codes_that_start_with_a_digit_are_categories(table_of):
    table = table_of("class,dose,y\n1st,5mg,1\n2nd,10mg,2\n3rd,5mg,3\n")
    assert [table.is_numeric(name) for name in table.names] == [False, True, True]


def test_a_fault_in_an_unused_column_does_no_harm(table_of):
    assert len(whole(table_of(CLEAN.replace("51", "fifty")), ["income"])) == 4


def test_named_encoding(table_of):
    assert table_of("доза,y\n1,2\n".encode("cp1251"), encoding="cp1251").names == ["доза", "y"]


def test_what_is_left_out_is_noted(table_of):
    table = table_of("Trial\n" + SAME["total and footnote"])
    whole(table)
    for expected in ("row 2 as the header", "row 7 ('Total')", "row 9 ('Source", "1 in 'âge'"):
        assert expected in " ".join(table.notes)


def test_missing_values_can_be_an_error(table_of):
    with pytest.raises(ValueError, match="row 4, column 'âge' is missing"):
        whole(table_of(CLEAN, nan_policy="raise"))


def test_size_limit_applies_after_decompression(table_of, monkeypatch):
    monkeypatch.setattr(read, "MAX_FILE_BYTES", 1000)
    with pytest.raises(ValueError, match="over the limit"):
        table_of(gzip.compress(b"x\n" + b"1\n" * 1000))


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5))
def test_every_double_survives(tmp_path_factory, values):
    path = tmp_path_factory.getbasetemp() / "doubles.csv"
    text = lines("x,y", *(f"{value!r},0.5" for value in values))
    for content in (text, text.replace(",", ";").replace(".", ",")):
        path.write_text(content)
        assert whole(read.read_table(path))["x"].tolist() == values


def parquet(**columns):
    pq.write_table(pa.table(columns), stream := io.BytesIO())
    return stream.getvalue()


def sheet(**columns):
    return workbook(S=[list(columns), *zip(*columns.values(), strict=True)])


CODES = ["01234", "1234", "00501"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (lines("g", *CODES), CODES),
        (parquet(g=CODES), CODES),
        (parquet(g=["7", "7.0", "NA"]), ["7", "7.0", "NA"]),
        (parquet(g=["10", "20", "30"]), ["10", "20", "30"]),
        (sheet(g=["01234", 1234, "00501"]), CODES),
        (sheet(g=["10", "20", "30"]), [10, 20, 30]),
        (lines("g", "01.02.2020", "15.02.2020"), ["01.02.2020", "15.02.2020"]),
        (lines("g", "<6m", ">6m"), ["<6m", ">6m"]),
        (lines("g", "East side", "East\xa0side"), ["East side", "East side"]),
    ],
    ids=range(9),
)
def test_codes_text_dates_and_ranges_are_categories(table_of, content, expected):
    column = whole(table_of(content))["g"]
    assert column.dtype == "category"
    assert column.tolist() == expected


@pytest.mark.parametrize("build", [lambda g: lines("g", *g), parquet, sheet])
def test_codes_are_noted_and_can_be_numbers(table_of, build):
    whole(table := table_of(build(g=CODES)))
    assert "'g' as categories" in table.notes[0]
    assert whole(table_of(build(g=CODES), numeric=("g",)))["g"].tolist() == [1234, 1234, 501]
    assert table.frame({"g": "number"})["g"].tolist() == [1234, 1234, 501]


def test_long_ids_in_parquet_stay_apart(table_of):
    ids = [10**19 + 1, 10**19 + 2, None]
    for kind in (pa.uint64(), pa.decimal128(20, 0)):
        assert table_of(parquet(g=pa.array(ids, kind))).frame({"g": "label"})["g"].nunique() == 2


@pytest.mark.parametrize(
    "content",
    [
        parquet(x=pa.array([1, -999.9, 2], pa.float32())),
        lines("x", "1", "-999.90", "2"),
        lines("x;y", "1;1", "-999,9;1", "2;1"),
        sheet(x=[1, -999.9, 2]),
    ],
    ids=range(4),
)
def test_a_missing_code_is_compared_as_a_number(table_of, content):
    np.testing.assert_array_equal(
        whole(table_of(content, missing=("-999.9",)))["x"], [1, np.nan, 2]
    )


def test_a_missing_code_is_no_level_of_a_dictionary(table_of):
    content = parquet(g=pa.array(["b", "?", "a"]).dictionary_encode())
    assert list(whole(table_of(content, missing=("?",)))["g"].cat.categories) == ["b", "a"]


@pytest.mark.parametrize(
    "rows",
    [
        "a,1 b,2 c,3 Total,6 d,4 e,5 f,6 Total,15",
        "a,1 b,2 c,3 Subtotal,6 d,4 e,5 f,6 Subtotal,15 Total,21",
        "a,1 b,2 c,3 North_Total,6 d,4 e,5 f,6 South_Total,15 Grand_Total,21",
        "Total,6 a,1 b,2 c,3 Total,15 d,4 e,5 f,6",
        "TOTAL,21 a,1 b,2 c,3 d,4 e,5 f,6",
        "a,1 b,2 c,3 Mean,2 d,4 e,5 f,6 Mean,5",
    ],
)
def test_totals_among_the_rows_are_left_out(table_of, rows):
    table = table_of(lines("g,x", *rows.split()).replace("_", " "))
    assert table.frame({"x": "number"})["x"].tolist() == [1, 2, 3, 4, 5, 6]
    assert "Left out the totals" in table.notes[-1]


def test_a_category_called_total_is_kept(table_of):
    rows = "Partial,2020,3 Total,2020,8 Partial,2020,4 Partial,2020,5 Total,2020,7"
    table = table_of(lines("knee,year,days", *rows.split()))
    assert whole(table)["days"].tolist() == [3, 8, 4, 5, 7]
    assert "Kept 2 rows" in table.notes[0]


@pytest.mark.parametrize("layout", ["{g},{x}", "{x},{g}", "{x};{g};{x}", "{g}"])
@pytest.mark.parametrize("labels", ['a"b"c"d"', 'a""b""cd', 'abc"defg'])
def test_a_lone_quotation_mark_swallows_no_rows(table_of, layout, labels):
    rows = (layout.format(g=label, x=x) for x, label in enumerate(labels))
    with pytest.raises(DataError, match="opens a quotation mark") as caught:
        table_of(lines(layout.format(g="g", x="x"), *rows))
    assert caught.value.row == labels.index('"') + 1


def test_prose_may_span_lines(table_of):
    table = table_of('id,note,y\n1,"slow, but\nsteady, too",5\n2,"a\nb",7\n3,5" nail,9\n')
    assert whole(table)["y"].tolist() == [5, 7, 9]


def test_a_label_merged_down_counts_in_each_row(table_of):
    book = openpyxl.load_workbook(io.BytesIO(sheet(g=["a", "", "", "b", "", ""], x=range(6))))
    for cells in ("A2:A4", "A5:A8"):
        book.active.merge_cells(cells)
    book.save(stream := io.BytesIO())
    assert whole(table_of(stream.getvalue()))["g"].tolist() == list("aaabbb")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (sheet(x=["a", "#REF!", "b"]), "formula's error"),
        (lines("x", "a", "#NAME?", "b"), "formula's error"),
        (sheet(x=[190, "2.800", 310, 640]), "--decimal"),
        (sheet(x=[19.5, "2,800", 310, 640]), "--decimal"),
    ],
    ids=range(4),
)
def test_a_doubtful_cell_is_named_in_the_fields(table_of, content, message):
    with pytest.raises(DataError, match=f"row 3, column 'x' .*{message}") as caught:
        whole(table_of(content))
    assert (caught.value.row, caught.value.column) == (2, "x")


def test_the_decimal_mark_applies_only_to_a_sheets_text(table_of):
    table = table_of(sheet(x=[1.125, "2.800", "3,5"]), decimal=",")
    assert whole(table)["x"].tolist() == [1.125, 2800, 3.5]


def test_yes_and_no_are_numbers_only_where_numbers_are_needed(table_of):
    table = table_of("call,city\nYes,Boston\nno,Chicago\n,Boston\n")
    np.testing.assert_array_equal(table.frame({"call": "number"})["call"], [1, 0, np.nan])
    assert not table.is_numeric("call")
    with pytest.raises(DataError) as raised:
        table.frame({"city": "number"})
    assert "--categorical" not in raised.value.remedy
