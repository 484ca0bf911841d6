"""`annopt verify` on generated arguments: it catches planted faults, raises no false alarm, and says what it left."""

import json
import re

import pytest
from commandline import FUSIBLE, ROOT, annopt, put, put_database, snapshot, succeed

from optimizer.harness.case import find_cases

SHAPES = ROOT / "tests/verify"
TWO_LOOPS = """\
void two_steps(int n, const double *x, double *y, double *z)
{
    for (int i = 0; i < n; i++) y[i] += 0.5 * x[i];
    for (int i = 0; i < n; i++) z[i] -= y[i];
}
"""
LIBRARY = "void blend(int n, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += 2 * x[i]; }\n"
CALLER = """\
void blend(int n, const double *x, double *y);

void twice(int n, const double *x, double *y, double *z)
{
    blend(n, x, y);
    blend(n, y, z);
}
"""
ANNOTATION = """\
format: 1
library: blend
functions:
  - name: blend
    means: "void blend(int n, const double *x, double *y) { for (int i = 0; i < %s; i++) y[i] %s 2 * x[i]; }"
"""


def verify(folder, *arguments, status=0):
    """The verdicts by function."""
    done = annopt(folder, "verify", "--report", folder / "report.json", *arguments)
    assert done.returncode == status, (done.stdout + done.stderr).decode()
    report = json.loads((folder / "report.json").read_text())
    (folder / "report.json").unlink()
    assert all(each["reason"] in done.stdout.decode() for each in report["regions"])
    return {each["function"]: each for each in report["regions"]}


def rewritten(folder, name, text, *edits):
    """Optimizes it in place, and then edits the generated code alone."""
    path = put(folder / name, text)
    succeed(folder, "optimize", "--in-place", name)
    output = path.read_text()
    for pattern, replacement in edits:
        blocks = re.split(r"(/\* annopt:begin v1 source.*?annopt:end \*/)", output, flags=re.DOTALL)
        edited = "".join(re.sub(pattern, replacement, each) if at % 2 else each for at, each in enumerate(blocks))
        assert edited != output
        output = edited
    return put(path, output)


def test_a_sound_rewrite_passes_and_no_file_changes(tmp_path):
    put(tmp_path / "step.c", FUSIBLE)
    before = snapshot(tmp_path)
    step = verify(tmp_path, "step.c")["step"]
    assert (step["status"], step["line"]) == ("passed", 5)
    assert step["inputs"] > step["fast"] > step["threaded"] > 0
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    ("bound", "operator"),
    [
        ("n", "-="),
        pytest.param("n", "=", marks=pytest.mark.exhaustive),
        pytest.param("n - 1", "+=", marks=pytest.mark.exhaustive),
    ],
)
def test_a_wrong_annotation_is_caught_with_a_small_call(tmp_path, bound, operator):
    put(tmp_path / "caller.c", CALLER)
    put(tmp_path / "blend.c", LIBRARY)
    put(tmp_path / "blend.yaml", ANNOTATION % (bound, operator))
    twice = verify(tmp_path, "caller.c", "--annotations", "blend.yaml", "--", "blend.c", status=1)["twice"]
    assert (twice["file"], twice["line"], twice["status"]) == ("caller.c", 5, "mismatch")
    assert re.match(r"twice\(n = [12], x = \{-?0\.\d+", twice["call"])


