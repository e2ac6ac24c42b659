"""The named variances equal those of R's sandwich and clubSandwich."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.errors import MethodError, OptionError

ROOT = Path(__file__).parents[2]
R = json.loads((ROOT / "tests/oracle/sandwich.json").read_text())
D = pd.read_csv(ROOT / "examples/uscrime.csv")
D["g"] = np.sqrt(2 * (D.index + 2)).astype(int)
SLOPES = ["Ed", "Po1", "Ineq"]
MODELS = {"plain": ("", None), "weighted": ("", "Pop"), "effects": (" + C(g)", None)}
NAMES = ["hc0", "hc1", "hc2", "hc3", "cr1", "cr2", "cr3"]


def clusters(method, name="g"):
    return {"cluster": name} if method.startswith("cr") else {}


def fit(model, method, data=D, **options):
    more, weights = MODELS[model]
    formula = "y ~ Ed + Po1 + Ineq" + more
    return bw.regress(
        formula, data=data, method=method, weights=weights, **clusters(method), **options
    )


@pytest.mark.parametrize(("model", "method"), [(m, name) for m in MODELS for name in R[m]])
def test_covariances_and_degrees_of_freedom(model, method):
    found, expected = fit(model, method), R[model][method]
    df = 7 if method.startswith("cr") else 47 - len(found.names)
    assert_allclose(found[SLOPES].cov, np.array(expected["cov"], dtype=float), rtol=1e-8)
    assert_allclose(found[SLOPES].df, expected.get("df", df), rtol=1e-8)


@pytest.mark.parametrize("model", MODELS)
def test_contrasts_and_joint_tests_of_cr2(model):
    found, expected = fit(model, "cr2"), R[model]["cr2"]
    assert found.contrast({"Ed": 1, "Po1": -1}).df == pytest.approx(expected["contrast_df"])
    test = found.test(SLOPES)
    assert [test.statistic, test.df_error, test.pvalue] == pytest.approx(expected["joint"])


def test_the_sandwich_of_a_robust_fit():
    found = fit("plain", "hc0", loss=bw.losses.Huber(scale=R["huber"]["scale"]))
    assert_allclose(found[SLOPES].cov, R["huber"]["cov"], rtol=1e-6)


@pytest.mark.parametrize("method", NAMES)
@pytest.mark.parametrize("model", ["plain", "weighted"])
def test_counts_equal_repeated_rows(model, method):
    counts = D.index % 3 + 1
    counted = fit(model, method, freq_weights=counts)
    repeated = fit(model, method, D.loc[D.index.repeat(counts)])
    assert_allclose([counted.se, counted.df], [repeated.se, repeated.df], rtol=1e-8)


@pytest.mark.parametrize(
    ("method", "roles"),
    [(name, roles) for name in NAMES for roles in ({}, {"freq_weights": "Ed"})]
    # CR2 looks at the weights within a cluster, of which a statistic keeps only the total.
    + [(name, {"weights": "Pop"}) for name in NAMES if name != "cr2"],
)
def test_a_mean_is_a_regression_on_a_constant(method, roles):
    roles = roles | clusters(method)
    mean = bw.delta(D[["y", *roles.values()]], "mean", method=method, **roles)
    constant = bw.regress("y ~ 1", data=D, method=method, **roles)["Intercept"]
    assert [mean.se, mean.df] == pytest.approx([constant.se, constant.df])


def test_a_row_of_leverage_one_leaves_only_its_own_coefficient_without_an_error():
    data = D.assign(first=D.index == 0)
    found = bw.regress("y ~ Ed + first", data=data, method="hc3")
    assert np.isnan(found.se).tolist() == [False, False, True] and "first" in found.notes[0]
    assert_allclose(found.se[:2], bw.regress("y ~ Ed", data=data[1:], method="hc3").se)


def test_a_variance_refuses_the_wrong_kind_of_dependence():
    with pytest.raises(MethodError, match="cannot honour cluster"):
        bw.regress("y ~ Ed", data=D, method="hc3", cluster="g")
    with pytest.raises(OptionError, match="need cluster"):
        bw.regress("y ~ Ed", data=D, method="cr2")
