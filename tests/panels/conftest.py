import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def panel():
    """The unbalanced panel of tests/oracle/panels.R."""
    i = np.arange(240)
    d = pd.DataFrame({"unit": np.sqrt(3 * i).astype(int), "year": (i * i + i // 3) % 7})
    d = d.assign(shop=i // 2 % 5, x=np.sin(i * i), z=np.cos(3 * i) + i / 100, w=1 + i % 4)
    noise = np.sin(7 * i**2 + 1) * (1 + d.x.abs())
    return d.assign(y=d.x - d.z + np.sin(d.unit) + d.year / 3 + noise, state=d.unit // 3)


@pytest.fixture
def jobs():
    """Workers who move between firms: to any of them, or along a chain."""

    def draw(workers, firms, chain, seed=0):
        rng = np.random.default_rng(seed)
        steps = rng.integers(*((-2, 3) if chain else (firms,)), size=(workers, 3))
        firm = (rng.integers(firms, size=(workers, 1)) + steps.cumsum(axis=1)).ravel() % firms
        x, noise = rng.normal(size=(2, 3 * workers))
        columns = {"worker": np.arange(3 * workers) // 3, "firm": firm, "x": x + firm / 10}
        return pd.DataFrame(columns).assign(y=2 * x + firm + noise, year=[0, 1, 2] * workers)

    return draw
