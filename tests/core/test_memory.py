"""Size is judged against the memory that the process can really get."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import bootwise as bw
from bootwise.checks import check_size
from bootwise.errors import SizeError
from bootwise.memory import left_by_cgroups

GIB = 2**30
UNDER_A_CAP = """
import resource, sys
import numpy as np
from bootwise.checks import check_size
from bootwise.errors import SizeError

def fits(gib):
    try:
        check_size("this", gib * 2**27, "")
    except SizeError:
        return False
    return True

import psutil
kind, used = getattr(resource, sys.argv[1]), getattr(psutil.Process().memory_info(), sys.argv[2])
resource.setrlimit(kind, (used + 2**30, resource.getrlimit(kind)[1]))
assert fits(0.5) and not fits(1.1)
held = np.empty(2**26)
assert fits(0.1) and not fits(0.5)
"""


def test_a_refusal_gives_what_is_needed_and_what_there_is(monkeypatch):
    monkeypatch.setattr("bootwise.checks.available_bytes", lambda: 40 * GIB)
    check_size("this", 39 * GIB / 8, "use less")
    with pytest.raises(
        SizeError, match=r"need 41.00 GiB.* 40.00 GiB of available memory; use less"
    ):
        check_size("this", 41 * GIB / 8, "use less")


def test_a_small_job_asks_the_system_nothing(monkeypatch):
    monkeypatch.setattr("bootwise.checks.available_bytes", pytest.fail)
    assert check_size("this", 10**6, "") is None


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")
@pytest.mark.parametrize("limit", [("RLIMIT_AS", "vms"), ("RLIMIT_DATA", "data")])
def test_a_ulimit_counts_less_what_is_in_use(limit):
    subprocess.run([sys.executable, "-c", UNDER_A_CAP, *limit], check=True)


@pytest.mark.parametrize(
    ("groups", "files", "left"),
    [
        (
            "0::/jobs/mine",
            {
                "jobs/mine/memory.max": "max\n",
                "jobs/memory.max": "1000\n",
                "jobs/memory.current": "700\n",
                "jobs/memory.stat": "anon 400\ninactive_file 200\nactive_file 100\n",
            },
            [600],
        ),
        (
            "5:cpu:/other\n4:memory:/docker/outside\n0::/",
            {
                "memory/memory.limit_in_bytes": "1000\n",
                "memory/memory.usage_in_bytes": "700\n",
                "memory/memory.stat": "inactive_file 1\ntotal_inactive_file 200\n",
            },
            [500],
        ),
        ("0::/", {}, []),
    ],
)
def test_control_groups_of_both_versions(tmp_path, groups, files, left):
    placed = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (placed | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(left_by_cgroups(tmp_path)) == left


@pytest.mark.parametrize("shape", [(200_000, 2), (20_000, 30), (900, 400)])
@pytest.mark.parametrize(
    "call",
    [
        lambda X: bw.regress(X[:, 1:], X[:, 0]),
        lambda X: bw.regress(X[:, 1:], X[:, 0], loss="huber", cluster=np.arange(len(X)) // 5),
        lambda X: bw.pca(X, n_components=1, n_resamples=9, rng=0, workers=1),
        lambda X: bw.bootstrap(X, "var", n_resamples=9, rng=0, workers=1),
    ],
    ids=["squared", "huber", "pca", "bootstrap"],
)
def test_a_job_is_refused_well_under_its_peak_and_runs_with_twice_it(call, shape, monkeypatch):
    X = np.random.default_rng(0).normal(size=shape)
    call(X[:200, :3])  # imports and compiles
    monkeypatch.setattr("bootwise.checks._SMALL_BYTES", 0)
    tracemalloc.start()
    try:
        call(X)
        peak = tracemalloc.get_traced_memory()[1]

        def allow(total):
            monkeypatch.setattr(
                "bootwise.checks.available_bytes",
                lambda: total - tracemalloc.get_traced_memory()[0],
            )

        allow(0.8 * peak)
        with pytest.raises(SizeError):
            call(X)
        allow(2 * peak)
        call(X)
    finally:
        tracemalloc.stop()