@pytest.mark.exhaustive
def test_a_routine_that_nothing_defines_is_named(tmp_path):
    put(tmp_path / "caller.c", CALLER)
    put(tmp_path / "blend.yaml", ANNOTATION % ("n", "+="))
    twice = verify(tmp_path, "caller.c", "--annotations", "blend.yaml")["twice"]
    assert twice["status"] == "unchecked"
    assert "calls `blend`, which nothing defines" in twice["reason"]


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("pattern", "replacement", "symptom"),
    [
        (r"0\.5\b", "0.5000001", "after the rewrite"),
        (r"return 1;", "if (n == 7 || n > 30) y[n] = 1; return 1;", r"y\[|outside"),
        (r"return 1;", "{ volatile double past = x[n]; } return 1;", "outside"),
        (r"return 1;", "{ volatile int most = 2147483647; most += n; } return 1;", "UBSan at .*k.c.* overflow"),
        (r"return 1;", 'for (;;) __asm__(""); return 1;', "does not end in time"),
        (r"return 1;", "return one;", "does not compile"),
        (r"\(part \+ 1\) / parts", "(part + 1) / parts - (part == 0)", "after the rewrite"),
        (r"if \(.*_start < .*_end.*\) return 0;", "", "after the rewrite"),
    ],
    ids=["constant", "write", "read", "overflow", "hang", "syntax", "threads", "overlap"],
)
def test_a_fault_in_a_fast_path_is_caught(tmp_path, pattern, replacement, symptom):
    text = rewritten(tmp_path, "k.c", TWO_LOOPS, (pattern, replacement)).read_text()
    found = verify(tmp_path, "k.c", status=1)["two_steps"]
    assert text.splitlines()[found["line"] - 1] == TWO_LOOPS.splitlines()[2]
    assert re.search(symptom, found["reason"])


@pytest.mark.exhaustive
def test_a_stale_fast_path_is_caught_and_tolerance_is_heeded(tmp_path):
    path = rewritten(tmp_path, "k.c", TWO_LOOPS)
    put(path, path.read_text().replace("n; i++) y[i] += 0.5 *", "n; i++) y[i] += 0.500001 *"))
    assert verify(tmp_path, "k.c", status=1)["two_steps"]["status"] == "mismatch"
    assert verify(tmp_path, "k.c", "--tolerance", "1e-3")["two_steps"]["status"] == "passed"


@pytest.mark.exhaustive
def test_the_blame_goes_to_the_region_at_fault(tmp_path):
    second = '    puts("");\n    ((void (*volatile)(void))nothing)();\n'
    second += "    for (int i = 0; i < n; i++) y[i] += 0.25 * z[i];\n    for (int i = 0; i < n; i++) z[i] *= y[i];\n}\n"
    text = "#include <stdio.h>\nvoid nothing(void) { getchar(); }\n" + TWO_LOOPS.removesuffix("}\n") + second
    rewritten(tmp_path, "k.c", text, (r"0\.25\b", "0.26"))
    statuses = re.findall(rb"(?m)^k\.c:\d+: (\w+)", annopt(tmp_path, "verify", "k.c").stdout)
    assert statuses == [b"passed", b"mismatch"]


@pytest.mark.exhaustive
@pytest.mark.parametrize(("name", "count"), [("shapes.c", 6), ("shapes.cpp", 3)])
def test_each_kind_of_argument_is_made_and_compared(tmp_path, name, count):
    text = (SHAPES / name).read_text()
    rewritten(tmp_path, name, text)
    sound = [each for function, each in verify(tmp_path, name).items() if "in_" in function]
    assert [each["status"] for each in sound] == ["passed"] * count
    rewritten(tmp_path, name, text, (r'(?m)^\n\s*__asm__.*"memory"\);', r"\g<0> return 1;"))  # They do nothing.
    broken = [each for function, each in verify(tmp_path, name, status=1).items() if "in_" in function]
    assert [each["status"] for each in broken] == ["mismatch"] * count
    assert all(f"{each['function']}(" in each["call"] for each in broken)


@pytest.mark.exhaustive
def test_rounding_that_is_magnified_is_no_mismatch(tmp_path):
    put(tmp_path / "k.c", (SHAPES / "sensitive.c").read_text())
    found = verify(tmp_path, "k.c", "--fp", "reassociate")
    assert {function: each["status"] for function, each in found.items()} == dict.fromkeys(
        ["cancelling", "chaotic", "counting"], "passed"
    )
    assert found["chaotic"]["discarded"]
    assert verify(tmp_path, "k.c", "--fp", "reassociate", "--function", "cancelling", "--tolerance", "0", status=1)


