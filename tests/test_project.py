"""Helpers in other files, and files that many commands compile."""

import pytest
from commandline import put, succeed
from projects import FILES, MAIN_C, STEP_C, VEC_C, VEC_H, Project, verdicts

import optimizer

SCALE_LOOP = "y->data[i] *= a;"


def vec_c(top="", loop=SCALE_LOOP):
    return VEC_C.replace('"vec.h"\n', f'"vec.h"\n{top}\n').replace(SCALE_LOOP, loop)


def sampled(names, step):
    return [pytest.param(name, marks=pytest.mark.exhaustive if at % step else ()) for at, name in enumerate(names, 2)]


def check_fused(project):
    outcome = project.rewritten()
    ((status, reason),) = verdicts(outcome)
    assert (status, "fuse x2" in reason) == ("optimized", True), reason
    assert project.fast >= 1
    return outcome


def check_refused(project, cause):
    found = verdicts(project.rewritten())
    assert any(status == "skipped" and cause in reason for status, reason in found), found


def test_calls_into_another_file_are_fused(tmp_path):
    outcome = check_fused(project := Project(tmp_path))
    assert project.fast == 1, "the call on overlapping vectors must run the original"
    assert {each.path.name: [path.name for path in each.inlined] for each in outcome.rewrites if each.changed} == {
        "step.c": ["vec.c"]
    }
    assert not any(each.changed for each in project.optimize().rewrites)
    optimizer.revert([tmp_path / "step.c"])
    assert (tmp_path / "step.c").read_text() == STEP_C


def test_files_named_together_need_no_database(tmp_path):
    files = [put(tmp_path / name, text) for name, text in FILES.items()]
    assert verdicts(optimizer.optimize(files[1:3], flags=[]))[0][0] == "optimized"
    assert not optimizer.optimize(files[2:3], flags=[]).rewrites[0].changed


def test_one_file_draws_on_the_whole_database(tmp_path):
    Project(tmp_path)
    diff = succeed(tmp_path, "optimize", "step.c").stdout
    assert diff.count(b"+++ ") == 1
    assert b"annopt_step_1" in diff


FUSED = {
    "private macro": {"vec.c": vec_c("#define TWICE(v) (2 * (v))", "y->data[i] *= TWICE(a);")},
    "one macro with two values": {
        "vec.c": vec_c("#define FACTOR 3", "y->data[i] *= a * FACTOR;"),
        "step.c": "#define FACTOR 5\n" + STEP_C.replace("2.0", "FACTOR"),
    },
    "one static helper's name twice": {
        "vec.c": vec_c("static double f(double v) { return v + 1; }", "y->data[i] *= f(a);"),
        "step.c": "static double f(double v) { return v - 1; }\n" + STEP_C.replace("2.0", "f(3.0)"),
    },
    "one typedef with two types": {
        "vec.c": vec_c("typedef float real;", "y->data[i] *= (real)(a / 3);"),
        "step.c": "typedef double real;\n" + STEP_C.replace("2.0", "(real)0.1"),
    },
    "shared global": {
        "vec.h": VEC_H.replace("typedef", "extern double damping;\ntypedef"),
        "vec.c": vec_c("double damping = 0.75;", "y->data[i] *= a * damping;"),
    },
    "chain through a third file": {
        "vec.c": VEC_C.replace(
            f"for (int i = 0; i < y->n; i++)\n        {SCALE_LOOP}", "scale(y->n, a, y->data);"
        ).replace('"vec.h"', '"vec.h"\nvoid scale(int, double, double *);'),
        "low.c": "void scale(int n, double a, double *p) { while (n-- > 0) *p++ *= a; }\n",
    },
    "C from C++, with its keywords": {
        "vec.c": vec_c(loop="{ double class = a, new = y->data[i]; y->data[i] = class * new; }"),
        "step.c": None,
        "step.cpp": STEP_C.replace("void step", 'extern "C" void step'),
    },
    "CRLF and a BOM": {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()},
}


@pytest.mark.parametrize("name", sampled(FUSED, 3))
def test_a_helper_keeps_its_own_meaning(tmp_path, name):
    check_fused(Project(tmp_path, FUSED[name]))


