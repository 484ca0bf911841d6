"""Nests that look like those which the components are for, but differ in a way that matters."""

from __future__ import annotations

import pytest
from commandline import put
from sidebyside import Pair, findings

from optimizer.harness.programs import execute

PRODUCT = "ROWS COLUMNS {{ {} for (int k = 0; k < p; k++) s += A[i * p + k] * B[k * m + j]; {} }}".format
NEAREST = """ROWS {{
    double best = 1e9; int at = 0;
    COLUMNS {{
        double s = 0;
        for (int k = 0; k < p; k++) s += A[i * p + k] * B[j * p + k];
        if (s < best) {{ best = s; at = j; }}
    }}
    {} }}""".format


def product(columns: str = "COLUMNS", depth: str = "DEPTH", body: str = "s += TERM;", result: str = "s") -> str:
    return f"ROWS {columns} {{ double s = 0, t = 0; {depth} {{ {body} }} C[i * m + j] += {result} + t * 0; }}"


_SQUARES = "t = A[i * p + k] - B[k * m + j];" + "".join(
    f"double t{n + 1} = t{n or ''} - t{n or ''} * t{n or ''} / 64;" for n in range(16)
)
UNTILED = {
    "depth_from_row": product(depth="for (int k = i; k < i + p; k++)"),
    "depth_from_column": product(depth="for (int k = j; k < j + p; k++)"),
    "depth_from_depth": product(depth="for (int l = 0; l < p; l++) for (int k = l; k < l + 3; k++)"),
    "sum_begins_again": product(body="s = A[i * p + k]; s += TERM;"),
    "last_factor_is_read": product(body="t = A[i * p + k]; s += t * B[k * m + j];", result="s + t"),
    "first_value_is_read": PRODUCT("double s = A[i] * B[j]; D[i * m + j] = s;", "C[i * m + j] = s;"),
    "uneven_rows": product(columns="for (int j = 0; j < i % 30 + 20; j++)"),
    "band": "ROWS for (int j = i; j < i + m; j++) { double s = 0; DEPTH s += TERM; C[i * m + j - i] = s; }",
    "long_term": f"ROWS COLUMNS {{ double s = 0, t; DEPTH {{ {_SQUARES} s += t16; }} C[i * m + j] = s; }}",
}
TILED = {
    "counts_by_column": PRODUCT("double s = 0;", "I[j] += s > 0;"),
    "counts_by_row": PRODUCT("double s = 0;", "I[i] += s > 0;"),
    "counts_by_diagonal": PRODUCT("double s = 0;", "I[i + j] += s > 0;"),
    "counts_by_label": NEAREST("I[at]++;"),
    "work_array": "ROWS { COLUMNS { double s = 0; DEPTH s += TERM; D[j] = s; } COLUMNS C[i * m + j] = D[m - 1 - j]; }",
}
OTHERS = {
    "real_size": "ROWS UP_TO(j) UP_TO(l) UP_TO(k) C[i * 64 + j * 8 + l] += A[i * 64 + j * 8 + k] * B[k * 8 + l];",
    "offset": "const int skip = p + I[0]; ROWS COLUMNS C[i * m + j + skip] = sqrt(fabs(A[i * m + j]));",
    "channels": "ROWS COLUMNS for (int k = 0; k < 3; k++) C[(i * m + j) * 3 + k] = sqrt(fabs(A[i * m + j] + B[k]));",
    "gathered_lanes": """double best = 99; int at = 0;
        for (int i = 1; i < 3 * n * m; i += 3) { double v = sqrt(C[i]) * B[i]; if (v < best) { best = v; at = i; } }
        *D = best + at;""",
}
PROGRAM = r"""
#include <math.h>
#include <stdio.h>
#define ROWS for (int i = 0; i < n; i++)
#define COLUMNS for (int j = 0; j < m; j++)
#define DEPTH for (int k = 0; k < p; k++)
#define UP_TO(index) for (int index = 0; index < (int)size; index++)
#define TERM A[i * p + k] * B[k * m + j]
#define PARAMETERS int n, int m, int p, double size, double *A, double *B, double *C, double *D, int *I
enum { LENGTH = 100000 };
static double a[LENGTH], b[LENGTH], c[LENGTH], d[LENGTH];
static int counts[LENGTH];

static void fill(int i)
{
    a[i] = i * 7 % 11 - 5, b[i] = i * 5 % 13 - 6, c[i] = i % 3, d[i] = i % 4, counts[i] = 0;
}

static void run(const char *name, void (*kernel)(PARAMETERS))
{
    double sum = 0;
    int i;
    printf("== %s\n", name);
    for (i = 0; i < LENGTH; i++) { __asm__(""); fill(i); }
    kernel(150, 131, 29, 5.5, a, b, c, d, counts);
    for (i = 0; i < LENGTH; i++) { __asm__(""); sum += (c[i] + 3 * d[i] + 5 * counts[i]) * (i % 17 + 1); }
    printf("%.17g\n", sum);
}
"""


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    kernels = UNTILED | TILED | OTHERS
    functions = "".join(f"void {name}(PARAMETERS)\n{{\n    {body}\n}}\n" for name, body in kernels.items())
    calls = "".join(f'    run("{name}", {name});\n' for name in kernels)
    path = put(
        tmp_path_factory.mktemp("pitfalls") / "kernels.c", f"{PROGRAM}{functions}int main(void)\n{{\n{calls}}}\n"
    )
    return Pair.run(path, "-ffp-contract=off", build=("gcc", "-O2", "-fopenmp"), planned=True)


