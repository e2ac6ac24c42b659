"""Imports run one way, in the order that docs/architecture.md gives."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import bootwise

ROOT = Path(bootwise.__file__).parent
LAYERS = [
    ["errors", "memory"],
    ["arrays", "checks", "display", "wording", "__version__"],
    ["roots"],
    ["engine", "losses"],
    ["data"],
    ["schemes", "theory"],
    ["plots"],
    ["results"],
    ["estimators"],
    ["stats", "variance"],
    ["resampling"],
    ["calls"],
    ["simulation", "report"],
    ["cli"],
    ["__init__", "__main__"],
]


def imports(nodes):
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] == "bootwise":
            yield from (tuple(f"{node.module}.{name.name}".split(".")[1:]) for name in node.names)


TREES = {
    path.relative_to(ROOT).with_suffix("").parts: ast.parse(path.read_text(encoding="utf-8"))
    for path in ROOT.rglob("*.py")
}


def test_a_folder_imports_only_from_the_layers_under_it():
    level = {name: at for at, names in enumerate(LAYERS) for name in names}
    upward = [
        (module, target)
        for module, tree in TREES.items()
        for target in imports(ast.walk(tree))
        if target[0] != module[0] and level[target[0]] >= level[module[0]]
    ]
    assert not upward


def test_no_modules_import_each_other_in_a_circle():
    graph = {
        module: {name if name in TREES else name[:-1] for name in imports(ast.walk(tree))}
        for module, tree in TREES.items()
    }
    assert set(TopologicalSorter(graph).static_order()) >= set(TREES)