OTHER_SCALE = '#include "vec.h"\nvoid vec_scale(vec *y, double a) { y->data[0] = a; }\n'
WEAK = "is weak"
REFUSED = {
    "weak": (WEAK, {"vec.c": VEC_C.replace("void vec_scale", "__attribute__((weak)) void vec_scale")}),
    "weak by pragma": (WEAK, {"vec.c": vec_c("#pragma weak vec_scale")}),
    "weak by macro": (
        WEAK,
        {"vec.h": "#define API __attribute__((weak))\n" + VEC_H.replace("void vec_scale", "API void vec_scale")},
    ),
    "overridden": ("defined in both", {"vec.c": vec_c("#pragma weak vec_scale"), "other.c": OTHER_SCALE}),
    "private variable": (
        "`calls`, which cannot be named here",
        {
            "vec.c": vec_c("static double calls;", "y->data[i] *= a + calls;") + "void bump(void) { calls++; }\n",
            "step.c": "double calls = 4;\n" + STEP_C,
        },
    ),
    "private struct": (
        "its guards need `vec.c`, which this file does not include",
        {
            "vec.h": VEC_H.replace("typedef struct { int n; double *data; } vec;", "typedef struct vec vec;"),
            "vec.c": vec_c("struct vec { int n; double *data; };"),
            "main.c": MAIN_C.replace('"vec.h"', '"vec.h"\nstruct vec { int n; double *data; };'),
        },
    ),
}


@pytest.mark.parametrize("name", sampled(REFUSED, 2))
def test_what_may_mean_something_else_stays_a_call(tmp_path, name):
    cause, files = REFUSED[name]
    check_refused(Project(tmp_path, files), cause)


def test_an_interposable_function_stays_a_call(tmp_path):
    check_refused(Project(tmp_path / "pic", flags={"*": ["-fPIC"]}), "-fno-semantic-interposition")
    check_fused(Project(tmp_path / "hidden", flags={"*": ["-fPIC", "-fvisibility=hidden"]}))


def test_flags_that_change_a_meaning_must_agree(tmp_path):
    check_refused(Project(tmp_path, flags={"vec.c": ["-fwrapv"]}), "-fwrapv")


def test_a_helper_built_twice(tmp_path):
    files = {"vec.c": vec_c(loop="y->data[i] *= a * FACTOR;")}
    project = Project(tmp_path / "a", files, flags={"vec.c": ["-DFACTOR=2"]}, also=[("vec.c", ["-DFACTOR=3"])])
    check_refused(project, "built in more than one way")
    check_fused(Project(tmp_path / "b", also=[("vec.c", ["-DUNUSED=3", "-g"])]))


VARIANTS = {"vec.c": vec_c(loop="\n#ifdef SHIFT\ny->data[i] += a;\n#else\ny->data[i] *= a;\n#endif\n")}


def test_another_configuration_of_the_helper_switches_the_fast_path_off(tmp_path):
    expected, _ = Project(tmp_path / "plain", VARIANTS).run("-DSHIFT")
    check_fused(project := Project(tmp_path / "rewritten", VARIANTS))
    assert project.run("-DSHIFT") == (expected, 0)


def test_a_macro_that_only_the_helper_gets_is_not_tested_by_the_caller(tmp_path):
    check_refused(Project(tmp_path, VARIANTS, flags={"vec.c": ["-DSHIFT"]}), "`SHIFT`")


def test_a_file_that_does_not_parse_is_skipped_and_distrusted(tmp_path):
    outcome = Project(tmp_path / "a", {"broken.c": "int f(void) { return missing; }\n"}).optimize()
    assert [error.path.name for error in outcome.errors] == ["broken.c"]
    assert verdicts(outcome)[0][0] == "optimized"
    outcome = Project(tmp_path / "b", {"broken.c": '#include "gone.h"\n' + OTHER_SCALE}).optimize()
    assert "may be defined again in broken.c" in verdicts(outcome)[0][1]


def test_a_changed_helper_renews_the_region(tmp_path):
    check_fused(Project(tmp_path))
    first = (tmp_path / "step.c").read_text()
    changed = {"vec.c": vec_c(loop="y->data[i] -= a;")}
    expected, _ = Project(tmp_path / "plain", changed).run()
    project = Project(tmp_path, changed | {"step.c": first})
    optimizer.save(project.optimize())
    assert project.run() == (expected, 1)

    second = (tmp_path / "step.c").read_text()
    project = Project(
        tmp_path, {"vec.c": vec_c("/* A comment. */", "y->data[i]  -=  a; // Another."), "step.c": second}
    )
    assert not any(each.changed for each in project.optimize().rewrites)


