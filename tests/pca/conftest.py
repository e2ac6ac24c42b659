import numpy as np
import pytest


@pytest.fixture
def spiked():
    """Draws n rows of p columns whose population eigenvalues are ``spikes`` and then ones."""

    def draw(n, p, *spikes, rng=0):
        values = np.r_[spikes, np.ones(p - len(spikes))]
        return np.random.default_rng(rng).standard_normal((n, p)) * np.sqrt(values)

    return draw
