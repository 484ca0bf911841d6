"""`--prefer-library`: loops that equal a routine become a call of it, and no others do."""

import json
import re
from pathlib import Path

import pytest
from commandline import annopt, put, snapshot, succeed

import optimizer
from optimizer.harness.compare import first_difference
from optimizer.harness.programs import execute

HERE = Path(__file__).parent / "preferred"
NAMES = re.findall(r"(?m)^KERNEL\((\w+)\)", (HERE / "kernels.c").read_text())
USUAL, BETA_IS_ONE, BETA_IS_ZERO, ALPHA_IS_ZERO, OVERLAP = 0, 1, 2, 3, 6
"""Set-ups of the driver."""
WARNINGS = ("-Wall", "-Wextra", "-Wcast-qual", "-Wno-unused-parameter", "-Werror")
PREFER = ("--fp", "reassociate", "--prefer-library")


def run(kernels, program, *flags):
    table = "-DKERNELS=" + " ".join(f"EACH({name})" for name in NAMES)
    execute(["gcc", *flags, f"-I{HERE}", table, kernels, HERE / "driver.c", "-o", program, "-lopenblas", "-lm"])
    return execute([program], environment={"OPENBLAS_NUM_THREADS": "1"})


def called(folder, source, library, *options):
    """The routines that each function calls afterwards."""
    succeed(folder, "optimize", source, "-o", "after.c", "--report", "report.json", *PREFER, library, *options)
    found = {}
    for region in json.loads((folder / "report.json").read_text())["regions"]:
        calls = [step.removeprefix("call ") for step in region["steps"] if step.startswith("call ")]
        found.setdefault(region["function"], []).extend(calls)
    return found


