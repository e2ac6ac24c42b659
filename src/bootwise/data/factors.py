"""A regression's absorbed factors and its second clustering, which pass the gate as values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Ints
from bootwise.data.frames import as_series, column, is_frame, to_pandas
from bootwise.data.groups import Groups, crossed
from bootwise.data.sampling import Sampling, groups_of
from bootwise.display import listed
from bootwise.errors import DataError, OptionError, argument

if TYPE_CHECKING:
    import pandas as pd

# A longer list holds labels, and not columns.
_MOST_COLUMNS = 20


@dataclass(frozen=True, eq=False)
class Factors:
    """``columns`` holds labels by name. Each of ``absorbed`` crosses one or more of them."""

    columns: dict[str, "pd.Series"]
    given: dict[str, Any]
    absorbed: dict[str, tuple[str, ...]]
    clusters: list[str]

    @classmethod
    def of(
        cls, absorb: Sequence[Any], clusters: Sequence[Any], frame: "pd.DataFrame | None"
    ) -> "Factors":
        """From names of columns, arrays and, among ``absorb``, tuples of names to cross."""
        found = cls({}, {}, {}, [])
        for j, factor in enumerate(absorb):
            if isinstance(factor, str) and frame is not None and factor not in frame.columns:
                factor = tuple(name.strip() for name in factor.split(":"))
            parts = factor if _is_crossing(factor, frame) else (factor,)
            names = tuple(found._add(own, "absorb", j, frame) for own in parts)
            found.absorbed[":".join(names)] = names
        if len(clusters) > 2:
            problem = f"{argument('cluster')} takes one or two clusterings, got {len(clusters)}"
            raise OptionError(problem, "leave out any that a coarser one holds", option="cluster")
        found.clusters.extend(
            found._add(own, "cluster", j, frame) for j, own in enumerate(clusters)
        )
        return found

    def _add(self, value: Any, role: str, place: int, frame: "pd.DataFrame | None") -> str:
        """Keep a column, and return the name by which results call it."""
        if isinstance(value, str):
            self.columns[value] = as_series(column(frame, value, role), f"column {value!r}")
            return value
        for name, own in self.given.items():
            if own is value:
                return name
        series = as_series(value, role)
        name = series.name if isinstance(series.name, str) else ""
        if not name or name in self.columns:
            name = f"{role}{place + 1}"
        self.columns[name], self.given[name] = series, value
        return name

    def bind(self, sampling: Sampling) -> Sampling:
        """``sampling``, with these factors on its rows."""
        groups: dict[str, Groups] = {
            name: groups_of(name, sampling.kept(own)) for name, own in self.columns.items()
        }
        absorbed = {
            name: crossed([groups[part] for part in parts]) for name, parts in self.absorbed.items()
        }
        roles = dict(zip(("cluster", "second_cluster"), self.clusters, strict=False))
        named = {role: name for role, name in roles.items() if name not in self.given}
        clusters: dict[str, Any] = {role: groups[name] for role, name in roles.items()}
        return replace(sampling, absorbed=absorbed, named=sampling.named | named, **clusters)

    def codes(
        self, sampling: Sampling, names: Sequence[str], new: Any, absorb: Any, n: int
    ) -> list[Ints]:
        """The fitted levels of the factors ``names`` in ``n`` new rows.

        They are in the frame ``new``, or else in ``absorb``, in the order of the fit.
        """
        import pandas as pd

        from bootwise.data.column_types import as_fitted, codes_among

        parts = dict.fromkeys(part for own in self.absorbed.values() for part in own)
        if absorb is None and (is_frame(new) or isinstance(new, dict)):
            frame = to_pandas(new).rename(columns=str)
            given = {p: column(frame, p, "predict") for name in names for p in self.absorbed[name]}
        elif len(arrays := several(absorb, n if n != len(parts) else -1)) == len(parts):
            given = {
                part: as_series(own, "absorb") for part, own in zip(parts, arrays, strict=True)
            }
        else:
            raise OptionError(
                f"a prediction needs the new rows' levels of {listed(list(parts))}",
                f"pass a frame with those columns, or pass them as {argument('absorb', '')}",
                option="absorb",
            )
        found = []
        for name in names:
            labels = [
                as_fitted(given[part], self.columns[part].dtype) for part in self.absorbed[name]
            ]
            if len(labels[0]) != n or any(own.isna().any() for own in labels):
                raise DataError(f"each of the {n} new rows needs a level of {name}")
            values = labels[0] if len(labels) == 1 else pd.Series(list(zip(*labels, strict=True)))
            levels = pd.Index(sampling.absorbed[name].levels, tupleize_cols=False)
            found.append(codes_among(values, levels, name))
        return found


def several(value: Any, n: int) -> list[Any]:
    """An argument that takes one column or several, of ``n`` rows each, as a list of them."""
    if value is None:
        return []
    if is_frame(value) or isinstance(value, Mapping):
        return [own.rename(str(name)) for name, own in to_pandas(value).items()]
    if isinstance(value, np.ndarray) and value.ndim == 2 and len(value) == n:
        return list(value.T)
    is_list = isinstance(value, list | tuple) and n != len(value) <= _MOST_COLUMNS
    return list(value) if is_list and all(hasattr(own, "__len__") for own in value) else [value]


def _is_crossing(factor: Any, frame: "pd.DataFrame | None") -> bool:
    """Whether a tuple holds names of columns, and not a label for each row."""
    short = isinstance(factor, tuple) and frame is not None and len(factor) != len(frame)
    return short and all(isinstance(name, str) for name in factor)
