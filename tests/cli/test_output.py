import base64
import csv
import io
import re
from pathlib import Path
from xml.etree import ElementTree

import docx
import numpy as np
import pandas as pd
import pytest

import bootwise as bw
from bootwise.display import rounded

MEAN = "estimate uscrime.csv -c y --seed 0"
ODD_NAMES = ["<script>alert(1)</script>", "=1+1", "a;@b", "[bold]x", "$\\nope$", "\x1b[31mred"]


@pytest.fixture
def odd(run):
    values = np.random.default_rng(0).normal(size=(30, len(ODD_NAMES) + 2))
    names = [*ODD_NAMES, "open('touched', 'w')", "y"]
    pd.DataFrame(values, columns=names).to_csv("odd.csv", index=False)
    return "regress odd.csv 'y ~ .'"


def test_csv_has_the_precision_of_json(run, run_json):
    assert run("regress uscrime.csv 'y ~ .' --seed 3 -o out.csv").out == ""
    table = pd.read_csv(
        "out.csv", converters=dict.fromkeys(["estimate", "se", "low", "high"], float)
    )
    rows = pd.DataFrame(run_json("regress uscrime.csv 'y ~ .'")["rows"])
    columns = ["name", "estimate", "se", "low", "high"]
    pd.testing.assert_frame_equal(table[columns], rows[columns], check_exact=True)


def test_a_long_table_is_whole_and_repeats_its_header(run):
    values = np.random.default_rng(0).normal(size=(300, 101))
    pd.DataFrame(values).add_prefix("x").to_csv("wide.csv", index=False)
    out = run("regress wide.csv 'x0 ~ .'").out
    assert len(re.findall(r"^x\d+ ", out, re.M)) == 100
    assert len(re.findall(r"^name ", out, re.M)) == 3
    assert len(re.findall(r"^x\d+ ", run("regress wide.csv 'x0 ~ .' --show 'X1?'").out, re.M)) == 10


@pytest.mark.parametrize(
    ("value", "se", "text"),
    [(1e9 + 0.1234, 0.02, "1000000000.123"), (-5984.3, 1628, "-5984"), (123456.7, 9e3, "123457")],
)
def test_rounding_keeps_the_digits_that_the_error_supports(value, se, text):
    assert rounded(value, se) == text


@pytest.mark.parametrize(
    ("ending", "start"), [("png", b"\x89PNG"), ("SVG", b"<?xml"), ("pdf", b"%PDF")]
)
def test_plot_formats(run, ending, start):
    assert run(f"{MEAN} --plot figure.{ending}").status == 0
    assert Path(f"figure.{ending}").read_bytes().startswith(start)


def test_report_is_complete_and_self_contained(run):
    out = run("estimate uscrime.csv -c y --seed 4711 --report r.html").out
    page = Path("r.html").read_text(encoding="utf-8")
    for text in ("<dd>4711</dd>", "<dd>47</dd>", f"bootwise {bw.__version__}", "905.1"):
        assert text in page
    assert "905.1" in out
    links = re.findall(r'(?:src|href)="(.{5})', page)
    assert links == ["data:"] * 3


@pytest.mark.parametrize("command", ["estimate gaps.csv -c y", "regress gaps.csv 'y ~ x'"])
def test_influence_is_labelled_with_the_row_of_the_file(run, command):
    Path("gaps.csv").write_text("Title\nx,y\n1,NA\n\n2,3\n3,1\n4,2\n5,90\n6,4\n7,2\n8,1\n")
    assert run(f"{command} --plot a.svg --plot-kind influence").status == 0
    assert re.findall(r">(row \d+)<", Path("a.svg").read_text())[0] == "row 8"


def test_report_leaves_out_figures_that_the_scheme_lacks(run):
    assert run(f"{MEAN} --scheme bayesian --report r.html").status == 0
    assert re.findall(r'alt="(\w+)', Path("r.html").read_text("utf-8")) == [
        "histogram",
        "influence",
    ]


def test_names_stay_text(run, odd):
    done = run(f"{odd} --report r.html")
    assert done.status == 0, done.err
    assert not Path("touched").exists()
    assert "[bold]x" in done.out
    assert "\x1b" not in done.out + done.err
    page = Path("r.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    svg = ElementTree.fromstring(base64.b64decode(re.search('base64,(.*?)"', page)[1]))
    assert "$\\nope$" in "".join(svg.itertext())


@pytest.mark.parametrize("format", ["table", "csv", "json"])
def test_no_format_passes_escape_bytes(run, odd, format):
    out = run(f"{odd} --format {format}").out
    assert "[31mred" in out
    assert "\x1b" not in out


def test_names_stay_text_in_a_spreadsheet(run):
    Path("odd.csv").write_text("=A1,a;@b,-x\n1,2,3\n2,5,4\n4,3,9\n")
    out = run("estimate odd.csv -c '=A1' -c 'a;@b' --column=-x --format csv").out
    cells = [cell for row in csv.reader(io.StringIO(out)) for cell in row[0].split(";")]
    assert sum("A1" in cell or "@b" in cell or "-x" in cell for cell in cells) == 3
    assert not any(cell.startswith(tuple("=@-")) for cell in cells)


def test_a_failed_run_leaves_old_files_whole(run):
    for name in ("out.csv", "figure.png", "r.html"):
        Path(name).write_text("old")
    before = set(Path().iterdir())
    outputs = "-o out.csv --plot figure.png --report r.html"
    assert run(f"estimate uscrime.csv -c nope {outputs}").status == 1
    assert run(f"{MEAN} {outputs} --plot-kind scree").status == 1
    assert {Path(name).read_text() for name in ("out.csv", "figure.png", "r.html")} == {"old"}
    assert set(Path().iterdir()) == before


def test_replacing_a_file_keeps_its_mode_and_links(run):
    Path("real.json").touch(mode=0o600)
    Path("link.json").symlink_to("real.json")
    run(f"{MEAN} -o link.json")
    assert '"rows"' in Path("real.json").read_text()
    assert Path("real.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("line", [MEAN, "pca elnino.csv -k 2 --loadings", "theory --kappa 0.2"])
def test_every_kind_of_file_holds_the_table(run, line):
    for ending in ("csv", "xlsx", "parquet", "docx", "tex", "md", "html"):
        assert run(f"{line} -o t.{ending}").status == 0
    table = pd.read_csv("t.csv")
    pd.testing.assert_frame_equal(
        pd.read_excel("t.xlsx", engine="calamine"), table, check_dtype=False
    )
    pd.testing.assert_frame_equal(pd.read_parquet("t.parquet"), table)
    header, first, *_ = docx.Document("t.docx").tables[0].rows
    text = first.cells[[cell.text for cell in header.cells].index("estimate")].text
    assert float(text) == pytest.approx(table.estimate[0], rel=1e-3)
    assert all(text in Path(f"t.{ending}").read_text("utf-8") for ending in ("tex", "md", "html"))


def test_report_opens_with_its_finding_for_the_rows_shown(run):
    run("regress uscrime.csv 'y ~ .' --show Ineq --report r.html")
    opening = re.search(r"</h1>\s*<p[^>]*>(.*?)</p>", Path("r.html").read_text("utf-8"))[1]
    assert opening.startswith("The estimate for Ineq is 7.067 (95% interval ")
    assert "which is clearly different from 0" in opening
