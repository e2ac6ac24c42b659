"""The options that choose a regression loss."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

import bootwise as bw
from bootwise.checks import check_choice
from bootwise.errors import OptionError


@dataclass(frozen=True)
class LossOptions:
    loss: Annotated[
        str | None, Option(metavar="NAME", help="squared (the default), huber, l1 or quantile.")
    ] = None
    quantile: Annotated[float | None, Option(metavar="Q", help="Fit this quantile, e.g. 0.9.")] = (
        None
    )
    huber_k: Annotated[
        float | None, Option(metavar="K", help="Huber's threshold, in scales. Default: 1.345.")
    ] = None
    huber_scale: Annotated[
        str | None, Option(metavar="S", help="Fix Huber's scale, or mad to follow R's rlm.")
    ] = None

    def choose(self) -> tuple[str, Any]:
        """The loss as a label and as the library's value."""
        name = (self.loss or ("squared" if self.quantile is None else "quantile")).lower()
        check_choice("loss", name, ("squared", "huber", "l1", "quantile"))
        if (name == "quantile") != (self.quantile is not None):
            raise OptionError("--loss quantile and --quantile Q go together", option="quantile")
        given = {"k": self.huber_k, "scale": self._scale()}
        settings = {key: value for key, value in given.items() if value is not None}
        if settings and name != "huber":
            raise OptionError("--huber-k and --huber-scale need --loss huber", option="loss")
        if self.quantile is not None:
            return f"quantile {self.quantile:g}", bw.losses.Quantile(self.quantile)
        if not settings:
            return name, name
        listed = ", ".join(f"{key}={value}" for key, value in settings.items())
        return f"huber ({listed})", bw.losses.Huber(**settings)

    def _scale(self) -> Any:
        if self.huber_scale is None or self.huber_scale == "mad":
            return self.huber_scale
        try:
            return float(self.huber_scale)
        except ValueError:
            raise OptionError(
                f"--huber-scale must be a number or mad, got {self.huber_scale!r}",
                option="huber_scale",
            ) from None
