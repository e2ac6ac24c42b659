"""The rows' times, as periods in order whose levels are numbers on a line."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri

from bootwise.arrays import Floats
from bootwise.data.frames import index_of
from bootwise.data.groups import Groups
from bootwise.errors import InputTypeError, argument

if TYPE_CHECKING:
    import pandas as pd

FEWEST_PERIODS, _FEWEST_TESTED = 4, 20
# Text that starts with the year can be read in one way only, unlike 01/02/2020.
_QUARTER, _YEAR_FIRST = r"^(\d{4})[-: ]?[Qq]([1-4])$", r"\d{4}(?:[-/Mm]\d|$)"


def periods_of(times: "pd.Series") -> Groups:
    """From numbers, dates, periods, durations, ordered categories, or text such as 2020-01."""
    import pandas as pd

    found = Groups.of(times)
    if isinstance(times.dtype, pd.CategoricalDtype) and times.cat.ordered:
        return Groups(found.codes, np.unique(times.cat.codes).astype(float))
    if (kind := times.dtype.kind) in "iuf":
        places = found.levels
    else:
        places = _as_numbers(pd.Index(found.levels if kind in "mM" else found.levels.tolist()))
    places, codes = np.unique(places, return_inverse=True)
    return Groups(codes[found.codes], (places - places[:1]).astype(float))


def date_index(given: Iterable[Any]) -> "pd.Index | None":
    """The index of the first of ``given`` that has one, if it is a whole series of dates."""
    index = next((own for own in map(index_of, given) if own is not None), None)
    if index is None or not (index.dtype.kind == "M" or hasattr(index, "to_timestamp")):
        return None
    return None if index.hasnans else index


def _as_numbers(levels: "pd.Index") -> np.ndarray:
    import pandas as pd

    if levels.inferred_type in ("date", "datetime"):
        levels = pd.to_datetime(levels, utc=True)
    elif levels.inferred_type == "string":
        levels = _parsed(levels.str.strip())
    if isinstance(levels, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return levels.asi8
    if levels.dtype.kind not in "iuf" and len(levels):
        raise _unordered(levels[0])
    return levels.to_numpy()


def _parsed(text: "pd.Index") -> "pd.Index":
    import pandas as pd

    if not (numbers := pd.to_numeric(text, errors="coerce")).hasnans:
        return numbers
    months = text.str.replace(_QUARTER, lambda m: f"{m[1]}-{3 * int(m[2])}", regex=True)
    months = months.str.replace(r"(?<=^\d{4})[Mm]", "-", regex=True)
    dates = pd.to_datetime(months, format="ISO8601", errors="coerce", utc=True)
    if (bad := dates.isna() | ~months.str.match(_YEAR_FIRST)).any():
        raise _unordered(text[bad][0])
    return dates


def _unordered(value: object) -> InputTypeError:
    return InputTypeError(
        f"{argument('time')} must hold numbers, dates or periods, but holds {value!r}",
        "write dates with the year first, as in 2020-01-31 or 2020Q1, or convert them with "
        "pandas.to_datetime",
        option="time",
    )


def lag_one(values: Floats, false_alarms: float) -> float:
    """The lag-1 autocorrelation, or 0 if shuffled values would reach it with that chance.

    A few extreme values that chance to be neighbours give a large one too. So the sum of products
    must also be large for its own terms, which it cannot be if they are few.
    """
    centred = values - values.mean()
    if len(values) < _FEWEST_TESTED or not centred.any():
        return 0.0
    centred /= np.abs(centred).max()
    products = centred[1:] * centred[:-1]
    correlation = products.sum() / (centred @ centred)
    beyond = abs(correlation) * np.sqrt(len(values)) > -ndtri(false_alarms / 2)
    return correlation if beyond and products.sum() ** 2 > 6 * products @ products else 0.0
