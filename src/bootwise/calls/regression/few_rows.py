"""The default's notes on the few rows that decide an interval. Rows count from 0 in the input."""

from collections.abc import Iterator

import numpy as np

from bootwise.arrays import Floats
from bootwise.display import listed
from bootwise.engine.algebra import unit_rows
from bootwise.errors import argument
from bootwise.estimators import counted
from bootwise.estimators.hat import residual_share
from bootwise.estimators.linearisation import Linearisation
from bootwise.estimators.regression.model import Model
from bootwise.losses import Squared
from bootwise.variance.sandwich import Sandwich

# A sum rests on few rows if they are fewer, in effect, than this, and than this share of all rows.
# With normal loadings or errors, a third of the rows count.
_FEW_ROWS, _FEW_SHARE = 8, 1 / 15
_MOST_NAMED = 3
_MUCH_WIDER = 1.5


def few_rows_notes(model: Model, linear: Linearisation, found: Sandwich) -> Iterator[str]:
    if not linear.scores.any():
        return
    model = model.with_distinct_scores()  # whose rows are those of ``linear``
    few, squared = min(_FEW_ROWS, _FEW_SHARE * linear.n), isinstance(model.loss, Squared)
    squares = np.square(linear.scores[:, 0] / np.abs(linear.scores).max())
    errors = _in_effect(squares, linear)
    if squared and errors < few:
        yield (
            f"Much of the error lies in {_leading(model, squares)}. A sample of this size may lack "
            "others as extreme, and then every method's intervals are too narrow. "
            f"{argument('loss', 'huber')}, or the logarithm of a positive response, estimates an "
            "effect that depends less on such rows."
        )
    if model.cluster or linear.time:
        return

    # The tail can widen an interval only if its rows should hold under ten errors from it.
    tailed = squared and (linear.n / errors - 3) * model.design.leverage.max() > 0.1
    if not (suspects := np.flatnonzero(tailed | (found.df < 4 * few))).size:
        return
    assert linear.working is not None
    directions, lengths = unit_rows(linear.transform[suspects])
    loadings, names = np.square(directions @ linear.basis.T), np.array(model.names)[suspects]
    hc3 = loadings @ counted.times(squares / residual_share(linear.leverage) ** 2, linear.counts)
    wide = found.se[suspects] > _MUCH_WIDER * lengths * np.sqrt(hc3) * np.abs(linear.scores).max()
    parts = loadings * (linear.working.variances / linear.working.variances.max())
    rows = _in_effect(parts, linear).round(6)
    resting = (rows < few) & (wide | (_in_effect(loadings, linear) < few))
    order = np.flatnonzero(resting)[np.argsort(rows[resting], kind="stable")]
    for j in order[:_MOST_NAMED]:
        yield (
            f"{names[j]} rests mostly on {_leading(model, parts[j])}, with unusual predictors. So "
            "few rows say little of their own errors, and its interval is wide."
        )
    if len(order) > _MOST_NAMED:
        yield f"These also rest on a few rows each: {listed(names[order[_MOST_NAMED:]].tolist())}."
    if tailed and (wide & ~resting).any():
        yield (
            f"Much wider than {argument('method', 'hc3')} would give: "
            f"{listed(names[wide & ~resting].tolist())}. The rows that determine these are too few "
            "to rule "
            f"out errors as large as in {_leading(model, squares)}."
        )


def _in_effect(parts: Floats, linear: Linearisation) -> Floats:
    """How many equal terms a sum of these ``parts`` is like (Kish 1965)."""
    return counted.total(parts, linear.counts) ** 2 / counted.total(parts**2, linear.counts)


def _leading(model: Model, parts: Floats) -> str:
    """The rows of the input with the largest ``parts``."""
    own = counted.times(parts, model.design.counts)
    rows, which = np.unique(model.sampling.rows, return_inverse=True)
    shares = (np.bincount(which, own) / own.max()).round(9)
    order = np.argsort(-shares, kind="stable")[:_MOST_NAMED]
    places = [str(row) for row in np.sort(rows[order[shares[order] > 0.1]])]
    return f"row{'s' * (len(places) > 1)} {listed(places)} (counting from 0)"
