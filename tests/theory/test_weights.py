import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from bootwise import theory

KAPPAS = np.arange(1, 7) / 10


@pytest.mark.parametrize(
    ("formula", "table"),
    [
        ("pairs_inflation", [1.0289, 1.1232, 1.3230, 1.7510, 2.9083, 11.5413]),
        ("bayesian_inflation", [0.8515, 0.7550, 0.6812, 0.6195, 0.5645, 0.5125]),
        ("calibrated_alpha", [0.9888, 0.9663, 0.9436, 0.9269, 0.9200, 0.9261]),
    ],
)
def test_tabulated_values(formula, table):
    np.testing.assert_allclose(getattr(theory, formula)(KAPPAS), table, atol=6e-5)
    assert getattr(theory, formula)(0) == pytest.approx(1, abs=1e-6)


def test_alpha_agrees_with_the_simulated_values_of_el_karoui_and_purdom():
    published = [0.9875, 0.9688, 0.9426, 0.9277, 0.9203]
    np.testing.assert_allclose(theory.calibrated_alpha(KAPPAS[:5]), published, atol=0.003)


def test_half_sampling_has_a_closed_form():
    # A fit to half the rows has variance 1/(n/2 - p), of which 1/(n - p) is the full fit's.
    expected = (1 - KAPPAS[:4]) / (0.5 - KAPPAS[:4]) - 1
    for law in ({0: 0.5, 7: 0.5}, stats.bernoulli(0.5), [0, 1, 1, 0]):
        np.testing.assert_allclose(theory.variance_ratio(law, KAPPAS[:4]), expected)


def test_scipy_laws_match_the_named_ones():
    assert theory.variance_ratio(stats.poisson(1), 0.4) == pytest.approx(1.7510, abs=1e-4)
    assert theory.variance_ratio(stats.expon(scale=3), 0.4) == pytest.approx(0.6195, abs=1e-4)


@pytest.mark.parametrize("kappa", [0.01, 0.5, 0.8, 0.95, 0.999])
def test_two_point_law_is_positive_with_mean_and_ratio_one(kappa):
    low, high, chance = theory.calibrated_two_point(kappa)
    assert 0 < low < high
    assert low + chance * (high - low) == pytest.approx(1)
    assert theory.variance_ratio({low: 1 - chance, high: chance}, kappa) == pytest.approx(1)


def test_ratios_match_simulation():
    rng, n, p = np.random.default_rng(0), 300, 90
    low, high, chance = theory.calibrated_two_point(0.3)
    alpha = theory.calibrated_alpha(0.3)
    laws = [
        (lambda: rng.poisson(1, n), theory.pairs_inflation(0.3)),
        (lambda: rng.exponential(1, n), theory.bayesian_inflation(0.3)),
        (lambda: 1 + alpha * (rng.poisson(1, n) - 1), 1),
        (lambda: np.where(rng.random(n) < chance, high, low), 1),
    ]
    for draw, expected in laws:
        moves = []
        for _ in range(150):
            x, y, w = rng.standard_normal((n, p)), rng.standard_normal(n), draw()
            weighted = np.linalg.solve((x.T * w) @ x, x.T @ (w * y))
            moves.append(np.sum((weighted - np.linalg.solve(x.T @ x, x.T @ y)) ** 2))
        assert np.mean(moves) / (p / (n - p - 1)) == pytest.approx(expected, rel=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.pairs_inflation(0.7), "63%"),
        (lambda: theory.calibrated_alpha([0.5, 0.8]), "calibrated_two_point"),
        (lambda: theory.jackknife_inflation(1), "p/n"),
        (lambda: theory.bayesian_inflation(np.nan), "got nan"),
        (lambda: theory.variance_ratio([-1, 3], 0.1), "weights must lie"),
        (lambda: theory.variance_ratio({0: 0.2, 1: 0.2}, 0.1), "sum to 1"),
    ],
)
def test_domains(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_weights_load_without_scipy():
    code = "import sys, bootwise.theory.weights; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
