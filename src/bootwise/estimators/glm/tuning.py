"""The tuned constants of the families' default. benchmarks/tuning_glm.py moves each one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    narrowing: float = 0.5  # the share of a shortfall under the working model that is believed
    least_share: float = 0.1  # of 1 − leverage, in undoing what the fit takes from a departure
    row_noise: float = 0.25  # the degrees of freedom that large residuals cost
    model_noise: float = 0.7  # and that the fitted dispersion costs
    least_df: float = 3
    few_events: float = 15  # on fewer, a sandwich is not believed to be under the pooled variance


TUNING = Tuning()
