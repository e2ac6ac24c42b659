"""Absorbed effects give what lm on dummies, sandwich, clubSandwich and fixest give."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootwise as bw

EFFECTS = {"one": "unit", "two": "unit + year", "three": "unit + year + shop"}


@pytest.mark.parametrize("weights", ["equal", "weighted"])
@pytest.mark.parametrize("effects", EFFECTS)
@pytest.mark.parametrize("source", ["dummies", "fixest"])
def test_slopes_variances_and_degrees_of_freedom(panel, source, effects, weights):
    path = Path(__file__).parents[1] / f"oracle/panels_{source}.json"
    expected = json.loads(path.read_text())[effects][weights]
    estimate, r_squared = expected.pop("estimate"), expected.pop("r_squared", None)
    for name, own in expected.items():
        method, *clusters = name.split()
        fit = bw.regress(
            f"y ~ x + z | {EFFECTS[effects]}",
            data=panel,
            method=method,
            cluster=clusters or None,
            weights="w" if weights == "weighted" else None,
        )
        assert_allclose(fit.estimate, estimate, rtol=1e-9)
        assert_allclose(fit.df, own.get("df", fit.df), rtol=1e-7, err_msg=name)
        assert r_squared is None or fit.within_r_squared == pytest.approx(r_squared)
        variances = np.diag(own["cov"])
        if np.linalg.eigvalsh(own["cov"])[0] > 0:
            assert_allclose(fit.cov, own["cov"], rtol=1e-7, err_msg=name)
        assert_allclose(fit.se[variances > 0] ** 2, variances[variances > 0], rtol=1e-7)
        assert (fit.se > 0).all()
