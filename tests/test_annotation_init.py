"""`annopt annotation init`: what it infers is what the source does, and the rest is marked."""

import json
import shutil
import subprocess

import pytest
import yaml
from commandline import ROOT, annopt, put, succeed

from optimizer.authoring.draft import draft_annotations
from optimizer.authoring.lint import lint_annotations
from optimizer.errors import InputError
from optimizer.library.catalog import load_catalog

WAVES = ROOT / "tests/authoring"
SOURCES = ["waves.c", "waves_more.c"]
CALLER = """\
#include "waves.h"

real chain(int n, real *x, real *y) {
  waves_scale(n, 1.5, x);
  waves_clip(n, x);
  waves_mix(n, 0.25, x, y);
  waves_add(n, y, x);
  waves_shift(n, x);
  waves_fold(n, x);
  waves_square(n, y);
  waves_negate(n, y);
  return waves_energy(n, y);
}

void filter(int n, real *x, real *y) {
  waves_clear(n, y);
  waves_smooth(n, x, y);
  waves_shift(n, y);
  waves_fold(n, y);
}

int copy(const wave *from, wave *to) {
  int status = waves_copy(from, to);
  for (size_t i = 0; i < to->size; i++) to->data[i] *= 3;
  return status;
}

void noisy(int n, real *x) {
  waves_noise(n, x);
  waves_dither(n, x);
}
"""
DRIVER = """\
#include <stdio.h>
#include "waves.h"
real chain(int, real *, real *);
void filter(int, real *, real *), noisy(int, real *);
int copy(const wave *, wave *);
int main(void) {
  static real x[300], y[300];
  for (int n = 0; n < 300; n = 2 * n + 1) {
    for (int i = 0; i < 300; i++) x[i] = (i * 7 % 11 - 5) / 4.0, y[i] = i % 5 / 2.0;
    wave from = {n, x}, to = {n == 7 ? 6 : n, y};
    printf("%.12g\\n", chain(n, x, y));
    for (int i = 0; i < 300; i++) printf("%a %a\\n", x[i], y[i]);
    filter(n, x, y);
    for (int i = 0; i < 300; i++) printf("%a\\n", y[i]);
    noisy(n, x);
    printf("%d\\n", copy(&from, &to));
    for (int i = 0; i < 300; i++) printf("%a\\n", y[i]);
  }
}
"""


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    folder = shutil.copytree(WAVES, tmp_path_factory.mktemp("init") / "waves")
    succeed(folder, "annotation", "init", "waves.h", *SOURCES, "-o", "waves.yaml")
    return folder


def entries(text):
    return {entry["name"]: entry for entry in yaml.safe_load(text)["functions"]}


@pytest.fixture
def draft(tmp_path):
    """Of one routine, `void f(int n, double *x)`."""

    def run(source, *flags, header="void f(int n, double *x);\n"):
        source = source if isinstance(source, bytes) else source.encode()
        paths = put(tmp_path / "f.h", header), put(tmp_path / "f.c", b'#include "f.h"\n' + source)
        return draft_annotations(paths[0], paths[1:], flags)

    return run


def test_the_draft_lints(waves):
    result = lint_annotations([waves / "waves.yaml"])
    assert (result.compared, len(result.faults)) == (14, 8)
    assert all("is unfinished" in fault.cause for fault in result.faults)


def test_checks_become_clauses(waves):
    found = entries((waves / "waves.yaml").read_text())
    assert {name: entry["requires"] for name, entry in found.items() if "requires" in entry} == {
        "waves_scale": ["n >= 0"],
        "waves_clip": ["n == 0 || x != 0"],
        "waves_mix": ["n >= 0", "disjoint(x, y)"],
        "waves_copy": ["to->size == from->size", "from->size <= 1000000"],
    }
    assert [name for name, entry in found.items() if entry.get("summation") == "open"] == ["waves_energy"]


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("waves_noise", "it uses `seed`, a variable that keeps its value"),
        ("waves_dither", "it calls `waves_noise`, which is unfinished"),
        ("waves_print", "it calls `printf`, which does input or output"),
        ("waves_transform", "it is inline assembly"),
        ("waves_run", "it uses the members of `struct waves_plan`, which the header hides"),
        ("waves_invert", "it has an `assert`"),
        ("waves_map", "it calls `f` through a pointer"),
        ("waves_log", "no source defines it"),
    ],
)
def test_a_skeleton_says_why(waves, name, why):
    text = (waves / "waves.yaml").read_text()
    assert entries(text)[name]["unfinished"] is True
    assert f"# Unfinished: {why}" in text.partition(f"- name: {name}\n")[0].rpartition("\n\n")[2]


