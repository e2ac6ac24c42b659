"""Each command gives the library's numbers, and each mistake gives one line."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bootwise as bw


def assert_same(output, result, **interval):
    rows = pd.DataFrame(output["rows"])
    assert tuple(rows["name"]) == result.names
    expected = np.column_stack([result.estimate, result.se, *result.interval(**interval)])
    np.testing.assert_allclose(rows[["estimate", "se", "low", "high"]], expected, rtol=1e-9)


def test_regress(run_json):
    output = run_json('regress uscrime.csv "y ~ ." --loss huber')
    fit = bw.regress("y ~ .", data=pd.read_csv("uscrime.csv"), loss="huber", rng=3)
    assert_same(output, fit)
    assert (output["method"], output["n_rows"], output["n_dropped"]) == (fit.method, 47, 0)


def test_regress_options(run_json):
    output = run_json(
        "regress anes96.csv 'age ~ vote + C(educ)' --method pairs -B 399 --weights income "
        "--level 0.9 --interval basic"
    )
    data = pd.read_csv("anes96.csv")
    fit = bw.regress(
        "age ~ vote + C(educ)", data=data, method="pairs", n_resamples=399, weights="income", rng=3
    )
    assert_same(output, fit, confidence_level=0.9, method="basic")


def test_dot_leaves_out_the_cluster_in_any_case(run_json):
    output = run_json("regress anes96.csv 'AGE ~ . - Popul' --cluster INCOME")
    names = [row["name"] for row in output["rows"]]
    assert len(names) == 8
    assert not {"income", "popul", "age"} & {name.lower() for name in names}


def test_a_spreadsheet_export_gives_the_clean_result(run, run_json):
    data = pd.read_csv("uscrime.csv")
    saved = pd.concat([data, data[:2].assign(Ed=np.nan)]).rename(columns={"Ed": "ÉD ans"})
    text = "Criminalité\r\n\r\n" + saved.to_csv(sep=";", decimal=",", index=False, na_rep="n/a")
    Path("export.csv").write_bytes(text.encode("cp1252"))
    clean = run_json("regress uscrime.csv 'y ~ Ed + log(Prob)'")
    for name in ("ed_ans", "`ÉD ans`"):
        output = run_json(f"regress export.csv 'y ~ {name} + log(Prob)'")
        assert [row["low"] for row in output["rows"]] == [row["low"] for row in clean["rows"]]
        assert output["n_dropped"] == 2
    assert "rows dropped: 2" in run("regress export.csv 'y ~ .'").out


def test_a_column_can_be_a_factor_and_a_number(run_json):
    formula = "age ~ C(educ) + vote:educ + C(income > 12)"
    fit = bw.regress(formula, data=pd.read_csv("anes96.csv"), rng=3)
    assert_same(run_json(f"regress anes96.csv '{formula}'"), fit)


@pytest.mark.parametrize(
    ("term", "codes"),
    [
        ("g", ["00501", "01234", "1234"]),
        ("C(g)", ["1", "2", "10"]),
        ("C(g)", ["1.1", "1.10", "2"]),
        ("C(g)", ["9007199254740991", "9007199254740992", "9007199254740993"]),
    ],
)
def test_codes_in_a_formula_keep_their_names(run_json, term, codes):
    rows = [f"{code},{10 * j + noise}" for j, code in enumerate(codes) for noise in (-1, 0, 1)]
    Path("codes.csv").write_text("\n".join(["g,y", *rows, ",5"]))
    found = run_json(f"regress codes.csv 'y ~ {term}'")["rows"][1:]
    assert [row["name"] for row in found] == [f"{term}[T.{code}]" for code in codes[1:]]
    assert [row["estimate"] for row in found] == pytest.approx([10, 20])


def test_estimate(run_json):
    output = run_json("estimate anes96.csv --stat median --column age --by vote")
    data = pd.read_csv("anes96.csv")
    assert [row["estimate"] for row in output["rows"]] == list(data.groupby("vote").age.median())
    assert_same(output, bw.bootstrap(data[["age"]], "median", by=data.vote, rng=3))


def test_estimate_of_two_columns_and_one_side(run_json):
    (row,) = run_json("estimate anes96.csv --stat ratio -c age,educ --alternative less")["rows"]
    data = pd.read_csv("anes96.csv")
    assert row["low"] is None
    assert row["high"] > row["estimate"] == pytest.approx(data.age.sum() / data.educ.sum())
    assert "pvalue" not in row


def test_a_ratio_is_tested_against_one(run, run_json):
    line = "compare anes96.csv -c age --by vote --contrast ratio"
    (both,), (less,) = (run_json(line + side)["rows"] for side in ("", " --alternative less"))
    assert both["low"] < both["null"] == 1 < both["estimate"]
    assert 0.05 < both["pvalue"] == pytest.approx(2 * (1 - less["pvalue"]), abs=0.01)
    assert " null " in run(f"{line} --report r.html").out
    assert ">null</th>" in Path("r.html").read_text("utf-8")


def test_compare(run_json):
    output = run_json("compare anes96.csv -c age --by vote --reference dole --contrast lift")
    data = pd.read_csv("anes96.csv")
    means = data.groupby("vote").age.mean()
    assert output["rows"][0]["estimate"] == pytest.approx(means.Clinton / means.Dole - 1)
    options = {"by": data.vote, "reference": "Dole", "contrast": "lift", "rng": 3}
    assert_same(output, bw.compare(data[["age"]], "mean", **options))


def test_compare_with_a_numeric_reference(run_json):
    (row,) = run_json("compare uscrime.csv -c y --by So --reference 1")["rows"]
    means = pd.read_csv("uscrime.csv").groupby("So").y.mean()
    assert row["estimate"] == pytest.approx(means[0] - means[1])


def test_pca(run_json):
    output = run_json("pca elnino.csv --exclude year -k 3 --loadings")
    result = bw.pca(pd.read_csv("elnino.csv").drop(columns="YEAR"), 3, rng=3)
    assert_same(output, result.eigenvalues)
    assert [row["PC1"] for row in output["loadings"]] == pytest.approx(result.loadings[:, 0])
    limits = [[row[f"PC2_{end}"] for row in output["loadings"]] for end in ("low", "high")]
    np.testing.assert_allclose(limits, result.loading(1).interval())
    assert "not numeric: vote" in run_json("pca anes96.csv --correlation")["notes"][0]


def test_one_sided_pca_keeps_the_test_against_noise(run_json):
    both, upper = (
        run_json(f"pca elnino.csv --exclude YEAR -k 1 --alternative {side}")["rows"][0]
        for side in ("two-sided", "less")
    )
    assert upper["pvalue"] == both["pvalue"]
    assert upper["share_high"] < both["share_high"]


def test_logistic_theory(run_json):
    found = run_json("theory --family binomial --signal 2.2360680 --kappa 0.2 --kappa 0.4")
    values = {row["name"]: row["estimate"] for row in found["rows"]}
    published = {"alpha": 1.499, "lambda": 3.027, "boundary": 0.3256}
    assert {name: values[name] for name in published} == pytest.approx(published, abs=2e-3)
    assert "0.4" in found["notes"][0]


def test_theory(run_json):
    rows = run_json("theory --n 500 --p 150")["rows"]
    values = {row["name"]: row["estimate"] for row in rows}
    assert values["r"] == pytest.approx(np.sqrt(0.3 / 0.7))
    assert values["jackknife_inflation"] == pytest.approx(1 / 0.7)
    beyond = run_json("theory --kappa 0.7")
    assert {row["name"]: row["estimate"] for row in beyond["rows"]}["pairs_inflation"] is None
    assert "pairs_inflation" in beyond["notes"][0]


def test_the_printed_seed_repeats_the_run(run):
    first = run("estimate uscrime.csv -c y").out
    seed = first.split("seed: ")[1].split()[0]
    assert run(f"estimate uscrime.csv -c y --seed {seed} --workers 1").out == first


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("regress nothing.csv 'y ~ .'", "nothing.csv: No such file"),
        ("regress . 'y ~ .'", "must hold only whole Parquet"),
        ("regress uscrime.csv", "FORMULA"),
        ("regress uscrime.csv 'y ~ Edu'", "did you mean 'Ed'"),
        ("regress uscrime.csv 'y ~ . - Edu'", "Edu"),
        ("regress uscrime.csv 'y ~ Ed +'", "formula"),
        ("regress uscrime.csv 'y ~ nope(Ed)'", "nope"),
        ("regress uscrime.csv 'y ~ .' --loss hubber", "did you mean 'huber'"),
        ("regress uscrime.csv 'y ~ .' --loss l1 --huber-k 2", "need --loss huber"),
        ("regress uscrime.csv 'y ~ .' --level 95", "use 0.95"),
        ("regress uscrime.csv 'y ~ .' --method residual -B 5", "--resamples"),
        ("regress uscrime.csv 'y ~ .' --sede 1", "--seed"),
        ("regress anes96.csv 'vote ~ age'", "row 2, column 'vote'"),
        ("regress stray.csv 'y ~ .'", "row 3, column 'Ed' holds 'high'"),
        ("regress stray.csv 'y ~ M' --freq-weights Prob", "got 0.084602 in row 2"),
        ("regress spaced.csv 'y ~ dose (mg)'", "`dose (mg)` in backticks"),
        ("estimate uscrime.csv -c y --scheme blocks --interval abc", "--interval auto"),
        ("estimate uscrime.csv -c y --interval bac", "--interval must be one of"),
        ("estimate uscrime.csv", "--column"),
        ("estimate uscrime.csv -c y --stat pearson", "two columns"),
        ("estimate uscrime.csv -c y --stat meen", "mean"),
        ("estimate uscrime.csv -c y --show z", "matches no row"),
        ("estimate uscrime.csv -c y --plot a.gif", ".png"),
        ("estimate uscrime.csv -c y --plot a.png --plot-kind scree", "histogram"),
        ("estimate uscrime.csv -c y -o no/such.csv", "does not exist"),
        ("estimate uscrime.csv -c y -o ./uscrime.csv", "is the data file"),
        ("compare anes96.csv -c age --by vote --reference Perot", "Perot"),
        ("estimate anes96.csv -c age --cluster educ --cluster income", "--cluster is given 2"),
        ("estimate anes96.csv -c age --by vote --by=educ", "--by is given 2"),
        ("estimate anes96.csv -c age -B 99 --resamples 199", "--resamples is given 2"),
        ("theory --n 10 --p 2 --p 3", "--p is given 2"),
        ("pca anes96.csv -c age,educ -c AGE", "'age' is named twice"),
        ("estimate nothing.csv -o t.ods", "cannot write .ods"),
        ("estimate nothing.csv -o t.tex --format csv", "does not suit a .tex"),
        ("reproduce all -o t.DOC", "cannot write .doc"),
        ("estimate nothing.csv -o t.csv --format json", "does not suit a .csv"),
        ("pca anes96.csv -c age", "at least two"),
        ("theory --kappa 0.2 --family poisson --signal 1", "logistic"),
        ("theory --n 10 --p 20", "between 0 and 1"),
        ("theory --kappa 0.2 --errors cauchy", "--errors"),
    ],
)
def test_a_mistake_gives_one_line(run, line, message):
    Path("stray.csv").write_text(Path("uscrime.csv").read_text().replace(",113,", ",high,", 1))
    Path("spaced.csv").write_text("dose (mg),y\n1,2\n2,5\n4,3\n")
    done = run(line)
    assert done.status in (1, 2)
    assert not done.out
    assert done.err.startswith("error: ")
    assert done.err.count("\n") == 1
    assert message in done.err


@pytest.mark.parametrize("code", ["import bootwise", "from bootwise.cli import main; main(['-h'])"])
def test_start_up_loads_no_heavy_library(code):
    heavy = {"pandas", "scipy", "numba", "matplotlib", "pyarrow", "formulaic"}
    check = f"{code}; import sys; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True, capture_output=True)


def test_several_statistics_and_segments_with_adjusted_p_values(run_json):
    options = "anes96.csv --by vote --within TVnews --stat r=ratio:age,educ --stat mean:age -B 499"
    named = {"r": ("ratio", "age", "educ"), "mean of age": ("mean", "age")}
    keywords = {"by": "vote", "within": "TVnews", "n_resamples": 499, "rng": 3}
    for command, call in (("compare", bw.compare), ("permutation-test", bw.permutation_test)):
        rows = pd.DataFrame(run_json(f"{command} {options} --adjust stepdown")["rows"])
        expected = call(pd.read_csv("anes96.csv"), named, **keywords).summary(adjust="stepdown")
        assert list(rows["name"]) == list(expected.index)
        columns = ["estimate", "pvalue", "n_group"]
        np.testing.assert_allclose(rows[columns], expected[columns])


def test_statistics_of_text_labels_and_of_many_columns(run_json):
    survey = pd.read_csv("anes96.csv")
    output = run_json("estimate anes96.csv --stat smd -c vote,age -B 99")
    assert output["rows"][0]["estimate"] == pytest.approx(bw.stats.smd()(survey.vote, survey.age))
    output = run_json("estimate anes96.csv --stat correlation_matrix -c age,educ,PID -B 99")
    assert output["matrix"][2]["age"] == pytest.approx(survey.age.corr(survey.PID))
    output = run_json("permutation_test anes96.csv -c age --by educ -B 99")
    assert output["overall"][0]["name"] == "all groups"
