"""Shapes that whole applications have, under the recipes: each keeps its results, and gets the rewrite meant for it."""

import re

import pytest
from commandline import put
from sidebyside import Pair

EACH = "for (int i = 0; i < n; i++)"
GRID = "for (int r = 0; r < 24; r++) for (int c = 0; c < n; c++)"
HELPERS = """
#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum shape { FLAT, RAMP, STEP, BELL, SAW };
static double shaped(double v, enum shape s) {
    switch (s) {
    case FLAT: return 1;
    default: break;
    case RAMP: { double half = v / 2; v = v > 0 ? v : half; break; }
    case STEP: case SAW: return v > 1 ? v - 1 : 0;
    case BELL: return exp(-v * v);
    }
    return v + 1;
}
static double padded(const double *line, int n, int at) {
    if (at < 0 || at >= n) return -1;
    return line[at];
}
static double *numbers(int n) { return malloc(sizeof(double) * n); }
static void drop(double **p) { if (*p != NULL) { free(*p); *p = NULL; } }
static void relax(int n, const double *x, double *y) {
    double *t = numbers(n), *u = calloc(n, sizeof *u);
    for (int i = 0; i < n; i++) t[i] = x[i] * 3;
    for (int i = 0; i < n; i++) u[i] += t[i] - y[i];
    for (int i = 0; i < n; i++) y[i] += u[i] / 8;
    drop(&t);
    free(u);
}
static double *doubled(int n, const double *x) {
    double *t = numbers(n);
    for (int i = 0; i < n; i++) t[i] = x[i] * 2;
    return t;
}
static void consume(int n, double *t, double *y) {
    for (int i = 0; i < n; i++) y[i] += t[i];
    free(t);
}
static void cross(const double *p, const double *q, double out[3]) {
    for (int d = 0; d < 3; d++) out[d] = p[(d + 1) % 3] * q[(d + 2) % 3] - p[(d + 2) % 3] * q[(d + 1) % 3];
}
static void shuffle(int n, int *p) { if (n > 1) p[0] = 1, p[1] = 0; }
"""
DIFFUSION = """
    int *up = malloc(24 * sizeof *up), *right = malloc((n + 1) * sizeof *right);
    double *a = malloc(24 * n * sizeof *a), *b = malloc(24 * n * sizeof *b), *g = malloc(24 * n * sizeof *g);
    for (int r = 0; r < 24; r++) up[r] = r > 0 ? r - 1 : 0;
    for (int c = 0; c < n; c++) right[c] = c + 1;
    if (n > 0) right[n - 1] = n - 1;
    %s
    fflush(0);
    for (int step = 0; step < k; step++) {
        %s
        GRID { a[r * n + c] = x[up[r] * n + c] - x[r * n + c]; b[r * n + c] = x[r * n + right[c]] - x[r * n + c];
               g[r * n + c] = 1 / (2 + a[r * n + c] * b[r * n + c] / 64); }
        GRID x[r * n + c] += (g[up[r] * n + c] * a[r * n + c] + g[r * n + right[c]] * b[r * n + c]) / 4;
    }
    free(up), free(right), free(a), free(b), free(g);
""".replace("GRID", GRID)
TWO_SWEEPS = f"{GRID} y[r * n + c] += x[r * n + c]; %s {GRID} x[r * n + c] -= y[r * n + c] / 2;"

