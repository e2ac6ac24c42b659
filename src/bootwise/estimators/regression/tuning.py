"""The tuned constants of regression's default. benchmarks/tuning_regression.py moves each one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    """What holds for every loss comes first, and then what only the robust ones need."""

    # The variance of independent rows
    ridge: float = 0.2  # how strongly the unbiased estimate is held to HC2
    least_share: float = 0.03  # and more strongly at a row with 1 − leverage under this
    hc2_floor: float = 0.5  # the least share of HC2 that it may be
    prior_df: float = 2  # the weight of the working model
    least_df: float = 2.5
    unseen_events: float = 3  # errors from the pooled tail that a contrast's rows may have missed
    least_chance: float = 0.005  # of so low a variance, under which its rows are taken to differ

    # The variance of clusters
    hedge: float = 2.5  # a cluster that holds half a variance may be this much more variable
    most_gain: float = 4  # on what a cluster's residuals show; the rest is borrowed from others
    pooling: float = 0.4  # a cluster borrows this times its share of the variance, in any case

    # The variance of a series; these are moved by benchmarks/coverage_series.py --tune
    cosines: float = 0.4  # this × periods^(2/3) of them are averaged,
    fewest_cosines: int = 7  # or this many
    slow: int = 5  # the working model is fitted to this times as many
    longest: float = 0.3  # its longest memory, as a share of the series
    lasting: float = 0.4  # the share of the variance that lasts, in the models that have noise
    tilt: float = 0.55  # the prior goes as memory^−tilt without noise, and memory^tilt with it
    model_df: float = 1.5  # the weight of the working model
    rise: float = 1.5  # on the slope of squared residuals in b², which the fit flattens
    level_prior: float = 10  # the weight of equal variances against that slope, in periods

    # The scale model
    cap: float = 2.7  # on squared standardised errors: about their 90% point
    false_alarms: float = 0.1  # the chance that equal variances are given a feature

    # Curvature
    window: float = 1.3  # a kink is smoothed over this × n^(2/3) residuals,
    window_per_coefficient: float = 0.3  # and this × p more
    most_weight: float = 20  # of a row in the equivalent least squares, over the usual one
    repeats: float = 0.25  # responses near a fit are discrete if two are equal with this chance

    # Pulled refits
    reliance: float = 0.75  # their greatest share of a variance
    most_ratio: float = 0.14  # the p/n at which they have none
    secant_rows: float = 10  # a contrast that rests on so many rows halves that share
    pull: float = 2  # in standard deviations of the score
    most_pull: float = 0.7  # on one row, as a share of the largest score
    roughness: float = 0.7  # at a kink they overstate a variance by this × p/√n

    # Breakdown
    gross: float = 2.5  # a residual or move, in the row's usual leave-one-out errors
    high_leverage: float = 0.6  # a row is left out in a refit past this leverage,
    above_average: float = 0.1  # if that is this far above p/n
    flat: float = 0.01  # it lies among gross errors alone if they hold all but this of 1 − leverage

    # Bias
    model_error: float = 0.3  # the share of the bias by which it may be wrong
    prior_tail: float = 0.2  # the prior standard deviation of Tukey's h
    scale_share: float = 0.2  # the noise in predictions at which the law alone gives Huber's scale


TUNING = Tuning()
