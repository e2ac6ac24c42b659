"""The result of `permutation_test`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np

from bootwise.arrays import Bools, Floats, Ints
from bootwise.checks import check_names
from bootwise.display import printable
from bootwise.errors import MethodError, OptionError, argument
from bootwise.results.multiplicity import Family
from bootwise.results.result import Result

if TYPE_CHECKING:
    import pandas as pd


class NullLaw(NamedTuple):
    """A statistic's value in the data and then in each permutation, with NaN where it failed.

    If the list is ``exact``, the data are in it again. Laws of the same ``run`` come from the same
    permutations.
    """

    values: Floats
    distances: Floats | None
    exact: bool
    run: int

    def pvalues(self, alternative: str) -> Floats:
        """For each value, the share of the law that is as extreme.

        Two-sided, that goes by the ``distances`` from the null, or else is twice the smaller tail.
        For a t statistic the first holds its level better, since the two tails' errors cancel.
        """
        if alternative != "two-sided":
            return self._share(self.values if alternative == "greater" else -self.values)
        if self.distances is not None:
            return self._share(self.distances)
        return np.minimum(2 * np.minimum(self._share(self.values), self._share(-self.values)), 1)

    def _share(self, values: Floats) -> Floats:
        law = values[int(self.exact) :]
        law = np.sort(law[~np.isnan(law)])
        return np.where(np.isnan(values), 1, (len(law) - law.searchsorted(values)) / len(law))


@dataclass(frozen=True, eq=False)
class PermutedFamily(Family):
    """The smallest p-value's law over shared permutations; separate runs' chances are added."""

    laws: Sequence[NullLaw]
    alternative: str

    def chance(self, order: Ints, p: Floats, stepwise: bool) -> Floats:
        total = np.zeros(len(p))
        runs = np.array([self.laws[j].run for j in order])
        for run in np.unique(runs):
            least, chance = np.ones(1), np.zeros(len(p))
            for at in np.flatnonzero(runs == run)[::-1]:
                law, upto = self.laws[order[at]], at + 1 if stepwise else len(p)
                least = np.minimum(least, law.pvalues(self.alternative)[int(law.exact) :])
                chance[:upto] = np.sort(least).searchsorted(p[:upto], "right") / len(least)
            total += chance
        return total


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PermutationTest(Result):
    """Contrasts and their p-values. It has no standard errors or intervals: `compare` gives those.

    Attributes
    ----------
    replicates : the null law, in the units of ``estimate``. When studentized, each is its own t
        times the data's standard error. A column is padded with NaN if others are longer.
    method : ``"exact-permutation"`` if every permutation was listed, or else ``"permutation"``
    sides : as for a comparison, and the data's ``t`` statistics
    n_groups : how many groups there are
    """

    sides: Mapping[str, Any]
    n_groups: int = 2
    _laws: Sequence[NullLaw]
    _overall: "Callable[[], PermutationTest] | None" = None

    @cached_property
    def overall(self) -> "PermutationTest":
        """The test that all groups are alike, with all of them permuted together.

        Its ``estimate`` is Σ w(T − T̄)² over the groups, with w their inverse variances, as in
        Welch's analysis of variance; or their sizes, if they are matched or not studentized.
        """
        if self._overall is None:
            raise MethodError("only the whole result of permutation_test has an overall test")
        return self._overall()

    def summary(
        self,
        confidence_level: float = 0.95,
        *,
        method: str = "auto",
        alternative: str = "two-sided",
        simultaneous: bool = False,
        adjust: str | None = None,
    ) -> "pd.DataFrame":
        """A row per contrast: its estimate and p-value, and then the columns of ``sides``."""
        import pandas as pd

        adjust = adjust or ("single-step" if simultaneous else None)
        pvalues = self.pvalue(method=method, alternative=alternative, adjust=adjust)
        null = {"null": self.null} if self.null else {}
        columns = {"estimate": self.estimate, "pvalue": pvalues, **null, **self.sides}
        return pd.DataFrame(columns, index=pd.Index(self.names, name="name"))

    def __getitem__(self, names: str | Sequence[str]) -> "PermutationTest":
        places = check_names(names, self.names)
        own: Any = places[0] if isinstance(names, str) else places
        assert self.replicates is not None
        return replace(
            self,
            **{
                name: np.atleast_1d(getattr(self, name))[own] for name in ("estimate", "se", "bias")
            },
            replicates=self.replicates.reshape(len(self.replicates), -1)[:, own],
            names=tuple(self.names[j] for j in places),
            sides={name: values[places] for name, values in self.sides.items()},
            _laws=[self._laws[j] for j in places],
            _uncertainty=None,  # type: ignore[arg-type]
            _overall=None,
        )

    def _pvalues(self, null: Any, method: str, alternative: str) -> Floats:
        if method != "auto" or (null is not None and (self._checked(null) != self._nulls).any()):
            raise OptionError(
                "a permutation test has one method, and tests only that the groups are alike",
                f"for another {argument('null')}, use compare",
                option="method" if method != "auto" else "null",
            )
        return np.array([law.pvalues(alternative)[0] for law in self._laws])

    def _family(self, counted: Bools, null: Any, alternative: str) -> Family:
        return PermutedFamily(counted, self._laws, alternative)

    def _varies(self, method: str) -> Bools:
        return np.ones(len(self.names), dtype=bool)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise MethodError(
            "a permutation test gives only p-values", "use compare for intervals and contrasts"
        )

    _curve = contrast = transform = _refuse

    def _heading(self) -> str:
        return printable(f"{self._subject()}, with two-sided p-values: {self.n_rows:,} rows")

    def _footnotes(self) -> list[str]:
        assert self.replicates is not None
        how = (
            "all {:,} permutations"
            if self.method.startswith("exact")
            else "{:,} random permutations"
        )
        lines = super()._footnotes()
        drawn = f"Method: {how.format(len(self.replicates))}."
        return [drawn if line.startswith("Method") else line for line in lines]
