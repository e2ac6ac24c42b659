"""The manual builds, and its examples run.

Each page runs top to bottom in a scratch folder that holds a copy of examples/: its Python blocks
in one namespace, and the lines of its shell blocks that call ``bootwise``. A block that follows the
comment ``<!-- not run -->`` is skipped.
"""

import doctest
import importlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import bootwise
from bootwise.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^(<!-- not run -->\s*)?```(\w*)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^(?:\$ )?((?:[^#\n]*\| *)?bootwise .*)", re.M)
PACKAGE = Path(bootwise.__file__).parent


def examples(page):
    """(language, source) of each example. Python is padded, so that tracebacks give page lines."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        skipped, language, source = block.groups()
        if language == "python" and not skipped:
            yield "python", "\n" * text.count("\n", 0, block.start(3)) + source
        elif language in ("sh", "bash", "shell", "console") and not skipped:
            yield from (("sh", line) for line in COMMAND.findall(source.replace("\\\n", " ")))


def run_shell(line):
    words = shlex.split(line, comments=True)
    if words[0] == "bootwise" and not {"|", ">", "<", "&&"} & set(words):
        return main(words[1:])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    shell = ["bash", "-o", "pipefail", "-c", line]
    return subprocess.run(shell, env=os.environ | {"PATH": path}).returncode


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(examples(p))], ids=lambda p: str(p.relative_to(ROOT))
)
def test_examples_run(page):
    namespace = {"__name__": "__main__"}
    for language, source in examples(page):
        if language == "python":
            exec(compile(source, str(page), "exec"), namespace)
        else:
            assert run_shell(source) == 0, source


def test_commands_beside_the_data_run():
    lines = re.findall(r"`(bootwise .*?)`", (ROOT / "examples/README.md").read_text("utf-8"))
    assert [run_shell(line) for line in lines] == [0, 0, 0]


@pytest.mark.parametrize(
    "name",
    [
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
        for path in sorted(PACKAGE.rglob("*.py"))
        if ">>> " in path.read_text(encoding="utf-8")
    ],
)
def test_docstring_examples(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert attempted
    assert not failed


def test_manual_builds(tmp_path):
    build = ["mkdocs", "build", "--strict", "-f", ROOT / "mkdocs.yml", "-d", tmp_path / "site"]
    done = subprocess.run([sys.executable, "-m", *build], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "n_datasets" in (tmp_path / "site/api/index.html").read_text(encoding="utf-8")
