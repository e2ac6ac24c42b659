"""What the figures share: colours, axes, safe labels and the choice of components."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from bootwise.checks import check_names
from bootwise.display import percent, shortened

if TYPE_CHECKING:
    import matplotlib.axes

Axes: TypeAlias = "matplotlib.axes.Axes"  # matplotlib is slow to load, so it waits for a figure
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, PALE, GREY = "#0072B2", "#D55E00", "#009E73", "#A6CEE8", "#707070"


def label(text: object, limit: int = 40) -> str:
    """A user's name as matplotlib must get it to draw it as text, never as mathematics."""
    return shortened(text, limit).replace("$", r"\$")


def new_axes(ax: "Axes | None" = None, width: float = 6.4, height: float = 4.0) -> Axes:
    """``ax`` if one is given, or else the axes of a new figure of this size in inches."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    _, created = pyplot.subplots(figsize=(width, height), layout="constrained")
    created.spines[["top", "right"]].set_visible(False)
    return created


def legend_above(ax: Axes, columns: int = 3) -> None:
    """A legend where it cannot hide any data."""
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False, fontsize=9)


def rows_of_text(ax: Axes, left: Sequence[str], right: Sequence[str]) -> None:
    """Label the rows at 0, 1, 2, ... on both sides, with the first at the top."""
    ax.set_ylim(len(left) - 0.4, -0.6)
    ax.set_yticks(range(len(left)), left)
    side = ax.secondary_yaxis("right")
    side.set_ticks(range(len(right)), right, fontsize=9)
    side.tick_params(length=0)
    side.spines["right"].set_visible(False)


@dataclass(frozen=True)
class Request:
    """The options of one call to `plot`. ``interval`` holds the keywords of `Result.interval`."""

    ax: "Axes | None"
    names: str | Sequence[str] | None
    standardize: bool | None
    row_labels: Sequence[Any] | None
    interval: Mapping[str, Any]

    @property
    def level(self) -> str:
        kind = " simultaneous" if self.interval["simultaneous"] else ""
        return percent(self.interval["confidence_level"]) + kind

    def components(self, result: Any) -> list[int]:
        """The places of the named components; by default all but a regression's intercept."""
        if self.names is not None:
            return check_names(self.names, result.names)
        return [at for at, name in enumerate(result.names) if name.lower() != "intercept"] or [0]
