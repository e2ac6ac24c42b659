"""Audits of one textbook method, beside that method's loop run on as many data sets."""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

import bootwise as bw

from . import pca, regression, statistics
from .job import Job, flags

RESAMPLES = 199


def _audited(analyse, method, datasets):
    return bw.audit(analyse(), methods=method, n_datasets=datasets, n_resamples=RESAMPLES)


def audited(job, method):
    """On 200 data sets, or on 10 if the loop would take over ten seconds for those."""
    datasets = 200 if job.loop < 0.05 else 10
    effort = flags(method=method, datasets=datasets, resamples=RESAMPLES)
    return replace(
        job,
        name=f"{job.name}, {method}",
        arrays=partial(_audited, job.arrays, method, datasets),
        frame=partial(_audited, job.frame, method, datasets),
        command=["audit", *job.command, *effort],
        loop=datasets * job.loop,
    )


def audit():
    for name, design, n in product(
        ("mean", "median", "pearson"), statistics.DESIGNS, (80, 500, 5000)
    ):
        call, roles = partial(bw.bootstrap, statistic=name), statistics.role(design)
        rival = statistics.loop(name, n, None, design, RESAMPLES)
        job = statistics.job(f"{name}, {design}", call, name, n, roles, ["estimate"], rival)
        yield audited(replace(job, command=job.command[1:]), "percentile")
    for (n, p), loss, method in product(
        ((60, 4), (600, 20), (6000, 20)), ("squared", "huber", "l1"), ("residual", "pairs")
    ):
        data, call = regression.table(n, p).drop(columns="cluster"), partial(bw.regress, loss=loss)
        arrays = partial(call, data.iloc[:, :-1].to_numpy(), data.y.to_numpy())
        rival = regression.loop(n, p, loss, method, RESAMPLES)
        frame, command = partial(call, "y ~ .", data), ["y ~ .", *flags(loss=loss)]
        yield audited(Job(f"{loss}, p = {p}", data, arrays, frame, command, rival), method)
    for n, p in pca.SHAPES[:3]:
        data, call = pca.table(n, p), partial(bw.pca, n_components=2)
        X = np.ascontiguousarray(data)
        calls, rival = (partial(call, X), partial(call, data)), pca.loop(X, "bootstrap", RESAMPLES)
        yield audited(Job(f"PCA, p = {p}", data, *calls, ["--pca", "-k2"], rival), "bootstrap")
