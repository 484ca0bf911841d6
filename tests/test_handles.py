"""Opaque handles, with a small library that hands over its arrays and aborts if it is asked twice."""

import shutil

import pytest
from commandline import ROOT, put
from sidebyside import Pair, findings

import optimizer
from optimizer.harness.programs import execute

SOURCES = ROOT / "tests/handles"
ANNOTATION = (SOURCES / "bags.yaml").read_text()
PROGRAM = (SOURCES / "program.c").read_text()


def project(folder, name="program.c", annotation=ANNOTATION, program=PROGRAM):
    shutil.copy(SOURCES / "bags.h", folder)
    return put(folder / name, program), {"annotations": [put(folder / "bags.yaml", annotation)]}


@pytest.fixture(scope="module", params=[("program.c", "gcc"), ("program.cpp", "g++")], ids=["c", "c++"])
def pair(request, tmp_path_factory):
    path, options = project(tmp_path_factory.mktemp("bags"), request.param[0])
    build, libraries = (request.param[1], "-O1"), [SOURCES / "bags.c"]
    return Pair.run(path, build=build, planned=True, libraries=libraries, line_directives=True, **options)


@pytest.mark.parametrize("name", ["whole", "early"])
def test_every_exit_gives_the_arrays_back(pair, name):
    assert [each.status for each in pair.of("grow") + pair.of("own::grow")] == ["optimized"]
    assert pair.fast[name] == 1
    assert pair.after[name] == pair.before[name]


@pytest.mark.parametrize("name", ["twice", "packed", "unequal", "closed"])
def test_declining_leaves_the_objects_as_they_were(pair, name):
    assert pair.fast[name] == 0
    assert pair.after[name] == pair.before[name]


def test_another_configuration_switches_the_fast_path_off(pair):
    after = pair.rewrite.path.with_stem("after")
    assert "bag_unpack" in execute(["gcc", "-S", after, "-o", "-"]).stdout
    assert "bag_unpack" not in execute(["gcc", "-S", "-DBAGS_VERSION=2", after, "-o", "-"]).stdout


def test_a_checking_build_needs_arrays_that_stay(tmp_path):
    path, options = project(tmp_path)
    assert "`in_place`" in findings(path, planned=True, shadow=True, **options).findings[0].reason


def test_a_header_may_not_bring_a_name_of_the_program(tmp_path):
    put(tmp_path / "include/inner.h", "extern int most;\n")
    annotation = ANNOTATION.replace("  - name: Bag\n", "  - name: Bag\n    headers: [bags.h, inner.h]\n")
    path, options = project(tmp_path, annotation=annotation)
    reasons = [each.reason for each in findings(path, f"-I{tmp_path / 'include'}", planned=True, **options).findings]
    assert "a `Bag` needs `inner.h`, and `most` is a name both there and here" in reasons


def test_a_function_of_the_same_name_is_not_the_librarys(tmp_path):
    text = "int VecAXPY(double *y, double a, double *x);\nvoid f(double *y, double *x, int n) {\n"
    path = put(tmp_path / "own.c", text + "  for (int k = 0; k < n; k++) VecAXPY(y, k, x);\n}\n")
    assert "has no annotation" in findings(path, planned=True).findings[0].reason


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("return view->values != 0;", "return view->value != 0;", 11, "no member named 'value'"),
        ("view->length, changed)", "view->length, chnged)", 13, "chnged"),
        ("Bag_values(y)[i] +=", "Bag_value(y)[i] +=", 21, "Bag_value"),
        ("name: Channel", "name: Bag", 1, "among the `handles` twice"),
        ("handle >= 0;", "handle >= 0; /* annopt:end */", 14, "cannot hold `annopt:`"),
        ("effects: io", "effects: clock", 32, "`returns` needs `effects: io`"),
    ],
)
def test_a_fault_is_reported_at_its_line(tmp_path, old, new, line, cause):
    path, options = project(tmp_path, annotation=ANNOTATION.replace(old, new))
    try:
        (error,) = optimizer.optimize([path], flags=(), options=optimizer.Options(**options)).errors
    except optimizer.InputError as raised:
        error = raised
    assert (error.path.name, error.line) == ("bags.yaml", line)
    assert cause in error.cause


def test_lint_checks_the_handles_and_the_meanings_that_use_them(tmp_path):
    def faults(annotation):
        _, options = project(tmp_path, annotation=annotation)
        return [
            str(fault).removeprefix(f"{tmp_path}/") for fault in optimizer.lint_annotations(*options.values()).faults
        ]

    assert faults(ANNOTATION) == []
    (fault,) = faults(ANNOTATION.replace("view->length, changed)", "view->length, chnged)"))
    assert fault.startswith("bags.yaml:13:52: error: use of undeclared identifier `chnged`; did you mean `changed`?")
