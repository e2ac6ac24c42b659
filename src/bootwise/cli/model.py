"""The options that describe a regression beyond its formula and loss."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bootwise.cli.options import RoleOptions

if TYPE_CHECKING:
    from bootwise.data.files.table import Role, Table


@dataclass(frozen=True)
class RegressionRoles(RoleOptions):
    """The columns with a role in a regression."""

    cluster: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Rows with the same value are dependent. Twice for two-way."),
    ] = None  # type: ignore[assignment]
    absorb: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="Fixed effects for this column, or for A:B. Repeatable."),
    ] = None
    time: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Dates or numbers; nearby periods are dependent."),
    ] = None

    def arguments(self) -> dict[str, Any]:
        given = {keyword: value for keyword, value in super().arguments().items() if value}
        if self.cluster and len(self.cluster) == 1:
            given["cluster"] = self.cluster[0]
        return given

    def roles_in(self, table: "Table") -> dict[str, "Role"]:
        """How each of these columns is read."""
        crossed = ([name] if table.matches(name) else name.split(":") for name in self.absorb or ())
        labels = [*(self.cluster or ()), self.strata, *(n.strip() for own in crossed for n in own)]
        numbers = [self.weights, self.freq_weights]
        (numbers if self.time and table.has_codes(self.time) else labels).append(self.time)
        roles: dict[str, Role] = dict.fromkeys(filter(None, labels), "label")
        return roles | dict.fromkeys(filter(None, numbers), "number")