def test_the_finished_entries_optimize_a_caller_and_the_others_do_not(waves):
    put(waves / "caller.c", CALLER)
    put(waves / "driver.c", DRIVER)
    succeed(waves, "optimize", "caller.c", "--annotations", "waves.yaml", "-o", "fast.c", "--report", "r.json", "--")
    regions = json.loads((waves / "r.json").read_text())["regions"]
    assert {each["function"] for each in regions if each["status"] == "optimized"} == {"chain", "filter", "copy"}
    outputs = []
    for caller in ("caller.c", "fast.c"):
        subprocess.run(["gcc", "-O1", "-o", "run", "driver.c", caller, *SOURCES, "-lm"], cwd=waves, check=True)
        outputs.append(subprocess.run(["./run"], cwd=waves, capture_output=True, check=True).stdout)
    assert outputs[0] == outputs[1]


def test_a_skeleton_that_loses_its_mark_is_refused(tmp_path):
    made = draft_annotations(WAVES / "waves.h", flags=[])
    assert made.finished == ("waves_negate",)
    assert "void waves_map(int n, real x[], real (*f)(real)) {" in made.text
    assert "void waves_clip(int arg1, real *arg2) {" in made.text
    assert "waves_clip" not in load_catalog([put(tmp_path / "a.yaml", made.text)])
    with pytest.raises(InputError, match="the meaning of `waves_scale` is still a skeleton"):
        load_catalog([put(tmp_path / "a.yaml", made.text.replace("    unfinished: true\n", ""))])


def test_no_work_is_overwritten(waves, tmp_path):
    mine = put(tmp_path / "mine.yaml", "# an afternoon's work\n")
    done = annopt(waves, "annotation", "init", "waves.h", "-o", mine)
    assert (done.returncode, mine.read_text()) == (2, "# an afternoon's work\n")
    assert b"the file exists" in done.stderr


@pytest.mark.parametrize(
    ("check", "clauses"),
    [
        ("if (n < 0 || !x) abort();", ["n >= 0", "x != 0"]),
        ('if (!(n > 0 && n % 2 == 0)) { puts("odd"); return; }', ["n > 0", "n % 2 == 0"]),
        ("if (x[0] < 0) exit(1);", ["!(x[0] < 0)"]),
        ("if (n < 0 && x) { errno = EDOM; return; }", ["!(n < 0 && x)"]),
        ("if (n & 1 ? n < 3 : 0) abort();", ["!(n & 1 ? n < 3 : 0)"]),
        ("if (!x) return; assert(*x > 0 || n > 1);", ["!x || *x > 0 || n > 1"]),
        ("if (n < 0) return;", None),
    ],
)
def test_leading_checks(draft, check, clauses):
    includes = "".join(f"#include <{name}.h>\n" for name in ("assert", "errno", "stdio", "stdlib"))
    made = draft(f"{includes}void f(int n, double *x) {{ {check} x[0] = n; }}")
    assert made.finished == ("f",)
    assert entries(made.text)["f"].get("requires") == clauses


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("n++; assert(n > 0);", "it has an `assert`"),
        ("static int calls; x[0] = calls++;", "it uses `calls`"),
        ("if (n) f(n - 1, x);", "calls itself"),
        ("\n#pragma omp for\nfor (int i = 0; i < n; i++) x[i] = 0;", "it has `#pragma omp for`"),
        ("int i = 0;\n#pragma omp parallel for\nfor (i = 0; i < n; i++) x[i] = 0;\n*x = i;", "it reads `i` after"),
        ("static const double w[2] = {1, 2}; const double *p = w; *x = p[n];", "other than by a subscript"),
        ("static const double w[2] = {[1] = 1, [0] = 2}; *x = w[n];", "neither a known number nor a table"),
    ],
)
def test_bodies_that_are_no_meaning(draft, body, why):
    ((name, reason),) = draft(f"#include <assert.h>\nvoid f(int n, double *x) {{ {body} }}").unfinished
    assert (name, why in reason) == ("f", True), reason


