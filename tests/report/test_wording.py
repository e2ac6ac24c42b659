"""What is printed can be read without the manual."""

import numpy as np
import pandas as pd
import pytest

import bootwise as bw
from bootwise.report.finding import finding

X, NOISE = np.random.default_rng(0).normal(size=(2, 300))


def test_a_printed_result_has_no_internal_words_zeros_or_tiny_pvalues():
    fit = bw.regress(X, 5 * X + NOISE)
    assert fit.pvalue()[1] < 1e-50 and "bias" in fit.summary()
    for text in (repr(fit), fit._repr_html_()):
        assert "Least-squares regression of y" in text and "0.0001" in text
        assert not any(word in text for word in ("Squared", "sandwich", "bias", "e-"))
    difference = bw.compare(X, "mean", by=NOISE > 0, rng=0)
    assert difference.default_interval == "mover" and "mover" not in repr(difference)


def test_the_lags_of_a_series_are_in_words():
    fit = bw.regress(X, NOISE, time=np.arange(300), method="newey-west(4)")
    assert "Newey-West standard errors up to lag 4" in repr(fit)


def test_a_bias_that_matters_is_printed():
    assert " bias" in repr(bw.bootstrap(X[:8], "var", rng=0)).splitlines()[1]


def test_a_long_result_says_how_much_is_left_out():
    assert "240 more rows" in repr(bw.regress(X, NOISE).predict(X))


def rows(*values, **columns):
    table = pd.DataFrame(values, columns=["name", "estimate", "low", "high"])
    return table.set_index("name").assign(se=1.0, **columns)


@pytest.mark.parametrize(
    ("table", "sentence"),
    [
        (
            rows(("age", 4.0, -np.inf, 6.0)),
            "The estimate for age is 4 (95% interval up to 6).",
        ),
        (
            rows(("B / A", 2.0, 0.5, 4.0), pvalue=0.2, null=1.0),
            "The estimate for B / A is 2 (95% interval 0.5 to 4), "
            "which is not clearly different from 1 (p = 0.2000).",
        ),
        (
            rows(*((n, 3.0, 1.0, 5.0) for n in ("Intercept", "a", "b")), pvalue=[0, 0.3, 1e-9]),
            "Of 2 estimates, 1 is clearly different from 0; "
            "the clearest is b, at 3 (95% interval 1 to 5), with p < 0.0001.",
        ),
        (
            rows(*((n, j, j - 1.0, j + 1.0) for n, j in zip("abcd", (2.0, 4, 1, 3), strict=True))),
            "The 4 estimates run from 1 (95% interval 0 to 2) for c "
            "to 4 (95% interval 3 to 5) for b.",
        ),
    ],
)
def test_findings(table, sentence):
    assert finding(table, 0.95) == sentence