@pytest.mark.exhaustive
def test_what_cannot_be_checked_is_listed_with_the_reason(tmp_path):
    body = TWO_LOOPS.partition("{")[2]
    text = f"""\
#include <stdlib.h>
struct hidden;
void needs_handle(struct hidden *h, int n, const double *x, double *y, double *z) {{ if (!h) abort(); {body}
void never_there(int n, const double *x, double *y, double *z) {{ if (!getenv("NO SUCH NAME")) return; {body}
"""
    put(tmp_path / "k.c", text)
    found = verify(tmp_path, "k.c")
    assert [each["status"] for each in found.values()] == ["unchecked"] * 2
    assert "`h` cannot be made: it is of type `struct hidden *`" in found["needs_handle"]["reason"]
    assert "never reached it" in found["never_there"]["reason"]


@pytest.mark.exhaustive
def test_a_project_with_a_header_and_a_helper_elsewhere(tmp_path):
    put(tmp_path / "include/steps.h", f"#pragma once\nstatic inline {TWO_LOOPS}")
    put(tmp_path / "src/caller.c", f'#include "steps.h"\n{CALLER}')
    put(
        tmp_path / "src/blend.c",
        LIBRARY.replace("2 *", "weights[1] *").replace("void", "extern const double weights[];\nvoid"),
    )
    put(tmp_path / "src/main.c", "const double weights[] = {1, 2};\nvoid lost(void);\nint main(void) { lost(); }\n")
    put_database(tmp_path, "src/caller.c", "src/blend.c", "src/main.c", flags=("-Iinclude", "-Wall", "-Werror", "-MD"))
    before = snapshot(tmp_path)
    assert verify(tmp_path, "-p", ".")["two_steps"]["status"] == "passed"
    assert snapshot(tmp_path) == before

    put(tmp_path / "src/blend.c", LIBRARY)
    succeed(tmp_path, "optimize", "-p", ".", "--in-place")
    succeed(tmp_path, "revert", "src/blend.c")
    put(tmp_path / "src/blend.c", LIBRARY.replace("2 *", "3 *"))
    found = verify(tmp_path, "-p", ".", status=1)
    assert (found["twice"]["status"], found["two_steps"]["status"]) == ("mismatch", "passed")


@pytest.mark.exhaustive
def test_objects_come_from_the_recipes_of_an_annotation(tmp_path):
    put(tmp_path / "ring.h", "typedef struct { int n, seal; double *v; } *Ring;\nvoid ring_scale(Ring r, double a);\n")
    library = "void ring_scale(Ring r, double a) { if (r->seal != 7919) abort();\n"
    library += "  for (int i = 0; i < r->n; i++) r->v[i] *= a; }"
    put(tmp_path / "ring.c", f'#include <stdlib.h>\n#include "ring.h"\n{library}\n')
    put(tmp_path / "k.c", '#include "ring.h"\nvoid both(Ring r, double a) { ring_scale(r, a); ring_scale(r, 3); }\n')
    annotation = """\
format: 1
library: ring
headers: [ring.h]
testing:
  objects:
    - type: Ring
      sizes: [n]
      create: self = malloc(sizeof *self); self->n = n; self->seal = 7919; self->v = ANNOPT_ARRAY(double, n);
functions:
  - name: ring_scale
    means: "void ring_scale(Ring r, double a) { for (int i = 0; i < r->n; i++) r->v[i] %s a; }"
"""
    arguments = ("k.c", "--annotations", "ring.yaml", "--", "ring.c")
    put(tmp_path / "ring.yaml", annotation % "*=")
    assert verify(tmp_path, *arguments)["both"]["status"] == "passed"
    put(tmp_path / "ring.yaml", annotation % "+=")
    assert "both(r = <Ring: n = 1>" in verify(tmp_path, *arguments, status=1)["both"]["call"]


SAMPLE = ("sparse/cg-csr", "sparse/gsl-jacobi", "stencil/jacobi-planes", "traps/strict-c89")


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", SAMPLE)
def test_cases_pass(tmp_path, name):
    (case,) = find_cases(ROOT / ("tests" if name.startswith("traps") else "cases") / name)
    found = verify(tmp_path, case.kernel, *case.options, "--", *case.flags)
    assert {each["status"] for each in found.values()} == {"passed"}
