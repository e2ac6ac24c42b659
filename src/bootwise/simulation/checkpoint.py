"""A simulation's progress on disk: a line of JSON with its settings, then a line per data set."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from bootwise.errors import DataError
from bootwise.simulation.trial import Outcome

_MARK = "bootwise simulation"


class Checkpoint:
    """Lines are only ever appended, so a kill can damage no more than the last one."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings: dict[str, Any] | None = None
        self.outcomes: list[Outcome] = []
        content = path.read_bytes() if path.exists() else b""
        self._intact = content.rfind(b"\n") + 1
        if not content:
            return
        try:
            head, *lines = map(json.loads, content[: self._intact].splitlines())
            self.settings = head[_MARK]
            self.outcomes = [
                Outcome({name: np.array(rows) for name, rows in values.items()}, errors)
                for values, errors in lines
            ]
        except (ValueError, KeyError, TypeError):
            raise DataError(f"{path} is not a checkpoint", "name another file") from None

    def refusal(self, reason: str) -> DataError:
        """The error for a file that belongs to another simulation."""
        return DataError(
            f"{self.path} is the checkpoint of a different study: {reason}",
            "delete it or name another file",
        )

    def claim(self, settings: dict[str, Any]) -> None:
        """Start the file for ``settings``, or check that it was started for them."""
        if self.settings is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._append({_MARK: settings})
            return
        for key, value in settings.items():
            if self.settings.get(key) != value:
                raise self.refusal(f"it has {key} {self.settings.get(key)}, not {value}")

    def add(self, outcome: Outcome) -> None:
        """Record the next data set."""
        self._append([{k: rows.tolist() for k, rows in outcome.values.items()}, outcome.errors])

    def _append(self, item: object) -> None:
        with self.path.open("ab") as file:
            file.truncate(self._intact)  # drops a line that a kill left unfinished
            self._intact += file.write(json.dumps(item).encode() + b"\n")
