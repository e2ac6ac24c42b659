from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bootwise as bw

ROOT = Path(__file__).parents[2]
LOG_COSH = bw.losses.Smooth(lambda z: np.logaddexp(z, -z), np.tanh, lambda z: 1 - np.tanh(z) ** 2)
LOSSES = {
    "squared": "squared",
    "huber": "huber",
    "l1": "l1",
    "quantile": bw.losses.Quantile(0.8),
    "mad": bw.losses.Huber(scale="mad"),
    "smooth": LOG_COSH,
}


@pytest.fixture
def crime():
    return pd.read_csv(ROOT / "examples" / "uscrime.csv")


@pytest.fixture(params=list(LOSSES.values()), ids=list(LOSSES))
def loss(request):
    return request.param


@pytest.fixture
def xy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, 4))
    return X, 1 + X @ [1, 0, -2, 0.5] + rng.standard_t(5, 90)
