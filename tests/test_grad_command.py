"""`annopt grad` as a user runs it: its options, its refusals, and what its output does when it has no gradient."""

import math
import re
import subprocess

import numpy as np
import pytest
from commandline import annopt, put, put_database, succeed
from differences import WARNINGS, differentiated

import optimizer
from optimizer.harness.programs import execute
from optimizer.library.catalog import load_catalog

slow = pytest.mark.exhaustive

HEADER = """\
#define SCALE 2
typedef double real;
typedef struct { real x, y; int kind; } point;
struct model { int n; real stiffness; const point *points; };
extern real gain;
real stretch(real a, real b);
"""
SOURCE = """\
#include <assert.h>
#include <stdlib.h>
#include "model.h"

real gain = 3;

real energy(const struct model *m, int steps)
{
    static const real weights[] = {1, 2};
    real *u = calloc(m->n + 1, sizeof *u), sum = 0;
    assert(steps < 100);
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < m->n; i++)
            u[i] = m->points[i].x + u[i] * u[i] * m->points[i].y;
    for (int i = 0; i < m->n; i++)
        sum += SCALE * gain * weights[i % 2] * m->stiffness * stretch(u[i], 1);
    free(u);
    return sum;
}
"""
HELPER = '#include "model.h"\nreal stretch(real a, real b) { return (a - b) * (a - b); }\n'
MAIN = """\
#include <math.h>
#include <stdlib.h>
#include "model.h"

real energy(const struct model *m, int steps);
real energy_grad(const struct model *m, int steps, real *x_grad, real *stiffness_grad);

int main(int count, char **words)
{
    point points[3] = {{0.1, 0.2, 0}, {0.3, -0.4, 0}, {-0.5, 0.6, 0}};
    struct model m = {3, 0.5, points};
    real by_x[3], by_stiffness, value = energy_grad(&m, atoi(words[count - 1]), by_x, &by_stiffness);
    int wrong = fabs(value - energy(&m, 9)) > 1e-12 || fabs(by_stiffness - 2 * value) > 1e-12;
    for (int i = 0; i < 3; i++) {
        points[i].x += 1e-7;
        wrong |= fabs((energy(&m, 9) - value) / 1e-7 - by_x[i]) > 1e-4;
        points[i].x -= 1e-7;
    }
    return wrong;
}
"""
REFUSED = """\
#include <math.h>
#include <stdlib.h>
double unknown(double);
static int order = 3;
double calls(int n, const double *x) {
    return unknown(x[0]) * n;
}
double recurs(int n, const double *x) {
    return n ? x[0] * recurs(n - 1, x + 1) : 1;
}
double gamma_of(int n, const double *x, const double *idle) {
    return tgamma(x[0]) * n;
}
double hidden(const double *x) { return x[0] * order; }
double chases(int n, int *next, const double *x) {
    for (int i = 0; i < n; i++) next[i] = next[next[i]];
    return x[next[0]];
}
void counts(int *n, double x) { *n += x > 0; }
"""


def test_a_project_with_types_and_a_helper_of_its_own(tmp_path):
    for name, text in {"include/model.h": HEADER, "energy.c": SOURCE, "stretch.c": HELPER, "main.c": MAIN}.items():
        put(tmp_path / name, text)
    put_database(tmp_path, "energy.c", "stretch.c", flags=("-Iinclude",))
    words = ("energy.c", "--function", "energy", "--wrt", "m->points.x", "--wrt", "m.stiffness", "-p", ".")
    done = succeed(tmp_path, "grad", *words, "--memory", "100", "-o", "gradient.c")
    assert b"m_points_x_grad, elements written: m->n\n" in done.stderr
    checked = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    execute(["clang-19", "-std=c11", "-fsyntax-only", *WARNINGS, "gradient.c"], tmp_path)
    execute(["gcc", "-std=c99", "-c", *checked, *WARNINGS, "gradient.c"], tmp_path)
    execute(["gcc", *checked, "-Iinclude", "main.c", "energy.c", "stretch.c", "gradient.o", "-lm"], tmp_path)
    execute([tmp_path / "a.out", "9"])
    failed = subprocess.run([tmp_path / "a.out", "100"], capture_output=True, text=True, check=False)
    assert failed.returncode
    assert failed.stderr.startswith("energy_grad: ")


@pytest.mark.parametrize(
    ("function", "wrt", "line", "cause"),
    [
        ("calls", "x", 6, "it calls `unknown`, which has no annotation"),
        ("recurs", "x", 9, "`recurs` calls itself"),
        ("gamma_of", "x", 12, "the annotation of `tgamma` has no `derivatives`"),
        ("gamma_of", "n", 11, "--wrt names `n`, through which it uses no real numbers"),
        ("gamma_of", "idel", 11, "did you mean `idle`?"),
        ("gamma_of", "idle", 11, "give its length with --length idle=LENGTH"),
        ("gamma_of", "x,x", 11, "an argument is named twice"),
        ("hidden", "x", 4, "it uses `order`, which is `static`"),
        ("chases", "x", 17, "give it with --length x=LENGTH"),
        ("counts", "x", 19, "it returns no real number"),
        ("call", "x", 0, "did you mean `calls`?"),
    ],
)
def test_what_cannot_be_differentiated_is_named(tmp_path, function, wrt, line, cause):
    with pytest.raises(optimizer.InputError, match=re.escape(cause)) as raised:
        optimizer.generate_gradient(put(tmp_path / "a.c", REFUSED), function, wrt.split(","))
    assert (raised.value.path.name, raised.value.line) == ("a.c", line)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--wrt", "x", "--", "-DUNUSED"), b"a.c:6: error: `calls` cannot be differentiated"),
        (("--wrt", "x,"), b"--wrt takes the names of parameters"),
        (("--wrt", "x", "--memory", "lots"), b"--memory takes a number of bytes"),
        (("--wrt", "x", "--length", "x"), b"--length takes ARG=LENGTH"),
        (("--wrt", "x", "-o", "a.c"), b"-o would overwrite the source"),
    ],
)
def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, words, message):
    put(tmp_path / "a.c", REFUSED)
    done = annopt(tmp_path, "grad", "a.c", "--function", "calls", "-o", "out.c", *words)
    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "out.c").exists()