# The code, and the steps that its one last region must have.
REWRITTEN = {
    "all_pairs": (
        f"""{EACH} {{ double own = x[i], pull = 0;
            for (int j = 0; j < n; j++) {{ double d = x[j] - own; pull += d / (d * d + 1); }}
            y[i] = pull; }}""",
        "vectorize parallelize",
    ),
    "polynomial": (
        f"{EACH} {{ double t = y[i], v = 0; for (int c = 0; c < n / 4; c++) v = x[c] + v * t / 64; y[i] = v; }}",
        "vectorize parallelize",
    ),
    "switched": (f"{EACH} y[i] = shaped(x[i] - 2, (enum shape)k);", "unswitch vectorize"),
    "cases_by_element": (
        f"""{EACH} y[i] += 1;
        {EACH} switch (i * k & 3) {{ case 0: continue; case 1: y[i] *= 2; break; case 2: {{ x[i] = y[i]; }} }}""",
        "fuse",
    ),
    "strided_window": (
        f"{GRID} y[r * n + c] = padded(x, n, c * 2 + r / 4 - k);",
        "clip vectorize",
    ),
    "window_of_any_width": (
        f"int w = k + 1; fflush(0); {GRID} y[r * n + c] = padded(x, n, c * 2 + r % w - r / w);",
        "clip vectorize",
    ),
    "planes": (
        """for (int b = 0; b < 2; b++) for (int f = 0; f < 5; f++)
            for (int i = 0; i < n * k; i++) y[(b * 5 + f) * n * k + i] += sqrt(x[f]);""",
        "parallelize vectorize",
    ),
    "chosen_target": (
        f"double *own = x + 24 * n; fflush(0); {TWO_SWEEPS.replace('y[', '(k > 2 ? y : own)[') % ''}",
        "fuse",
    ),
    "pragma_after_call": (
        TWO_SWEEPS % "\n#ifdef _OPENMP\nomp_set_num_threads(k);\n#pragma omp parallel for\n#endif\n",
        "fuse",
    ),
    "diffusion": (DIFFUSION % ("", ""), "double-buffer pipeline peel vectorize"),
    "diffusion_with_threads": (DIFFUSION % ("", "omp_set_num_threads(k);") + "s = omp_get_max_threads();", "pipeline"),
    "ring": (
        f"""int *next = malloc((n + 1) * sizeof *next);
        {EACH} {{ if (i == n - 1) next[i] = 0; else next[i] = i + 1; }}
        fflush(0);
        {GRID} y[r * n + c] = x[r * n + next[c]] - x[r * n + c];
        free(next);""",
        "peel vectorize",
    ),
    "helper_allocates": ("for (int step = 0; step < k; step++) relax(n, x, y);", "fuse contract"),
    "triangles": (
        f"""{EACH} {{
            double corner[3][3], edge[2][3], normal[3];
            for (int v = 0; v < 3; v++) for (int d = 0; d < 3; d++) corner[v][d] = x[3 * mesh[3 * i + v] + d];
            for (int e = 0; e < 2; e++) for (int d = 0; d < 3; d++) edge[e][d] = corner[e + 1][d] - corner[0][d];
            cross(edge[0], edge[1], normal);
            double area = 0;
            for (int d = 0; d < 3; d++) area += normal[d] * normal[d];
            y[i] = sqrt(area) / (1 + sqrt(area + 1));
        }}""",
        "vectorize",
    ),
    "batch_of_few": (
        f"""for (int b = 0; b < k - 1; b++) for (int f = 1; f < k + 3; f++)
            {EACH} y[(b * (k + 2) + f - 1) * n + i] *= exp(x[f]);""",
        "parallelize",
    ),
    "same_conditions": (
        f"""\n#ifndef ONCE\nfor (int step = 0; step < k; step++) {{\n#endif\n{TWO_SWEEPS % ""}
        \n#ifndef ONCE\n}}\n#endif\n""",
        "fuse",
    ),
}
# The code, and part of the cause for which some of it is left alone.
REFUSED = {
    "runs_on": (f"{EACH} switch (k) {{ case 1: y[i] += 1; /* FALLTHRU */ case 2: y[i] *= 2; }}", "runs into the next"),
    "leaves_midway": (f"{EACH} switch (k) {{ case 2: if (i & 1) break; y[i] = 0; }}", "leaves it midway"),
    "keeps_array": ("double *t = doubled(n, x); fflush(0); s = n ? t[n - 1] : 0; free(t);", "through a pointer"),
    "frees_argument": ("double *t = calloc(n + 1, sizeof *t); fflush(0); consume(n, t, y);", "frees memory"),
    "threads_change": (
        f"for (int t = 1; t < k; t++) {{ {TWO_SWEEPS % 'omp_set_num_threads(t);'} }} s = omp_get_max_threads();",
        "a number that changes",
    ),
    "two_names": (f"{EACH} {{ y[i] = sqrt(x[i]); s += (k > 2 ? x : y)[i]; }}", "under two names"),
    "two_names_one_read": (f"{EACH} y[i] += sqrt(x[i]) * (k > 2 ? x : y)[k];", "under two names"),
    "pragma_of_one_branch": (
        f"\n#pragma omp simd\n#ifdef ONCE\n#else\n{EACH} y[i] += 1;\n#endif\n",
        "in some build",
    ),
    "other_conditions": (
        f"\n#ifndef ONCE\nfor (int step = 0; step < k; step++) {{\n#endif\n{EACH} y[i] += 1;\n#if 1\n}}\n#endif\n",
        "cuts through it",
    ),
}
OTHERS = {
    "last_corner_overlaps": f"""int *pairs = calloc(2 * n + 1, sizeof *pairs);
        double *own = x + 9;
        if (n > 1 && k == 2) pairs[2 * n - 1] = n + 7;
        __asm__ volatile("");
        for (int step = 0; step < 2; step++) {{
            {EACH} own[i] = x[pairs[2 * i]] - x[pairs[2 * i + 1]] / 2 + y[i];
            {EACH} y[i] += own[i] / 8;
            {EACH} own[i] -= y[i] * s / 4;
            s += y[0];
        }}
        free(pairs);""",
    "wrong_formula": DIFFUSION % ("{ int *other = right; other[n / 2] = 0; }", ""),
    "lent_indices": DIFFUSION % ("shuffle(n, right);", ""),
    "loops_in_cases": f"""switch (k) {{
        case 2: {EACH} y[i] += 1; {{ {EACH} x[i] += y[i]; {EACH} y[i] -= x[i]; break; }}
        case 3: {EACH} x[i] *= 2; {EACH} y[i] += x[i]; break;
        default: s = 5; }}""",
}
KERNELS = {name: code for name, (code, _) in (REWRITTEN | REFUSED).items()} | OTHERS
MAIN = """
static void run(const char *name, double kernel(int, int, double *, double *, const int *), int n, int k) {
    const int size = 48 * n + 9;
    double *x = numbers(size), *y = numbers(size), total[2] = {0, 0};
    int *mesh = malloc(size * sizeof *mesh);
    for (int i = 0; i < size; i++) x[i] = i % 7 * i % 7, y[i] = i % 5 - 2, mesh[i] = i * 11 % (n + 1);  // NOANNOPT
    omp_set_num_threads(3);
    printf("== %s\\n", name);
    printf("%.17g\\n", kernel(n, k, x, y, mesh));
    for (int i = 0; i < size; i++) total[0] += x[i] * (i % 13 + 1), total[1] += y[i] * (i % 17 + 1);
    printf("%.17g %.17g\\n", total[0], total[1]);
    free(x), free(y), free(mesh);
}
"""
SIZES = [(0, 1), (1, 2), (5, 0), (37, 1), (37, 2), (37, 3), (37, 4), (901, 2), (901, 3), (2001, 1)]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    head = "double {}(int n, int k, double *x, double *y, const int *mesh)"
    text = "".join(f"{head.format(name)} {{\ndouble s = 1;\n{code}\nreturn s;\n}}\n" for name, code in KERNELS.items())
    runs = "".join(f'run("{name}", {name}, {n}, {k});\n' for name in KERNELS for n, k in SIZES)
    main = f"{MAIN}int main(void) {{\n{runs}}}\n"
    path = put(tmp_path_factory.mktemp("applications") / "a.c", HELPERS + text + main)
    build = ("gcc", "-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    return Pair.run(path, "-fopenmp", build=(*build, "-Wno-misleading-indentation"), planned=True)


def last_region(pair, name):
    *_, last = (finding for finding in pair.of(name) if finding.status == "optimized")
    return last


@pytest.mark.parametrize("name", REWRITTEN)
def test_it_gets_its_steps(pair, name):
    pair.check_same(name)
    assert pair.fast[name], pair.of(name)
    assert {step.split()[0] for step in last_region(pair, name).steps} >= set(REWRITTEN[name][1].split())


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused(pair, name):
    pair.check_refused(name, REFUSED[name][1])


@pytest.mark.parametrize("name", OTHERS)
def test_it_keeps_its_results(pair, name):
    pair.check_same(name)
    assert last_region(pair, name)


def test_an_index_array_that_breaks_its_formula_fails_the_guard(pair):
    assert pair.fast["wrong_formula"] < pair.fast["diffusion"]
    assert pair.fast["lent_indices"] >= pair.fast["diffusion"]


def test_small_arrays_become_vectors(pair):
    assert re.search(rb"normal_2_v = ", pair.rewrite.output)


def test_one_scan_covers_all_corners(pair):
    assert b"annopt_min(low, pairs[k])" in pair.rewrite.output
    assert pair.fast["last_corner_overlaps"] == sum(n < 2 or k != 2 for n, k in SIZES)


def test_planes_need_no_copies(pair):
    assert not any(step.startswith("privatize") for step in last_region(pair, "planes").steps)


def test_the_threads_share_out_two_loops(pair):
    assert re.search(rb"= b_f % pieces", pair.rewrite.output)
