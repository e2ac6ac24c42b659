"""Agreement with R's lm, rlm, rq and sandwich, through tests/oracle/regression.R."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootwise as bw

R = json.loads((Path(__file__).parents[1] / "oracle" / "regression.json").read_text())


def agrees(fit, table, rtol=1e-9):
    assert_allclose(fit.estimate, table["estimate"], rtol)
    assert_allclose(fit.se, table["se"], rtol)


def test_least_squares(crime):
    fit = bw.regress("y ~ .", data=crime, method="classical")
    agrees(fit, R["ols"])
    assert_allclose(np.transpose(fit.interval()), R["interval"], 1e-9)
    assert_allclose(fit.leverage, R["leverage"], 1e-9)
    assert fit.test(["U1", "U2", "GDP"]).pvalue == pytest.approx(R["joint"])
    predicted = fit.predict(crime[:3])
    assert_allclose(np.transpose([predicted.estimate, *predicted.interval()]), R["prediction"])


def test_weights_and_factors(crime):
    agrees(bw.regress("y ~ .", crime, weights=crime.Pop, method="classical"), R["wls"])
    agrees(bw.regress("y ~ C(So) * Ed + log(Pop)", crime, method="classical"), R["factors"])


@pytest.mark.parametrize(("method", "key"), [("jackknife",) * 2, ("corrected-jackknife", "hc2")])
def test_jackknives(crime, method, key):
    assert_allclose(bw.regress("y ~ .", crime, method=method).se, R[key], 1e-9)


def test_wild_bootstraps_tend_to_hc2_and_cr2(crime):
    options = {"method": "wild", "n_resamples": 20_000, "rng": 0}
    assert_allclose(bw.regress("y ~ .", crime, **options).se, R["hc2"], 0.02)
    clustered = bw.regress("y ~ Ed + Po1 + Ineq", crime, cluster=np.arange(47) % 8, **options)
    assert_allclose(clustered.se, R["cr2"], 0.02)


def test_huber_with_mad_scale(crime):
    fit = bw.regress("y ~ .", crime, loss=bw.losses.Huber(scale="mad"), method="classical")
    agrees(fit, R["huber"], 1e-6)
    assert fit.scale == pytest.approx(R["huber"]["scale"])


@pytest.mark.parametrize("r", R["quantiles"], ids=lambda r: str(r["q"]))
def test_quantiles(crime, r):
    loss = bw.losses.Quantile(r["q"])
    fit = bw.regress("y ~ .", crime, loss=loss)
    assert loss.rho(fit.residuals).sum() == pytest.approx(r["objective"], 1e-10)
    assert_allclose(fit.estimate, r["estimate"], 1e-8)
    weighted = bw.regress("y ~ .", crime, loss=loss, weights=crime.Pop)
    assert_allclose(weighted.estimate, r["weighted"], 1e-8)
    small = bw.regress("y ~ Ed + Po1 + Ineq", crime, loss=loss, method="classical")
    assert_allclose(small.se, r["small_se"], 1e-8)
