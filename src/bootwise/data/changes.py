"""How a design's rows change when one variable does, wherever the formula uses it."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bootwise.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

    from bootwise.data.encoder import Encoder

# Half the step of a central difference, in standard deviations.
_STEP = 1e-5


class Change(NamedTuple):
    """From the design plus ``before`` to the design plus ``after``.

    For a derivative that is a small ``step`` in each row; for a change of level, ``step`` is None.
    """

    name: str
    before: csr_array
    after: csr_array
    step: Floats | None


def of_columns(matrix: Floats, names: Sequence[str]) -> Iterator[Change]:
    """Each column that is not constant is a variable."""
    n = len(matrix)
    for j, (name, x) in enumerate(zip(names, matrix.T, strict=True)):
        if np.ptp(x):
            *ends, step = _ends(x)
            places = np.full(n, j), np.arange(n + 1)
            before, after = (csr_array((end - x, *places), shape=matrix.shape) for end in ends)
            yield Change(name, before, after, step)


def of_formula(encoder: "Encoder", frame: "pd.DataFrame") -> Iterator[Change]:
    """A factor, or a condition such as ``I(x > 3)``, is a variable of its own."""
    from bootwise.data.layout import is_factor

    expressions, n = encoder.formula.variables, len(frame)
    values = encoder.evaluate(expressions, frame)
    matrix = encoder.encoded(values, n)

    def moved(new: dict[int, Any]) -> csr_array:
        own = [new.get(at, value) for at, value in enumerate(values)]
        return csr_array(encoder.encoded(own, n) - matrix)

    binary = {name for name in frame if _is_binary(frame[name])}
    steps = [
        is_factor(value) or (_is_binary(value) and not own.reads & binary)
        for own, value in zip(expressions, values, strict=True)
    ]
    seen: set[str] = set()
    for at, own in enumerate(expressions):
        if is_factor(values[at]):
            base, *others = _levels(encoder, own.text, values[at])
            before = moved({at: base[1]})
            yield from (Change(name, before, moved({at: level}), None) for name, level in others)
        elif steps[at]:
            yield Change(own.text, moved({at: np.zeros(n)}), moved({at: np.ones(n)}), None)
        else:
            for name in sorted(own.reads - seen):
                seen.add(name)
                if frame[name].dtype.kind in "biuf" and frame[name].nunique() > 1:
                    *ends, step = _ends(frame[name].to_numpy(dtype=float))
                    kind = frame[name].dtype if step is None else float
                    used = [
                        j for j, e in enumerate(expressions) if name in e.reads and not steps[j]
                    ]
                    frames = (frame.assign(**{name: end.astype(kind)}) for end in ends)
                    found = (encoder.evaluate([expressions[j] for j in used], f) for f in frames)
                    before, after = (moved(dict(zip(used, v, strict=True))) for v in found)
                    yield Change(name, before, after, step)


def _is_binary(values: Any) -> bool:
    numbers = getattr(values, "ndim", 0) == 1 and values.dtype.kind in "biuf"
    return bool(numbers and ((values == 0) | (values == 1)).all())


def _ends(x: Floats) -> tuple[Floats, Floats, Floats | None]:
    """Values on both sides of each, within the range of the data, and the step between them."""
    if _is_binary(x):
        return np.zeros(len(x)), np.ones(len(x)), None
    half = _STEP * np.minimum(x.std(), np.where(x == 0, np.inf, 100 * np.abs(x)))  # as for log(x)
    half = np.maximum(half, np.maximum(1e-4 * _STEP * x.std(), 4 * np.spacing(np.abs(x))))
    low, high = np.maximum(x - half, x.min()), np.minimum(x + half, x.max())
    return low, high, high - low


def _levels(encoder: "Encoder", text: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The name of each level, and the factor with every row at it. The reference comes first."""
    import pandas as pd
    from formulaic.materializers.types import FactorValues

    levels = encoder.layout.levels[text]
    stem = "" if f"{text}[{levels[0]}]" in encoder.names else "T."
    names = [f"{text}[{stem}{level}]" for level in levels]
    first = next((j for j, name in enumerate(names) if name not in encoder.names), 0)
    for j in (first, *(j for j in range(len(levels)) if j != first)):
        own: Any = pd.Series(pd.Categorical.from_codes(np.full(len(value), j), levels))
        if isinstance(value, FactorValues):
            own = FactorValues(own, value.__formulaic_metadata__)
        yield names[j], own
