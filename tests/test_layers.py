"""A package imports only from the layers above it, and only the front end imports a C parser."""

import ast

import pytest
from commandline import ROOT

LAYERS = [
    {"errors"},
    {"files", "yamlfile"},
    {"ir"},
    {"frontend"},
    {"analysis"},
    {"library"},
    {"normalize", "structure"},
    {"components", "recognition"},
    {"planning", "plugin"},
    {"backend"},
    {"cuda", "scope", "shadow"},
    {"options", "pictures", "report"},
    {"misuse", "trees"},
    {"promised"},
    {"rewriter"},
    {"messages"},
    {"pipeline"},
    {"project"},
    {"batch", "inplace"},
    {"checking", "gradients", "kernels", "launcher", "operators"},
    {"harness"},
    {"authoring", "conformance"},
    {"verification"},
    {"tuning"},
    {"workbench"},
    {"__init__"},
    {"gui"},
    {"cli"},
    {"__main__"},
]
RANK = {name: rank for rank, layer in enumerate(LAYERS) for name in sorted(layer)}
DATA = {"annotations", "patterns", "templates"}
PACKAGE = ROOT / "optimizer"
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


def imports(module):
    """The dotted names that a module imports, at any depth, split at the dots."""
    for node in ast.walk(ast.parse((PACKAGE / module).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ["optimizer", *module.parts][: -node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def part(module):
    return module.parts[0].removesuffix(".py")


def test_every_part_has_a_layer():
    assert {part(module) for module in MODULES} - RANK.keys() == set()


@pytest.mark.parametrize("name", RANK)
def test_imports_go_upward(name):
    downward = [
        f"{module} imports {'.'.join(imported)}"
        for module in MODULES
        if part(module) == name
        for imported in imports(module)
        if imported[0] == "optimizer" and not DATA.intersection(imported[1:2])
        # Any other name under `optimizer` is the public API.
        if RANK.get("".join(imported[1:2]), RANK["__init__"]) > RANK[name]
    ]
    assert downward == []


def test_only_the_front_end_imports_a_parser():
    users = {part(module) for module in MODULES for name, *_ in imports(module) if name in ("clang", "pycparser")}
    assert users == {"frontend"}
