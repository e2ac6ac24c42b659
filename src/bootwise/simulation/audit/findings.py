"""What `audit` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from bootwise.arrays import Ints
from bootwise.checks import check_choice, check_names
from bootwise.display import listed, printable
from bootwise.simulation.audit.tally import Tally

if TYPE_CHECKING:
    import pandas as pd

# A miss rate within these multiples of the stated one is sound: 3.5% to 7% at 95%.
SOUND = (0.7, 1.4)
Names = str | Sequence[str] | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Audit:
    """How each method fared in a simulated world that resembles the data.

    Attributes
    ----------
    assumptions : what that world takes to be true
    names : the components that were scored
    pooled : those that `summary` averages over by default
    nuisance : those that it leaves out of the verdict too, such as the many levels of a factor
    method : the row of `summary` for the result that was audited
    skipped : the methods that mostly gave no answer, each with its reason
    seed : pass it as ``rng`` to repeat the audit
    """

    title: str
    assumptions: tuple[str, ...]
    names: tuple[str, ...]
    pooled: tuple[str, ...]
    nuisance: tuple[str, ...]
    method: str
    skipped: Mapping[str, str]
    confidence_level: float
    seed: int
    _tallies: Mapping[str, Tally]

    def summary(self, names: Names = None) -> "pd.DataFrame":
        """A row per method, averaged over the components ``names``.

        - ``verdict``: "too narrow", "too wide", "sound", or "unclear" if more data sets are needed
        - ``miss_rate``: the share of intervals that miss the truth
        - ``se_ratio``, ``width_ratio``: the standard error and the width, over the right ones
        - ``bias``: of the estimate, in its true standard errors
        - ``worst``, ``worst_miss_rate``: a component that clearly misses too often and more than
          the average, if there is one; else "" and the average
        - ``failure_rate``: the share of answers that are missing, and left out of the rest

        Columns ending in ``_mc`` are Monte Carlo errors.
        """
        import pandas as pd

        pooled = np.array(check_names(self.pooled if names is None else names, self.names))
        searched = np.flatnonzero(~np.isin(self.names, self.nuisance)) if names is None else pooled
        rows = {name: self._row(tally, pooled, searched) for name, tally in self._tallies.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")

    def components(self, method: str | None = None) -> "pd.DataFrame":
        """A row per component for one method, by default the one that was audited."""
        import pandas as pd

        tally = self._tallies[check_choice("method", method or self.method, self._tallies)]
        rows = [tally.score([j]) for j in range(len(self.names))]
        return pd.DataFrame(rows, index=pd.Index(self.names, name="name"))

    def notes(self, names: Names = None) -> tuple[str, ...]:
        """The findings in words, and then the assumptions."""
        table, stated = self.summary(names), 1 - self.confidence_level
        notes = []
        if self.method in table.index:
            row = table.loc[self.method]
            notes.append(
                f"The method used, {self.method}, is {row.verdict} here: it misses {_misses(row)}, "
                f"against the stated {100 * stated:.3g}%."
            )
            if self.nuisance and names is None:
                row = self.summary(self.nuisance).loc[self.method]
                notes.append(
                    f"The verdicts leave out {listed(self.nuisance)}, as nuisance terms. For "
                    "those, "
                    f"{self.method} misses {_misses(row)}."
                )
        biased = table[(table.bias.abs() > 0.5) & (table.miss_rate > SOUND[1] * stated)]
        if len(biased):
            sizes = ", ".join(f"{name} {bias:+.1f}" for name, bias in biased.bias.items())
            notes.append(f"Bias in the estimate adds to the misses. In standard errors: {sizes}.")
        for name, rate in table.failure_rate[table.failure_rate > 0.01].items():
            notes.append(f"{name} gave no answer {rate:.0%} of the time; it is scored on the rest.")
        notes += [f"Left out {name}: {reason}." for name, reason in self.skipped.items()]
        return (*notes, *(f"Assumed: {text[0].lower()}{text[1:]}" for text in self.assumptions))

    def plot(self, names: Names = None, *, ax: Any = None) -> Any:
        """Draw the miss rates, and return the matplotlib axes."""
        from bootwise.plots.audit import miss_rates

        return miss_rates(self.summary(names), self.confidence_level, SOUND, ax)

    def __repr__(self) -> str:
        table = self._table().to_string(float_format="{:.3f}".format)
        return "\n".join([printable(self._heading()), table, *map(printable, self.notes())])

    def _repr_html_(self) -> str:
        table = self._table().to_html(float_format="{:.3f}".format)
        notes = "".join(f"<li>{escape(note)}</li>" for note in self.notes())
        return f"<p>{escape(self._heading())}</p>{table}<ul>{notes}</ul>"

    def _heading(self) -> str:
        over = listed(self.pooled) if len(self.pooled) <= 3 else f"{len(self.pooled)} components"
        over += ", averaged" * (len(self.pooled) > 1)
        return f"Audit of {self.title}: {100 * self.confidence_level:g}% intervals for {over}"

    def _table(self) -> "pd.DataFrame":
        table = self.summary()
        return table[main_columns(table)].rename_axis(None)

    def _row(self, tally: Tally, pooled: Ints, searched: Ints) -> dict[str, Any]:
        scores, stated = tally.score(pooled), 1 - self.confidence_level
        rate, (low, high) = scores["miss_rate"], np.multiply(SOUND, stated)
        worst = tally.standing_out(searched, max(rate, high)) if len(searched) > 1 else None
        # The Monte Carlo error that the rate would have if it were as stated.
        noise = np.sqrt(stated * (1 - stated) / len(tally.misses) / len(pooled))
        if 0 < rate < 1:
            noise = scores["miss_rate_mc"] * np.sqrt(stated * (1 - stated) / (rate * (1 - rate)))
        if worst is not None or rate > max(high, stated + 2 * noise):
            verdict = "too narrow"
        elif rate < min(low, stated - 2 * noise):
            verdict = "too wide"
        else:
            verdict = "sound" if low <= rate <= high else "unclear"
        return {
            "verdict": verdict,
            **scores,
            "worst": "" if worst is None else self.names[worst],
            "worst_miss_rate": rate if worst is None else tally.score([worst])["miss_rate"],
            "n_datasets": len(tally.misses),
            "n_resamples": tally.n_resamples,
        }


def _misses(row: "pd.Series") -> str:
    worst = f", and {row.worst_miss_rate:.0%} for {row.worst}" if row.worst else ""
    return f"{row.miss_rate:.1%} ± {row.miss_rate_mc:.1%} of the time{worst}"


def main_columns(summary: "pd.DataFrame") -> list[str]:
    """The columns of `Audit.summary` that are printed."""
    worst = ["worst", "worst_miss_rate"] if summary.worst.astype(bool).any() else []
    return ["verdict", "miss_rate", "miss_rate_mc", "se_ratio", "width_ratio", *worst]
