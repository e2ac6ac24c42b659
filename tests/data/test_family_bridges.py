import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.errors import InputTypeError, MethodError, OptionError

rng = np.random.default_rng(0)
d = pd.DataFrame({"x": rng.normal(size=300), "g": rng.choice(list("abc"), 300)})
d = d.assign(m=rng.integers(1, 9, 300), w=rng.uniform(0.5, 2, 300), site=np.arange(300) // 10)
d = d.assign(k=rng.binomial(d.m, 0.3), y=1 * (rng.normal(size=300) < d.x)).eval("rest = m - k")
d.index += 7
Binomial, Poisson, links = sm.families.Binomial, sm.families.Poisson, sm.families.links
MODELS = {
    "Logit": smf.logit("y ~ x + g", d, offset=d.w),
    "Probit": smf.probit("y ~ x + g", d),
    "Poisson": smf.poisson("k ~ x + g", d, exposure=d.m, offset=d.w),
    "two columns": smf.glm("k + rest ~ x + g", d, family=Binomial()),
    "shares": smf.glm("I(k / m) ~ x + g", d, family=Binomial(), var_weights=d.m),
    "counts": smf.glm("y ~ x + g", d, family=Binomial(links.Probit()), freq_weights=d.m),
    "weights": smf.glm("k ~ x + g", d, family=Poisson(), var_weights=d.w, exposure=d.m),
    "arrays": sm.GLM(d.y.to_numpy(), sm.add_constant(d.x.to_numpy()), family=Binomial()),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_or_its_result_gives_statsmodels_own_numbers(name):
    theirs = MODELS[name].fit(disp=0)
    for given in (MODELS[name], theirs):
        ours = bw.regress(given, method="classical")
        assert ours.names == tuple(theirs.model.exog_names)
        assert_allclose(ours.estimate, theirs.params, atol=1e-5)
        # The discrete Probit takes the observed information, where R takes the expected.
        assert_allclose(ours.se, theirs.bse, rtol=0.05 if name == "Probit" else 1e-4)


def test_clusters_predictions_and_effects_carry_over():
    options = {"cov_type": "cluster", "cov_kwds": {"groups": d.site}, "disp": 0}
    theirs = smf.logit("y ~ x + g", d).fit(**options)
    ours = bw.regress(theirs, method="cr1")
    assert_allclose(ours.se, theirs.bse, rtol=1e-6)
    assert_allclose(ours.predict(d[:3]).estimate, theirs.predict(d[:3]), rtol=1e-6)
    assert_allclose(ours.effects()["x"].estimate, theirs.get_margeff().margeff[-1], rtol=1e-4)
    own = bw.regress("y ~ x + g", data=d, family="binomial", cluster="site")
    assert_allclose(bw.regress(theirs)["x"].interval(), own["x"].interval(), rtol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        smf.glm("y ~ x", d, family=Binomial(links.CLogLog())),
        smf.glm("k ~ x", d, family=Poisson(links.Sqrt())),
        smf.glm("w ~ x", d),
        smf.negativebinomial("k ~ x", d),
        smf.gee("y ~ x", "site", d, family=Binomial()),
    ],
)
def test_other_families_and_links_are_refused(model):
    with pytest.raises(InputTypeError, match="must be"):
        bw.regress(model)


def test_another_family_or_a_constrained_fit_is_refused():
    for model in (smf.ols("k ~ x", d), MODELS["Logit"]):
        with pytest.raises(OptionError, match="not that of"):
            bw.regress(model, family="poisson")
    for fitted in (
        smf.glm("k ~ x", d, family=Poisson()).fit_constrained("x = 0"),
        smf.poisson("k ~ x", d).fit_constrained("x = 0", disp=0),
        smf.logit("y ~ x", d).fit_regularized(alpha=1, disp=0),
    ):
        with pytest.raises(MethodError, match="plain fit"):
            bw.regress(fitted)
