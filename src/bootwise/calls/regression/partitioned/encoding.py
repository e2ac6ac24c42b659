"""One encoding of a formula for all partitions, from rows that between them show every level."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Floats, Ints
from bootwise.checks import check_size
from bootwise.data.encoder import Encoder, factors_of
from bootwise.data.formula import Formula
from bootwise.data.labels import coded
from bootwise.data.partitions.rows import Piece, Roles
from bootwise.data.partitions.slots import Slots
from bootwise.data.partitions.source import Place
from bootwise.data.sampling import Sampling
from bootwise.errors import MethodError, SizeError

MAX_COEFFICIENTS, MOST_COUNTED = 400, 2**20
# Rows kept beside those that show the levels, to try the transforms on.
_TRIAL_ROWS = 64


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns that play a role, and those that a formula reads."""

    roles: Roles
    formula: Formula

    def usable(self, frame: pd.DataFrame) -> Piece:
        return self.roles.piece(frame, {f"column {n!r}": frame[n] for n in self.formula.used})

    def exemplars(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Of the rows that the formula can use, the first few and the first of each level."""
        rows, factors = factors_of(self.formula, frame)
        wanted = np.arange(len(rows)) < _TRIAL_ROWS
        for name, values in factors.items():
            first = ~values.duplicated().to_numpy()
            if first.sum() > MAX_COEFFICIENTS:
                raise SizeError(
                    f"{name!r} serves as a factor and has over {MAX_COEFFICIENTS} values, the "
                    "limit for partitioned data",
                    "merge levels, or leave it out",
                    column=name,
                )
            wanted |= first
        return frame.take(rows[wanted]).reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class FirstPass:
    """``lengths`` counts all the rows by partition, and ``rows`` the distinct ones in use.

    ``cluster_ids`` are all the distinct ones, unless they are too many to count.
    """

    columns: Columns
    exemplars: pd.DataFrame
    lengths: Counter[int]
    rows: int
    clusters: Slots | None
    cluster_ids: Ints | None

    @classmethod
    def of(cls, columns: Columns, place: Place, frame: pd.DataFrame) -> "FirstPass":
        piece = columns.usable(frame)
        kept = piece.kept(frame[columns.formula.used])
        ids = _distinct(piece.cluster_ids)
        clusters = None if piece.cluster_ids is None else Slots.of(piece.cluster_ids)
        lengths = Counter({place.partition: len(frame)})
        return cls(columns, columns.exemplars(kept), lengths, len(kept), clusters, ids)

    def __or__(self, other: "FirstPass") -> "FirstPass":
        return FirstPass(
            self.columns,
            self.columns.exemplars(stacked([self.exemplars, other.exemplars])),
            self.lengths + other.lengths,
            self.rows + other.rows,
            self.clusters and other.clusters and self.clusters | other.clusters,
            _distinct(self.cluster_ids, other.cluster_ids),
        )


def _distinct(*parts: Ints | None) -> Ints | None:
    if any(own is None for own in parts):
        return None
    ids = pd.unique(np.concatenate(parts))  # type: ignore[arg-type]
    return ids if len(ids) <= MOST_COUNTED else None


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One frame of all, in which empty ones have no say in the types."""
    return pd.concat([own for own in frames if len(own)] or frames[:1], ignore_index=True)


@dataclass(frozen=True, eq=False)
class Encoding:
    columns: Columns
    encode: Encoder
    labels: tuple[Any, Any] | None

    @classmethod
    def of(cls, first: FirstPass, labelled: bool) -> "Encoding":
        """Refuses a formula whose value in one row depends on other rows.

        A ``labelled`` response may have two labels in place of numbers.
        """
        rows = stacked([first.exemplars] * 2)  # twice, or the labels would look like row names
        everything = Sampling.of({"data": rows.index}, nan_policy="omit")
        formula = first.columns.formula
        encode, response, *_ = Encoder.fit(formula, rows, everything, _check_trial, True, labelled)
        labels = coded(response, formula.response.text, np.full(len(response), None))[1]
        learnt = [own for own, states in encode.states.items() if any(states.values())]
        if dependent := learnt + encode.mixing:
            raise MethodError(
                f"{dependent[0].text} depends on other rows, so it would differ between partitions",
                "write its constants out, as in I((x - 40) / 12), or make it a column first",
            )
        if len(encode.names) > MAX_COEFFICIENTS:
            raise SizeError(
                f"the formula has {len(encode.names)} coefficients, over the limit of "
                f"{MAX_COEFFICIENTS} for partitioned data",
                "use fewer predictors or levels",
            )
        return cls(first.columns, encode, labels)

    @property
    def names(self) -> tuple[str, ...]:
        return self.encode.names

    @property
    def response(self) -> str:
        return self.columns.formula.response.text

    def __call__(self, frame: pd.DataFrame) -> tuple[Floats, Piece]:
        """The usable rows of the design, with the response as last column, and their roles."""
        event = self.labels and self.labels[1]
        return self.encode.with_response(frame, self.columns.usable(frame), event)


def _check_trial(sampling: Sampling, width: int) -> None:
    check_size("the formula", 3 * sampling.count * width, "use fewer predictors or levels")