def is_tiled(pair, name):
    return any(step.startswith("tile") for finding in pair.of(name) for step in finding.steps)


@pytest.mark.parametrize("name", UNTILED)
def test_what_is_no_plain_product_gets_another_schedule(pair, name):
    pair.check_whole(name)
    assert not is_tiled(pair, name)


@pytest.mark.parametrize("name", TILED)
def test_a_product_with_more_in_its_nest_is_tiled(pair, name):
    pair.check_whole(name)
    assert is_tiled(pair, name)


def test_threads_share_a_row_only_if_nothing_sums_along_it(tmp_path):
    def splits_rows(name):
        path = put(tmp_path / f"{name}.c", f"{PROGRAM}void f(PARAMETERS) {{ {TILED[name]} }}\n")
        return b"part % across" in findings(path, planned=True).output

    assert splits_rows("counts_by_column")
    assert not splits_rows("counts_by_row")


@pytest.mark.parametrize("name", OTHERS)
def test_the_fast_path_builds_without_warnings_and_runs(pair, name):
    pair.check_whole(name)


def test_a_wide_stencil_in_place_is_rewritten(tmp_path):
    reach = range(-2, 3)
    total = " + ".join(f"a[((i + {x}) * m + j + {y}) * l + k + {z}]" for x in reach for y in reach for z in reach)
    loops = "".join(f"for (int {x} = 2; {x} < {n} - 2; {x}++) " for x, n in ("in", "jm", "kl"))
    body = f"for (int t = 0; t < steps; t++) {loops} a[(i * m + j) * l + k] = {total};"
    path = put(tmp_path / "wide.c", f"void smooth(int n, int m, int l, int steps, double *a) {{ {body} }}\n")
    assert [finding.status for finding in findings(path, planned=True).findings] == ["optimized"]


def test_a_guard_on_a_product_of_unsigned_sizes_builds_without_warnings(tmp_path):
    body = (
        "for (size_t i = 0; i < n; i++) for (size_t j = 0; j < m; j++) gsl_vector_set(v, i * m + j, x[j] / (1 + x[i]));"
    )
    text = f"#include <gsl/gsl_vector.h>\nvoid f(size_t n, size_t m, const double *x, gsl_vector *v) {{ {body} }}\n"
    output = findings(put(tmp_path / "a.c", text)).output
    assert str(2**62).encode() in output
    execute(["gcc", "-Wall", "-Werror", "-fsyntax-only", put(tmp_path / "b.c", output)])


@pytest.mark.parametrize("width", [28, 60])
def test_a_constant_length_that_leaves_no_remainder_builds_without_warnings(tmp_path, width):
    text = f"""\
void mix(int rows, int n, double a[][{width}], double c[][{width}], double *sum) {{
  for (int r = 0; r < rows; r++) {{
    for (int p = 0; p < n; p++) {{
      sum[p] = 0;
      for (int s = 0; s < n; s++) sum[p] += a[r][s] * c[s][p];
    }}
    for (int p = 0; p < n; p++) a[r][p] = sum[p];
  }}
}}
"""
    caller = f"void run(double a[][{width}], double c[][{width}], double *sum) {{ mix(2000, {width}, a, c, sum); }}\n"
    output = findings(put(tmp_path / "mix.c", f"static {text}{caller}"), planned=True).output
    assert b"annopt_lanes_double" in output
    source = put(tmp_path / "fast.c", output.decode())
    assert not execute(["gcc", "-O3", "-march=native", "-fopenmp", "-Wall", "-c", source], cwd=tmp_path).stderr
