"""C++ as scientists write it. The kernels are in `cxx/`, each under a comment that says what must become of it."""

import re
from functools import cache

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


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    @cache
    def run(file, build):
        runs = "".join(f'  run("{name}", {name});\n' for name in expectations(file))
        text = f"{(ROOT / f'tests/cxx/{file}.cpp').read_text()}\nint main() {{\n{runs}}}\n"
        path = put(tmp_path_factory.mktemp(file) / "a.cpp", text)
        planned, command = BUILDS[build]
        return Pair.run(path, *FLAGS[file], build=command, planned=planned)

    return run


def kernels():
    for file in FLAGS:
        for build in BUILDS:
            marks = () if (file, build) == ("standard", "modelled") else pytest.mark.exhaustive
            for name, what in expectations(file).items():
                yield pytest.param(file, build, name, what, id=f"{file}-{build}-{name}", marks=marks)


@pytest.mark.parametrize(("file", "build", "name", "what"), list(kernels()))
def test_kernel(programs, file, build, name, what):
    """`whole` is one region, and after a comma comes a step that the recipes must take. `runs` takes some fast path."""
    pair = programs(file, build)
    pair.check_same(name)
    kind, _, step = what.partition(", ")
    if what.startswith("refused: "):
        pair.check_refused(name, what.removeprefix("refused: "))
    elif build != "modelled":
        assert not step or any(each.split()[0] == step for finding in pair.of(name) for each in finding.steps)
    elif kind == "whole":
        pair.check_whole(name)
    else:
        assert pair.fast[name]
