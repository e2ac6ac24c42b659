"""Separation: directions along which the likelihood rises for ever (Albert and Anderson 1984)."""

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.estimators.glm.likelihood import Likelihood
from bootwise.estimators.regression.design import Design

# Newton's method leaves a separated row a score under 1e-10; others this small tell as little.
_VANISHED = 1e-8
_NULL = 1e-8


def undetermined(likelihood: Likelihood, point: Floats) -> tuple[Floats, Bools]:
    """At a plain `maximum`: the free directions, in columns, and the rows fitted perfectly.

    A direction is free if it moves no row but those, and any of no mass.
    """
    family, y, masses = likelihood.family, likelihood.y, likelihood.masses
    scores = family.terms(y, likelihood.predictors(point))[1]
    least = _VANISHED * max(likelihood.usual_information, 1)
    perfect = np.isin(y, family.bounds) & (np.abs(scores) < least) & (masses > 0)
    if (left := ~perfect & (masses > 0)).all():
        return np.empty((len(point), 0)), perfect
    rows = np.vstack([likelihood.basis[left], np.zeros((len(point), len(point)))])
    _, values, vectors = np.linalg.svd(np.linalg.qr(rows, mode="r"))
    return vectors[values <= _NULL * np.linalg.norm(likelihood.basis)].T, perfect


def has_maximum(likelihood: Likelihood, point: Floats, root: Floats) -> bool:
    """True if one scoring step from ``point``, with the information's inverse ``root``, proves it.

    There is no separation if positive multiples of the scores sum to zero (Stiemke's lemma), and
    those that the step predicts do sum to zero.
    """
    family, basis, y = likelihood.family, likelihood.basis, likelihood.y
    eta = likelihood.predictors(point)
    scores = family.terms(y, eta)[1]
    moves = basis @ (root @ ((likelihood.masses * scores) @ basis @ root))
    kept = family.information(eta) * moves * np.sign(scores) <= 0.9 * np.abs(scores)
    return bool((kept | ~np.isin(y, family.bounds)).all())


def moving_along(design: Design, null: Floats) -> Bools:
    """The coefficients that the orthonormal columns of ``null`` change."""
    return np.linalg.norm(design.unit_transform @ null, axis=1) > 1e-6


def separating(design: Design, likelihood: Likelihood, point: Floats) -> tuple[str, ...]:
    """The columns that separate the outcomes, if any do, from the plain `maximum`.

    Complete separation frees every coefficient. Then any column that achieves it alone is named.
    """
    null, perfect = undetermined(likelihood, point)
    free, varying = moving_along(design, null), design.constant == 0
    events = likelihood.y > 0
    if perfect.all() and events.any() and not events.all():
        columns = design.basis @ np.linalg.inv(design.transform)
        ones, zeros = columns[events], columns[~events]
        alone = (ones.min(axis=0) > zeros.max(axis=0)) | (ones.max(axis=0) < zeros.min(axis=0))
        free = alone if (alone & varying).any() else free
    named = free & varying if (free & varying).any() else free
    return tuple(name for name, own in zip(design.names, named, strict=True) if own)
