"""The result of `bootstrap`, `compare`, `jackknife` and `delta`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_count
from bootwise.engine.blocks import Block
from bootwise.engine.run import Run
from bootwise.errors import MethodError
from bootwise.inference.abc import abc
from bootwise.inference.default import choose
from bootwise.inference.influence import Linear, evaluate, linear_part
from bootwise.inference.resampled import Resampled
from bootwise.inference.study import Analysis, Study
from bootwise.results.composite import Deferred, stack
from bootwise.results.curves import Curve, basic
from bootwise.results.result import Result
from bootwise.results.spread import Spread
from bootwise.results.transform import Function
from bootwise.schemes import Multinomial, Scheme
from bootwise.stats.base import Choice, Functional
from bootwise.stats.compose import Mapped

if TYPE_CHECKING:
    import pandas as pd

NAMED = ("bca", "studentized", "abc")
_PERCENTS = (5, 10, 16, 50, 84, 90, 95)


def together(choices: Sequence[Choice]) -> Choice:
    """The choices for single components as one for all."""
    return Choice(
        "/".join(dict.fromkeys(choice.name for choice in choices)),
        stack([choice.curve for choice in choices], [1] * len(choices)),
        tuple(dict.fromkeys(note for choice in choices for note in choice.notes)),
    )


def named_curves(parts: Callable[[], Sequence[Resampled]]) -> dict[str, Curve]:
    """The textbook intervals that need more than replicates, each built when first asked for."""

    def build(method: str) -> Curve:
        own = parts()
        return stack([part.curve(method) for part in own], [len(p.functional.names) for p in own])

    return {method: Deferred(lambda m=method: build(m)) for method in NAMED}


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
    _functional: Functional
    _run: Run
    _automatic: bool = False  # whether the scheme was left to be chosen
    _linear: Linear | None = None

    @classmethod
    def of(
        cls, study: Study, functional: Functional, run: Run, notes: Sequence[str], **fields: Any
    ) -> "StatisticResult":
        """From arrays with the k components on their last axis, which a scalar result drops."""
        fields["estimate"] = functional.estimate
        for name in ("estimate", "se", "bias", "replicates", "leave_out"):
            if functional.scalar and (value := fields.get(name)) is not None:
                fields[name] = float(value[0]) if value.ndim == 1 else value[:, 0]
        n_dropped = study.n_dropped
        dropped = [f"Rows dropped for missing values: {n_dropped}."] if n_dropped else []
        return cls(
            names=functional.names,
            notes=tuple(dict.fromkeys([*dropped, *study.notes, *notes])),
            seed=run.seed,
            n_rows=study.n_rows,
            partitioned=study.partitioned,
            n_dropped=n_dropped,
            _functional=functional,
            _run=run,
            **fields,
        )

    @classmethod
    def of_parts(
        cls,
        study: Study,
        run: Run,
        notes: list[str],
        parts: Sequence[dict[str, Any]],
        **fields: Any,
    ) -> "StatisticResult":
        """A result without replicates, from the fields of each of the study's independent parts."""
        if len(parts) == 1:
            fields |= parts[0]
        else:
            from scipy.linalg import block_diag

            fields |= {name: np.concatenate([p[name] for p in parts]) for name in ("se", "bias")}
            fields["method"] = "/".join(dict.fromkeys(part["method"] for part in parts))
            fields["n_failed"] = sum(int(np.max(part.get("n_failed", 0))) for part in parts)
            fields["_cov"] = block_diag(*(part["_cov"] for part in parts))
            if "leave_out" in parts[0]:
                fields["leave_out"] = tuple(part["leave_out"] for part in parts)
        if not fields["se"].all():
            notes = [*notes, "A standard error is zero, so its interval is degenerate."]
        return cls.of(study, study.functional, run, notes, default_interval="normal", **fields)

    @cached_property
    def _influence(self) -> tuple[np.ndarray, Floats]:
        """The order of the units in the data, and the (units, k) influence values."""
        if self.partitioned:
            raise MethodError("influence values need the rows, and partitioned data keep only sums")
        design = self._functional.design
        linear = self._linear or linear_part(self._functional, self._run, design.n_units)
        return design.in_data_order, design.size * linear.slopes.T

    @property
    def units(self) -> np.ndarray:
        """The row number, or the cluster label, of each entry of `influence`."""
        return self._functional.design.labels[self._influence[0]]

    @property
    def influence(self) -> Floats:
        """The influence value L of each row or cluster, of shape (units,) or (units, k).

        The delta method's standard error is √(ΣL²) / units. The values are exact for built-in
        statistics, and the jackknife's for extremes and for a user's function.
        """
        order, values = self._influence
        return values[order] if np.ndim(self.estimate) else values[order, 0]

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
        functional, (order, influence) = self._functional, self._influence
        if functional.design.copies is not None:
            raise MethodError("rows with large frequency weights are in every replicate")
        size = (np.abs(influence) / np.maximum(np.abs(influence).max(axis=0), 1e-300)).max(axis=1)
        chosen = np.argsort(-size[order], kind="stable")[: check_count("max_units", max_units)]
        units, k, total = order[np.sort(chosen)], len(self.names), len(self.replicates)

        def task(block: Block) -> Floats:
            weights = Multinomial().weights(functional.design, block)
            return np.hstack([functional.at(weights), weights[:, units]])

        # The weights were never kept, and fast paths never formed them.
        drawn = evaluate(
            task, total, functional.block_size(total), self._run, "resampling", functional.compiled
        )
        rows = []
        for j, name in enumerate(self.names):
            for unit, counts in zip(units, drawn[:, k:].T, strict=True):
                own = drawn[(counts == 0) & ~np.isnan(drawn[:, j]), j]
                found = [np.nan] * (2 + len(_PERCENTS))
                if len(own) > 1:
                    found = [
                        own.mean(),
                        own.std(ddof=1),
                        *np.percentile(own - own.mean(), _PERCENTS),
                    ]
                label = functional.design.labels[unit]
                rows.append([name, label, influence[unit, j], len(own), *found])
        columns = ["name", "unit", "influence", "n_replicates", "mean", "se"]
        return pd.DataFrame(rows, columns=columns + [f"q{percent:02}" for percent in _PERCENTS])

    def _joint_curves(self, function: Function, spread: Spread) -> dict[str, Curve]:
        mapped, curves = Mapped(self._functional, function), dict(spread.curves)
        if spread.replicates is None or self.scheme is None:
            if "abc" in self._curves:
                curves["abc"] = Deferred(lambda: abc(mapped, self._run))
            return curves
        resampled = Resampled(mapped, self.scheme, spread.replicates, self._run, "resampling")
        if "subsampling" in self.default_interval:
            curves = {"subsampling": basic(function.value, spread.replicates)}
        elif self._automatic:
            # The function's range is unknown, but its replicates lie within it.
            choice = together([choose(resampled, j, refit=False) for j in range(len(mapped.names))])
            curves = {choice.name: choice.curve}
        else:
            curves = super()._joint_curves(function, spread)
        return curves | named_curves(lambda: [resampled])
