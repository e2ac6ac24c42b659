"""The normal score at which intervals cover all components at once."""

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats

_DRAWS, _BATCH = 20_000, 1000


def simultaneous_score(cov: Floats, level: float, two_sided: bool) -> float:
    """The ``level`` quantile of the largest of standard normals correlated as ``cov`` says."""
    varies = np.diag(cov) > 0
    k = max(int(varies.sum()), 1)
    tail = (1 - level) / (2 if two_sided else 1)
    pointwise, bonferroni = -ndtri(tail), -ndtri(tail / k)
    if k == 1 or (1 - level) * _DRAWS < 50:
        return float(bonferroni)
    sd = np.sqrt(np.diag(cov)[varies])
    values, vectors = np.linalg.eigh(cov[np.ix_(varies, varies)] / sd / sd[:, None])
    root = vectors * np.sqrt(np.maximum(values, 0))
    rng = np.random.default_rng(0)  # a quadrature rule: the same result on every call
    batches = (rng.standard_normal((_BATCH, k)) @ root.T for _ in range(_DRAWS // _BATCH))
    largest = np.concatenate([(np.abs(z) if two_sided else z).max(axis=1) for z in batches])
    return float(np.clip(np.quantile(largest, level), pointwise, bonferroni))
