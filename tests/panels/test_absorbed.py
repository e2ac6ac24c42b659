"""A fit with absorbed effects is the fit with dummies, for any factors."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.errors import DataError, MethodError, OptionError, SizeError
from bootwise.estimators.effects import effects, schur

ABSORBED, DUMMIES = "y ~ x + z | unit + year", "y ~ x + z + C(unit) + C(year)"
SLOPES = ["x", "z"]


@pytest.mark.parametrize("weights", [{}, {"weights": "w"}, {"freq_weights": "w"}], ids=str)
@pytest.mark.parametrize(
    ("method", "cluster"),
    [
        *((name, None) for name in ("standardized", "predicted", "wild", "jackknife")),
        *((name, "state") for name in ("wild", "pairs", "jackknife", "corrected-jackknife", "cr3")),
        ("cr3", "year"),
    ],
)
def test_named_methods_equal_those_on_dummies(panel, method, cluster, weights):
    options = {"method": method, "cluster": cluster, "n_resamples": 39, "rng": 0, **weights}
    found, expected = (bw.regress(own, data=panel, **options) for own in (ABSORBED, DUMMIES))
    assert found.names == ("x", "z")
    assert_allclose(found.estimate, expected[SLOPES].estimate)
    assert_allclose(found.se, expected[SLOPES].se, rtol=1e-6)
    assert_allclose(found.residuals, expected.residuals, atol=1e-10)
    assert_allclose(found.leverage, expected.leverage)
    assert found.r_squared == pytest.approx(expected.r_squared)


@pytest.mark.parametrize("weights", [{}, {"weights": "w"}, {"freq_weights": "w"}], ids=str)
@pytest.mark.parametrize("cluster", [None, "unit", "state", "year", "shop", ["unit", "year"]])
def test_the_default_is_within_a_few_percent_of_that_on_dummies(panel, cluster, weights):
    panel = panel[panel.unit > 1]
    found, expected = (
        bw.regress(own, data=panel, cluster=cluster, **weights) for own in (ABSORBED, DUMMIES)
    )
    for pair in (
        (found, expected[SLOPES]),
        (found.predict(panel[25::50]), expected.predict(panel[25::50])),
    ):
        assert_allclose(pair[0].estimate, pair[1].estimate)
        widths = [np.subtract(*own.interval()) for own in pair]
        assert_allclose(*widths, rtol=0.04 if pair[0] is found else 0.15)
    assert np.log(found.test(SLOPES).pvalue) == pytest.approx(
        np.log(expected.test(SLOPES).pvalue), rel=0.15
    )


def test_a_reweighted_fit_absorbs_the_effects_again(panel):
    weights = np.random.default_rng(0).poisson(1.0, (5, len(panel))).astype(float)
    found, expected = (bw.regress(own, panel)._model for own in (ABSORBED, DUMMIES))
    assert_allclose(found.at(weights), expected.at(weights)[:, 1:3])


@pytest.mark.parametrize("method", ["auto", "hc1", "cr1", "cr2"])
def test_counts_are_repeated_rows(panel, method):
    options = {"method": method, "cluster": "state" if method.startswith("cr") else None}
    found = bw.regress(ABSORBED, data=panel, freq_weights="w", **options)
    expected = bw.regress(ABSORBED, data=panel.loc[panel.index.repeat(panel.w)], **options)
    assert_allclose(tuple(found.interval()), tuple(expected.interval()))


@pytest.mark.parametrize(
    ("method", "cluster"),
    [
        ("auto", None),
        ("auto", "g"),
        ("classical", None),
        ("hc1", None),
        ("hc3", None),
        ("cr1", "g"),
    ],
)
def test_singletons_change_nothing(method, cluster):
    d = pd.DataFrame({"g": [0, 0, 0, 1, 1, 1], "x": [1, 2, 4, 1, 3, 4], "y": [1, 3, 4, 2, 3, 7]})
    more = pd.concat([d, pd.DataFrame({"g": [2, 3, 4, 5], "x": [9, 0, 2, 5], "y": [0, 8, 1, 1]})])
    fit, padded = (
        bw.regress("y ~ x | g", own, method=method, cluster=cluster) for own in (d, more)
    )
    assert_allclose(tuple(padded.interval()), tuple(fit.interval()), atol=1e-3)
    assert any("alone in an absorbed level" in note and "4" in note for note in padded.notes)
    if method == "classical":
        assert [*padded.estimate, *padded.se, *padded.df] == pytest.approx(
            [1.2143, 0.4185, 3], 1e-4
        )


@pytest.mark.parametrize("workers", [50, 3000])
def test_a_chain_of_firms_determines_a_trait_of_firms(workers):
    firm = (np.arange(workers)[:, None] + [0, 0, 1]).ravel()
    x = np.random.default_rng(0).normal(size=len(firm)) + firm**2 / 10
    d = {"worker": np.arange(len(firm)) // 3, "firm": firm, "x": x, "z": firm / 10}
    fit = bw.regress("y ~ z + x | worker + firm", d | {"y": 2 * x + 10 * firm**2}, method="hc1")
    assert fit.aliased == ("z",) and fit.estimate == pytest.approx([2], rel=1e-7)
    assert fit.df == [workers - 1]


@pytest.mark.parametrize("chain", [False, True])
@pytest.mark.parametrize(
    "factors", ["worker + firm", "worker + firm + year", "worker + firm + f:year"]
)
def test_iteration_finds_the_exact_fit_and_rank(jobs, chain, factors):
    d = jobs(500, 400, chain).assign(f=lambda d: d.firm % 3)
    found = bw.regress(f"y ~ x | {factors}", d, method="classical")
    labels = [d.groupby(own.split(":")).ngroup() for own in factors.split(" + ")]
    X = np.column_stack([d.x, *(pd.get_dummies(own) for own in labels)]).astype(float)
    solution, _, rank, _ = np.linalg.lstsq(X, d.y)
    assert found.estimate == pytest.approx(solution[:1], rel=1e-9) and found.df == [len(d) - rank]
    assert_allclose(found.residuals, d.y - X @ solution, atol=1e-8)
    assert found.leverage.sum() == pytest.approx(rank)


def test_effects_that_do_not_converge_are_an_error(jobs, monkeypatch):
    monkeypatch.setattr(schur, "_FIRST_STEPS", 1)
    monkeypatch.setattr(schur, "_MOST_STEPS", 1)
    with pytest.raises(MethodError, match="did not converge"):
        bw.regress("y ~ x | worker + firm", jobs(900, 400, True))


def test_random_projections_stand_in_for_leverages_that_cost_too_much(jobs, monkeypatch):
    d, formula = jobs(1500, 400, False), "y ~ x | worker + firm"
    exact = [bw.regress(formula, d, cluster=own) for own in (None, "worker", "firm")]
    leverage = exact[0].leverage
    monkeypatch.setattr(effects, "_MOST_CELLS", 0)
    rough = bw.regress(formula, d, cluster="worker").se
    assert rough != exact[1].se and rough == pytest.approx(exact[1].se, rel=0.01)
    monkeypatch.setattr(effects, "MOST_INVERTED", 0)
    for fit, cluster in zip(exact, (None, "worker", "firm"), strict=True):
        found = bw.regress(formula, d, cluster=cluster)
        assert_allclose(found.se, fit.se, rtol=0.01)
    assert 0 < np.abs(found.leverage - leverage).mean() < 0.02
    assert any("random projections" in n for n in bw.regress(formula, d, method="hc2").notes)
    with pytest.raises(SizeError, match="exact hat matrix"):
        bw.regress(formula, d, cluster="worker", method="cr2")


def test_every_way_to_name_the_factors(panel):
    fit = bw.regress("y ~ x + z | unit + shop:year", panel, cluster="state")
    assert fit.absorbed == {"unit": 27, "shop:year": 35} and fit.clusters == {"state": 9}
    cell, X, named = (
        panel.shop * 7 + panel.year,
        panel[SLOPES],
        panel.assign(unit=panel.unit.map("u{}".format)),
    )
    for other in (
        bw.regress("y ~ x + z", named, absorb=["unit", "shop:year"], cluster="state"),
        bw.regress(
            "y ~ 0 + x + z | C(unit)",
            pl.from_pandas(named),
            absorb=cell.to_numpy(),
            cluster="state",
        ),
        bw.regress("y ~ . - w | shop^year + unit + state", panel, cluster=["state"]),
        bw.regress(X, panel.y, absorb=[panel.unit, cell], cluster=panel.state),
        bw.regress(X.to_numpy(), panel.y, absorb=np.c_[panel.unit, cell], cluster=panel.state),
        bw.regress(
            panel[[*SLOPES, "unit"]], panel.y, absorb=["unit", list(cell)], cluster=panel.state
        ),
        pickle.loads(pickle.dumps(fit)),
    ):
        assert_allclose(tuple(other.interval()), tuple(fit.interval()))


def test_factors_among_the_predictors_keep_their_contrasts(panel):
    fit = bw.regress("y ~ x + C(shop) | unit", panel, method="classical")
    dummies = bw.regress("y ~ x + C(shop) + C(unit)", panel, method="classical")
    assert not fit.aliased and fit.names == ("x", *(f"C(shop)[T.{j}]" for j in range(1, 5)))
    assert fit.test("C(shop)").pvalue == pytest.approx(dummies.test("C(shop)").pvalue)


def test_missing_labels_meet_the_policy(panel):
    gappy = panel.assign(year=panel.year.where(panel.index % 9 > 0))
    with pytest.raises(DataError, match="year"):
        bw.regress(ABSORBED, gappy)
    fit = bw.regress(ABSORBED, gappy, cluster=["unit", "year"], nan_policy="omit")
    assert fit.n_dropped == 27
    assert_allclose(fit.se, bw.regress(ABSORBED, gappy.dropna(), cluster=["unit", "year"]).se)
    with pytest.raises(DataError, match="different orders"):
        bw.regress(panel[SLOPES], panel.y, absorb=[panel.unit[::-1]])


@pytest.mark.parametrize("cluster", [None, "unit", ["unit", "year"]])
@pytest.mark.parametrize(("scale", "offset"), [(1e-50, 0), (1e50, 0), (1, 1e9)])
def test_units_do_not_matter(panel, scale, offset, cluster):
    moved = panel.assign(y=panel.y * scale + offset, x=panel.x / scale + offset)
    found, expected = (bw.regress(ABSORBED, own, cluster=cluster) for own in (moved, panel))
    assert_allclose(found.pvalue(), expected.pvalue(), rtol=1e-3)


@pytest.mark.parametrize("method", ["classical", "hc1"])
def test_predictions_and_effects_are_those_of_dummies(panel, method):
    panel = panel[panel.unit > 2]
    fit, dummies = (
        bw.regress(own, panel, method=method, weights="w") for own in (ABSORBED, DUMMIES)
    )
    new = panel.assign(x=0.3, year=panel.year[::-1].to_numpy())
    found, expected = fit.predict(new), dummies.predict(new)
    assert_allclose([found.estimate, found.se], [expected.estimate, expected.se], rtol=1e-7)
    by_arrays = bw.regress(panel[SLOPES], panel.y, absorb=[panel.unit, panel.year], weights=panel.w)
    again = by_arrays.predict(new[SLOPES].to_numpy(), absorb=[new.unit, new.year])
    assert_allclose(again.estimate, found.estimate)
    years = [dummies[f"C(year)[T.{j}]"].estimate for j in range(1, 7)]
    assert_allclose(fit.absorbed_effects()["year"], [0, *years])
    assert fit.absorbed_effects()["unit"][3] == pytest.approx(dummies["Intercept"].estimate)


def test_predictions_for_very_many_levels(jobs):
    d = jobs(12_000, 30, False)
    fit = bw.regress("y ~ x | worker + firm", d, method="classical")
    found = fit.predict(d)
    assert_allclose(found.estimate, d.y - fit.residuals, atol=1e-9)
    assert_allclose(found.se, fit.scale * np.sqrt(fit.leverage))
    assert_allclose(found[["row 0", "row 7"]].cov, fit.predict(d.iloc[[0, 7]]).cov, atol=1e-12)


def test_what_cannot_be_estimated_is_refused(panel):
    fit = bw.regress("y ~ x + state | unit + year", panel)
    assert fit.aliased == ("state",) and fit.predict(panel[:3]).estimate.shape == (3,)
    with pytest.raises(DataError, match="aliased"):
        fit.predict(panel[:1].assign(state=4))
    with pytest.raises(DataError, match="never saw"):
        fit.predict(panel[:1].assign(unit=99))
    apart = bw.regress(ABSORBED, panel.assign(year=panel.year + 10 * (panel.unit > 15)))
    with pytest.raises(DataError, match="no chain"):
        apart.predict(panel[:1].assign(year=12))
    with pytest.raises(DataError, match="determine every predictor: state"):
        bw.regress("y ~ state | unit", panel)
    with pytest.raises(OptionError, match="no coefficients"):
        bw.regress("y ~ 1 | unit", panel)
    with pytest.raises(MethodError, match=r"C\(unit\)"):
        bw.regress(ABSORBED, panel, loss="huber")


@pytest.mark.parametrize("after", ["", "unit +", "log(unit)", "unit | year", "unit * year", "unti"])
def test_only_columns_follow_the_bar(panel, after):
    with pytest.raises(OptionError):
        bw.regress(f"y ~ x | {after}", panel)
