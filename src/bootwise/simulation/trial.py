"""One simulated data set: draw it, and run every procedure on it."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np

from bootwise.arrays import Floats
from bootwise.engine.blocks import Block
from bootwise.errors import InputTypeError, OptionError
from bootwise.results.result import Result

Procedure: TypeAlias = Callable[[Any, np.random.Generator], Any]
FIELDS = ("truth", "estimate", "se", "low", "high")
# What a method raises when the data defeat it. Anything else is a bug, and stops the run.
REFUSALS = (ValueError, ArithmeticError, RuntimeError)


@dataclass(frozen=True)
class Outcome:
    """``values`` holds a (5, k) array of `FIELDS` per result; ``errors`` a message per refusal."""

    values: dict[str, Floats]
    errors: dict[str, str]

    def matches(self, other: "Outcome") -> bool:
        """Whether the two agree, up to the rounding that differs between machines."""
        return self.values.keys() == other.values.keys() and all(
            mine.shape == other.values[name].shape
            and np.allclose(mine, other.values[name], rtol=1e-7, atol=0, equal_nan=True)
            for name, mine in self.values.items()
        )


@dataclass(frozen=True)
class Trial:
    """A task for blocks of one data set."""

    generate: Callable[[np.random.Generator], Any]
    truth: Any
    procedures: Mapping[str, Procedure]
    confidence_level: float

    def __call__(self, block: Block) -> Outcome:
        data = self.generate(block.generator())
        truth = self.truth(data) if callable(self.truth) else self.truth
        outcome = Outcome({}, {})
        for name, procedure in self.procedures.items():
            # A stream and a copy of its own, so that no procedure affects another.
            rng = np.random.default_rng([block.start, int(block.key), crc32(name.encode()), 1])
            try:
                answers = _by_name(name, procedure(deepcopy(data), rng))
            except REFUSALS as error:
                outcome.errors[name] = f"{type(error).__name__}: {error}"
                continue
            for label, answer in answers.items():
                outcome.values[label] = self._record(label, answer, truth)
        return outcome

    def _record(self, label: str, answer: Any, truth: Any) -> Floats:
        if isinstance(truth, Mapping):
            key = label if label in truth else label.rpartition("/")[2]
            if key not in truth:
                raise OptionError(
                    f"truth has no entry for {label!r}, only for {list(truth)}", option="truth"
                )
            truth = truth[key]
        if isinstance(answer, Result):
            answer = (answer.estimate, answer.se, *answer.interval(self.confidence_level))
        elif isinstance(answer, Mapping):
            answer = tuple(answer.get(name, np.nan) for name in FIELDS[1:])
        if not isinstance(answer, tuple | list | np.ndarray) or len(answer) != 4:
            raise InputTypeError(
                f"procedure {label!r} must return a Result, (estimate, se, low, high), or a dict "
                "of these by name"
            )
        columns = [np.asarray(column, dtype=float).ravel() for column in (truth, *answer)]
        k = columns[1].size
        for name, column in zip(FIELDS, columns, strict=True):
            if column.size not in (1, k):
                raise OptionError(
                    f"{label!r} has {k} estimates, but {name} has {column.size} values"
                )
        if not np.isfinite(columns[0]).all():
            raise OptionError(f"truth must be finite, got {truth!r}", option="truth")
        return np.stack(np.broadcast_arrays(*columns))


def _by_name(name: str, answer: Any) -> Mapping[str, Any]:
    if isinstance(answer, Mapping) and "estimate" not in answer:
        return {f"{name}/{key}": value for key, value in answer.items()}
    return {name: answer}
