"""Code that has OpenMP's pragmas already, and local arrays."""

import re

import pytest
from commandline import put
from sidebyside import Pair

EACH = "for (int i = 0; i < n; i++)"
SMOOTH = "for (int i = 1; i < n - 1; i++) y[i] = (x[i - 1] + x[i + 1]) / 2;"

# A word after `@` starts a pragma, which ends at the next `@`.
WHOLE = {
    "two_loops": f"@parallel for@ {EACH} y[i] += x[i]; @parallel for simd reduction(+ : s)@ {EACH} s += y[i];",
    "old_counters": """int i, j; double t;
        @parallel for private(j, t) shared(x, y) schedule(dynamic, 2)@
        for (i = 0; i < n; i++) { t = 0; for (j = 0; j <= i; j++) t += x[j]; y[i] = t; }""",
    "collapsed": f"@parallel for collapse(2)@ {EACH} for (int j = 0; j < 2; j++) y[2 * i + j] += x[i];",
    "two_pragmas": f"@parallel@ @for reduction(- : s)@ {EACH} s -= x[i];",
    "team": f"@parallel@ {{ @for nowait@ {EACH} y[i] += 1; @barrier@ @for@ {EACH} x[i] += y[n - 1 - i]; }}",
    "team_sum": f"@parallel reduction(+ : s)@ {{ @for nowait@ {EACH} s += x[i]; @for@ {EACH} s += y[i]; }}",
    "team_swaps_once": f"""@parallel@ for (int t = 0; t < 5; t++) {{
        @for@ {SMOOTH} @single@ {{ double *old = x; x = y; y = old; }} }}""",
    "team_swaps_copies": f"""@parallel firstprivate(x, y)@ {{ double *old;
        for (int t = 0; t < 5; t++) {{ @for@ {SMOOTH} old = x; x = y; y = old; }} }}""",
    "local_array": f"""{EACH} {{ double t[3];
        for (int k = 0; k < 3; k++) t[k] = x[i] + k;
        y[i] = t[0] * t[2]; }}""",
}
REFUSED = {
    "last_value": ("@parallel for lastprivate(s)@ for (int i = 0; i <= n; i++) s = x[i];", "`lastprivate(s)`"),
    "running_copy": (f"@parallel for firstprivate(s)@ {EACH} y[i] = s++; s = 0;", "changes a copy of `s`"),
    "private_outlives": (f"@parallel for private(s)@ {EACH} {{ s = x[i]; y[i] = s; }}", "`s` is private"),
    "partial_sums": (f"@parallel for reduction(+ : s)@ {EACH} y[i] = s += x[i];", "more with the sum `s`"),
    "orphan": (f"@for@ {EACH} y[i] += x[i];", "a team that starts elsewhere"),
    "counts_threads": (f"@parallel reduction(+ : s)@ {{ s += 1; @for@ {EACH} y[i] = 1; }}", "writes `s`"),
    "own_counter": (f"@parallel@ {{ int k = 0; @for@ {EACH} y[i] = k++; }}", "what `k` holds depends"),
    "own_leftover": (
        f"@parallel@ {{ int k = 0; @master@ k = 1; @for@ {EACH} y[i] = k; }}",
        "what `k` holds depends",
    ),
    "own_array": (f"@parallel@ {{ int k[1]; @for@ {EACH} {{ k[0] = i; y[i] = k[0]; }} }}", "lives in memory"),
    "critical": (f"@parallel for@ {EACH} {{ @critical@ s += i; }}", "`omp critical` governs it"),
}
OTHERS = {
    "array_outlives": f"""{EACH} x[i] += 1; double t[2]; double *p; p = t;
        for (int k = 0; k < 2; k++) p[k] = k + n;
        fflush(0); s = p[1];""",
}
KERNELS = WHOLE | {name: code for name, (code, _) in REFUSED.items()} | OTHERS
MAIN = """
static void run(const char *name, double kernel(int, double *, double *), int n) {
    double x[64], y[64];
    for (int i = 0; i < 64; i++) x[i] = i % 7, y[i] = i % 5 - 2;
    printf("== %s\\n", name);
    printf("%g\\n", kernel(n, x, y));
    for (int i = 0; i < 64; i++) printf("%g %g\\n", x[i], y[i]);
}
"""


@pytest.fixture(scope="module", params=[False, pytest.param(True, marks=pytest.mark.exhaustive)])
def pair(request, tmp_path_factory):
    """Whether the recipes are followed."""
    text = "#include <stdio.h>\n"
    for name, code in KERNELS.items():
        body = re.sub(r"@(.*?)@", r"\n#pragma omp \1\n", code)
        text += f"double {name}(int n, double *x, double *y) {{\ndouble s = 1;\n{body}\nreturn s;\n}}\n"
    runs = "".join(f'run("{name}", {name}, {n});\n' for name in KERNELS for n in (0, 1, 29))
    path = put(tmp_path_factory.mktemp("openmp") / "a.c", f"{text}{MAIN}int main(void) {{\n{runs}}}\n")
    build = ("gcc", "-fopenmp", "-fsanitize=address,undefined", "-Wno-misleading-indentation")
    return Pair.run(path, "-fopenmp", build=build, planned=request.param)


@pytest.mark.parametrize("name", WHOLE)
def test_what_one_thread_does_alike_is_rewritten(pair, name):
    (pair.check_same if pair.planned else pair.check_whole)(name)


@pytest.mark.parametrize("name", REFUSED)
def test_what_depends_on_the_threads_is_refused(pair, name):
    pair.check_refused(name, REFUSED[name][1])


def test_an_array_that_a_pointer_reaches_later_stays_in_its_scope(pair):
    pair.check_same("array_outlives")
