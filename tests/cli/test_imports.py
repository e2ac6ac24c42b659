"""A small command is mostly imports, so it loads only the slow libraries that it uses."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

CRIME = str(Path(__file__).parents[2] / "examples" / "uscrime.csv")
FORMULAS = {"formulaic", "scipy.linalg", "scipy.sparse"}  # formulaic loads the other two
SLOW = FORMULAS | {"numba", "llvmlite", "numba.np.arraymath", "chardet", "clevercsv", "joblib"}
SLOW |= {"jinja2", "matplotlib", "rich.console", "pyarrow.dataset", "pyarrow.parquet", "dask"}
SLOW |= {f"scipy.{part}" for part in ("fft", "integrate", "interpolate", "optimize", "stats")}
KERNELS = {"numba", "llvmlite"}
SCRIPT = """
import json, sys
from bootwise.cli import main
assert main() == 0
print(json.dumps(list(sys.modules)))
"""


@cache
def loaded_by_special():
    """What scipy.special brings with it, as it does in older versions."""
    script = "import sys, scipy.special; print(*sys.modules)"
    return SLOW.intersection(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )


@pytest.mark.parametrize(
    ("line", "needed"),
    [
        ("estimate --stat median -c y", set()),
        ("estimate --stat mean -c y", KERNELS),
        ("compare --stat mean -c y --by So", KERNELS),
        ("permutation-test --stat mean -c y --by So", KERNELS),
        ("regress y~Ed+Po1", FORMULAS),
        ("regress y~Ed+Po1|So", FORMULAS | KERNELS),
        ("regress y~Ed+Po1 --loss huber", FORMULAS | KERNELS),
        ("regress So~Ed+Po1 --family binomial", FORMULAS | KERNELS),
    ],
)
def test_a_small_command_loads_only_the_libraries_that_it_needs(line, needed):
    command, *options = line.split()

    def loaded():
        arguments = [sys.executable, "-c", SCRIPT, command, CRIME, *options]
        done = subprocess.run(arguments, check=True, capture_output=True)
        return SLOW.intersection(json.loads(done.stdout.splitlines()[-1]))

    needed = needed | loaded_by_special()
    assert loaded() <= needed or loaded() <= needed  # compiling, on a first run, loads more