CXX = """\
#include <algorithm>
#include <cmath>
#include <vector>
using real = double;
constexpr int weight = 3;
template <class T> T square(T v) { return v * v; }
extern "C" real kept(std::size_t n, bool rectified, const real *x) {
    std::vector<real> t(n);
    auto at = [&](std::size_t i) { return rectified ? std::max(x[i], 0.0) : x[i]; };
    for (std::size_t i = 0; i < n; ++i) t[i] = std::sin(at(i));
    real sum = 0;
    for (std::size_t i = 0; i + 1 < n; ++i) sum += weight * square(t[i + 1] - t[i]);
    return sum;
}
"""


@slow
def test_a_function_in_cxx(tmp_path):
    pair = differentiated(put(tmp_path / "a.cpp", CXX), "kept", "x", libraries=["-lstdc++"])
    assert pair.made.prototype == "double kept_grad(unsigned long n, bool rectified, const double *x, double *x_grad)"
    for rectified in (0, 1):
        pair.check(n=6, rectified=rectified, x=np.linspace(-1, 1, 6))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("double f(const double &x) { return x; }", "which `x` is not"),
        ("double f(double x) { return x; } float f(float x) { return x; }", "it is overloaded"),
        ("struct s { double f(double x) { return x; } };", "or a member"),
        ("extern double gain; double f(double x) { return gain * x; }", "would need `gain`"),
    ],
)
def test_what_c_cannot_take_from_cxx_is_named(tmp_path, source, cause):
    with pytest.raises(optimizer.InputError, match=cause):
        optimizer.generate_gradient(put(tmp_path / "a.cpp", source), "f", ["x"])


def test_given_lengths(tmp_path):
    pair = differentiated(
        put(tmp_path / "a.c", REFUSED.replace("unknown(x", "sin(x")), "chases", "x", lengths={"x": "n + 1", "next": "n"}
    )
    assert pair.made.lengths == (("x_grad", "n + 1"),)
    pair.check(n=3, next=np.array([1, 2, 0], np.int32), x=np.arange(4.0))


def test_overlaps_and_broken_preconditions_are_reported(tmp_path):
    source = """\
#include <cblas.h>
double product(int n, int lda, const double *A, const double *x, double *y) {
    cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, A, lda, x, 1, 0, y, 1);
    return cblas_ddot(n, y, 1, y, 1);
}"""
    pair = differentiated(put(tmp_path / "a.c", source), "product", "x", libraries=["-lopenblas"])
    matrix, x, y, output = np.ones(9), np.ones(4), np.ones(3), np.ones(3)
    assert pair.call("product_grad", (3, 3, matrix, matrix, y, output)) == 27
    for lda, own_y, own_output in ((2, y, output), (3, x[1:], output), (3, y, x), (3, y, y)):
        assert math.isnan(pair.call("product_grad", (3, lda, matrix, x, own_y, own_output)))


def test_a_routine_of_the_user(tmp_path):
    source = "double softplus(double);\ndouble f(double a, double b) { return softplus(a * b); }\n"
    put(tmp_path / "soft.c", "#include <math.h>\ndouble softplus(double x) { return log1p(exp(x)); }\n")
    entry = '{name: softplus, effects: pure, derivatives: ["1 / (1 + exp(-x))"]}'
    options = optimizer.Options(
        annotations=[put(tmp_path / "soft.yaml", f"format: 1\nlibrary: soft\nfunctions: [{entry}]")]
    )
    differentiated(put(tmp_path / "a.c", source), "f", "a,b", options=options, libraries=[tmp_path / "soft.c"]).check(
        a=0.3, b=-1.2
    )


@slow
@pytest.mark.parametrize(
    ("real", "suffix", "step", "tolerance"), [(np.float64, "", 1e-6, 1e-7), (np.float32, "f", 3e-3, 2e-3)]
)
def test_the_derivatives_of_libm(tmp_path, real, suffix, step, tolerance):
    catalog, type_ = load_catalog([]), "float" if suffix else "double"
    own = (catalog[name][0] for name in sorted(catalog) if catalog[name][0].library.name == "libm")
    calls = []
    for routine in (each for each in own if each.entry.derivatives and each.values["f"] == suffix):
        count, first = len(routine.entry.derivatives), len(calls) * 3
        arguments = [f"x[{first}]{' + 1' * routine.name.startswith('acosh')}", f"x[{first + 1}]", f"x[{first + 2}]"]
        arguments[1] = "2" if routine.name.startswith(("ldexp", "scalbn")) else arguments[1]
        calls.append(f"y[{len(calls)}] = {routine.name}({', '.join(arguments[:count])});")
    assert len(calls) > 45
    source = (
        f"#include <math.h>\nvoid f(const {type_} x[{len(calls) * 3}], {type_} *y) {{\n" + "\n".join(calls) + "\n}\n"
    )
    pair = differentiated(put(tmp_path / "a.c", source), "f", "x")
    pair.check(
        x=np.tile([0.7, 0.3, 0.4], len(calls)).astype(real),
        y=np.zeros(len(calls), real),
        step=step,
        tolerance=tolerance,
    )
