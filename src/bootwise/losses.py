"""Convex losses for regression and for its limit theory.

Each has a value ``rho``, a score ``psi`` (its derivative) and a proximal map,
``prox(z, c) = argmin_u c * rho(u) + (z - u)**2 / 2``. All are vectorised.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any

import cloudpickle
import numpy as np

from bootwise.arrays import Floats
from bootwise.checks import check_choice, check_fraction
from bootwise.errors import InputTypeError, OptionError
from bootwise.roots import newton

__all__ = ["Absolute", "Huber", "Loss", "Quantile", "Smooth", "Squared", "as_loss"]


class Loss(ABC):
    """A convex function of a residual with its minimum at 0."""

    @property
    def title(self) -> str:
        """The kind of regression that it gives, in words."""
        return "Custom-loss"

    @abstractmethod
    def rho(self, z: Any) -> Floats:
        """The loss."""

    @abstractmethod
    def psi(self, z: Any) -> Floats:
        """The derivative of the loss."""

    @abstractmethod
    def prox(self, z: Any, c: Any) -> Floats:
        """The proximal map of ``c * rho``."""

    @abstractmethod
    def prox_slope(self, z: Any, c: Any) -> Floats:
        """The derivative of `prox` in ``z``."""

    def prox_score(self, z: Any, c: Any) -> Floats:
        """``psi(prox(z, c))``: the score of a row whose predicted error is ``z``."""
        return self.psi(self.prox(z, c))


@dataclass(frozen=True)
class Squared(Loss):
    """``z**2 / 2``: least squares."""

    title = "Least-squares"

    def rho(self, z: Any) -> Floats:
        return np.square(z) / 2

    def psi(self, z: Any) -> Floats:
        return np.asarray(z, dtype=float)

    def prox(self, z: Any, c: Any) -> Floats:
        return np.divide(z, np.add(1, c))

    def prox_slope(self, z: Any, c: Any) -> Floats:
        return np.divide(np.ones_like(z), np.add(1, c))


@dataclass(frozen=True)
class Huber(Loss):
    """Squared within ``k * scale`` of zero and linear beyond.

    In `regress`, ``scale=None`` takes a robust estimate from the data and holds it fixed, a number
    fixes it, and ``"mad"`` re-estimates it in every fit as R's ``rlm`` does. Zero is the
    absolute-loss limit. The methods here take the scale as 1 unless it is a number.
    """

    k: float = 1.345
    scale: float | str | None = None
    title = "Huber"

    def __post_init__(self) -> None:
        if not (isinstance(self.k, Real) and 0 < float(self.k) < np.inf):
            raise OptionError(
                f"Huber's k must be a positive number, got {self.k!r}", "try 1.345", option="k"
            )
        if self.scale != "mad":
            _check_scale(self.scale, 'None, "mad"')

    @property
    def threshold(self) -> float:
        """Where the loss turns linear."""
        return self.k * (1.0 if self.scale is None or isinstance(self.scale, str) else self.scale)

    def rho(self, z: Any) -> Floats:
        score = self.psi(z)
        return score * (z - score / 2)

    def psi(self, z: Any) -> Floats:
        return np.clip(z, -self.threshold, self.threshold)

    def psi_prime(self, z: Any) -> Floats:
        """The second derivative of the loss."""
        return (np.abs(z) <= self.threshold) * 1.0

    def prox_score(self, z: Any, c: Any) -> Floats:
        return self.psi(np.divide(z, np.add(1, c)))

    def prox(self, z: Any, c: Any) -> Floats:
        return z - c * self.prox_score(z, c)

    def prox_slope(self, z: Any, c: Any) -> Floats:
        return np.where(np.abs(z) <= self.threshold * np.add(1, c), 1 / np.add(1, c), 1.0)


class PiecewiseLinear(Loss):
    """A loss with one kink, at 0."""

    @property
    @abstractmethod
    def slopes(self) -> tuple[float, float]:
        """The score to the left of 0 and to the right."""

    @property
    def level(self) -> float:
        """The quantile that the loss fits."""
        left, right = self.slopes
        return right / (right - left)

    def rho(self, z: Any) -> Floats:
        return z * self.psi(z)

    def psi(self, z: Any) -> Floats:
        left, right = self.slopes
        return np.where(np.less(z, 0), left, right * np.sign(z))

    def prox(self, z: Any, c: Any) -> Floats:
        left, right = self.slopes
        return z - np.clip(z, np.multiply(c, left), np.multiply(c, right))

    def prox_score(self, z: Any, c: Any) -> Floats:
        return np.clip(np.divide(z, np.maximum(c, 1e-200)), *self.slopes)

    def prox_slope(self, z: Any, c: Any) -> Floats:
        return (self.prox(z, c) != 0) * 1.0


@dataclass(frozen=True)
class Quantile(PiecewiseLinear):
    """The check loss ``z * (q - (z < 0))``, which fits the conditional quantile ``q``."""

    q: float

    def __post_init__(self) -> None:
        check_fraction("the quantile q", self.q)

    @property
    def slopes(self) -> tuple[float, float]:
        return self.q - 1, self.q

    @property
    def title(self) -> str:
        return f"{self.q:g}-quantile"


@dataclass(frozen=True)
class Absolute(PiecewiseLinear):
    """``abs(z)``: median regression."""

    title = "Median"

    @property
    def slopes(self) -> tuple[float, float]:
        return -1.0, 1.0


@dataclass(frozen=True)
class Smooth(Loss):
    """A smooth convex loss of your own: its value and two derivatives, as vectorised functions.

    They are applied to residuals divided by ``scale``. In `regress`, ``scale=None`` takes the
    robust estimate that `Huber` takes; pass 1 to work in the units of the response.

    >>> log_cosh = Smooth(lambda z: np.logaddexp(z, -z), np.tanh, lambda z: 1 - np.tanh(z) ** 2)
    """

    value: Callable[[Floats], Floats]
    derivative: Callable[[Floats], Floats]
    second_derivative: Callable[[Floats], Floats]
    _: KW_ONLY
    scale: float | None = None

    def __post_init__(self) -> None:
        _check_scale(self.scale, "None")
        z, step = np.linspace(-9.87, 9.87, 200), 1e-6
        functions = (self.value, self.derivative, self.second_derivative)
        if any(np.shape(f(z)) != z.shape for f in functions):
            raise OptionError("a loss and its derivatives must return one value per residual")
        if not (np.all(self.second_derivative(z) >= 0) and np.ptp(self.derivative(z)) > 0):
            raise OptionError(
                "a loss must be convex, with a second derivative that is not negative"
            )
        for name, f, slope in zip(("first", "second"), functions, functions[1:], strict=False):
            numerical = (f(z + step) - f(z - step)) / (2 * step)
            if not np.allclose(numerical, slope(z), 1e-3, 1e-4 * np.abs(numerical).max()):
                raise OptionError(
                    f"the {name} derivative given does not match the loss", "correct it"
                )
        if not self.derivative(np.array([-step]))[0] <= 0 <= self.derivative(np.array([step]))[0]:
            raise OptionError("a loss must have its minimum at 0", "shift it")

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_smooth, (cloudpickle.dumps(vars(self)),)  # pickle alone refuses lambdas

    @property
    def _unit(self) -> float:
        return self.scale or 1.0

    def rho(self, z: Any) -> Floats:
        return self._unit**2 * self.value(np.divide(z, self._unit))

    def psi(self, z: Any) -> Floats:
        return self._unit * self.derivative(np.divide(z, self._unit))

    def psi_prime(self, z: Any) -> Floats:
        """The second derivative of the loss."""
        return self.second_derivative(np.divide(z, self._unit))

    def prox(self, z: Any, c: Any) -> Floats:
        """The root of ``u + c * psi(u) = z``, which lies between 0 and ``z``."""
        z, c = np.broadcast_arrays(np.asarray(z, dtype=float), c)
        excess, slope = (lambda u: u + c * self.psi(u) - z), (lambda u: 1 + c * self.psi_prime(u))
        return newton(excess, slope, np.zeros_like(z), z, 1e-12 * np.abs(z))

    def prox_slope(self, z: Any, c: Any) -> Floats:
        return 1 / (1 + c * self.psi_prime(self.prox(z, c)))


def _load_smooth(state: bytes) -> Smooth:
    return Smooth(**cloudpickle.loads(state))


def _check_scale(scale: object, others: str) -> None:
    if scale is not None and not (isinstance(scale, Real) and 0 <= float(scale) < np.inf):
        raise OptionError(
            f"scale must be {others} or a number of at least 0, got {scale!r}", option="scale"
        )


_NAMED: dict[str, Loss] = {"squared": Squared(), "huber": Huber(), "l1": Absolute()}


def as_loss(loss: Any) -> Loss:
    """The loss that a ``loss=`` argument stands for."""
    if isinstance(loss, str):
        return _NAMED[check_choice("loss", loss, _NAMED)]
    if isinstance(loss, Squared | Huber | PiecewiseLinear | Smooth):
        return loss
    raise InputTypeError(
        f"loss must be a name or a value from bootwise.losses, got {loss!r}",
        "wrap a loss of your own as losses.Smooth(value, derivative, second_derivative)",
    )
