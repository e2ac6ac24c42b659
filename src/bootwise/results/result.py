"""The one result type."""

import math
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from scipy.special import ndtri, stdtridf

from bootwise.arrays import Bools, Floats
from bootwise.checks import check_choice, check_fraction, check_size
from bootwise.engine.threads import one_blas_thread
from bootwise.errors import InputTypeError, MethodError, OptionError, argument
from bootwise.results import moments
from bootwise.results.contrasts import check_independent, read_contrast, read_nulls, selection
from bootwise.results.curves import Curve
from bootwise.results.function import Function, combine
from bootwise.results.interval import Interval
from bootwise.results.multiplicity import ADJUSTMENTS, Family, NormalFamily
from bootwise.results.printing import Printed
from bootwise.results.transform import Transformed
from bootwise.results.uncertainty import Factored, HypothesisTest, Selected, Uncertainty

if TYPE_CHECKING:
    import pandas as pd

INTERVALS = ("percentile", "basic", "normal", "bca", "studentized", "abc")
ALTERNATIVES = ("two-sided", "less", "greater")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result(Printed):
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
    null : the value that p-values test; None if no value is natural. If the components differ in
        it, an array, with NaN for those that have none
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
    null: Any = None
    # Left out, it is that of independent estimates with normal limits.
    _uncertainty: Uncertainty = None  # type: ignore[assignment]
    # The result of the call, and the weights on its components, if these are their combinations.
    _origin: "tuple[Result, Floats] | None" = None
    _to_draw: str = "use bootwise.bootstrap"
    _always_wald: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self._uncertainty is None:
            estimate, se, bias = np.atleast_1d(self.estimate, self.se, self.bias)
            object.__setattr__(self, "_uncertainty", Factored(estimate, np.diag(se), bias))
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = frozen = value.view()
                frozen.flags.writeable = False

    @classmethod
    def of(cls, found: Uncertainty, scalar: bool = False, null: Any = None, **fields: Any) -> Self:
        """From what a method found. A ``scalar`` result has floats in place of arrays of one."""
        for name in ("estimate", "se", "bias"):
            fields[name] = float(getattr(found, name)[0]) if scalar else getattr(found, name)
        replicates = found.replicates
        return cls(
            replicates=replicates[:, 0] if scalar and replicates is not None else replicates,
            default_interval=found.default,
            n_failed=_one_if_alike(found.n_failed),
            null=_one_if_alike(null),
            _uncertainty=found,
            **fields,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # unlike pickle, it takes lambdas and local functions

        return _restore, (type(self), cloudpickle.dumps(self.__dict__))

    __iter__ = None  # components go by name, not by position

    def __getitem__(self, names: str | Sequence[str]) -> "Result":
        """The component of that name, or those of a list of names, as a result."""
        chosen = list(names) if np.iterable(names) and not isinstance(names, str) else [names]
        if not all(isinstance(name, str) for name in chosen):
            remedy = f"use one such as {self.names[0]!r}"
            raise InputTypeError(f"components go by name, got {names!r}", remedy)
        return self.contrast(names if isinstance(names, str) else chosen)

    def __contains__(self, name: object) -> bool:
        return name in self.names

    @cached_property
    def cov(self) -> Floats:
        """The covariance of the estimate, of shape (k, k)."""
        check_size("the covariance", len(self.names) ** 2, "ask for fewer rows at once")
        with one_blas_thread():
            return self._uncertainty.cov()

    @cached_property
    def df(self) -> Any:
        """The degrees of freedom of the t law that has the default 95% limits; inf if normal."""
        if (known := self._curve(self.default_interval).degrees()) is not None:
            return self._shaped(known)
        low, high = np.atleast_1d(*self.interval())
        with np.errstate(all="ignore"):
            multiple = (high - low) / (2 * self._uncertainty.se)
            return self._shaped(np.where(multiple <= 1.96, np.inf, stdtridf(0.975, multiple)))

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
            with one_blas_thread():
                score = NormalFamily(self._varies(method), self.cov, 1 + two_sided).score(level)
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

    def pvalue(
        self,
        null: Any = None,
        *,
        method: str = "auto",
        alternative: str = "two-sided",
        adjust: str | None = None,
    ) -> Any:
        """A p-value per component: under ``1 - level`` just when `interval` excludes ``null``.

        By default that is the result's own `null`, or 0 where it has none. ``adjust`` allows for
        testing them all. ``"stepdown"`` and ``"holm"`` hold the chance of any false rejection, the
        first with more power on correlated estimates; so does ``"single-step"``, which agrees with
        simultaneous intervals. ``"fdr"`` holds the false discovery rate. If only some components
        have a null, the others then get NaN.
        """
        check_choice("alternative", alternative, ALTERNATIVES)
        known = self._own_pvalues if null is None else {}
        if (key := (str(method), alternative)) not in known:
            known[key] = self._pvalues(null, method, alternative)
        pvalues = known[key].copy()
        if adjust is None:
            return self._shaped(pvalues)
        untested = np.isnan(self._nulls) & (null is None and self.null is not None)
        counted = ~np.isnan(pvalues) & self._varies(method)
        if check_choice("adjust", adjust, ADJUSTMENTS) != "single-step":
            counted &= ~untested
        joint = adjust in ("stepdown", "single-step")
        family = self._family(counted, null, alternative) if joint else Family(counted)
        with one_blas_thread():
            return self._shaped(np.where(untested, np.nan, family.adjusted(pvalues, adjust)))

    def summary(
        self,
        confidence_level: float = 0.95,
        *,
        method: str = "auto",
        alternative: str = "two-sided",
        simultaneous: bool = False,
        adjust: str | None = None,
    ) -> "pd.DataFrame":
        """A row per component: estimate, se, low, high, pvalue and bias.

        There is a p-value only where there is a `null`, which has a column unless it is 0. Limits
        from a t law come with their degrees of freedom, df. The options are those of `interval` and
        `pvalue`; ``simultaneous`` intervals come with the p-values that agree with them, unless
        ``adjust`` asks for others.
        """
        import pandas as pd

        asked: dict[str, Any] = {"method": method, "alternative": alternative}
        low, high = self.interval(confidence_level, simultaneous=simultaneous, **asked)
        columns = {"estimate": self.estimate, "se": self.se, "low": low, "high": high}
        if adjust is not None and self.null is None:
            raise OptionError(
                "these estimates have no null, and so no p-values to adjust",
                f"leave out {argument('adjust')}, or compare them",
                option="adjust",
            )
        if self.null is not None:
            nulls, adjust = self._nulls, adjust or ("single-step" if simultaneous else None)
            pvalues = self.pvalue(adjust=adjust, **asked)
            columns["pvalue"] = np.where(np.isnan(nulls), np.nan, pvalues)
            if np.nan_to_num(nulls).any():
                columns["null"] = nulls
        df = self._curve(self._interval_method(method)).degrees()
        about = {"bias": self.bias} | ({} if df is None or np.isinf(df).all() else {"df": df})
        return pd.DataFrame(columns | about, index=pd.Index(self.names, name="name"))

    def contrast(self, weights: Any, names: Sequence[str] | None = None) -> "Result":
        """Linear combinations of the components, with intervals of their own.

        ``weights`` is a vector, a name, or a dict such as ``{"a": 1, "b": -1}`` for one
        combination; a matrix or a list of those for several.
        """
        matrix = self._read(weights)
        rows, nulls = np.atleast_2d(matrix), self._nulls
        null = combine(nulls[None], rows)[0]
        balanced = np.abs(rows.sum(axis=1)) <= 1e-12 * np.abs(rows).sum(axis=1)
        differences = balanced & np.isnan(nulls).all()
        chosen = selection(rows)
        if names is None and chosen is not None:
            names = [self.names[j] for j in chosen]
        multiples = chosen is None and (np.count_nonzero(rows, axis=1) == 1).all()
        null = np.where(differences, 0, null)
        return self._combinations(matrix, names, "contrast", null, carried=multiples)

    def test(self, restrictions: Any, null: Any = None) -> HypothesisTest:
        """Test that several combinations all equal ``null``, which defaults as in `pvalue`.

        ``restrictions`` is as for `contrast`. In a regression, the name of a formula's term, such
        as a factor, stands for all of its coefficients. The test is Wald's, except that one
        restriction on any other result gets its `pvalue`, as the F that has the same tail.
        """
        tested = self.contrast(restrictions)
        assert tested._origin is not None
        check_independent(tested._origin[1])
        if len(tested.names) == 1 and not (self._always_wald or tested._has_t_limits):
            score = ndtri(np.squeeze(tested.pvalue(null)) / 2)
            return HypothesisTest(float(score**2), 1, np.inf)
        with one_blas_thread():
            return tested._uncertainty.test(tested._checked(null))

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
        with one_blas_thread():
            found = Transformed(self._uncertainty, function)
        notes = self.notes
        if found.replicates is not None:
            remedy = "the function is not finite there, so use one that is defined for them all"
            notes += moments.check_failures(found.replicates, function.names, remedy)
        null = found.parts.image(self._nulls)
        return self._derived(found, function.scalar_out, null, function.names, notes, None)

    def plot(self, kind: str = "auto", **options: Any) -> Any:
        """Draw the result and return the matplotlib axes; see `bootwise.plots.plot`."""
        from bootwise.plots import plot

        return plot(self, kind, **options)

    def _combinations(
        self,
        matrix: Floats,
        names: Sequence[str] | None,
        label: str,
        null: Floats | None,
        carried: bool = False,
    ) -> "Result":
        """A vector for ``matrix`` gives a scalar result.

        Multiples of single components may have those components' intervals ``carried`` over.
        """
        rows, own = np.atleast_2d(matrix), self._uncertainty
        if names is None:
            names = [label] if matrix.ndim == 1 else [f"{label} {j}" for j in range(len(rows))]
        names = (names,) if isinstance(names, str) else tuple(map(str, names))
        if len(names) != len(rows):
            raise OptionError(
                f"names must hold one name for each of {len(rows)} rows, got {len(names)}",
                option="names",
            )
        found: Uncertainty
        if (chosen := selection(rows)) is not None:
            found = Selected(own, chosen)
        elif carried and not self._has_t_limits:
            found = Transformed(own, Function.linear(rows, own.estimate, own.se))
        else:
            with one_blas_thread():
                found = own.combined(rows, rows @ own.estimate)
        origin = (self, rows) if self._origin is None else (self._origin[0], rows @ self._origin[1])
        return self._derived(found, matrix.ndim == 1, null, names, self.notes, origin)

    def _derived(
        self,
        found: Uncertainty,
        scalar: bool,
        null: Floats | None,
        names: tuple[str, ...],
        notes: tuple[str, ...],
        origin: "tuple[Result, Floats] | None",
    ) -> "Result":
        shared = ("method", "seed", "n_rows", "n_dropped", "partitioned", "_to_draw")
        fields = {name: getattr(self, name) for name in shared} | {"_inherited": self._description}
        notes = tuple(dict.fromkeys(notes))
        return Result.of(found, scalar, null, names=names, notes=notes, _origin=origin, **fields)

    def _pvalues(self, null: Any, method: str, alternative: str) -> Floats:
        nulls, curve = self._checked(null), self._curve(self._interval_method(method))
        if alternative == "two-sided":
            return np.minimum(2 * curve.smaller_tail(nulls), 1)
        return curve.tail(nulls, 1 if alternative == "greater" else -1)

    @cached_property
    def _own_pvalues(self) -> dict[tuple[str, str], Floats]:
        """Those of the result's own null, by method and alternative: each costs a search."""
        return {}

    def _family(self, counted: Bools, null: Any, alternative: str) -> Family:
        """The joint law of `_pvalues`."""
        return NormalFamily(counted, self.cov, 1 + (alternative == "two-sided"))

    def _varies(self, method: str) -> Bools:
        """The components whose intervals have any width. The others cannot miss by chance."""
        if (varies := np.atleast_1d(self.se) > 0).all():
            return varies
        curve, z = self._curve(self._interval_method(method)), np.ones(len(self.names))
        return varies | (curve.limit(-z) < curve.limit(z))

    def _read(self, weights: Any) -> Floats:
        """The combinations that ``weights`` describes, as weights on the components."""
        return read_contrast(weights, self.names)

    @property
    def _has_t_limits(self) -> bool:
        return self._curve(self.default_interval).degrees() is not None

    @property
    def _nulls(self) -> Floats:
        return np.full(len(self.names), np.nan if self.null is None else self.null, dtype=float)

    def _checked(self, null: Any) -> Floats:
        """The argument ``null`` as a value per component."""
        return np.nan_to_num(self._nulls) if null is None else read_nulls(null, self.names)

    def _shaped(self, values: Floats) -> Any:
        return values if np.ndim(self.estimate) else float(values[0])

    def _interval_method(self, method: str) -> str:
        known = dict.fromkeys(("auto", *INTERVALS, "hdi", *self._uncertainty.curves))
        check_choice("interval", method, known)
        return self.default_interval if method == "auto" else method

    def _curve(self, method: str) -> Curve:
        if method in self._uncertainty.curves:
            return self._uncertainty.curves[method]
        if self.replicates is None:
            raise MethodError(
                f"a {method} interval needs replicates, and {self.method!r} draws none",
                self._to_draw,
            )
        raise MethodError(
            f"a {method} interval is not defined after {self.method!r}",
            f"use {argument('interval', self.default_interval)}",
        )


def _one_if_alike(values: Any) -> Any:
    """The components' common value, None for NaN, or else the array."""
    if isinstance(values, np.ndarray):
        if not (np.isnan(values).all() or (values == values[0]).all()):
            return values
        values = values[0].item()
    return None if values is None or math.isnan(values) else values


def _restore(kind: type[Result], state: bytes) -> Result:
    result = object.__new__(kind)
    result.__dict__.update(pickle.loads(state))
    result.__post_init__()
    return result
