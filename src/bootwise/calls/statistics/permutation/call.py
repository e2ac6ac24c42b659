"""Permutation tests of a statistic between groups, samples or paired columns."""

from dataclasses import replace
from functools import partial
from typing import Any

from bootwise.calls.statistics.pairing import CONTRASTS, position
from bootwise.calls.statistics.permutation.result import PermutationTest
from bootwise.calls.statistics.permutation.runs import Runs
from bootwise.calls.statistics.permutation.stacking import stacked
from bootwise.calls.statistics.reading import read
from bootwise.calls.statistics.statistic import needs_rows, resolve, settled
from bootwise.checks import check_choice, check_count
from bootwise.data.partitions.source import check_in_memory
from bootwise.data.sampling import ROLES
from bootwise.engine.run import RNG, Run
from bootwise.errors import DataError, InputTypeError, argument


def permutation_test(
    data: Any,
    statistic: Any,
    *,
    by: Any = None,
    within: Any = None,
    reference: Any = None,
    contrast: str = "difference",
    studentize: bool | None = None,
    paired: bool | None = None,
    vectorized: bool | None = None,
    cluster: Any = None,
    strata: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    n_resamples: int = 9999,
    rng: RNG = None,
    workers: int | None = None,
    progress: bool | None = None,
    nan_policy: str = "raise",
) -> PermutationTest:
    """Test each group against the ``reference``, by exchanging the two groups' labels.

    Parameters
    ----------
    cluster : clusters change groups whole. In one that spans groups, the groups change places,
        as paired columns do in each row.
    strata : labels are exchanged only within strata
    studentize : whether a difference is divided by its standard error in each permutation, so that
        unequal variances do not break the test. By default it is, unless the statistic is an
        extreme, or a function of your own on over 20,000 units.
    n_resamples : the random permutations to draw. If there are no more in all, each is taken once.

    The other parameters are those of `bootwise.compare`.

    Examples
    --------
    >>> import bootwise as bw
    >>> test = bw.permutation_test([1, 2, 3, 4, 5, 6], "mean", by=list("aaabbb"))
    >>> test.estimate, test.pvalue(alternative="greater")
    (3.0, 0.05)
    """
    run, total = Run.start(rng, workers, progress), check_count("n_resamples", n_resamples)
    check_choice("contrast", contrast, CONTRASTS)
    if studentize not in (None, True, False):
        raise InputTypeError(f"studentize must be True or False, got {studentize!r}")
    check_in_memory(data, "permutation tests")
    roles = dict(zip(ROLES, (by, within, cluster, strata, weights, freq_weights), strict=True))
    statistic = resolve(statistic)
    samples = read(data, statistic, paired, by is None, nan_policy, roles)
    statistic = settled(statistic, samples, run, by is None)
    counts = sum(s.count for s in samples), sum(s.n_dropped for s in samples)
    singly = needs_rows(statistic) or samples[0].cluster is None
    sample = stacked([s.repeated() if singly else s for s in samples], statistic)
    assert sample.by is not None
    levels = list(sample.by.levels)
    if len(levels) < 2:
        rule = f"there is nothing to compare {str(levels[0])!r} with"
        raise DataError(rule, f"pass {argument('by', '')} with two levels or more", option="by")
    tests = Runs(sample, statistic, vectorized, studentize, total, run, *counts)
    base = position(levels, reference, by is None)
    pairs = [(base, other) for other in range(len(levels)) if other != base]
    overall = partial(tests.result, [tuple(range(len(levels)))], None)
    return replace(tests.result(pairs, contrast), n_groups=len(levels), _overall=overall)
