import pickle

import dask.dataframe as dd
import numpy as np
import pytest
from numpy.testing import assert_allclose

import bootwise as bw
from bootwise.calls.regression.partitioned import regress as partitioned
from bootwise.errors import DataError, MethodError

BINOMIAL, POISSON = {"family": "binomial"}, {"family": "poisson"}


@pytest.fixture(autouse=True)
def never_loaded(monkeypatch):
    monkeypatch.setattr(partitioned, "MOST_LOADED", 0)


@pytest.mark.parametrize(
    ("outcome", "method", "options"),
    [
        ("I(y > 4)", "classical", BINOMIAL | {"weights": "w", "offset": 1.5}),
        ("arm", "hc1", BINOMIAL | {"link": "probit", "freq_weights": "views"}),
        ("clicks", "hc3", BINOMIAL | {"trials": "views", "offset": "w"}),
        ("clicks", "cr2", POISSON | {"exposure": "views", "cluster": "shop", "weights": "w"}),
        ("exp(y)", "cr1", POISSON | {"cluster": "shop"}),
        ("exp(y)", "classical", POISSON),
    ],
)
def test_named_methods_equal_those_in_memory(visits, folder, outcome, method, options):
    rows = visits.sort_values(["arm", "site"])
    ours, theirs = (
        bw.regress(f"{outcome} ~ x * site", data=own, method=method, **options)
        for own in (folder(rows), visits)
    )
    assert ours.partitioned and ours.event == theirs.event and ours.clusters == theirs.clusters
    assert_allclose(ours.estimate / ours.se, theirs.estimate / ours.se, atol=1e-6)
    assert_allclose(ours.interval(), theirs.interval(), atol=1e-4 * ours.se.min())


@pytest.mark.parametrize("cluster", [None, "shop"])
@pytest.mark.parametrize("options", [BINOMIAL | {"trials": "views"}, POISSON | {"exposure": "w"}])
def test_the_default_agrees_with_memory(visits, options, cluster):
    ours, theirs = (
        bw.regress("clicks ~ x + arm", data=own, cluster=cluster, **options)
        for own in (dd.from_pandas(visits, npartitions=2), visits)
    )
    assert_allclose(ours.estimate / ours.se, theirs.estimate / ours.se, atol=1e-3)
    assert_allclose(ours.interval() / ours.se, theirs.interval() / ours.se, atol=0.1)
    again = pickle.loads(pickle.dumps(ours))
    assert_allclose(again.predict(visits[:3]).estimate, theirs.predict(visits[:3]).estimate, 1e-4)
    assert_allclose(again.exp().estimate, np.exp(ours.estimate))
    with pytest.raises(MethodError, match="partitioned"):
        ours.effects()


def with_a_rare_level(visits, events):
    rare = np.arange(len(visits)) < 40
    return visits.assign(rare=rare, y=np.where(rare, visits.index < events, visits.y > 6) * 1)


@pytest.mark.parametrize("options", [BINOMIAL, POISSON])
@pytest.mark.parametrize(("events", "method"), [(0, "auto"), (2, "auto"), (0, "hc0")])
def test_separation_and_very_few_events_are_refused(visits, folder, options, events, method):
    with pytest.raises(MethodError, match="separated") as caught:
        data = folder(with_a_rare_level(visits, events), 1)
        bw.regress("y ~ x + rare", data=data, method=method, **options)
    assert caught.value.column.startswith("rare")


def test_a_rare_level_with_a_far_higher_rate_gets_firths_fit_and_a_note(visits, folder):
    rows = with_a_rare_level(visits, 25)
    ours, theirs = (bw.regress("y ~ rare", data=own, **BINOMIAL) for own in (folder(rows), rows))
    assert_allclose(ours.estimate, theirs.estimate, atol=1e-5)
    assert any("events in effect determine rare" in note for note in ours.notes)


def test_bad_outcomes_and_methods_are_named(visits, folder):
    path = folder(visits.assign(views=np.where(visits.index == 19_000, -1, visits.views), none=0))
    with pytest.raises(DataError, match=r"part-02.* must not be negative") as caught:
        bw.regress("views ~ x", data=path, **POISSON)
    assert caught.value.row == 19_000 - 13_334
    with pytest.raises(DataError, match="no event"):
        bw.regress("none ~ x", data=path, **POISSON)
    with pytest.raises(DataError, match="two labels"):
        bw.regress("site ~ x", data=path, **BINOMIAL)
    with pytest.raises(MethodError, match="all the rows at once"):
        bw.regress("clicks ~ x", data=path, method="pairs", **POISSON)


def test_small_data_are_fitted_in_memory(visits, folder, monkeypatch):
    monkeypatch.setattr(partitioned, "MOST_LOADED", 10**6)
    fit = bw.regress("clicks ~ x", data=folder(visits), exposure="views", **POISSON)
    assert not fit.partitioned
    assert_allclose(fit.se, bw.regress("clicks ~ x", data=visits, exposure="views", **POISSON).se)
