"""The one result type."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from html import escape
from itertools import starmap
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.checks import check_choice, check_fraction
from bootwise.errors import MethodError, OptionError, argument
from bootwise.results import moments
from bootwise.results.composite import Deferred
from bootwise.results.curves import Curve, HighestDensity, Percentile, Student, basic
from bootwise.results.interval import Interval
from bootwise.results.simultaneous import simultaneous_score
from bootwise.results.spread import Spread
from bootwise.results.transform import Function, MonotoneParts

if TYPE_CHECKING:
    import pandas as pd

INTERVALS = ("percentile", "basic", "normal", "bca", "studentized", "abc")
ALTERNATIVES = ("two-sided", "less", "greater")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """An estimate, scalar or vector, with what is known of its sampling error.

    Attributes
    ----------
    estimate, se, bias : float, or array of shape (k,)
    names : one name per component
    method : what was really run
    replicates : array of shape (B,) or (B, k), NaN where one failed; None if none were drawn
    n_failed : failed replicates; an array with a count per component if the counts differ
    notes : what was chosen and why, and anything that a reader should know
    seed : pass it as ``rng`` to repeat the run
    n_rows, n_dropped : rows used, and rows dropped as missing
    partitioned : whether the data were read partition by partition, so that no rows are kept
    default_interval : the method that ``interval(method="auto")`` uses
    """

    estimate: Any
    se: Any
    bias: Any
    names: tuple[str, ...]
    method: str
    default_interval: str
    replicates: Floats | None = None
    n_failed: Any = 0
    notes: tuple[str, ...] = ()
    seed: int | None = None
    n_rows: int = 0
    n_dropped: int = 0
    partitioned: bool = False
    # Interval methods beyond, or in place of, those that `_curve` derives from the fields above.
    _curves: Mapping[str, Curve] = field(default_factory=dict)
    _cov: Floats | None = None
    # The result and the function that this one is a `transform` of.
    _origin: "tuple[Result, Function] | None" = None

    def __post_init__(self) -> None:
        for item in fields(self):
            if isinstance(value := getattr(self, item.name), np.ndarray):
                frozen = value.view()
                frozen.flags.writeable = False
                object.__setattr__(self, item.name, frozen)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # unlike pickle, it takes lambdas and local functions

        return _restore, (type(self), cloudpickle.dumps(self.__dict__))

    @cached_property
    def cov(self) -> Floats:
        """The covariance of the estimate, of shape (k, k)."""
        if self._cov is not None:
            return self._cov
        if self.replicates is None:
            return np.diag(np.atleast_1d(self.se) ** 2)
        return moments.covariance(self._draws("covariance"))

    def interval(
        self,
        confidence_level: float = 0.95,
        *,
        method: str = "auto",
        alternative: str = "two-sided",
        simultaneous: bool = False,
    ) -> Interval:
        """A confidence interval for each component.

        ``alternative="less"`` gives an upper limit only and ``"greater"`` a lower limit only.
        ``simultaneous=True`` widens the intervals until all cover at once.
        """
        level = check_fraction("confidence_level", confidence_level)
        two_sided = check_choice("alternative", alternative, ALTERNATIVES) == "two-sided"
        method = self._interval_method(method)
        curve = self._curve(method)
        if method == "hdi" and not two_sided:
            raise MethodError(
                "a highest-density interval has two sides",
                f"use {argument('interval', 'percentile')}",
            )
        if simultaneous:
            score = simultaneous_score(self.cov, level, two_sided)
        else:
            score = -ndtri((1 - level) / (2 if two_sided else 1))
        k = len(self.names)
        sides = [(-1, alternative != "less"), (1, alternative != "greater")]

        def limit(side: int, closed: bool) -> Any:
            if not closed:
                return self._shaped(np.full(k, curve.end(side)))
            z = np.full(k, side * score)
            curve.check(z)
            return self._shaped(curve.limit(z))

        def error(side: int, closed: bool) -> Any:
            return self._shaped(curve.mc_error(np.full(k, side * score)) if closed else np.zeros(k))

        low, high = starmap(limit, sides)
        return Interval(low, high, level, method, lambda: tuple(starmap(error, sides)))

    def pvalue(self, null: Any = 0, *, method: str = "auto", alternative: str = "two-sided") -> Any:
        """A p-value per component: under ``1 - level`` just when `interval` excludes ``null``."""
        check_choice("alternative", alternative, ALTERNATIVES)
        nulls = np.asarray(null, dtype=float)
        if nulls.shape not in ((), (len(self.names),)) or not np.isfinite(nulls).all():
            raise OptionError(
                f"null must be one finite number or {len(self.names)}, got {null!r}", option="null"
            )
        nulls = np.broadcast_to(nulls, len(self.names))
        curve = self._curve(self._interval_method(method))
        if alternative != "two-sided":
            return self._shaped(curve.tail(nulls, 1 if alternative == "greater" else -1))
        smaller = np.minimum(curve.tail(nulls, 1), curve.tail(nulls, -1))
        return self._shaped(np.minimum(2 * smaller, 1))

    def summary(self, confidence_level: float = 0.95, *, method: str = "auto") -> "pd.DataFrame":
        """A row per component: estimate, se, low, high, pvalue (against 0) and bias."""
        import pandas as pd

        low, high = self.interval(confidence_level, method=method)
        columns = {"estimate": self.estimate, "se": self.se, "low": low, "high": high}
        columns |= {"pvalue": self.pvalue(method=method), "bias": self.bias}
        return pd.DataFrame(columns, index=pd.Index(self.names, name="name"))

    def transform(self, f: Callable[[Any], Any], names: Any = None) -> "Result":
        """The result for ``f(estimate)``, which may be a number, a sequence or a dict.

        A monotone function of one component carries that component's interval over exactly. Any
        other is applied to the replicates or, if there are none, goes by the delta method.

        >>> import bootwise as bw
        >>> log_mean = bw.bootstrap([1.0, 2, 4, 7, 11], "mean", rng=0).transform(np.log)
        >>> round(log_mean.estimate, 3)
        1.609
        """
        function = Function.of(f, self.estimate, self.se, self.names, names)
        if self._origin is not None:
            source, inner = self._origin
            return source.transform(lambda value: f(inner.shaped(value)), function.names)
        if self.replicates is None:
            spread = Spread.linearised(function, self)
        else:
            spread = Spread.of_replicates(function, self._draws("transformed"))
        curves, own = self._joint_curves(function, spread), self._curve(self.default_interval)
        parts, default = MonotoneParts.of(function, own), next(iter(curves))
        if parts.all:
            default = self.default_interval
            for method in {"bca", "studentized", "abc", *self._curves} - {"normal", "basic"}:
                curves[method] = Deferred(lambda m=method: parts.carry(self._curve(m)))
        curves[default] = parts.carry(own, None if parts.all else curves[default])
        return Result(
            estimate=function.like(function.value),
            se=function.like(spread.se),
            bias=function.like(spread.bias),
            names=function.names,
            method=self.method,
            default_interval=default,
            replicates=None if spread.replicates is None else function.like(spread.replicates),
            n_failed=spread.n_failed,
            notes=tuple(dict.fromkeys(self.notes + spread.notes)),
            seed=self.seed,
            n_rows=self.n_rows,
            n_dropped=self.n_dropped,
            partitioned=self.partitioned,
            _curves=curves,
            _cov=spread.cov,
            _origin=(self, function),
        )

    def plot(self, kind: str = "auto", **options: Any) -> Any:
        """Draw the result and return the matplotlib axes; see `bootwise.plots.plot`."""
        from bootwise.plots import plot

        return plot(self, kind, **options)

    def __repr__(self) -> str:
        table = self._table().to_string(float_format="{:.4g}".format, max_rows=60)
        return "\n".join([self._heading(), table, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self) -> str:
        table = self._table().to_html(float_format="{:.4g}".format, max_rows=60)
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f"<p>{escape(self._heading())}</p>{table}<ul>{notes}</ul>"

    def _joint_curves(self, function: Function, spread: Spread) -> dict[str, Curve]:
        """The intervals of a function of several components, the default first."""
        default, replicates = self.default_interval, spread.replicates
        if replicates is None:
            return dict(spread.curves)
        if default in ("percentile", "bca"):
            return {"percentile": Percentile.of(replicates)}
        if default in ("basic", "subsampling"):
            return {default: basic(function.value, replicates)}
        return dict(Spread.linearised(function, self).curves)

    def _heading(self) -> str:
        drawn = "" if self.replicates is None else f", {len(self.replicates)} replicates"
        return f"{self.method}, {self.n_rows} rows{drawn}; 95% {self.default_interval} intervals"

    def _table(self) -> "pd.DataFrame":
        try:
            return self.summary().rename_axis(None)
        except ValueError:  # too few replicates for limits, but a repr must not raise
            return self.summary(method="normal")[["estimate", "se"]].rename_axis(None)

    def _shaped(self, values: Floats) -> Any:
        return values if np.ndim(self.estimate) else float(values[0])

    def _interval_method(self, method: str) -> str:
        known = dict.fromkeys(("auto", *INTERVALS, "hdi", *self._curves, self.default_interval))
        return self.default_interval if check_choice("method", method, known) == "auto" else method

    def _draws(self, purpose: str) -> Floats:
        """The replicates as a (B, k) array."""
        if self.replicates is None:
            raise MethodError(
                f"a {purpose} interval needs replicates, and {self.method!r} draws none",
                self._how_to_draw(),
            )
        return self.replicates.reshape(len(self.replicates), -1)

    def _how_to_draw(self) -> str:
        return "use bootwise.bootstrap"

    def _curve(self, method: str) -> Curve:
        """The curve of an interval method. Subclasses add those that they build on demand."""
        estimate, se = np.atleast_1d(self.estimate, self.se)
        if method in self._curves:
            return self._curves[method]
        if method == "normal":
            drawn = np.inf if self.replicates is None else len(self.replicates)
            return Student(estimate, se, se_error=se / np.sqrt(2 * drawn))
        draws = self._draws(method)
        if method == "percentile":
            return Percentile.of(draws)
        if method == "hdi" and self.method == "bayesian":
            return HighestDensity.of(draws)
        if method == "basic":
            return basic(estimate, draws)
        raise MethodError(
            f"a {method} interval is not defined after {self.method!r}",
            f"use {argument('interval', self.default_interval)}",
        )


def _restore(kind: type[Result], state: bytes) -> Result:
    result = object.__new__(kind)
    result.__dict__.update(pickle.loads(state))
    result.__post_init__()
    return result
