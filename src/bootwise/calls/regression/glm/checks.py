"""What a family asks of the options and of the outcome."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bootwise.arrays import Bools, Floats
from bootwise.data.model_frame import ModelFrame
from bootwise.data.sampling import MEASURES, Sampling
from bootwise.errors import DataError, OptionError, argument
from bootwise.estimators.glm.families import Family, as_family


def family_of(name: Any, link: Any, loss: Any, options: Mapping[str, Any]) -> Family:
    """The family, once the options agree with it."""
    family = None if name is None else as_family(name, link)
    needs = {"trials": ("binomial",), "exposure": ("poisson",)}
    for option, value in ({role: options[role] for role in MEASURES} | {"link": link}).items():
        allowed = needs.get(option, ("binomial", "poisson"))
        if value is not None and name not in allowed:
            families = " or ".join(argument("family", own) for own in allowed)
            raise OptionError(f"{argument(option, '')} needs {families}", option=option)
    assert family is not None
    if loss is not None:
        problem = f"{argument('family', '')} and {argument('loss', '')} cannot both be given"
        raise OptionError(problem, "a family is fitted by its likelihood", option="loss")
    return family


def check_outcome(family: Family, table: ModelFrame) -> None:
    rows, y, name = table.sampling, table.response, table.response_name
    check_rows(family, rows, y, name)
    if not y.any() or (y == family.bounds[1] * (1 if rows.trials is None else rows.trials)).all():
        raise all_alike(name, bool(y.any()))


def all_alike(name: str, events: bool) -> DataError:
    kind = "are all events" if events else "hold no event"
    remedy = "there is nothing for the predictors to explain"
    return DataError(f"the outcomes in {name} {kind}", remedy, column=name)


def check_rows(family: Family, rows: Sampling, y: Floats, name: str) -> None:
    def refuse(broken: Bools, values: Floats, rule: str, remedy: str, **fields: Any) -> None:
        if broken.any():
            at = broken.argmax()
            raise DataError(f"{rule}, got {values[at]:g}", remedy, row=rows.rows[at], **fields)

    for role in ("trials", "exposure"):
        if (values := getattr(rows, role)) is not None:
            fields = {"option": role, "column": rows.named.get(role)}
            refuse(values <= 0, values, f"{role} must be positive", "drop that row", **fields)
            if role == "trials":
                refuse(values != np.round(values), values, "trials must be whole", "", **fields)
    for broken, rule, remedy in family.rules(y, rows.trials):
        refuse(broken, y, f"the {family.name} outcome {name} {rule}", remedy, column=name)
