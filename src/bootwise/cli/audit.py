"""``bootwise audit``."""

from dataclasses import replace
from functools import partial
from typing import Annotated

from typer import Argument, Option

import bootwise as bw
from bootwise.checks import check_names
from bootwise.cli.family import FamilyOptions
from bootwise.cli.loss import LossOptions
from bootwise.cli.model import RegressionRoles
from bootwise.cli.options import Contrast, Intervals, Level, RoleOptions, RunOptions, Source
from bootwise.cli.pca import pca as run_pca
from bootwise.cli.regress import regress
from bootwise.cli.statistic import Groupings, SchemeName, StatisticOptions, compare, estimate
from bootwise.errors import OptionError
from bootwise.report.report import Report

_FACTS = (
    "file",
    "n_rows",
    "n_dropped",
    "loss",
    "by",
    *vars(FamilyOptions()),
    *vars(RegressionRoles()),
)


def audit(
    source: Source,
    loss: LossOptions,
    family: FamilyOptions,
    statistic: StatisticOptions,
    roles: RegressionRoles,
    sampling: RunOptions,
    formula: Annotated[
        str | None, Argument(metavar="[FORMULA]", help='Audit this regression, e.g. "y ~ .".')
    ] = None,
    pca: Annotated[bool, Option("--pca", help="Audit a PCA of the columns.")] = False,
    components: Annotated[
        int | None, Option("--components", "-k", metavar="K", help="With --pca: how many.")
    ] = None,
    correlation: Annotated[
        bool, Option("--correlation", help="With --pca: scale columns to unit variance.")
    ] = False,
    exclude: Annotated[
        list[str] | None, Option(metavar="NAME", help="With --pca: leave out. Repeatable.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Take --stat in each group of this column.")
    ] = None,
    contrast: Annotated[
        Contrast | None, Option(help="With --by: audit this comparison of the groups.")
    ] = None,
    reference: Annotated[
        str | None, Option(metavar="GROUP", help="With --by: compare with this group.")
    ] = None,
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable. Default: all that apply.")
    ] = None,
    name: Annotated[
        list[str] | None,
        Option("--name", metavar="NAME", help="Score only this coefficient or row. Repeatable."),
    ] = None,
    level: Level = 0.95,
    datasets: Annotated[
        int | None, Option(min=10, metavar="N", help="Simulated data sets for each method.")
    ] = None,
    scheme: SchemeName = None,
) -> Report:
    """Measure which methods hold their level, on simulated data like the file's.

    Give a FORMULA for a regression, --pca for a PCA, or --stat and --column for a statistic.
    """
    from bootwise.engine.run import Run
    from bootwise.plots.audit import miss_rates
    from bootwise.simulation.audit.findings import SOUND, main_columns

    if family.exp or family.effects:
        raise OptionError(
            "the audit scores the coefficients, so it cannot take --exp or --effects",
            "a ratio's interval misses exactly when its coefficient's does",
        )
    intervals = Intervals(level)
    sampling = replace(sampling, seed=Run.start(sampling.seed).seed)
    plain = replace(sampling, resamples=None)
    design = RoleOptions(**{name: roles.arguments().get(name) for name in vars(RoleOptions())})
    kind = "a regression" if formula else "a PCA" if pca else "a statistic"
    # For each group of options: whether any was given, and the kinds of audit that take them.
    uses = {
        "--loss and its options": (loss != LossOptions(), ["a regression"]),
        "--family and its options": (family != FamilyOptions(), ["a regression"]),
        "--pca, -k, --correlation and --exclude": (
            pca or components is not None or correlation or exclude,
            ["a PCA"],
        ),
        "--stat, --scheme and --by": (
            replace(statistic, column=None) != StatisticOptions()
            or scheme
            or by
            or contrast
            or reference,
            ["a statistic"],
        ),
        "--absorb, --time or a second --cluster": (
            roles.absorb or roles.time or isinstance(design.cluster, list),
            ["a regression"],
        ),
        "--column": (statistic.column, ["a PCA", "a statistic"]),
        "--cluster, --strata and --weights": (
            replace(design, freq_weights=None) != RoleOptions(),
            ["a regression", "a statistic"],
        ),
    }
    for options, (given, kinds) in uses.items():
        if given and kind not in kinds:
            raise OptionError(
                f"the audit of {kind} cannot take {options}", f"they are for {kinds[0]}"
            )
    if formula:
        used = "pairs" if design.strata else "auto"
        first = regress(source, [formula], loss, family, roles, intervals, plain, used)
    elif pca:
        first = run_pca(
            source,
            intervals,
            design,
            plain,
            column=statistic.column,
            exclude=exclude,
            components=components,
            correlation=correlation,
        )
    elif contrast or reference:
        if by is None:
            raise OptionError("--contrast and --reference need --by COLUMN", option="by")
        chosen = contrast or "difference"
        first = compare(
            source, Groupings(by, reference, chosen), statistic, design, intervals, plain, scheme
        )
    else:
        first = estimate(source, statistic, design, intervals, plain, by, scheme)
    result = first.result
    if name and not pca:
        check_names(name, result.names)  # a misspelling should not cost the whole run

    found = bw.audit(
        result,
        methods=method,
        confidence_level=level,
        n_datasets=datasets,
        **sampling.arguments(),
    )
    table = found.summary(name).assign(
        estimate=lambda t: t.miss_rate,
        se=lambda t: t.miss_rate_mc,
        low=lambda t: (t.estimate - 1.96 * t.se).clip(lower=0),
        high=lambda t: (t.estimate + 1.96 * t.se).clip(upper=1),
    )
    scored = name or found.pooled
    facts = {key: first.facts[key] for key in _FACTS if key in first.facts}
    facts["scored"] = ", ".join(scored) if len(scored) <= 3 else f"mean of {len(scored)} components"
    facts |= {"confidence_level": level, "seed": found.seed}
    of_file = [note for note in first.notes if note not in result.notes]
    return Report(
        f"Audit. {first.title}",
        facts,
        table,
        (*of_file, *found.notes(name)),
        {"audit": partial(miss_rates, level=level, sound=SOUND)},
        finding=lambda _: found.notes(name)[0] if found.method in table.index else "",
        json_only=tuple(column for column in table if column not in main_columns(table)),
    )
