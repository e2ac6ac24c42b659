"""The user's own functions: of the resampled data, or of the data and weights."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from bootwise.arrays import Floats, Ints
from bootwise.data import containers
from bootwise.data.frames import is_frame
from bootwise.data.groups import members
from bootwise.data.sample import Sample
from bootwise.data.units import Units
from bootwise.engine.blocks import Block
from bootwise.errors import OptionError
from bootwise.estimators.base import Choice, Estimator
from bootwise.estimators.statistics.functions import Weighted, is_metric, n_required, parameters
from bootwise.estimators.statistics.learners import Coefficients
from bootwise.results.exact import Binomial
from bootwise.results.function import as_vector, is_scalar, keys_of, name_of, names_of
from bootwise.schemes import Scheme


class _Called(Estimator):
    """Calls a function on one sample, or on several independent ones."""

    compiled = False

    def __init__(self, samples: Sequence[Sample], units: Units) -> None:
        self.samples, self.units = samples, units
        self.starts = np.cumsum([0, *(len(sample.rows) for sample in samples)])

    def _learn(self, returned: Any, function: Any) -> None:
        """Take the estimate, and the form of all results, from the function's value at the data."""
        self.estimate, self.keys = as_vector(returned), keys_of(returned)
        self.names = names_of(returned, name_of(function, "statistic"))
        self.scalar = is_scalar(returned)
        self.null = 0 if isinstance(returned, Coefficients) else np.nan
        if not self.estimate.size:
            raise OptionError("the statistic must return at least one number, but returned none")

    def _copies(self) -> list[Any]:
        return [containers.take(a, np.arange(len(s.rows))) for s in self.samples for a in s.arrays]

    def _each(
        self, function: Callable[..., Any], calls: Iterable[Sequence[Any]], count: int
    ) -> Floats:
        """A row per call, NaN where it raises or does not return what the estimate did."""
        out = np.full((count, len(self.estimate)), np.nan)
        for b, arguments in enumerate(calls):
            try:
                value = function(*arguments)
                out[b] = value if isinstance(value, float) and self.scalar else self._like(value)
            except Exception as error:
                self.last_error = f"{type(error).__name__}: {error}"
        return out

    def _like(self, value: Any) -> Floats:
        values, keys = as_vector(value), keys_of(value)
        if self.keys is not None and keys is not None and keys != self.keys:
            found = dict(zip(keys, values, strict=True))
            return np.array([found.get(key, np.nan) for key in self.keys])
        if len(values) != len(self.estimate):
            raise OptionError(f"got {len(values)} values, but {len(self.estimate)} from the data")
        return values


class OfWeights(_Called):
    """A `Weighted` statistic."""

    def __init__(self, statistic: Weighted, samples: Sequence[Sample], units: Units) -> None:
        super().__init__(samples, units)
        self.function, self.vectorized = statistic.function, statistic.vectorized
        self.spread = n_required(self.function) > 2
        if self.vectorized:
            returned = np.asarray(self._call(units.observed[None]))[0]
        else:
            returned = self._call(units.observed)
        self._learn(returned, self.function)

    def _call(self, weights: Floats) -> Any:
        shares, rows = [], self.units.per_row(weights)
        for sample, start in zip(self.samples, self.starts, strict=False):
            own = rows[..., start : start + len(sample.rows)]
            own = own if sample.mass is None else own * sample.mass
            shares.append(own / own.sum(axis=-1, keepdims=True))
        w, data = shares[0] if len(shares) == 1 else tuple(shares), self._copies()
        if self.spread or not (len(self.samples) > 1 or self.samples[0].is_tuple):
            return self.function(*data, w)
        return self.function(tuple(data), w)

    def at(self, weights: Floats) -> Floats:
        if self.vectorized:
            return np.array(self._call(weights), dtype=float).reshape(len(weights), -1)
        return self._each(self._call, zip(weights), len(weights))


