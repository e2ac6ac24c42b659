"""One encoding of a formula for all partitions, from rows that between them show every level."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bootwise.arrays import Floats, Ints
from bootwise.data import formula as formulas
from bootwise.errors import MethodError, SizeError
from bootwise.partitioned.rows import Piece, Roles, gaps
from bootwise.partitioned.source import Place
from bootwise.partitioned.units import Slots

MAX_COEFFICIENTS = 400
# Rows kept beside those that show the levels, to try the transforms on.
_TRIAL_ROWS = 64


@dataclass(frozen=True, eq=False)
class Columns:
    """The columns that a formula reads; ``factors`` are those inside ``C(...)``."""

    roles: Roles
    used: Sequence[str]
    factors: Sequence[str]

    def usable(self, frame: pd.DataFrame, terms: Mapping[str, Floats] | None = None) -> Piece:
        values = {f"column {name!r}": gaps(frame[name]) for name in self.used}
        return self.roles.piece(frame, values | dict(terms or {}))

    def exemplars(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The first few rows, and the first of each level."""
        wanted = np.arange(len(frame)) < _TRIAL_ROWS
        for name in self.used:
            if name in self.factors or not formulas.holds_numbers(frame[name]):
                first = ~frame[name].duplicated().to_numpy()
                if first.sum() > MAX_COEFFICIENTS:
                    raise SizeError(
                        f"column {name!r} serves as a factor and has over {MAX_COEFFICIENTS} "
                        "values, the limit for partitioned data",
                        "merge levels, or leave it out",
                        column=name,
                    )
                wanted |= first
        return frame[wanted].reset_index(drop=True)


@dataclass(frozen=True, eq=False)
class Census:
    """The first pass. ``lengths`` counts all the rows by partition, and ``rows`` those in use."""

    columns: Columns
    exemplars: pd.DataFrame
    lengths: Counter[int]
    rows: int
    clusters: Slots | None

    @classmethod
    def of(cls, columns: Columns, place: Place, frame: pd.DataFrame) -> "Census":
        piece = columns.usable(frame)
        kept = piece.take(frame[list(columns.used)])
        clusters = None if piece.cluster is None else Slots.of(piece.cluster)
        rows = len(kept) if piece.freq_weights is None else int(piece.freq_weights.sum())
        lengths = Counter({place.partition: len(frame)})
        return cls(columns, columns.exemplars(kept), lengths, rows, clusters)

    def __or__(self, other: "Census") -> "Census":
        return Census(
            self.columns,
            self.columns.exemplars(stacked([self.exemplars, other.exemplars])),
            self.lengths + other.lengths,
            self.rows + other.rows,
            self.clusters and other.clusters and self.clusters | other.clusters,
        )


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """One frame of all, in which empty ones have no say in the types."""
    return pd.concat([own for own in frames if len(own)] or frames[:1], ignore_index=True)


@dataclass(frozen=True, eq=False)
class Encoded:
    """Rows of the design with the response as last column, and their numbers in the piece."""

    values: Floats
    numbers: Ints
    piece: Piece

    @property
    def mass(self) -> Floats:
        given = [own for own in (self.piece.weights, self.piece.freq_weights) if own is not None]
        return np.prod([np.ones(len(self.values)), *given], axis=0)


@dataclass(frozen=True, eq=False)
class Encoding:
    columns: Columns
    encode: formulas.FormulaEncoder
    terms: Mapping[str, list[int]]

    @classmethod
    def of(cls, parsed: Any, census: Census) -> "Encoding":
        """Refuses a formula whose value in one row depends on other rows."""
        rows = stacked([census.exemplars] * 2)  # twice, or the labels would look like row names
        *_, encode, terms = formulas.evaluate(parsed, rows)
        states = {**encode.response.transform_state, **encode.spec.transform_state}
        learnt = [name for name, state in states.items() if state]
        whole, names = encode.with_response(rows), [*encode.spec.column_names, str(parsed.lhs)]
        count = len(census.exemplars)
        for part in (np.arange(0, count, 2), np.arange(count)[::-3], np.array([count // 2])):
            own = encode.with_response(rows.iloc[part])
            same = np.isclose(own, whole[part], rtol=1e-12, atol=0, equal_nan=True).all(axis=0)
            learnt += [names[j] for j in np.flatnonzero(~same)]
        if learnt:
            raise MethodError(
                f"{learnt[0]} depends on other rows, so it would differ between partitions",
                "write its constants out, as in I((x - 40) / 12), or make it a column first",
            )
        if len(names) - 1 > MAX_COEFFICIENTS:
            raise SizeError(
                f"the formula has {len(names) - 1} coefficients, over the limit of "
                f"{MAX_COEFFICIENTS} for partitioned data",
                "use fewer predictors or levels",
            )
        return cls(census.columns, encode, terms)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.encode.spec.column_names)

    def __call__(self, frame: pd.DataFrame) -> Encoded:
        piece = self.columns.usable(frame)
        if not piece.keep.any():
            return Encoded(np.empty((0, len(self.names) + 1)), np.empty(0, np.int64), piece)
        values = self.encode.with_response(piece.take(frame))
        if not (finite := np.isfinite(values)).all():  # transforms such as log can spoil rows too
            terms, names = {}, (*self.names, "that is the response")
            for j in np.flatnonzero(~finite.all(axis=0)):
                terms[f"the term {names[j]}"] = column = np.zeros(len(frame))
                column[piece.keep] = values[:, j]
            piece, values = self.columns.usable(frame, terms), values[finite.all(axis=1)]
        return Encoded(values, np.flatnonzero(piece.keep), piece)