def test_the_flags_of_the_build_are_built_in(draft):
    source = "#include <assert.h>\nvoid f(int n, double *x) { for (; n; n--) { assert(x[n]); x[n] *= GAIN; } }"
    file = yaml.safe_load(draft(source, "-DGAIN=2.5", "-DNDEBUG").text)
    assert file["prelude"] == "#define GAIN 2.5\n"
    assert "assert" not in file["functions"][0]["means"]


def test_a_macro_that_the_source_sets_for_the_header_is_expanded(draft, tmp_path):
    header = "#ifndef GAIN\n#define GAIN 1\n#endif\nvoid f(int n, double *x);\n"
    source = '#define GAIN (0.1 + 1e-310 + 0.3f)\n#include "f.h"\nvoid f(int n, double *x) { *x = GAIN; }'
    made = draft_annotations(put(tmp_path / "f.h", header), [put(tmp_path / "f.c", source)], [])
    numbers = entries(made.text)["f"]["means"].partition("= (")[2].partition(")")[0].split(" + ")
    assert [float(each) for each in numbers[:2]] == [0.1, 1e-310]
    assert numbers[2] == "0.300000012F"


def test_only_a_macro_that_no_flag_changes_stays_a_name(draft):
    header = "#ifndef F_H\n#define F_H\n#define ONE 1\n#ifndef STEP\n#define STEP 2\n#endif\nvoid f(int *);\n#endif\n"
    for name, copied in [("ONE", "ONE"), ("STEP", "2")]:
        assert f"*x = {copied};" in draft(f"void f(int *x) {{ *x = {name}; }}", header=header).text


def test_a_source_as_people_save_it(draft):
    clean = "/* Gain */\nvoid f(int n, double *x)\n{\n    // twice\n    x[n] *= 2;\n}\n"
    saved = clean.replace("\n", "\r\n").replace("    ", "\t").encode()
    assert draft(saved).text == draft(clean).text
    assert "// tw\ufffdce" in entries(draft(saved.replace(b"twice", b"tw\xeece")).text)["f"]["means"]


def test_a_header_is_named_as_a_program_includes_it(tmp_path):
    header = put(tmp_path / "include/lib/all.h", '#include "part.h"\n')
    put(tmp_path / "include/lib/part.h", "#include <stdlib.h>\nvoid part(void);\n")
    for flags, folder, name in [([f"-I{tmp_path}/include"], None, "lib/all.h"), ([], tmp_path, "include/lib/all.h")]:
        file = yaml.safe_load(draft_annotations(header, (), flags, folder).text)
        assert (file["headers"], [entry["name"] for entry in file["functions"]]) == ([name], ["part"])


@pytest.mark.parametrize(
    ("header", "source", "message"),
    [
        (None, "", "f.h: error: cannot read"),
        ("#define ONE 1\n", "", "f.h: error: the header declares no function"),
        ("void f(real x);\n", "", "f.h:1:8: error: unknown type name"),
        ("void f(void);\n", "void f(void) {\n  oops\n}", "f.c:2:3: error: use of undeclared"),
    ],
)
def test_bad_input(tmp_path, header, source, message):
    if header:
        put(tmp_path / "f.h", header)
    with pytest.raises(InputError, match=message):
        draft_annotations(tmp_path / "f.h", [put(tmp_path / "f.c", source)], [])
