import json
import shlex
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from bootwise.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds the example files."""
    shutil.copytree(Path(__file__).parents[2] / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(line):
        status = main(shlex.split(line))
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err)

    return run


@pytest.fixture
def run_json(run):
    def run_json(line):
        done = run(f"{line} --seed 3 --format json")
        assert done.status == 0, done.err
        return json.loads(done.out, parse_constant=pytest.fail)

    return run_json
