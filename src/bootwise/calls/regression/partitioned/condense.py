"""The fit: all the rows condensed to a few that have the same means and covariances."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bootwise.arrays import Floats
from bootwise.calls.regression.partitioned.encoding import Encoded, Encoding
from bootwise.data.encoder import Encoder
from bootwise.data.partitions.source import Place
from bootwise.data.sampling import Sampling
from bootwise.estimators.regression.design import Design
from bootwise.estimators.regression.model import Model
from bootwise.losses import Squared

# Rows are factorised this many at a time, while they are in the cache.
_BATCH = 2048


@dataclass(frozen=True, eq=False)
class Scatter:
    """``root.T @ root`` is the weighted scatter about ``mean`` of the design and the response."""

    rows: int
    n_dropped: int
    weight: float
    mean: Floats
    root: Floats

    @classmethod
    def of(cls, encoding: Encoding, place: Place, frame: pd.DataFrame) -> "Scatter":
        encoded = encoding(frame)
        values, mass, piece = encoded.values, encoded.mass, encoded.piece
        if not len(values):
            return cls(0, piece.n_dropped, 0.0, np.zeros(values.shape[1]), values)
        # From a row first, so that a constant column comes out as exact zeros.
        centred = values - values[0]
        shift = mass @ centred / mass.sum()
        centred -= shift
        centred *= np.sqrt(mass)[:, None]
        step = max(_BATCH, 8 * len(shift))
        roots = [_root(centred[at : at + step]) for at in range(0, len(values), step)]
        rows = len(values) if piece.freq_weights is None else int(piece.freq_weights.sum())
        return cls(rows, piece.n_dropped, mass.sum(), values[0] + shift, _root(np.vstack(roots)))

    def __or__(self, other: "Scatter") -> "Scatter":
        n_dropped, weight = self.n_dropped + other.n_dropped, self.weight + other.weight
        if not (self.rows and other.rows):
            return replace(self if self.rows else other, n_dropped=n_dropped)
        gap, share = other.mean - self.mean, other.weight / weight
        root = _root(np.vstack([self.root, other.root, np.sqrt(self.weight * share) * gap]))
        return Scatter(self.rows + other.rows, n_dropped, weight, self.mean + share * gap, root)


def _root(rows: Floats) -> Floats:
    return np.asarray(np.linalg.qr(rows, mode="r"))


@dataclass(frozen=True, eq=False)
class Condensed:
    """``model`` is the fit to the few rows. It has the coefficients and aliases of all of them."""

    model: Model
    scatter: Scatter

    @classmethod
    def of(cls, scatter: Scatter, encode: Encoder) -> "Condensed":
        count = len(encode.names) + 1
        steps = np.zeros((count, count))
        steps[: len(scatter.root)] = scatter.root * np.sqrt(count / scatter.weight)
        rows = scatter.mean + np.vstack([steps, -steps])
        design = Design.of(rows[:, :-1], encode.names, precedence=encode.precedence)
        model = Model.of(design, rows[:, -1], Squared(), Sampling.of({"rows": rows}))
        return cls(replace(model, condensed=True), scatter)

    @property
    def _shrink(self) -> float:
        return float(np.sqrt(self.model.design.n / self.scatter.rows))

    @property
    def transform(self) -> Floats:
        """From the coordinates of `whitened` to the coefficients."""
        return self.model.design.transform * self._shrink

    def whitened(self, encoded: Encoded) -> Floats:
        """For each row: the design, orthonormal over all the data; the residual; and a 1.

        The first two are multiplied by the root of the row's relative weight, and all by that of
        its frequency.
        """
        design, p, piece = self.model.design, self.model.design.p, encoded.piece
        linear = np.zeros((len(design.kept) + 1, p + 2))
        linear[:-1][design.kept, :p] = self.transform
        linear[:-1][design.kept, p], linear[-1, p] = -self.model.coefficients, 1
        # About the mean, where no offset can cancel.
        rows = (encoded.values - self.scatter.mean) @ linear
        rows += [*design.basis.mean(axis=0) * self._shrink, self.model.fit.residuals.mean(), 1]
        if not self.model.fit.residuals.any():
            rows[:, p] = 0
        if piece.weights is not None:
            mean_weight = self.scatter.weight / self.scatter.rows
            rows[:, :-1] *= np.sqrt(piece.weights / mean_weight)[:, None]
        if piece.freq_weights is not None:
            rows *= np.sqrt(piece.freq_weights)[:, None]
        return rows

    @property
    def sigma(self) -> float:
        """The residual standard error."""
        n, residuals = self.scatter.rows, self.model.fit.residuals
        return float(np.sqrt(np.mean(residuals**2) * n / (n - self.model.design.p)))
