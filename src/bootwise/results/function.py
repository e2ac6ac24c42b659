"""A user's function of an estimate: what it returns, as an array with names, and its slopes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bootwise.arrays import Floats
from bootwise.errors import InputTypeError, OptionError


def as_vector(value: Any) -> Floats:
    """A number, sequence, dict, Series or one-row frame as a flat array of doubles."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if value is None or isinstance(value, str) or np.iscomplexobj(value):
        raise InputTypeError(f"the function must return real numbers, got {value!r}")
    try:
        return np.array(value, dtype=float).ravel()
    except (TypeError, ValueError):
        raise InputTypeError(
            f"the function must return a number, or a sequence or dict of numbers, got {value!r}"
        ) from None


def keys_of(value: Any) -> tuple[Any, ...] | None:
    """The labels that ``value`` gives its entries, if it gives any."""
    if isinstance(value, Mapping):
        return tuple(value)
    if hasattr(value, "_fields"):
        return tuple(value._fields)
    if hasattr(value, "columns"):
        return tuple(value.columns) if len(value) == 1 else None
    return tuple(value.index) if hasattr(value, "iloc") else None


def names_of(value: Any, stem: str) -> tuple[str, ...]:
    """A name for each entry of `as_vector`: its label, or else ``stem`` and its place."""
    size, keys = as_vector(value).size, keys_of(value)
    if keys is not None and len(keys) == size:
        return tuple(map(str, keys))
    return (stem,) if size == 1 else tuple(f"{stem}[{j}]" for j in range(size))


def is_scalar(value: Any) -> bool:
    """Whether ``value`` is one bare number."""
    return not isinstance(value, Mapping) and np.ndim(value) == 0


def name_of(function: Any, otherwise: str) -> str:
    """The name of a function, looking through `functools.partial`."""
    name = getattr(getattr(function, "func", function), "__name__", "")
    return name if name.isidentifier() else otherwise


@dataclass(frozen=True, eq=False)
class Function:
    """``f`` as a map from k components to m, near the estimate ``point`` with errors ``se``."""

    f: Callable[[Any], Any]
    point: Floats
    se: Floats
    value: Floats
    names: tuple[str, ...] = ()
    scalar_in: bool = False
    scalar_out: bool = False
    vectorized: bool = False  # whether f takes many points at once, in rows

    @classmethod
    def of(
        cls, f: Callable[[Any], Any], estimate: Any, se: Any, inputs: tuple[str, ...], names: Any
    ) -> "Function":
        """Evaluate ``f`` at an estimate whose components are named ``inputs``."""
        if not callable(f):
            raise InputTypeError(f"transform needs a function, such as numpy.exp, got {f!r}")
        point, scalar = np.atleast_1d(estimate), np.ndim(estimate) == 0
        with np.errstate(all="ignore"):
            returned = f(point[0] if scalar else point.copy())
        value, stem = as_vector(returned), name_of(f, "f")
        if not np.isfinite(value).all() and np.isfinite(point).all():
            raise OptionError(f"the function must be finite at the estimate, but gives {returned}")
        if names is not None:
            names = (names,) if isinstance(names, str) else tuple(map(str, names))
            if len(names) != len(value):
                raise OptionError(
                    f"names must have {len(value)} entries, got {len(names)}", option="names"
                )
        elif len(value) == len(point) and (isinstance(f, np.ufunc) or is_scalar(returned)):
            names = tuple(f"{stem}({name})" for name in inputs)
        else:
            names = names_of(returned, stem)
        return cls(f, point, np.atleast_1d(se), value, names, scalar, is_scalar(returned))

    @classmethod
    def linear(cls, matrix: Floats, point: Floats, se: Floats, value: Any = None) -> "Function":
        """x ↦ value + matrix (x − point). By default that is matrix x."""
        value = matrix @ point if value is None else value
        return cls(lambda x: value + combine(x - point, matrix), point, se, value, vectorized=True)

    def __call__(self, point: Floats) -> Floats:
        try:
            with np.errstate(all="ignore"):
                return as_vector(self.f(point[0] if self.scalar_in else point.copy()))
        except (ArithmeticError, ValueError):  # outside its domain, as math.log(-1) is
            return np.full_like(self.value, np.nan)

    def rows(self, points: Floats) -> Floats:
        """The (b, m) values at (b, k) points, NaN where not finite."""
        if self.vectorized or isinstance(self.f, np.ufunc):
            with np.errstate(all="ignore"):
                values = self.f(points)
        else:
            values = np.array([self(point) for point in points])
        return np.where(np.isfinite(values), values, np.nan)

    def after(self, inner: "Function") -> "Function":
        """This function of the values of ``inner``, as a function of the inputs of ``inner``."""
        return Function(lambda point: self(inner(point)), inner.point, inner.se, self.value)

    def slopes(self, points: Floats) -> Floats:
        """The (b, m, k) Jacobians at (b, k) points, by central differences."""
        steps = np.fmax(1e-4 * self.se, 1e-11 * np.abs(self.point))
        slopes = np.zeros((len(points), len(self.value), len(steps)))
        for i in np.flatnonzero(steps > 0):
            up, down = points.copy(), points.copy()
            up[:, i] += steps[i]
            down[:, i] -= steps[i]
            slopes[:, :, i] = (self.rows(up) - self.rows(down)) / (up - down)[:, i, None]
        return slopes

    @cached_property
    def jacobian(self) -> Floats:
        """The (m, k) slopes at the estimate."""
        return np.nan_to_num(self.slopes(self.point[None])[0])


def combine(rows: Floats, matrix: Floats) -> Floats:
    """``rows @ matrix.T``, where a NaN spoils only the combinations that use it."""
    lost = np.isnan(rows)
    if not lost.any():
        return rows @ matrix.T
    return np.where(lost @ (matrix.T != 0).astype(float), np.nan, np.nan_to_num(rows) @ matrix.T)
