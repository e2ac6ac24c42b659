"""The default's test of several restrictions."""

from dataclasses import astuple, dataclass

import numpy as np

from bootwise.arrays import Floats
from bootwise.display import p_equals
from bootwise.results.curves import Curve
from bootwise.results.uncertainty import HypothesisTest


@dataclass(frozen=True, repr=False)
class JointTest(HypothesisTest):
    """An F test, and Bonferroni's p-value from the single restrictions, joined by Simes's rule.

    F has the power where estimates are collinear, and Bonferroni where one is much the noisiest.
    """

    bonferroni: float

    @property
    def pvalue(self) -> float:
        least, most = sorted([super().pvalue, self.bonferroni])
        return min(2 * least, most)

    def __repr__(self) -> str:
        parts = f"the F test's {p_equals(super().pvalue)}, Bonferroni's {p_equals(self.bonferroni)}"
        return f"{super().__repr__()} (joining two tests: {parts})"


def with_singles(together: HypothesisTest, curve: Curve, null: Floats) -> HypothesisTest:
    """``together``, joined with the tests of each restriction alone that ``curve`` gives."""
    if len(null) == 1:
        return together
    least = float(np.min([curve.tail(null, side) for side in (-1, 1)]))
    return JointTest(*astuple(together), min(2 * len(null) * least, 1.0))  # type: ignore[call-arg]
