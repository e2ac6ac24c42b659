"""The result of `bootstrap`, `compare`, `jackknife` and `delta`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.calls.statistics.problem import Analysis, Problem
from bootwise.checks import check_count
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.estimators.base import Estimator
from bootwise.resampling.influence import Influence, linear_part
from bootwise.resampling.replicates import evaluate
from bootwise.results.result import Result
from bootwise.results.uncertainty import Inference
from bootwise.schemes import Multinomial, Scheme

if TYPE_CHECKING:
    import pandas as pd

_PERCENTS = (5, 10, 16, 50, 84, 90, 95)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StatisticResult(Result):
    """A `Result` that keeps its statistic and data.

    Attributes
    ----------
    analysis : the call; ``analysis.rerun(new_data, rng=...)`` makes it again
    scheme : the scheme that was run, with its size or length filled in; None if there was none
    leave_out : after `jackknife`, the statistic without each unit or group, in rows; for
        independent groups, a tuple of such arrays
    """

    analysis: Analysis
    scheme: Scheme | None = None
    leave_out: Any = None
    _estimator: Estimator
    _run: Run
    _square: Sequence[str] = ()
    _linear: Callable[[], Influence] | None = None

    @classmethod
    def about(
        cls,
        problem: Problem,
        run: Run,
        found: Inference,
        analysis: Analysis,
        estimator: Estimator | None = None,
        **fields: Any,
    ) -> Self:
        """The result is of the problem's own estimator, unless another is given."""
        estimator = estimator or problem.estimator
        n_dropped, uncertainty = problem.n_dropped, found.uncertainty
        notes = [f"Rows dropped for missing values: {n_dropped}."] if n_dropped else []
        notes += [*problem.notes, *found.notes]
        if uncertainty.replicates is None and not uncertainty.se.all():
            notes.append("A standard error is zero, so its interval is degenerate.")
        return cls.of(
            uncertainty,
            estimator.scalar,
            estimator.null,
            names=estimator.names,
            method=found.method,
            notes=tuple(dict.fromkeys(notes)),
            seed=run.seed,
            n_rows=problem.n_rows,
            n_dropped=n_dropped,
            partitioned=problem.partitioned,
            analysis=analysis,
            _estimator=estimator,
            _run=run,
            _square=problem.square if estimator is problem.estimator else (),
            **fields,
        )

    @cached_property
    def _influence(self) -> tuple[np.ndarray, Floats]:
        """The order of the units in the data, and the (units, k) influence values."""
        if self.partitioned:
            raise MethodError("influence values need the rows, and partitioned data keep only sums")
        units = self._estimator.units
        known = self._linear
        linear = known() if known else linear_part(self._estimator, self._run, units.n_units)
        return units.in_data_order, units.size * linear.slopes.T

    @property
    def units(self) -> np.ndarray:
        """The row number, or the cluster label, of each entry of `influence`."""
        return self._estimator.units.labels[self._influence[0]]

    @property
    def influence(self) -> Floats:
        """The influence value L of each row or cluster, of shape (units,) or (units, k).

        The delta method's standard error is √(ΣL²) / units. The values are exact for built-in
        statistics, and the jackknife's for extremes and for a user's function.
        """
        order, values = self._influence
        return values[order] if np.ndim(self.estimate) else values[order, 0]

    @property
    def has_matrix(self) -> bool:
        """Whether this is a ``correlation_matrix`` without groups."""
        return bool(self._square)

    def matrix(self, values: Any = None) -> "pd.DataFrame":
        """A ``correlation_matrix`` as a labelled square: its estimates, or other ``values``.

        >>> import bootwise as bw
        >>> result = bw.delta({"a": [1, 2, 3, 4], "b": [1, 3, 2, 4]}, "correlation_matrix")
        >>> result.matrix().round(2).to_dict("list")
        {'a': [1.0, 0.8], 'b': [0.8, 1.0]}
        """
        import pandas as pd

        if not (names := self._square):
            raise MethodError("only a correlation_matrix without groups has a matrix")
        square = np.full((len(names), len(names)), 1.0 if values is None else np.nan)
        rows, columns = np.triu_indices(len(names), 1)
        square[rows, columns] = square[columns, rows] = self.estimate if values is None else values
        return pd.DataFrame(square, index=names, columns=names)

    def jackknife_after_bootstrap(self, max_units: int = 200) -> "pd.DataFrame":
        """How the bootstrap would look without each unit (Efron 1992).

        There is a row for each component and each of the ``max_units`` most influential units. It
        describes the replicates that lack the unit: their number, mean, standard error, and
        quantiles about their mean.
        """
        import pandas as pd

        if not isinstance(self.scheme, Multinomial) or self.replicates is None:
            raise MethodError(
                f"jackknife-after-bootstrap needs the multinomial scheme, not {self.method!r}"
            )
        estimator, (order, influence) = self._estimator, self._influence
        if estimator.units.observed.min() > np.log(len(self.replicates)):
            raise MethodError("rows with large frequency weights are in every replicate")
        size = (np.abs(influence) / np.maximum(np.abs(influence).max(axis=0), 1e-300)).max(axis=1)
        chosen = np.argsort(-size[order], kind="stable")[: check_count("max_units", max_units)]
        shown, k, total = order[np.sort(chosen)], len(self.names), len(self.replicates)

        def task(block: Block) -> Floats:
            weights = Multinomial().weights(estimator.units, block)
            return np.hstack([estimator.at(weights), weights[:, shown]])

        # The weights were never kept, and fast paths never formed them.
        drawn = evaluate(
            task, total, estimator.block_size(total), self._run, "resampling", estimator.holds_gil
        )
        rows = []
        for j, name in enumerate(self.names):
            for unit, counts in zip(shown, drawn[:, k:].T, strict=True):
                own = drawn[(counts == 0) & ~np.isnan(drawn[:, j]), j]
                found = [np.nan] * (2 + len(_PERCENTS))
                if len(own) > 1:
                    found = [
                        own.mean(),
                        own.std(ddof=1),
                        *np.percentile(own - own.mean(), _PERCENTS),
                    ]
                label = estimator.units.labels[unit]
                rows.append([name, label, influence[unit, j], len(own), *found])
        columns = ["name", "unit", "influence", "n_replicates", "mean", "se"]
        return pd.DataFrame(rows, columns=columns + [f"q{percent:02}" for percent in _PERCENTS])


def sides(group: Floats, reference: Floats, n_group: Ints, n_reference: Ints) -> dict[str, Any]:
    """The columns that give each side of a contrast: its own estimate, and its rows."""
    return {"group": group, "reference": reference, "n_group": n_group, "n_reference": n_reference}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison(StatisticResult):
    """The result of `compare`. Its `summary` ends with the columns of ``sides``.

    Attributes
    ----------
    sides : for each contrast, the estimate in the ``group`` and in the ``reference``, and the rows
        of each, ``n_group`` and ``n_reference``
    """

    sides: Mapping[str, Any]

    def summary(self, confidence_level: float = 0.95, **options: Any) -> "pd.DataFrame":
        return super().summary(confidence_level, **options).assign(**self.sides)
