"""A table holds its results' numbers, and keeps names as text in every format."""

import csv
import re
from functools import partial
from html import unescape

import docx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import bootwise as bw
from bootwise.errors import InputTypeError, OptionError

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(size=(120, 3)), columns=["x", "z", "noise"]).assign(
    firm=np.arange(120) // 6, site=np.arange(120) % 3, y=lambda d: d.x + d.noise
)
ODD = [
    "<script>alert(1)</script>",
    "=1+1",
    "*a* _b_ `c` |d| ~~e~~",
    "[a](b) ![c](d) <x@y.z>",
    r"$\nope$ x^2 #{}%&amp;",
    "@a;-b",
]


@pytest.fixture(scope="module")
def fits():
    return [
        bw.regress("y ~ x + C(site)", data=DATA),
        bw.regress("y ~ x + z | firm", data=DATA[6:], cluster="firm"),
    ]


@pytest.fixture(scope="module")
def odd():
    fit = bw.regress(pd.DataFrame(RNG.normal(size=(120, 6)), columns=ODD), DATA.y)
    return bw.table({ODD[2]: fit}, drop="Intercept", below=[], title=ODD[0])


def cells(page):
    rows = re.findall(r"<tr.*?</tr>", page, re.S)
    return [
        [unescape(c) for c in re.findall(r"<t[hd]\b[^>]*>([^<]*)</t[hd]>", row)] for row in rows
    ]


def test_the_layout(fits):
    table = bw.table(fits, keep=["z", "x"], labels={"x": "Dose", "y": "Yield"}, digits=2)
    (a, (a_low, a_high)), (b, (b_low, b_high)) = (
        (f["x"].estimate, f["x"].interval()) for f in fits
    )
    rows = cells(table._repr_html_())
    assert rows[:2] == [["", "(1)", "(2)"], ["", "Yield", "Yield"]]
    assert rows[2][:2] == ["z", ""]
    assert rows[4:] == [
        ["Dose", f"{a:.2f}", f"{b:.2f}"],
        ["", f"[{a_low:.2f}, {a_high:.2f}]", f"[{b_low:.2f}, {b_high:.2f}]"],
        ["Rows used", "120", "114"],
        ["Clusters: firm", "", "19"],
        ["Fixed effects: firm", "", "19"],
        ["R²", f"{fits[0].r_squared:.3f}", f"{fits[1].r_squared:.3f}"],
        ["Within R²", "", f"{fits[1].within_r_squared:.3f}"],
    ]
    assert all(cell in repr(table) for row in rows for cell in row)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"keep": "site"}, ["C(site)[T.1]", "C(site)[T.2]"]),
        ({"keep": ["Z", "*[T.2]"]}, ["z", "C(site)[T.2]"]),
        ({"drop": ["Intercept", "C(site)"]}, ["x", "z"]),
    ],
)
def test_choosing_rows(fits, options, names):
    assert list(bw.table(fits, **options).summary().index[:-5]) == names


def test_errors_and_stars(fits):
    x = fits[0]["x"]
    rows = cells(bw.table(fits[0], keep="x", below=["se", "pvalue"], stars=True)._repr_html_())
    assert rows[2:5] == [
        ["x", f"{x.estimate:.4f}***"],
        ["", f"({x.se:.4f})"],
        ["", "p < 0.0001"],
    ]


def test_any_results_with_their_nulls_and_notes():
    ratio = bw.compare(np.exp(DATA.y), "mean", by=DATA.site, contrast="ratio", rng=0)
    mean = bw.delta([*DATA.y, np.nan], "mean", nan_policy="omit")
    results = {"ratio": ratio, "mean": mean, "pca": bw.pca(DATA[["x", "y", "z"]], 1)}
    table = bw.table(results, stars=True, confidence_level=0.9)
    assert table.summary().loc["mean", "mean low"] == mean.interval(0.9).low
    text = " ".join(repr(table).split())
    assert "90% intervals" in text and "In ratio: P-values test against 1." in text
    assert f"In mean: {mean.notes[0]}" in text
    assert mean.notes[0] not in repr(bw.table(mean, notes=False))


