"""The rewritten text: its markers, its warnings, and the code that is easiest to get wrong."""

import re
import subprocess

import pytest
from commandline import FUSIBLE, annopt, put, succeed
from comparison import Comparer
from generated import written

import optimizer
from optimizer.backend import markers
from optimizer.harness.programs import execute

BOM = b"\xef\xbb\xbf"
NO_STEP = "format: 1\nsteps: []\n"
OVER_I, OVER_J = "for (int i = 0; i < n; i++)", "for (int j = 0; j < n; j++)"

SPELLINGS = {
    "plain": FUSIBLE,
    "crlf": FUSIBLE.replace(b"\n", b"\r\n"),
    "bom": BOM + FUSIBLE,
    "bom-crlf-comment": (BOM + b"/* A step. */\n" + FUSIBLE).replace(b"\n", b"\r\n"),
    "no-final-newline": FUSIBLE.rstrip(),
    "latin-1": FUSIBLE.replace(b"y, 1);\n", b"y, 1); // \xb5\n"),
    "one-line": FUSIBLE.replace(b"\n    ", b" ").replace(b"\n{", b" {").replace(b";\n}", b"; }"),
    "marker-in-a-string": FUSIBLE + b'const char *text = "/* annopt:begin v1 */";\n',
}


def rewritten(path, *flags, **options):
    outcome = optimizer.optimize([path], flags=flags, options=optimizer.Options(**options))
    assert not outcome.errors, "\n".join(map(str, outcome.errors))
    return outcome.rewrites[0]


@pytest.mark.parametrize("text", SPELLINGS.values(), ids=SPELLINGS)
def test_a_second_run_changes_nothing_and_revert_is_exact(tmp_path, text):
    path = put(tmp_path / "a.c", text)
    output = rewritten(path).output
    assert output != text
    assert output.count(BOM) == output.startswith(BOM) == text.startswith(BOM)
    assert output.count(b"\r\n") == (output.count(b"\n") if b"\r" in text else 0)
    execute(["gcc", "-fsyntax-only", "-fopenmp", put(path, output)])
    assert not rewritten(path).changed
    assert markers.revert(output, path) == text


def test_a_stale_region_is_renewed(tmp_path):
    path = put(tmp_path / "a.c", FUSIBLE)
    edit = (b"cblas_dscal(n, 0.5,", b"cblas_dscal(n, 0.25,")
    stale = rewritten(path).output.replace(*edit)
    assert rewritten(put(path, stale)).output == rewritten(put(path, FUSIBLE.replace(*edit))).output != stale


@pytest.mark.parametrize("command", [("revert",), ("optimize", "--in-place")], ids=["revert", "optimize"])
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"/* annopt:end */", b"", "`annopt:begin` has lost its partner"),
        (b"/* annopt:end */", b"/* annopt:close */", "`annopt:begin` has lost its partner"),
        (b"/* annopt:begin v1", b"/* annopt:end */ /*", "`annopt:end` has lost its partner"),
        (b"annopt:begin v1", b"annopt:begin v2", "a newer annopt may read it"),
    ],
    ids=["no-end", "wrong-end", "no-begin", "newer"],
)
def test_a_damaged_marker_is_refused(tmp_path, command, old, new, cause):
    path = put(tmp_path / "a.c", FUSIBLE)
    output = rewritten(path).output
    line = output[: output.index(b"annopt:begin")].count(b"\n") + 1
    damaged = output.replace(old, new, 1)
    done = annopt(tmp_path, *command, put(path, damaged).name)
    assert done.returncode == 2
    assert re.search(rf"a\.c:{line}: error: .*{cause}", done.stderr.decode())
    assert path.read_bytes() == damaged


NUMBERED = """\
enum { top = __LINE__ };
#ifndef ABSENT
double first(int n, double *x, double *y)
{
    int i, before = __LINE__;
    for (i = 0; i < n; i++) x[i] *= 2; /* at __LINE__ */
    for (i = 0; i < n; i++) y[i] += x[i]; return before + __LINE__;
}
#else
enum { otherwise = __LINE__ };
#endif
#line 500
void second(int n, double *x, double *y) { int i; for (i = 0; i < n; i++) x[i] *= 2;
    for (i = 0; i < n; i++) y[i] += x[i];
}
enum { bottom = __LINE__ };
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_an_output_file_keeps_the_line_numbers(tmp_path, newline):
    source = put(tmp_path / "a.c", NUMBERED.replace("\n", newline))
    succeed(tmp_path, "optimize", "a.c", "-o", "b.c")
    output = tmp_path / "b.c"
    assert all(name in output.read_text() for name in ("annopt_first_1", "annopt_second_1"))
    for flag in ("-fopenmp", "-DABSENT", "-U__SIZEOF_INT128__"):
        texts = (execute(["gcc", "-E", flag, path]).stdout for path in (source, output))
        before, after = (re.findall(r"(?:top|before|otherwise|bottom) [=+] (\d+)", text) for text in texts)
        assert after == before != []
    succeed(tmp_path, "revert", "b.c")
    assert output.read_bytes() == source.read_bytes()


# Valid and free of warnings as C89, C11 and C++.
PORTABLE = """\
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

