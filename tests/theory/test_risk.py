import numpy as np
import pytest
from scipy import optimize, stats

from bootwise import losses, theory

NORMAL, LAPLACE = stats.norm(), stats.laplace()


@pytest.mark.parametrize(
    ("loss", "errors", "r", "c"),
    [
        ("huber", NORMAL, [0.34112, 0.66611], [0.13318, 0.49520]),
        ("huber", LAPLACE, [0.40902, 0.84776], [0.14962, 0.56892]),
        ("l1", NORMAL, [0.41574, 0.80794], [0.13609, 0.49537]),
        ("l1", LAPLACE, [0.41546, 0.92795], [0.13600, 0.56913]),
        ("squared", LAPLACE, np.sqrt([2 / 9, 6 / 7]), [1 / 9, 3 / 7]),
    ],
)
def test_values_by_independent_quadrature(loss, errors, r, c):
    limit = theory.risk(loss, errors, [0.1, 0.3])
    np.testing.assert_allclose([limit.r, limit.c], [r, c], atol=1e-5)


def test_a_smooth_loss_takes_the_general_path_to_the_closed_form():
    squared = losses.Smooth(lambda z: z**2 / 2, lambda z: z, np.ones_like)
    limit = theory.risk(squared, LAPLACE, 0.3)
    assert (limit.r, limit.c) == pytest.approx((np.sqrt(6 / 7), 3 / 7), rel=1e-6)


@pytest.mark.parametrize("errors", [NORMAL, stats.cauchy(), stats.expon(scale=1e6)])
def test_small_kappa_gives_the_classical_variance_of_a_quantile(errors):
    limit = theory.risk(losses.Quantile(0.9), errors, 1e-5, intercept=True)
    assert limit.shift == pytest.approx(errors.ppf(0.9), rel=1e-3)
    assert limit.r == pytest.approx(np.sqrt(1e-5 * 0.09) / errors.pdf(errors.ppf(0.9)), rel=2e-3)


def test_a_sample_stands_for_its_law():
    sample = LAPLACE.ppf((np.arange(5000) + 0.5) / 5000)
    assert theory.risk("huber", sample, 0.3).r == pytest.approx(0.84776, abs=1e-3)


def fit(loss, x, y):
    def objective(beta):
        return loss.rho(y - x @ beta).sum(), -x.T @ loss.psi(y - x @ beta)

    return optimize.minimize(objective, np.zeros(x.shape[1]), jac=True, method="L-BFGS-B").x


def test_error_norm_intercept_and_residuals_match_simulation():
    rng, loss, errors = np.random.default_rng(0), losses.Huber(0.5), stats.expon()
    limit = theory.risk(loss, errors, 0.3, intercept=True)
    betas, residuals = [], []
    for _ in range(40):
        x, y = np.c_[np.ones(400), rng.standard_normal((400, 120))], rng.exponential(size=400)
        betas.append(fit(loss, x, y))
        residuals.append(y - x @ betas[-1])
    betas = np.array(betas)
    assert np.linalg.norm(betas[:, 1:], axis=1).mean() == pytest.approx(limit.r, rel=0.04)
    assert betas[:, 0].mean() == pytest.approx(limit.shift, abs=0.025)
    assert stats.kstest(np.ravel(residuals)[::4], limit.residuals.cdf).statistic < 0.025


def test_laws_of_residuals_and_predicted_errors():
    squared, x = theory.risk("squared", NORMAL, 0.36), np.linspace(-3, 3, 7)
    np.testing.assert_allclose(squared.residuals.pdf(x), stats.norm(scale=0.8).pdf(x))
    np.testing.assert_allclose(squared.predicted_errors.ppf(0.9), stats.norm(scale=1.25).ppf(0.9))
    assert squared.residuals.std() == pytest.approx(0.8)
    assert theory.risk("l1", stats.t(2), 0.3).residuals.std() == np.inf
    absolute = theory.risk("l1", LAPLACE, 0.3).residuals
    assert absolute.cdf(0) - absolute.cdf(-1e-12) == pytest.approx(0.3)
    assert np.mean(absolute.rvs(4000, random_state=0) == 0) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("loss", ["squared", "huber", "l1", losses.Quantile(0.8)])
def test_prox_minimises_its_objective(loss):
    z, u = np.array([-4, -0.3, 0, 0.9, 2.5]), np.linspace(-5, 5, 10001)[:, None]
    best = u[np.argmin(0.7 * losses.as_loss(loss).rho(u) + (z - u) ** 2 / 2, axis=0), 0]
    np.testing.assert_allclose(theory.prox(loss, z, 0.7), best, atol=1e-3)


def test_relative_risk():
    huber = losses.Huber(1)
    np.testing.assert_allclose(theory.relative_risk(huber, NORMAL, [0.1, 0.5]), 1, rtol=1e-6)
    assert theory.relative_risk("squared", LAPLACE, 0.3) == pytest.approx(1)
    gaussian = theory.relative_risk(huber, LAPLACE, 0.3, "gaussian")
    matched = theory.risk(huber, stats.norm(scale=2**0.5), 0.3).r
    assert gaussian == pytest.approx((matched / theory.risk(huber, LAPLACE, 0.3).r) ** 2)
    r = theory.risk(huber, LAPLACE, 0.3).r
    blurred = theory.risk(huber, LAPLACE, 0.3).predicted_errors.ppf(np.arange(0.5, 2000) / 2000)
    direct = theory.risk(huber, blurred * np.sqrt(2 / (2 + r**2)), 0.3).r
    assert theory.relative_risk(huber, LAPLACE, 0.3) == pytest.approx((direct / r) ** 2, rel=2e-3)


def test_least_squares_overtakes_the_likelihood_s_loss_near_kappa_three_tenths():
    assert list(theory.best_loss(LAPLACE, [0.28, 0.31], ("squared", "l1"))) == ["l1", "squared"]
    assert theory.best_loss(NORMAL, 0.2) == "squared"
    assert theory.best_loss(stats.cauchy(), 0.01) == "l1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("huber", NORMAL, 1), "kappa must lie"),
        (("huber", NORMAL, 0), "kappa must lie"),
        (("squared", stats.cauchy(), 0.1), "finite, positive variance"),
        (("l1", [0, 0, 0], 0.1), "all the same"),
        (("l1", [0] * 99 + [1], 0.1), "fit is exact"),
        (("l1", [1, np.nan], 0.1), "finite numbers"),
        (("l1", stats.norm(scale=-1), 0.1), "check its arguments"),
    ],
)
def test_domains(arguments, message):
    with pytest.raises(ValueError, match=message):
        theory.risk(*arguments)


def test_the_proximal_map_of_a_steep_loss_converges_far_from_zero():
    steep, z = losses.Smooth(np.cosh, np.sinh, np.cosh), np.array([-900.0, 0, 3, 1000])
    u = steep.prox(z, 1.0)
    assert u + np.sinh(u) == pytest.approx(z, rel=1e-11)