def test_adjusted_pvalues(fits):
    table = bw.table(fits[0], adjust="holm")
    assert list(table.summary()["(1) y pvalue"][:4]) == list(fits[0].pvalue(adjust="holm"))
    assert "Holm" in repr(table)


@pytest.mark.parametrize("unit", [1e-50, 1e-4, 1e6, 1e50])
def test_printed_numbers_keep_their_digits_in_any_units(unit):
    result = bw.delta(DATA.y * unit + 5 * unit, "mean")
    printed = cells(bw.table(result)._repr_html_())[1][1]
    assert abs(float(printed) - result.estimate) < 0.05 * result.se and len(printed) < 12


@pytest.mark.parametrize(
    ("ending", "read"),
    [
        ("csv", pd.read_csv),
        ("xlsx", partial(pd.read_excel, engine="calamine")),
        ("parquet", pd.read_parquet),
    ],
)
def test_spreadsheets_hold_numbers(fits, tmp_path, ending, read):
    bw.table(fits).save(path := tmp_path / f"t.{ending}")
    found = read(path).set_index("name")
    assert (found.dtypes == "float64").all()
    assert found.loc["z", "(2) y high"] == pytest.approx(fits[1]["z"].interval().high, rel=1e-14)
    assert found.loc["Rows used", "(2) y estimate"] == 114


def test_names_stay_text_in_pages(odd, tmp_path):
    for ending in ("html", "md", "docx"):
        odd.save(tmp_path / f"t.{ending}")
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    pages = [(tmp_path / f"t.{ending}").read_text("utf-8") for ending in ("html", "md")]
    pages = [pages[0], markdown.render(pages[1]), odd._repr_html_()]
    assert not any("<script" in page for page in pages)
    word = [
        [c.text for c in row.cells] for row in docx.Document(tmp_path / "t.docx").tables[0].rows
    ]
    for rows in (*map(cells, pages), word):
        assert rows[0] == ["", ODD[2]]
        assert [row[0] for row in rows[2:8]] == ODD


def test_names_stay_text_in_spreadsheets(odd, tmp_path):
    odd.save(tmp_path / "t.xlsx")
    names = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"][1:7]
    assert [(cell.value, cell.data_type) for cell in names] == [(name, "s") for name in ODD]
    odd.save(tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines()))
    assert (rows[2][0], rows[6][0]) == ("'=1+1", "'@a;'-b")


def test_names_stay_text_in_latex(odd, tmp_path):
    odd.save(tmp_path / "t.tex")
    source = (tmp_path / "t.tex").read_text("utf-8")
    assert r"\$\textbackslash{}nope\$ x\textasciicircum{}2 \#\{\}\%\&amp; & " in source
    assert "\n{}[a](b)" in source and "\n{}*a* \\_b\\_" in source
    assert r"\caption{$<$script$>$" in source


def test_a_long_table_can_break_across_pages(tmp_path):
    bw.table(bw.regress(RNG.normal(size=(120, 25)), DATA.y)).save(tmp_path / "t.tex")
    assert r"\begin{longtable}{lc}" in (tmp_path / "t.tex").read_text("utf-8")


def test_mistakes(fits, tmp_path):
    for options in ({"keep": "xx"}, {"drop": "*"}, {"below": "t"}, {"stars": [5]}, {"digits": -1}):
        with pytest.raises(OptionError):
            bw.table(fits, **options)
    with pytest.raises(InputTypeError, match=r"\(2\) is a DataFrame"):
        bw.table([fits[0], DATA])
    for path in (tmp_path / "t.pdf", tmp_path / "no" / "t.tex"):
        with pytest.raises(OptionError):
            bw.table(fits).save(path)
    assert not list(tmp_path.iterdir())
