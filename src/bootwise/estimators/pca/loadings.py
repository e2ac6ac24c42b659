"""The loadings to report, how near they lie to the population's, and their error bars."""

from dataclasses import dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.estimators.pca.curve import Tabulated
from bootwise.estimators.pca.debias import Component
from bootwise.estimators.pca.moments import ScoreMoments, gaps
from bootwise.results.curves import t_quantile


@dataclass(frozen=True, eq=False)
class Loadings:
    """``vectors`` (p, k) from the components of ``moments``, and their ``overlaps`` (k,)."""

    moments: ScoreMoments
    vectors: Floats
    overlaps: Floats

    @classmethod
    def of(cls, plain: ScoreMoments, components: list[Component], n_separated: int) -> "Loadings":
        """The sample's eigenvectors, unless long rows have captured one that stands clear."""
        k = len(components)
        best = np.column_stack([c.moments.axes.vectors[:, c.k] for c in components])
        agreement = np.einsum("pk,pk->k", best, plain.axes.vectors[:, :k]) ** 2
        captured = (agreement[:n_separated] < plain.tuning.captured).any()
        moments = components[-1].moments if captured else plain
        vectors = moments.axes.vectors[:, :k].copy()
        overlaps = np.array([c.overlap for c in components])
        return cls(moments, vectors, overlaps * np.einsum("pk,pk->k", best, vectors) ** 2)


def delta_limits(moments: ScoreMoments, k: int, overlap: float) -> tuple[Tabulated, Floats]:
    """Limits for the population's loadings on component ``k``, and a root of their covariance.

    The sample's vector is sqrt(overlap) times the population's plus noise, whose size comes from
    first-order perturbation. If less than half of it is signal, nothing is known of a loading.
    """
    values, vectors, scores = moments.values, moments.axes.vectors, moments.axes.scores
    vector, slopes = vectors[:, k], np.sign(values[k] - values) / gaps(values[k], values)
    change = scores * scores[:, [k]]
    if (
        moments.sample.correlation
    ):  # a row also changes the standard deviations that divide the columns
        rows = scores @ vectors.T
        change -= (rows**2 * vector) @ vectors * ((values + values[k]) / 2)
    weighting = moments.weighting
    influence = weighting.root(weighting.totals(change * slopes)) @ vectors.T / moments.df
    total = np.vdot(influence, influence)
    # The noise has squared length 1 - overlap. Where p > n, some lies outside the rows' span.
    unseen = np.maximum(1 - (vectors**2).sum(axis=1), 0)
    stray = max(1 - overlap, 0) / max(overlap, 1e-9)
    variance = (influence**2).sum(axis=0) * (max(stray / total, 1) if total else 1)
    variance += unseen * stray / len(vector)
    # The noise's length has the relative variance of a weighted χ², plus 4 × 2/n from λₖ.
    share = (slopes**2 * values) ** 2
    uncertainty = 2 * share.sum() / max(np.sqrt(share).sum() ** 2, 1e-300)
    uncertainty += 8 / (weighting.effective_units - 1)
    se = np.sqrt(variance + vector**2 * stray**2 * uncertainty / 4)
    z = np.linspace(-8, 8, 65)
    t = t_quantile(z, weighting.effective_units - 1)
    limits = np.clip(vector[:, None] / np.sqrt(max(overlap, 1e-9)) + se[:, None] * t, -1, 1)
    if overlap <= 0.5:
        limits = np.where(z == 0, vector[:, None], np.sign(z))
    ones = np.ones(len(vector))
    return Tabulated(z, limits, -ones, ones), influence
