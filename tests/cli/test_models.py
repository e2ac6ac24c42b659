"""``bootwise regress`` with several formulas, and with the arguments for panels."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bootwise as bw

MODELS = "regress anes96.csv 'age ~ TVnews' 'AGE ~ TVnews + vote | Educ' --cluster income"


def column(output, key):
    return [row[key] for row in output["rows"]]


def test_every_argument_of_the_library_is_an_option(run):
    flags = set(re.findall(r"--([a-z-]+)", run("regress --help").out))
    names = set(inspect.signature(bw.regress).parameters) - {"X", "y", "data", "rng"}
    assert {name.replace("_", "-") for name in names} <= flags


@pytest.mark.parametrize(
    "model",
    [
        "'age ~ TVnews | educ + vote:PID'",
        "'age ~ tvnews | EDUC' --absorb Vote:pid",
        "'age ~ . - popul - selfLR - ClinLR - DoleLR' --absorb educ --absorb vote:PID",
    ],
)
def test_absorbed_effects_and_two_way_clusters(run_json, model):
    output = run_json(f"regress anes96.csv {model} --cluster income --cluster educ")
    data = pd.read_csv("anes96.csv")
    fit = bw.regress("age ~ TVnews | educ + vote:PID", data=data, cluster=["income", "educ"])
    assert column(output, "low") == pytest.approx(fit.interval().low)
    assert output["n_clusters"] == {"income": 24, "educ": 7}


def test_absorbed_columns_are_labels(run_json):
    ids = ["9007199254740992", "9007199254740993", "7", "007"] * 5
    x, y = np.random.default_rng(0).normal(size=(2, 20))
    pd.DataFrame({"id": ids, "x": x, "y": y}).to_csv("ids.csv", index=False)
    assert run_json("regress ids.csv 'y ~ x | id'")["absorbed"] == {"id": 4}


def test_several_formulas_give_the_table_of_the_library(run):
    assert run(f"{MODELS} --show tvnews --show vote -o cli.csv").status == 0
    data = pd.read_csv("anes96.csv").assign(AGE=lambda d: d.age, Educ=lambda d: d.educ)
    formulas = ("age ~ TVnews", "AGE ~ TVnews + vote | Educ")
    fits = [bw.regress(formula, data=data, cluster="income") for formula in formulas]
    expected = bw.table(fits, drop="Intercept").summary()
    pd.testing.assert_frame_equal(pd.read_csv("cli.csv", index_col="name"), expected)


def test_several_formulas_in_json_a_figure_and_a_report(run, run_json):
    output = run_json(f"{MODELS} --plot f.svg --report r.html")
    assert column(output, "model") == ["(1)", "(1)", "(2)", "(2)"]
    assert output["models"]["(2)"]["absorbed"] == {"Educ": 7}
    assert "TVnews (2)" in Path("f.svg").read_text("utf-8")
    assert "Of 3 estimates" in Path("r.html").read_text("utf-8")
    assert re.search(
        r"^TVnews +[\d.]+\*{3} .*\n +\(", run(f"{MODELS} --below se --stars").out, re.M
    )


def test_each_model_keeps_its_own_rows_and_notes(run):
    data = pd.read_csv("uscrime.csv")
    data.assign(Po1=data.Po1.where(data.index > 1)).to_csv("gaps.csv", index=False)
    done = run("regress gaps.csv 'y ~ Ed + Po1' 'y ~ Ed'")
    assert re.search(r"Rows used +45 +47", done.out)
    assert "note: In (1): Missing or infinite: 2 in 'Po1'" in done.err


@pytest.mark.parametrize(
    ("formula", "options", "scale"),
    [
        ("vote ~ age", {"family": "binomial"}, "exp"),
        ("vote ~ age", {"family": "binomial", "link": "probit"}, "effects"),
        ("TVnews ~ age", {"family": "binomial", "trials": 7}, ""),
        ("TVnews ~ vote", {"family": "poisson", "exposure": "age", "cluster": "income"}, "exp"),
        ("TVnews ~ vote", {"family": "poisson", "offset": "educ"}, ""),
        ("TVnews ~ vote", {"time": "age"}, ""),
    ],
)
def test_families_and_time(run_json, formula, options, scale):
    flags = " ".join(f"--{key} {value}" for key, value in options.items())
    output = run_json(f"regress anes96.csv '{formula}' {flags} {scale and f'--{scale}'}")
    fit = bw.regress(formula, data=pd.read_csv("anes96.csv"), rng=3, **options)
    result = getattr(fit, scale)() if scale else fit
    assert column(output, "low") == pytest.approx(result.interval().low)
    assert column(output, "pvalue") == pytest.approx(result.pvalue())


def test_a_table_of_odds_ratios_keeps_the_facts_of_its_models(run):
    models = "'vote ~ age' 'vote ~ age + selfLR' --family binomial --cluster income"
    out = run(f"regress anes96.csv {models} --exp --report r.html").out
    assert re.search(r"Clusters: income +24 +24", out) and re.search(r"vote +vote", out)
    assert "Odds ratios from a logistic regression" in out
    assert "different from 1" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--exp", "--exp needs --family"),
        ("--family poisson --exp --effects", "not both"),
        ("--family poisson --loss huber", "--family and --loss"),
        ("--exposure age", "--exposure needs --family poisson"),
        ("--family poisson --offset aeg", "did you mean 'age'"),
    ],
)
def test_options_that_do_not_go_together(run, flags, message):
    assert message in run(f"regress anes96.csv 'TVnews ~ vote' {flags}").err


def test_time_is_read_from_dates_in_a_file(run_json):
    crime = pd.read_csv("uscrime.csv").assign(day=pd.date_range("2020-01-01", periods=47))
    crime[::-1].to_csv("daily.csv", index=False)
    found = run_json('regress daily.csv "y ~ Ed" --time day')
    expected = bw.regress("y ~ Ed", crime, time="day")
    assert [row["se"] for row in found["rows"]] == pytest.approx(expected.se)
