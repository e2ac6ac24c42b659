"""The bootstrap of any estimator under any scheme of weights, and its intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.run import Run
from bootwise.errors import OptionError
from bootwise.estimators.base import Choice, Estimator
from bootwise.estimators.compose import Mapped
from bootwise.resampling.default import choose
from bootwise.resampling.replicates import draw
from bootwise.resampling.resampled import Resampled
from bootwise.resampling.subsampling import rescaled
from bootwise.results.bca import Expanded, is_degenerate
from bootwise.results.composite import Deferred, stack
from bootwise.results.curves import Curve, Percentile
from bootwise.results.function import Function
from bootwise.results.uncertainty import Replicated, Uncertainty
from bootwise.schemes.base import Scheme
from bootwise.schemes.blocks import Blocks
from bootwise.schemes.parametric import Parametric
from bootwise.schemes.subsets import Smaller, Subsample
from bootwise.schemes.weights import Bayesian


def resample(
    estimator: Estimator,
    scheme: Scheme,
    total: int,
    run: Run,
    stream: str = "resampling",
    columns: Iterable[Floats] = (),
) -> tuple[Resampled, list[str]]:
    """The replicates, with notes on whatever the scheme left to be chosen.

    The data's ``columns`` set the length of blocks, for an estimator of unknown influence.
    """
    notes, expansion = [], None
    if isinstance(scheme, Blocks):
        scheme, expansion, note = _with_length(scheme, estimator, columns)
        notes.append(note)
    if isinstance(scheme, Smaller):
        scheme, values, note = rescaled(estimator, scheme, total, run, stream, estimator.extreme)
        notes.append(note)
    else:
        values = draw(estimator, scheme, total, run, stream)
    return Resampled(estimator, scheme, values, run, stream, expansion), notes


class Bootstrapped(Replicated):
    """Replicates that keep their estimator, for the intervals that need to evaluate it again.

    ``parts`` are independent, and ``whole`` is all of them. There is a choice of interval for
    each component, which is ``automatic`` if no scheme was named.
    """

    def __init__(
        self,
        whole: Resampled,
        parts: Sequence[Resampled],
        choices: Sequence[Choice],
        automatic: bool,
    ) -> None:
        super().__init__(whole.estimator.estimate, whole.replicates)
        self.whole, self.parts, self.choices, self.automatic = whole, parts, choices, automatic
        self.notes = tuple(dict.fromkeys(note for choice in choices for note in choice.notes))

        def named(method: str) -> Curve:
            own = [each for part in parts for each in part.parts()]
            return stack([p.curve(method) for p in own], [len(p.estimator.names) for p in own])

        for method in ("bca", "studentized", "abc"):
            self.curves[method] = Deferred(partial(named, method))
        if isinstance(whole.scheme, Bayesian):
            self.add_highest_density()
        self.prefer(
            "/".join(dict.fromkeys(choice.name for choice in choices)),
            stack([choice.curve for choice in choices], [1] * len(choices)),
        )

    @property
    def method(self) -> str:
        """The schemes that were run."""
        names = [part.scheme.name for part in self.parts]
        names += [Subsample.name for own in self.choices if own.name == Subsample.interval]
        return "/".join(dict.fromkeys(names))

    def combined(self, matrix: Floats, estimate: Floats) -> Uncertainty:
        return self.mapped(Function.linear(matrix, self.estimate, self.se, estimate))

    def mapped(self, function: Function) -> Uncertainty:
        estimator, values = Mapped(self.whole.estimator, function), function.rows(self.replicates)
        whole = replace(self.whole, estimator=estimator, replicates=values, stream="resampling")
        subsampled = Subsample.interval in self.default
        # The function's range is unknown, but its replicates lie within it.
        choices = [
            choose(whole, j, refit=False)
            if self.automatic and not subsampled
            else textbook(whole, j, subsampled)
            for j in range(len(function.value))
        ]
        return Bootstrapped(whole, [whole], choices, self.automatic)


def textbook(resampled: Resampled, j: int, subsampled: bool = False) -> Choice:
    """The interval that goes with a named scheme."""
    scheme, name = resampled.scheme, resampled.estimator.names[j]
    estimate, values = resampled.estimator.estimate[j : j + 1], resampled.replicates[:, j : j + 1]
    notes: tuple[str, ...] = ()
    if is_degenerate(estimate, values):
        notes = (f"Every replicate of {name!r} equals the estimate: its interval is degenerate.",)
    elif resampled.estimator.extreme and not isinstance(scheme, Smaller | Parametric):
        notes = (
            f"The {scheme.name} bootstrap is not valid for a maximum or minimum: its interval "
            "cannot pass the data, and so misses the true end. Leave out the scheme.",
        )
    if (expansion := resampled.expansion) is not None:
        curve = Deferred(lambda: Expanded(Percentile.of(values), *expansion))
        return Choice("expanded-percentile", curve, notes)
    method = Subsample.interval if subsampled else scheme.interval
    return Choice(
        method, Deferred(lambda: Replicated(estimate, values, method).curves[method]), notes
    )


def _with_length(
    scheme: Blocks, estimator: Estimator, columns: Iterable[Floats]
) -> tuple[Blocks, tuple[float, float] | None, str]:
    """The scheme with its length checked or chosen, its `expansion` if chosen, and a note."""
    units, slopes = estimator.units, estimator.slopes
    source, expansion = "as given", None
    if scheme.length is None:
        if slopes is None:  # the statistic is unknown, so allow for memory in level or in spread
            series = [s for x in columns for s in (x, np.abs(x - x.mean()))]
        else:
            series = list(slopes)
        best = max((scheme.best_length(own) for own in series), default=units.size ** (1 / 3))
        scheme = replace(scheme, length=int(max(min(best, units.sizes.min() // 2), 1)))
        source, expansion = "chosen from the data", scheme.expansion(series, units.size)
    assert scheme.length is not None
    if scheme.length >= units.sizes.min():
        raise OptionError(
            f"a block must be shorter than the series, but its length is {scheme.length:g} for "
            f"{units.sizes.min()} rows",
            "leave the length out to have it chosen",
            option="length",
        )
    return scheme, expansion, f"The block length is {scheme.length:g} ({source})."
