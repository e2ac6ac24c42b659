"""What a reader should know about a family's fit."""

from collections.abc import Iterator

from bootwise.calls.regression.diagnostics import column_notes
from bootwise.data.model_frame import ModelFrame
from bootwise.display import listed
from bootwise.estimators.glm.model import GLM
from bootwise.results.uncertainty import Inference


def about(model: GLM, table: ModelFrame, found: Inference) -> Iterator[str]:
    if table.labels is not None:
        other, event = table.labels
        yield f"The event is {table.response_name} = {event!r}, as against {other!r}."
    yield from column_notes(model.design, (), False)
    if model.separated:
        yield (
            f"The outcomes are separated by {listed(model.separated)}, so the maximum-likelihood "
            "estimate is infinite. This estimate, and the limit on its far side, rest on the "
            "penalty; the data bound only the near side."
        )
