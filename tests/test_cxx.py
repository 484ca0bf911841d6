"""C++ as scientists write it. The kernels are in `cxx/`, each under a comment that says what must become of it."""

import re
from itertools import product

import pytest
from commandline import ROOT, put
from sidebyside import Pair

FLAGS = {"standard": (), "eigen": ("-I/usr/include/eigen3",)}
SANITIZED = ("g++", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
BUILDS = {
    "modelled": (False, SANITIZED),
    "planned": (True, ("g++", "-O1", "-fopenmp")),
    "clang": (True, ("clang-19", "--driver-mode=g++", "-std=c++14", "-Wno-unneeded-internal-declaration")),
}


def expectations(file):
    text = (ROOT / f"tests/cxx/{file}.cpp").read_text()
    return {name: what for what, name in re.findall(r"// ((?:whole|runs|refused).*)\n *\w+ (\w+)\(", text)}


def programs():
    for file, build in [*product(FLAGS, ("modelled", "planned")), ("standard", "clang")]:
        marks = () if (file, build) == ("standard", "modelled") else pytest.mark.exhaustive
        yield pytest.param(file, build, marks=marks)


def check(pair, name, what):
    """`whole` is one region, and after a comma comes a step that the recipes must take. `runs` takes some fast path."""
    pair.check_same(name)
    kind, _, step = what.partition(", ")
    if what.startswith("refused: "):
        pair.check_refused(name, what.removeprefix("refused: "))
    elif pair.planned:
        steps = {each.split()[0] for finding in pair.of(name) for each in finding.steps}
        assert not step or step in steps, f"{name}: {pair.of(name)}"
    elif kind == "whole":
        pair.check_whole(name)
    else:
        assert pair.fast[name], name


@pytest.mark.parametrize(("file", "build"), list(programs()))
def test_kernels(tmp_path, file, build):
    runs = "".join(f'  run("{name}", {name});\n' for name in expectations(file))
    text = f"{(ROOT / f'tests/cxx/{file}.cpp').read_text()}\nint main() {{\n{runs}}}\n"
    planned, command = BUILDS[build]
    pair = Pair.run(put(tmp_path / "a.cpp", text), *FLAGS[file], build=command, planned=planned)
    failures = []
    for name, what in expectations(file).items():
        try:
            check(pair, name, what)
        except AssertionError as failure:
            failures.append(str(failure))
    assert not failures, "\n".join(failures)
