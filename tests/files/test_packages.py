"""Stata, SPSS and SAS files give codes where numbers are needed, and labels where groups are."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from bootwise.cli.formula import formula_frame
from bootwise.data.files.options import ReadOptions
from bootwise.data.files.read import read_table
from bootwise.errors import DataError

NAN = np.nan
DATA = pd.DataFrame(
    {
        "voted": [0.0, 1, 1, 0, 1, NAN],
        "agree": [3.0, 1, 2, 9, 3, 1],
        "age": [34.0, 90, -9, 51, 29, 40],
        "year": [2001.0, 2002, 2001, 2002, 2001, 2002],
        "town": ["Zürich", "", "Bern", "NA", "Bern", "Bern"],
    }
)
LABELS = {
    "voted": {0: "no", 1: "yes"},
    "agree": {1: "Strongly disagree", 2: "Neutral", 3: "Agree", 4: "Unused", 9: "Don't know"},
    "age": {90: "90 or older", -9: "-9. Refused"},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data"


@pytest.fixture(params=["dta", "sav"])
def survey(request, path):
    getattr(pyreadstat, f"write_{request.param}")(DATA, path, variable_value_labels=LABELS)
    return lambda **options: read_table(path, ReadOptions(**options))


def values(table, name, role):
    column = table.frame({name: role})[name]
    return column.astype(object).where(column.notna(), None).tolist()


def test_a_labelled_outcome_is_its_codes_and_a_labelled_group_its_labels(survey):
    table = survey()
    assert values(table, "voted", "number") == [0, 1, 1, 0, 1, None]
    assert "0 = no, 1 = yes" in table.notes[0]
    assert values(table, "voted", "label") == ["no", "yes", "yes", "no", "yes", None]


def test_a_fully_labelled_predictor_is_categories_in_the_order_of_its_codes(survey):
    levels = survey().frame({"agree": "either"})["agree"].cat.categories
    assert list(levels) == ["Strongly disagree", "Neutral", "Agree", "Don't know"]
    assert values(survey(numeric=["agree"]), "agree", "either") == [3, 1, 2, None, 3, 1]
    assert values(survey(missing=["don't know"]), "agree", "label")[3] is None
    assert values(survey(missing=["9"]), "agree", "label")[3] is None


def test_a_partly_labelled_column_is_numbers_without_refusals(survey):
    table = survey()
    assert values(table, "age", "either") == [34, 90, None, 51, 29, 40]
    assert "Refused" in table.notes[0] and "90 = 90 or older" in table.notes[1]
    assert values(survey(missing=[""]), "age", "either")[2] == -9


def test_a_formula_computes_with_codes_and_compares_with_labels(survey):
    frame = formula_frame("I(agree >= 2) ~ I(voted == 'yes')", survey(), {})
    assert (frame["agree"][0], frame["voted"][0]) == (3, "no")


def test_plain_columns(survey):
    assert list(map(str, values(survey(), "year", "label")[:2])) == ["2001", "2002"]
    assert values(survey(), "town", "label")[:4] == ["Zürich", None, "Bern", "NA"]


def test_codes_that_share_a_label_stay_apart(path):
    pyreadstat.write_sav(DATA, path, variable_value_labels={"agree": {1: "x", 2: "x", 3: "9"}})
    assert values(read_table(path), "agree", "label")[:4] == ["9 (3)", "x (1)", "x (2)", "9 (9)"]


def test_declared_missing_values(path):
    ranges = {"age": [{"lo": -99, "hi": -1}, 90], "town": ["NA"]}
    pyreadstat.write_sav(DATA, path, missing_ranges=ranges, compress=True)
    assert values(read_table(path), "age", "number") == [34, None, None, 51, 29, 40]
    assert values(read_table(path), "town", "label")[3] is None
    frame = pd.DataFrame({"x": [1.5, "a", 2.5]})
    pyreadstat.write_dta(frame, path, missing_user_values={"x": ["a"]})
    assert values(read_table(path), "x", "either") == [1.5, None, 2.5]


@pytest.mark.parametrize("version", [114, 118])
def test_stata_as_pandas_writes_it(path, version):
    frame = pd.DataFrame(
        {
            "arm": pd.Categorical(["low", "high", "low"], ["low", "high"]),
            "x": np.float32([0.1, 99.9, 2]),
            "day": pd.to_datetime(["2020-01-31", None, "2021-02-01"]),
        }
    )
    frame.to_stata(path, version=version, write_index=False, convert_dates={"day": "td"})
    table = read_table(path, ReadOptions(missing=["99.9"]))
    assert list(table.frame({"arm": "either"})["arm"].cat.categories) == ["low", "high"]
    assert values(table, "x", "number") == [np.float32(0.1), None, 2]
    assert values(table, "day", "label") == ["2020-01-31", None, "2021-02-01"]


@pytest.mark.parametrize("kind", ["xport", "por", "sav", "dta"])
def test_the_content_tells_the_format_and_damage_is_an_error(path, kind):
    getattr(pyreadstat, f"write_{kind}")(DATA[["age", "year"]], path)
    content = path.read_bytes()
    path.write_bytes(gzip.compress(content))
    assert values(read_table(path), "age", "number") == list(DATA.age)
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(DataError):
        values(read_table(path), "age", "number")


def test_sas_takes_labels_from_a_catalog_beside_the_data(path):
    pyreadstat.write_xport(pd.DataFrame({"arm": [2.0, 1]}), path, variable_format={"arm": "ARM8."})
    assert values(read_table(path), "arm", "label") == [2, 1]
    # The format ARM, with 1 = placebo and 2 = drug, as ReadStat's C library writes it.
    catalog = gzip.decompress(Path(__file__).with_name("formats.sas7bcat.gz").read_bytes())
    path.with_name("formats.sas7bcat").write_bytes(catalog)
    assert values(read_table(path), "arm", "label") == ["drug", "placebo"]


def test_a_binary_outcome_has_its_labels_and_no_refusals(survey):
    outcome = survey(missing=["Neutral"]).frame({"agree": "binary"})["agree"]
    assert list(outcome.cat.categories) == ["Strongly disagree", "Agree"]