STEP_H = """\
#ifndef STEP_H
#define STEP_H
static inline void blend(int n, real *y, const real *x)
{
    for (int i = 0; i < n; i++) y[i] *= 0.5f;
    for (int i = 0; i < n; i++) y[i] += 2 * x[i];
    for (int i = 0; i < n; i++) y[i] -= x[i];
}
#endif
"""


def with_header(other_real, other_top=""):
    step = '#include "vec.h"\ntypedef double real;\n#include "step.h"\n'
    step += "void (*volatile chosen)(int, real *, const real *) = blend;\n"
    step += "void step(vec *y, const vec *x) { chosen(y->n, y->data, x->data); }\n"
    other = f'{other_top}\ntypedef {other_real} real;\n#include "step.h"\n'
    other += "void (*second)(int, real *, const real *) = blend;\n"
    return {"step.h": STEP_H, "step.c": step, "other.c": other}


@pytest.mark.parametrize("top", ["", "int i_2, i_3;\n#define n_2 +"])
def test_a_header_is_rewritten_once_for_all_who_include_it(tmp_path, top):
    project = Project(tmp_path, with_header("double", top))
    outcome = project.rewritten()
    assert [each.path.name for each in outcome.rewrites if each.changed] == ["step.h"]
    assert [status for status, _ in verdicts(outcome, "blend")] == ["optimized"]
    assert project.fast == 1
    assert not any(each.changed for each in project.optimize().rewrites)


def test_a_header_stays_if_its_includers_disagree(tmp_path):
    outcome = Project(tmp_path, with_header("float")).rewritten()
    assert not any(each.changed for each in outcome.rewrites)
    assert "other.c includes it, and needs other code" in verdicts(outcome, "blend")[0][1]


def test_a_header_and_its_includer_are_both_rewritten(tmp_path):
    files = with_header("double")
    files["step.c"] = files["step.c"].replace("x->data); }", "x->data);\nvec_scale(y, 3);\nvec_axpy(y, 2, x);\n}")
    project = Project(tmp_path, files)
    assert {each.path.name for each in project.rewritten().rewrites if each.changed} == {"step.c", "step.h"}
    assert project.fast == 2
    assert not any(each.changed for each in project.optimize().rewrites)


FIELD_H = """\
#include <vector>
namespace sim {
class Field {
public:
    explicit Field(int n) : values_(n, 1.5) {}
    void scale(double a);
    void scale(int a);
    VIRTUAL void add(double a, const Field &x);
    double last() const { return values_.back(); }
private:
    std::vector<double> values_;
};
void step(Field &y, const Field &x);
}
"""
FIELD_CPP = """\
#include "field.h"
namespace { double half(double v) { return v / 2; } }
void sim::Field::scale(double a) { for (double &v : values_) v *= half(a); }
void sim::Field::scale(int a) { for (double &v : values_) v -= a; }
void sim::Field::add(double a, const Field &x)
{
    for (std::size_t i = 0; i < values_.size(); i++) values_[i] += a * x.values_[i];
}
"""
STEP_CPP = """\
#include "field.h"
void sim::step(Field &y, const Field &x)
{
    y.scale(3.0);
    y.add(2.0, x);
    y.scale(3);
}
"""
MAIN_CPP = """\
#include <cstdio>
#include "field.h"
struct Other : sim::Field {
    using Field::Field;
    void add(double, const Field &) {}
};
int main()
{
    Other x(1000), y(1000);
    sim::step(y, x);
    std::printf("%a\\n", y.last());
}
"""


def with_methods(virtual):
    header = FIELD_H.replace("VIRTUAL", virtual)
    return dict.fromkeys(FILES) | {
        "field.h": header,
        "field.cpp": FIELD_CPP,
        "step.cpp": STEP_CPP,
        "main.cpp": MAIN_CPP,
    }


@pytest.mark.exhaustive
def test_methods_in_another_file(tmp_path):
    check_fused(Project(tmp_path / "plain", with_methods("")))
    project = Project(tmp_path / "virtual", with_methods("virtual"))
    project.rewritten()
    assert project.fast == 0