class OfData(_Called):
    """A function of the resampled data. One with an ``axis`` gets many resamples at once."""

    real_weights = False

    def __init__(
        self,
        function: Callable[..., Any],
        samples: Sequence[Sample],
        units: Units,
        vectorized: bool | None,
    ) -> None:
        super().__init__(samples, units)
        arrays = [array for sample in samples for array in sample.arrays]
        self.in_numpy = all(isinstance(array, np.ndarray) for array in arrays)
        flat = self.in_numpy and all(array.ndim == 1 for array in arrays)
        axis = parameters(function).get("axis")
        if vectorized and not self.in_numpy:
            raise OptionError(
                "vectorized=True needs NumPy arrays",
                "convert the data, or leave it out",
                option="vectorized",
            )
        self.function, self.batched = function, None
        if vectorized or (vectorized is None and flat and axis is not None):
            self.batched = partial(function, axis=-1 if flat else 1)
        if vectorized or (axis is not None and axis.default is axis.empty):
            self.function = partial(function, axis=-1 if flat else 0)
        self.components_last = not flat
        self._learn(self.function(*self._copies()), function)
        self.relabelled = self._cluster_columns() if units.clustered else []

    def _cluster_columns(self) -> list[tuple[int, Any]]:
        """Where the data hold the cluster labels, if the function uses them only to group by.

        Each draw of a cluster gets a label of its own there, so that one drawn twice counts as two.
        """
        found, at = [], 0
        for sample in self.samples:
            labels: Any = (
                [] if sample.cluster is None else sample.cluster.levels[sample.cluster.codes]
            )
            for array in sample.arrays:
                names = getattr(array, "column_names", None) or getattr(array, "columns", [])
                candidates = {name: array[name] for name in names} if is_frame(array) else {}
                if len(array.shape) == 1:
                    candidates = {None: array}
                elif isinstance(array, np.ndarray) and array.ndim == 2:
                    candidates = dict(enumerate(array.T))
                found += [(at, k) for k, v in candidates.items() if np.array_equal(v, labels)]
                at += 1
        if not found:
            return []
        self.relabelled = found
        rows = np.arange(self.starts[-1])
        fresh = 2 * (self.units.n_units - self.units.unit_of_row)
        with np.errstate(all="ignore"):
            value = self._each(self.function, [self._arguments(rows, fresh)], 1)[0]
        self.last_error = ""
        if np.allclose(value, self.estimate, rtol=1e-9, atol=0):
            return found
        self.notes = (
            "The function uses the values of the cluster labels, so they were kept; if it also "
            "groups by them, it will merge the copies of a cluster that is drawn twice.",
        )
        return []

    @cached_property
    def _members(self) -> tuple[Ints, Ints, Ints]:
        return members(self.units.unit_of_row, self.units.n_units)

    def _arguments(self, rows: Ints, labels: Ints | None = None) -> list[Any]:
        """The data at ``rows``, which may be a (b, m) batch, with new cluster labels if wanted."""
        arguments, owners = [], []
        for sample, start, stop in zip(self.samples, self.starts, self.starts[1:], strict=False):
            own: Any = slice(None)
            if len(self.samples) > 1:
                first = rows if rows.ndim == 1 else rows[0]
                own = (start <= first) & (first < stop)
            local = rows[..., own] - start if start else rows[..., own]
            arguments += [containers.take(array, local) for array in sample.arrays]
            owners += [own] * len(sample.arrays)
        for at, name in self.relabelled if labels is not None else ():
            assert labels is not None
            arguments[at] = containers.with_column(arguments[at], name, labels[owners[at]])
        return arguments

    def _of_clusters(self, picks: Ints) -> list[Any]:
        order, starts, sizes = self._members
        counts = sizes[picks]
        draw = np.repeat(np.arange(len(picks)), counts)
        within = np.arange(len(draw)) - (np.cumsum(counts) - counts)[draw]
        return self._arguments(order[starts[picks][draw] + within], draw)

    @property
    def _one_row_each(self) -> bool:
        return not self.units.clustered and self.starts[-1] == self.units.n_units

    def at(self, weights: Floats) -> Floats:
        gather: Callable[[Ints], list[Any]]
        if self.units.clustered:
            counts, gather = weights.astype(np.int64), self._of_clusters
        else:
            counts, gather = self.units.per_row(weights).astype(np.int64), self._arguments
        every = np.arange(counts.shape[1])
        return self._each(self.function, (gather(every.repeat(c)) for c in counts), len(counts))

    def resample(self, scheme: Scheme, block: Block) -> Floats:
        picks = scheme.picks(self.units, block)
        if picks is None:
            return super().resample(scheme, block)
        if not self._one_row_each:
            return self._each(self.function, map(self._of_clusters, picks), len(picks))
        rows = picks
        if self.units.unit is not None:
            rows = self._members[0][picks]
            if picks.shape[1] == self.units.n_units:  # each place is filled from its own stratum
                rows = rows.take(self.units.unit, axis=1)
        if self.batched is not None and (values := self._at_once(rows)) is not None:
            return values
        if self.in_numpy:
            return self._each(self.function, zip(*self._arguments(rows), strict=True), len(rows))
        return self._each(self.function, map(self._arguments, rows), len(rows))

    def _at_once(self, rows: Ints) -> Floats | None:
        """The batch in one call; None if that fails, or disagrees with a call on one resample."""
        assert self.batched is not None
        try:
            value = self.batched(*self._arguments(rows))
            listed = isinstance(value, tuple | list | Mapping)
            values = np.array(list(value.values()) if isinstance(value, Mapping) else value, float)
            if self.components_last and not listed:
                values = values.reshape(len(rows), len(self.estimate))
            else:
                values = values.reshape(len(self.estimate), len(rows)).T
        except Exception:
            return None
        last = self._each(self.function, [self._arguments(rows[-1])], 1)[0]
        return values if np.allclose(values[-1], last, rtol=1e-9, atol=0) else None

    def block_size(self, total: int, scheme: Scheme | None = None) -> int:
        width = sum(np.prod(a.shape[1:]) for sample in self.samples for a in sample.arrays)
        most = max(int(2**17 // (self.starts[-1] * width / len(self.samples))), 1)
        return min(total, most, 1024 if self.batched is not None and scheme else 64)

    def exact_interval(self) -> Choice | None:
        if not (self.units.is_simple and self.scalar and self._is_proportion()):
            return None
        return Choice("binomial", Binomial(self.estimate[0], self.units.size, 0.0, 1.0))

    def _is_proportion(self) -> bool:
        """Whether this is a classifier's accuracy, or the mean of 0/1 data under another name."""
        arrays, n = self.samples[0].arrays, self.units.size
        if len(arrays) > 1 or len(arrays[0].shape) > 1:
            return is_metric(self.function, "accuracy_score")
        x = np.asarray(arrays[0])
        if x.dtype.kind not in "biuf" or not ((x == 0) | (x == 1)).all():
            return False
        trials = [(np.arange(n) < k).astype(x.dtype) for k in (x.sum(), 1, n // 3, n - 1)]
        calls = [[containers.with_column(arrays[0], None, trial.copy())] for trial in trials]
        return np.allclose(self._each(self.function, calls, 4)[:, 0], np.mean(trials, axis=1))