struct matrix { int rows, *start, *column; double *value; };
int parts, trips;

static double dot(int n, const double *x, const double *y)
{
    double sum = 0;
    int i;
    for (i = 0; i < n; i++) sum += x[i] * y[i];
    return sum;
}

double declarations(int n, const double *x, const double *y)
{
    const double xx = dot(n, x, x);
    double unused_later = dot(n, x, y);
    double yy = dot(n, y, y) + unused_later;
    double ratio;
    ratio = xx / yy;
    return ratio;
}

double declarations_then_loop(int n, const double *x, double *y)
{
    double xy = dot(n, x, y);
    int i;
    for (i = 0; i < n; i++) y[i] += x[i];
    return xy;
}

void products(size_t m, unsigned n, const float *a, const float *x, float *y, float *z)
{
    size_t i;
    unsigned j;
    for (i = 0; i < m; i++)
        for (j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
    for (i = 0; i < m; i++)
        for (j = 0; j < n; j++) z[j] += a[i * n + j] * y[i];
}

int temporary(long n, const double *x, double *y)
{
    long i;
    double *w = (double *)malloc((size_t)n * sizeof *w);
    if (!w) return -1;
    for (i = 0; i < n; i++) w[i] = sqrt(fabs(x[i]));
    for (i = 0; i < n; i++) y[i] += w[i];
    free(w);
    return 0;
}

int solver(const struct matrix *a, const double *x, double *y, int limit)
{
    int step, i, k;
    for (step = 0; step < limit; step++) {
        for (i = 0; i < a->rows; i++)
            for (k = a->start[i]; k < a->start[i + 1]; k++) y[i] += a->value[k] * x[a->column[k]];
        if (dot(a->rows, y, y) > 1) return step;
    }
    return -1;
}

void branches(int n, int mode, double *x, double *y)
{
    int i;
    if (mode)
        for (i = 0; i < n; i++) x[i] = i > 0 ? exp(y[i - 1]) : 0;
    else
        for (i = n; i--;) y[i] = exp(x[i]);
}
"""
DIALECTS = {"c89": ("-xc", "-std=c89"), "c11": ("-xc", "-std=c11"), "c++": ("-xc++", "-std=c++11")}


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.exhaustive
def test_the_output_adds_no_warning(tmp_path, dialect):
    path = put(tmp_path / ("a.cpp" if dialect == "c++" else "a.c"), PORTABLE)
    rewrite = rewritten(path, DIALECTS[dialect][1], fp="reassociate")
    done = {finding.function for finding in rewrite.findings if finding.status == "optimized"}
    assert done >= {"declarations", "products", "temporary", "solver", "branches"}
    output = put(path.with_stem("b"), rewrite.output)
    for compiler in ("gcc", "clang-19"):
        for source, flags in ((path, ["-O2"]), (output, ["-O0"]), (output, ["-O2", "-fopenmp", "-march=native"])):
            warnings = ("-Wall", "-Wextra", "-Wshadow", "-pedantic")
            command = [compiler, *DIALECTS[dialect], *warnings, *flags, "-S", source, "-o", tmp_path / "a.s"]
            built = subprocess.run(command, capture_output=True, text=True, check=False)
            assert (built.returncode, built.stderr) == (0, ""), f"{compiler} {flags}:\n{built.stderr}"


def test_gcc_keeps_the_call_of_a_nest_that_walks_one_array_at_two_strides(tmp_path):
    kernels = [
        written("nest", f"{OVER_I} {{ z[i] += a * z[2 * i]; if (z[i] == 3) break; }} return 0;"),
        written("leave", f"{OVER_I} {{ z[i] += a * z[2 * i]; if (z[i] == 3) return a; }} return b;"),
    ]
    counts = Comparer(tmp_path).compare(kernels, schedule=NO_STEP, builds=["native"])
    assert counts["rewritten"] == len(kernels)
    assert counts["fast"]


def test_a_temporary_that_is_read_later_is_not_contracted(tmp_path):
    """`rand` ends the region."""
    fill, use = f"{OVER_I} w[i] = a * x[i];", f"{OVER_J} y[j] += w[j];"
    bodies = {
        "copied": f"{fill} p = w; {use} rand(); a = p[0];",
        "declared": f"{fill} real *q = w + 1; {use} rand(); a = q[0];",
        "twice": f"{fill} real *q = &w[1]; p = q - 1; {use} rand(); a = p[0];",
        "stored": f"{fill} d->w = w; {use} rand(); a = d->w[0];",
        "repeated": f"for (int e = 1; e >= 0; e--) {{ rand(); {OVER_I} w[i * e] = x[i] + e; {use} }}",
        "jumped": f"int e = 1; again: rand(); {OVER_I} w[i * e] = x[i] + e; {use} rand(); if (e--) goto again;",
        "dead": f"{fill} p = w; {OVER_J} y[j] += *p++;",
    }
    frame = "real *p, *w = calloc(n + 2, sizeof *w);\n{}\nfree(w);\nreturn a;"
    kernels = [written(name, frame.format(body)) for name, body in bodies.items()]
    steps = "format: 1\nsteps: [specialize, fuse, contract]\n"
    counts = Comparer(tmp_path).compare(kernels, schedule=steps, builds=["plain"])
    assert counts["contract"] == 1
    assert counts["rewritten"] >= len(kernels) - 1


AWKWARD = {
    "wrapping": f"unsigned q = -3u; short h = 0; {OVER_I} {{ y[i] = q % 5 + h; q++; h += 3000; }} return q;",
    "downwards": "unsigned i; for (i = n - 1; i < (unsigned)n; i--) y[i] += x[i]; return i % 7;",
    "shrinking": "int i; for (i = 0; i < d->n; i++) { y[i] = 1; if (x[i] > 2) d->n--; } return i + d->n;",
    "meeting": "int i, j; for (i = 0, j = n - 1; i < j; i++, j--) x[i] += x[j]; return i * 3 + j;",
    "untouched": "int i, j = 77; for (i = 0; i < m; i++) for (j = 0; j < n; j++) A[i * ld + j] += 1; return i + j;",
    "previous": f"real p = 0; int q = -1; {OVER_I} {{ y[i] = p + q; p = x[i]; q = i; }} return p + q;",
    "dividing": f"{OVER_I} if (k) y[i] = x[i + 6 / k]; {OVER_J} if (k) z[j] += 7 % k; return 0;",
    "null": f"struct data *e = k > 0 ? d : 0; rand(); {OVER_I} y[i] += e ? e->a : 1; return 0;",
    "addressed": f"real s = 1, *p = k > 0 ? &s : z; rand(); {OVER_I} {{ s += x[i]; y[i] = *p; }} return s;",
    "rounding": f"{OVER_I} y[i] = x[(i - 5) % 3] + x[(i - 5) / 2]; {OVER_J} x[(j - 3) / 2] += 1; return 0;",
    "continued": "int i = 0; if (n) do { if (x[i] > 1) continue; y[i] = 2; } while (++i < n); return i;",
    "switched": f"switch (k) {{ case 1: {OVER_I} y[i] += 1; if (a > 1) break; {OVER_J} x[j] += y[j]; "
    f"case 2: {OVER_I} z[i] += x[i]; }} return 0;",
}


def test_awkward_loops_keep_their_results(tmp_path):
    steps = "format: 1\nsteps: [specialize, fuse, hoist, unswitch, privatize, parallelize, vectorize]\n"
    kernels = [written(name, body) for name, body in AWKWARD.items()]
    counts = Comparer(tmp_path).compare(kernels, schedule=steps, builds=["sanitized"])
    assert counts["rewritten"] >= len(kernels) * 2 // 3
    assert counts["fast"] >= counts["compared"] // 3


def test_a_macro_that_is_empty_within_a_statement_may_be_code_in_another_build(tmp_path):
    text = """#include <stdio.h>
#ifndef EXTRA
#define EXTRA(i)
#endif
int main(void) {
    static double x[9], y[9] = {1, 1, 1};
    for (int i = 0; i < 9; i++) x[i] += y[i] EXTRA(i);
    for (int i = 0; i < 9; i++) y[i] += x[i];
    printf("%g", y[2]);
}
"""
    rewrite = rewritten(put(tmp_path / "a.c", text), schedule=put(tmp_path / "s.yaml", NO_STEP))
    assert rewrite.changed
    for flags, expected in (([], "2"), (["-DEXTRA(i)=+i"], "4")):
        subprocess.run(["gcc", *flags, put(tmp_path / "b.c", rewrite.output), "-o", tmp_path / "b"], check=True)
        assert subprocess.check_output([tmp_path / "b"], text=True) == expected


def test_a_lone_matrix_call_stays_with_its_library(tmp_path):
    def product(trans, size, source, target):
        return f"cblas_dgemv(CblasRowMajor, {trans}, {size}, {size}, 1, a, {size}, {source}, 1, 0, {target}, 1);"

    bodies = {
        "plain": product("CblasNoTrans", "n", "x", "y"),
        "transposed": product("CblasTrans", "n", "x", "y"),
        "either": product("trans", "n", "x", "y"),
        "small": product("CblasNoTrans", 4, "x", "y"),
        "pair": product("CblasNoTrans", "n", "x", "y") + product("CblasTrans", "n", "y", "z"),
    }
    parameters = "CBLAS_TRANSPOSE trans, int n, double *a, double *x, double *y, double *z"
    text = "#include <cblas.h>\n" + "".join(
        f"void {name}({parameters}) {{ {body} }}\n" for name, body in bodies.items()
    )
    found = rewritten(put(tmp_path / "a.c", text)).findings
    assert [each.function for each in found if each.status == "optimized"] == ["small", "pair"]
    kept = [each.function for each in found if "its library is as fast" in each.reason]
    assert kept == ["plain", "transposed", "either"]