@pytest.mark.parametrize(
    ("library", "spelling"), [("cblas", "cblas_{}"), pytest.param("fortran-blas", "{}_", marks=pytest.mark.exhaustive)]
)
@pytest.mark.exhaustive
def test_equal_loops_call_the_library_and_keep_their_results(tmp_path, library, spelling):
    routines = {name: [] if name.startswith("none") else [spelling.format(name.split("_")[0])] for name in NAMES}
    assert called(tmp_path, HERE / "kernels.c", library) == routines

    counting = re.sub(r"(?m)^ +(?=(\w+ = )?annopt_call_)", "library_calls++; ", (tmp_path / "after.c").read_text())
    after = put(tmp_path / "counting.c", f"extern int library_calls;\n{counting}")
    expected = run(HERE / "kernels.c", tmp_path / "before").stdout
    done = run(after, tmp_path / "after", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    assert first_difference(expected, done.stdout, 1e-9) is None

    calls = {(name, int(setup)): int(count) for name, setup, count in map(str.split, done.stderr.splitlines())}
    assert [name for name in NAMES if routines[name] and not (calls[name, USUAL] and calls[name, BETA_IS_ONE])] == []
    for name in ("dgemm_ikj", "dgemm_columns_transposed", "dgemv_transposed"):
        assert [calls[name, setup] for setup in (BETA_IS_ZERO, ALPHA_IS_ZERO, OVERLAP)] == [0, 0, 0]
    assert calls["dgemv_rows", BETA_IS_ZERO] == 1

    succeed(tmp_path, "revert", "after.c")
    assert (tmp_path / "after.c").read_bytes() == (HERE / "kernels.c").read_bytes()


BLEND = """\
format: 1
library: signal
link: [-lsignal]
functions:
  - name: signal_blend
    requires: [count >= 0, "disjoint(left, out)", "disjoint(right, out)"]
    means: |
      void signal_blend(float *out, float gain, const float *left, const float *right, short count) {
        for (int i = 0; i < count; i++) out[i] = gain * left[i] * right[i];
      }
"""
WINDOW = """\
void window(long n, const float *x, const float *w, float *y) { for (long t = 0; t < n; t++) y[t] = w[t] * x[t] * 2; }
"""
WINDOW_MAIN = r"""
#include <stdio.h>
void window(long n, const float *x, const float *w, float *y);
void signal_blend(float *out, float gain, const float *left, const float *right, short count) {
    printf("called ");
    while (count--) out[count] = gain * left[count] * right[count];
}
int main(void) {
    static float x[40000], w[40000], y[40000];
    for (int i = 0; i < 40000; i++) x[i] = i, w[i] = 3;
    window(100, x, w, y), printf("%g\n", y[99]);
    window(40000, x, w, y), printf("%g\n", y[39999]);
}
"""


def test_a_users_library_gets_only_lengths_that_fit_its_type(tmp_path):
    put(tmp_path / "signal.yaml", BLEND)
    found = called(tmp_path, put(tmp_path / "a.c", WINDOW), "signal", "--annotations", "signal.yaml")
    assert found == {"window": ["signal_blend"]}
    assert "link with -lsignal" in (tmp_path / "report.json").read_text()
    execute(["gcc", "after.c", put(tmp_path / "main.c", WINDOW_MAIN), "-o", "program"], cwd=tmp_path)
    assert execute([tmp_path / "program"]).stdout == "called 594\n239994\n"


def test_a_file_that_defines_the_routine_does_not_call_it(tmp_path):
    body = "{ for (int i = 0; i < n; i++) y[i] += alpha * x[i]; }"
    source = put(tmp_path / "a.c", f"void cblas_daxpy(int n, double alpha, const double *x, double *y) {body}")
    assert "cblas_daxpy" not in called(tmp_path, source, "cblas-vector")["cblas_daxpy"]


def test_beside_the_librarys_header_in_cxx(tmp_path):
    source = """\
#include <cblas.h>
namespace app {
struct Matrix { int rows, columns; double *data; };
void apply(const Matrix &a, const double *x, double *y) {
    for (int i = 0; i < a.rows; ++i)
        for (int j = 0; j < a.columns; ++j) y[i] += a.data[i * a.columns + j] * x[j];
}
void twice(int n, double *x) { cblas_dscal(n, 2, x, 1); }
}
"""
    assert called(tmp_path, put(tmp_path / "a.cpp", source), "openblas")["app::apply"] == ["cblas_dgemv"]
    link = ("-shared", "-fPIC", "-Wl,--no-undefined", "-lopenblas")
    execute(["g++", *WARNINGS, "-xc++", "after.c", *link, "-o", "a.so"], cwd=tmp_path)


def test_neighbours_of_a_threaded_routine_stay_serial(tmp_path):
    source = """\
#include <math.h>
void iterate(int steps, int n, const double *a, double *x, double *y) {
    for (int step = 0; step < steps; step++) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) y[i] += a[i * n + j] * x[j];
        for (int i = 0; i < n; i++) x[i] = tanh(y[i]);
    }
}
"""
    assert called(tmp_path, put(tmp_path / "a.c", source), "cblas") == {"iterate": ["cblas_dgemv"]}
    assert "omp parallel" not in (tmp_path / "after.c").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--prefer-library", "cblas"), "--prefer-library needs --fp reassociate"),
        ((*PREFER, "mkl"), "no annotation has this library; the choices are cblas, "),
        ((*PREFER, ""), "no annotation has this library"),
    ],
)
def test_bad_usage(tmp_path, options, message):
    put(tmp_path / "a.c", WINDOW)
    before = snapshot(tmp_path)
    done = annopt(tmp_path, "optimize", "a.c", "--in-place", *options)
    assert done.returncode == 2
    assert message in done.stderr.decode()
    assert snapshot(tmp_path) == before


def test_the_api_refuses_strict_sums(tmp_path):
    with pytest.raises(ValueError, match="reassociate"):
        optimizer.optimize([put(tmp_path / "a.c", WINDOW)], flags=[], options=optimizer.Options(prefer_library="cblas"))
