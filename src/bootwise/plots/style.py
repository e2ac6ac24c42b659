"""What the figures share: colours, axes, safe labels and the choice of components."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bootwise.checks import suggestion
from bootwise.display import shortened
from bootwise.errors import OptionError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PALE, GREY = "#0072B2", "#D55E00", "#009E73", "#A6CEE8", "#707070"


def label(text: object, limit: int = 40) -> str:
    """A user's name as matplotlib must get it to draw it as text, never as mathematics."""
    return shortened(text, limit).replace("$", r"\$")


def new_axes(ax: "Axes | None" = None, width: float = 6.4, height: float = 4.0) -> "Axes":
    """``ax`` if one is given, or else the axes of a new figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    _, created = pyplot.subplots(figsize=(width, height), layout="constrained")
    created.spines[["top", "right"]].set_visible(False)
    return created


def legend_above(ax: "Axes", columns: int = 3) -> None:
    """A legend where it cannot hide any data."""
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize=9)


@dataclass(frozen=True)
class Request:
    """The options of one call to `plot`. ``interval`` holds the keywords of `Result.interval`."""

    ax: "Axes | None"
    names: Sequence[str] | None
    standardize: bool | None
    row_labels: Sequence[Any] | None
    interval: Mapping[str, Any]

    @property
    def level(self) -> str:
        kind = " simultaneous" if self.interval["simultaneous"] else ""
        return f"{100 * self.interval['confidence_level']:g}%{kind}"

    def components(self, result: Any) -> list[int]:
        """The places of the named components; by default all but a regression's intercept."""
        known = list(result.names)
        if self.names is None:
            return [at for at, name in enumerate(known) if name.lower() != "intercept"] or [0]
        if not len(self.names):
            raise OptionError("names is empty", "name at least one component", option="names")
        for name in self.names:
            if name not in known:
                raise OptionError(
                    f"the result has no component {name!r}", suggestion(name, known), option="names"
                )
        return [known.index(name) for name in self.names]
