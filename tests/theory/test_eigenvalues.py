import numpy as np
import pytest
from scipy import integrate, stats

from bootwise import theory


def test_tracy_widom_matches_published_values():
    law = theory.tracy_widom
    quantiles = [-3.895433, -1.268575, 0.979316, 2.023449]
    np.testing.assert_allclose(law.ppf([0.01, 0.5, 0.95, 0.99]), quantiles, atol=1e-6)
    assert (law.mean(), law.var()) == pytest.approx((-1.2065335746, 1.6077810346), abs=1e-9)


def test_tracy_widom_tails():
    law, x = theory.tracy_widom, np.array([15.0, 23, 30, 60])
    leading = np.exp(-2 / 3 * x**1.5) / (4 * np.sqrt(np.pi) * x**0.75)
    np.testing.assert_allclose(law.sf(x), leading, rtol=0.02)
    np.testing.assert_allclose(law.isf(law.sf(x)), x)
    assert np.all(np.diff(law.logcdf(np.linspace(-20, 5, 500))) > 0)
    assert (law.cdf(-1e6), law.pdf(-1e6), law.sf(1e6), law.pdf(1e6)) == (0, 0, 0, 0)


@pytest.mark.parametrize("gamma", [0.1, 1, 2.5])
def test_marchenko_pastur(gamma):
    law, edges = theory.marchenko_pastur(gamma), (1 + np.array([-1, 1]) * np.sqrt(gamma)) ** 2
    atom, inner = max(1 - 1 / gamma, 0), edges @ [0.7, 0.3]
    assert law.cdf(0) == pytest.approx(atom)
    assert law.cdf(inner) == pytest.approx(atom + integrate.quad(law.pdf, edges[0], inner)[0])
    assert law.ppf(law.cdf(inner)) == pytest.approx(inner)
    assert (law.mean(), law.var()) == pytest.approx((1, gamma))
    density = theory.stieltjes(inner + 1e-10j, gamma).imag / np.pi
    assert density == pytest.approx(law.pdf(inner))
    x = np.random.default_rng(0).standard_normal((300, int(300 * gamma)))
    values = np.linalg.eigvalsh(x.T @ x / 300)
    assert np.mean(values <= inner) == pytest.approx(law.cdf(inner), abs=1.5 / len(values))


def test_white_noise_has_closed_forms():
    a, b = np.sqrt(499 - 0.5), np.sqrt(100 - 0.5)
    expected = np.array([(a + b) ** 2, (a + b) * np.cbrt(1 / a + 1 / b)]) / 499
    np.testing.assert_allclose(theory.top_eigenvalue_scaling(500, 100), expected)
    spikes, gamma = np.array([1.2, 2, 9]), np.array([[0.25], [0.81]])
    above = np.maximum(spikes, 1 + np.sqrt(gamma))
    np.testing.assert_allclose(theory.spike_map(spikes, gamma), above + gamma * above / (above - 1))
    overlap = (1 - gamma / (above - 1) ** 2) / (1 + gamma / (above - 1))
    np.testing.assert_allclose(theory.spike_overlap(spikes, gamma), overlap, atol=1e-12)
    seen = theory.spike_map(spikes[1:], gamma)
    np.testing.assert_allclose(theory.spike_inverse(seen, gamma), [[2, 9], [2, 9]])


def top(rng, n, population):
    x = rng.standard_normal((n, len(population))) * np.sqrt(population)
    values, vectors = np.linalg.eigh(np.cov(x.T))
    return values[-1], vectors[0, -1] ** 2


@pytest.mark.parametrize("population", [np.ones(50), np.repeat([3.0, 1], 25)])
def test_top_eigenvalue_is_tracy_widom(population):
    rng, (centre, scale) = (
        np.random.default_rng(1),
        theory.top_eigenvalue_scaling(150, 50, population),
    )
    scaled = (np.array([top(rng, 150, population)[0] for _ in range(600)]) - centre) / scale
    assert stats.kstest(scaled, theory.tracy_widom.cdf).statistic < 0.07


def test_a_spike_over_a_spread_out_bulk_matches_simulation():
    rng, bulk = np.random.default_rng(2), np.linspace(0.5, 1.5, 100)
    value, overlap = np.mean([top(rng, 200, np.r_[5, bulk]) for _ in range(200)], axis=0)
    for law in (bulk, stats.uniform(0.5, 1)):
        assert value == pytest.approx(theory.spike_map(5, 0.5, law), rel=0.02)
        assert overlap == pytest.approx(theory.spike_overlap(5, 0.5, law), abs=0.015)


@pytest.mark.parametrize("p", [200, 600])
def test_the_bootstrap_concentrates_on_the_wrong_transform(p):
    rng, n, z = np.random.default_rng(3), 400, np.array([1 + 0.5j, 4 - 1j, -0.5])
    population = np.repeat([1.0, 3], p // 2)
    x = rng.standard_normal((n, p)) * np.sqrt(population)

    def transform(rows):
        return np.mean(1 / (np.linalg.eigvalsh(rows.T @ rows / n) - z[:, None]), axis=1)

    right = theory.stieltjes(z, p / n, population)
    wrong = theory.bootstrap_stieltjes(z, p / n, population)
    resampled = np.mean([transform(x[rng.integers(n, size=n)]) for _ in range(8)], axis=0)
    np.testing.assert_allclose(transform(x), right, atol=0.008)
    np.testing.assert_allclose(resampled, wrong, atol=0.015)
    assert np.abs(right - wrong).max() > 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.marchenko_pastur(-1), "gamma must lie"),
        (lambda: theory.marchenko_pastur.pdf(1, 0), "gamma must lie"),
        (lambda: theory.spike_inverse(2, 0.25), "edge, 2.25"),
        (lambda: theory.stieltjes(1, 0.5), "imaginary part"),
        (lambda: theory.bulk_edge(0.5, stats.expon()), "bounded"),
        (lambda: theory.bulk_edge(0.5, [1, -1]), "variances"),
        (lambda: theory.top_eigenvalue_scaling(1, 5), "n must lie"),
    ],
)
def test_domains(call, message):
    with pytest.raises(ValueError, match=message):
        call()
