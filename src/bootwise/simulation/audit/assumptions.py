"""What a regression's world takes to be true, in words."""

import numpy as np

from bootwise.data.sampling import Sampling
from bootwise.estimators.regression.model import Model
from bootwise.simulation.audit.dependence import Dependence
from bootwise.simulation.audit.errors import ErrorModel
from bootwise.simulation.audit.ties import TiedResponse


def assumptions(model: Model, law: ErrorModel | TiedResponse, has_ties: bool) -> tuple[str, ...]:
    errors = law.errors if isinstance(law, TiedResponse) else law
    noun, shape = "errors", _shape(model, errors)
    mean = "The linear model is true, and the design is fixed as it is."
    if isinstance(law, TiedResponse):
        mean = (
            "The design is fixed as it is, and the truth is the fit to unlimited responses on it."
        )
        ties = (
            f"The response keeps its ties: it has {len(law.margin.values)} values, and "
            f"{law.margin.counts.max():,} of the {model.design.n:,} rows share the commonest."
        )
        if law.probit:
            noun, shape = "latent errors", f"{ties} It follows an ordered probit in the predictors."
            if law.hurdle is not None:
                shape += " Whether a row has the lowest value follows a probit of its own."
        else:
            shape = f"{ties} It is the fit plus an error, rounded. {shape}"
        if not law.converged:
            shape += " That fit stopped at its cap, so it does not quite match the data's trends."
    elif has_ties:
        shape += " The response's ties are not kept, since effects are absorbed."
    spread = f"The {noun} have equal variances, as no pattern stood out."
    if errors.drivers:
        spread = (
            f"The {noun}' standard deviation depends on {', '.join(errors.drivers)}, and varies "
            f"{errors.scales.max() / errors.scales.min():.1f}-fold over the rows."
        )
    return mean, shape, spread, dependence_in_words(model.sampling, errors.dependence, noun)


def dependence_in_words(rows: Sampling, dependence: Dependence | None, noun: str) -> str:
    if rows.time:
        text = f"The {noun} are stationary over the {rows.time.count} periods, but for any trends."
    elif rows.second_cluster:
        text = f"Rows are independent unless they share a {' or a '.join(rows.clusterings)}."
    elif rows.cluster:
        text = f"The {rows.cluster.count} clusters are independent."
    else:
        return "The rows are independent."
    shares = dependence.shares if dependence else {}
    parts = [f"{share:.0%} is {label}" for label, share in shares.items() if share >= 0.005]
    if not parts:
        return f"{text} No dependence stood out."
    return f"{text} Of the variance that the fit leaves in the {noun}, {'; '.join(parts)}."


def _shape(model: Model, errors: ErrorModel) -> str:
    if model.tied or model.scale == 0:
        return "The errors are the residuals themselves, with their ties."
    if errors.is_normal:
        return "The errors are normal."
    low, middle, high, first, third = np.quantile(errors.quantiles, [0.025, 0.5, 0.975, 0.25, 0.75])
    return (
        "The errors share one shape, recovered from the leave-one-out errors. Its tails reach "
        f"{(middle - low) / (third - first):.1f} interquartile ranges below the median and "
        f"{(high - middle) / (third - first):.1f} above at 2.5% (normal: 1.5)."
    )
