"""The options of binomial and Poisson regression."""

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bootwise.errors import OptionError

if TYPE_CHECKING:
    from bootwise.data.files.table import Role, Table

_MEASURES = ("trials", "offset", "exposure")


@dataclass(frozen=True)
class FamilyOptions:
    family: Annotated[str | None, Option(metavar="NAME", help="binomial or poisson.")] = None
    link: Annotated[
        str | None, Option(metavar="NAME", help="For binomial: logit (the default) or probit.")
    ] = None
    trials: Annotated[
        str | None, Option(metavar="COLUMN", help="For binomial: the trials behind each count.")
    ] = None
    offset: Annotated[
        str | None, Option(metavar="COLUMN", help="A term that has no coefficient.")
    ] = None
    exposure: Annotated[
        str | None, Option(metavar="COLUMN", help="For poisson: what the mean is proportional to.")
    ] = None
    exp: Annotated[bool, Option("--exp", help="Report odds ratios or rate ratios.")] = False
    effects: Annotated[bool, Option("--effects", help="Report average marginal effects.")] = False

    def __post_init__(self) -> None:
        if self.exp and self.effects:
            raise OptionError("give either --exp or --effects, not both", option="effects")
        if (self.exp or self.effects) and not self.family:
            option = "exp" if self.exp else "effects"
            raise OptionError(f"--{option} needs --family binomial or poisson", option=option)

    def arguments(self, table: "Table") -> dict[str, Any]:
        """As the library's keywords. A measure that names no column may be a number."""
        given = {key: own.lower() for key in ("family", "link") if (own := getattr(self, key))}
        for key in _MEASURES:
            if (own := getattr(self, key)) is not None:
                given[key] = own
                with suppress(ValueError):
                    given[key] = own if table.matches(own) else float(own)
        return given

    def roles_in(self, table: "Table") -> dict[str, "Role"]:
        measures = map(self.arguments(table).get, _MEASURES)
        return {name: "number" for name in measures if isinstance(name, str)}

    @property
    def response_role(self) -> "Role":
        is_binary = (self.family or "").lower() == "binomial" and self.trials is None
        return "binary" if is_binary else "number"

    def reported(self, fit: Any) -> Any:
        """The fit, on the scale that was asked for."""
        return fit.exp() if self.exp else fit.effects() if self.effects else fit
