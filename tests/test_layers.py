"""A part imports only those above it on the architecture page, and only the front end imports a C parser."""

import ast
import re
from functools import cache

import pytest
from commandline import ROOT

TABLE = (ROOT / "docs/architecture.md").read_text().partition("## The parts")[2]
RANK = {name: rank for rank, name in enumerate(re.findall(r"(?m)^\| `(\w+)(?:\.py)?` \|", TABLE))}
DATA = {"annotations", "patterns", "templates"}
PACKAGE = ROOT / "optimizer"
MODULES = sorted(path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py"))


@cache
def imports(module):
    """The dotted names that a module imports, at any depth, split at the dots."""
    found = []
    for node in ast.walk(ast.parse((PACKAGE / module).read_text())):
        if isinstance(node, ast.Import):
            found += (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = ["optimizer", *module.parts][: -node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            found += ([*base, alias.name] for alias in node.names)
    return found


def part(module):
    return module.parts[0].removesuffix(".py")


def test_the_page_lists_exactly_the_parts():
    assert set(map(part, MODULES)) == RANK.keys()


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
