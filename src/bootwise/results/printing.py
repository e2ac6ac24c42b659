"""A result as a terminal or a notebook shows it."""

from html import escape
from typing import Any

from bootwise.errors import MethodError


class Printed:
    """The display methods of `Result`."""

    def __repr__(self: Any) -> str:
        table = self._table().to_string(float_format="{:.4g}".format, max_rows=60)
        return "\n".join([self._heading(), table, *(f"Note: {note}" for note in self.notes)])

    def _repr_html_(self: Any) -> str:
        table = self._table().to_html(float_format="{:.4g}".format, max_rows=60)
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes)
        return f"<p>{escape(self._heading())}</p>{table}<ul>{notes}</ul>"

    def _heading(self: Any) -> str:
        drawn = "" if self.replicates is None else f", {len(self.replicates)} replicates"
        return f"{self.method}, {self.n_rows} rows{drawn}; 95% {self.default_interval} intervals"

    def _table(self: Any) -> Any:
        try:
            return self.summary().rename_axis(None)
        except MethodError:  # too few replicates for limits, but a repr must not raise
            return self.summary(method="normal")[["estimate", "se"]].rename_axis(None)
