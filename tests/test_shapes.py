"""Timers, logs, checks, tables of functions, classes and templates.

The kernels are in `shapes/`, each under a comment that says what must become of it.
"""

import re
import subprocess
from dataclasses import replace

import pytest
from commandline import ROOT, annopt, put, succeed
from sidebyside import Pair, findings
from test_cxx import check

from optimizer.harness.programs import execute

HERE = ROOT / "tests/shapes"
FLAGS = (f"-I{HERE}",)
CLOCK = (HERE / "clock.yaml",)
SANITIZED = ("-fopenmp", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
LIBRARIES = {"sundials.c": ("-Wl,--no-as-needed", "-lsundials_nvecserial")}


def expectations(file):
    pattern = r"// ((?:whole|runs|refused).*)\n[^(\n]*?(\w+)\("
    return {name: what for what, name in re.findall(pattern, (HERE / file).read_text())}


def program(folder, file):
    runs = "".join(f'  run("{name}", {name});\n' for name in expectations(file))
    return put(folder / file, f"{(HERE / file).read_text()}\nint main(void) {{\n{runs}}}\n")


def compiler(file, build):
    gcc, clang = (("gcc",), ("clang-19",)) if file.endswith(".c") else (("g++",), ("clang-19", "--driver-mode=g++"))
    dialect = "-std=gnu99" if file.endswith(".c") else "-std=c++14"
    return {
        "modelled": (*gcc, *SANITIZED),
        "planned": (*gcc, "-O2", "-fopenmp", dialect, "-pedantic"),
        "clang": (*clang, "-O1", dialect, "-pedantic", "-Wno-unneeded-internal-declaration"),
    }[build]


@pytest.mark.parametrize(
    "file", ["timers.c", "tables.c", pytest.param("classes.cpp", marks=pytest.mark.exhaustive), "sundials.c"]
)
@pytest.mark.parametrize(
    "build", ["modelled", *(pytest.param(each, marks=pytest.mark.exhaustive) for each in ("planned", "clang"))]
)
def test_kernels(tmp_path, file, build):
    pair = Pair.run(
        program(tmp_path, file),
        *FLAGS,
        build=compiler(file, build),
        planned=build != "modelled",
        annotations=CLOCK,
        libraries=LIBRARIES.get(file, ()),
    )
    bare = [replace(each, function=each.function.rpartition("::")[2]) for each in pair.rewrite.findings]
    pair.rewrite = replace(pair.rewrite, findings=bare)
    failures = []
    for name, what in expectations(file).items():
        try:
            check(pair, name, what)
        except AssertionError as failure:
            failures.append(f"{name}: {failure}")
    assert not failures, "\n".join(failures)


def rewritten(folder, file):
    """The program and its optimized copy."""
    before = program(folder, file)
    rewrite = findings(before, *FLAGS, planned=True, annotations=CLOCK)
    return before, put(before.with_stem("after"), rewrite.output), rewrite


def run(source, *command):
    execute([*command, *FLAGS, source, "-o", source.with_suffix(""), "-lm"])
    return subprocess.run([source.with_suffix("")], capture_output=True, text=True, check=False)


@pytest.mark.exhaustive
def test_another_build_keeps_what_its_macros_do(tmp_path):
    before, after, _ = rewritten(tmp_path, "timers.c")
    expected, actual = (run(source, "gcc", "-DPROFILE", "-fopenmp-simd").stdout for source in (before, after))
    sections = [text[text.index("== empty_macros") :] for text in (expected, actual)]
    assert sections[0] == sections[1]
    assert sections[0] not in run(after, "gcc").stdout


EXITS = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
static double x[100], y[100];
static void last_words(void) { printf("%g %g\\n", x[99], y[99]); }
static void solve(int n, double limit) {
  for (int k = 0; k < 9; k++) {
    double sum = 0;
    for (int i = 0; i < n; i++) x[i] += i;
    clock_t now = clock();
    for (int i = 0; i < n; i++) sum += x[i];
    printf("step %d at %d: \\"%g\\" ?\\?/\\n", k, now >= 0, sum);
    if (sum > limit) {
      fputs("too large\\n", stderr);
      exit(k);
    }
    for (int i = 0; i < n; i++) y[i] += x[i];
  }
}
int main(int count, char **words) { atexit(last_words); solve(99 + count, 20000); return !words; }
"""


def test_an_exit_comes_after_just_the_work_before_it(tmp_path):
    rewrite = findings(before := put(tmp_path / "a.c", EXITS), planned=True)
    (found,) = (each for each in rewrite.findings if each.function == "solve")
    assert (found.status, found.clock_lines) == ("optimized", (11,))
    assert "work may move across the clock reads on line 11, which keep their order and number" in found.reason
    after = put(tmp_path / "b.c", rewrite.output.replace(b"exit(k);\n    }", b"exit(99);\n    }"))
    assert b"exit(99)" in after.read_bytes(), "only the fast path may give the status"
    expected, actual = (run(source, "gcc", "-std=c99", "-Wall", "-Werror", "-O2") for source in (before, after))
    assert expected.returncode == 4
    assert (actual.returncode, actual.stdout, actual.stderr) == (4, expected.stdout, expected.stderr)


def test_fused_work_is_charged_to_a_timer(tmp_path):
    text = """
    #include <time.h>
    long first(int n, double *x, double *y) {
      clock_t start = clock();
      for (int i = 0; i < n; i++) x[i] *= 2;
      long spent = clock() - start;
      for (int i = 0; i < n; i++) y[i] += x[i];
      return spent;
    }
    long second(int n, double *x, double *y) {
      for (int i = 0; i < n; i++) x[i] *= 2;
      clock_t start = clock();
      for (int i = 0; i < n; i++) y[i] += x[i];
      return clock() - start;
    }
    """
    output = findings(put(tmp_path / "a.c", text), planned=True).output.decode()
    for name, order in (("first", ["_nest", "clock()"]), ("second", ["clock()", "_nest"])):
        body = output[output.index(f"int annopt_{name}_1(") : output.index(f"long {name}(")]
        assert list(dict.fromkeys(re.findall(r"_nest|clock\(\)", body))) == order


def test_sundials_needs_the_serial_header(tmp_path):
    text = """
    #include <sundials/sundials_nvector.h>
    void twice(N_Vector x, N_Vector y) { N_VScale(2, x, y); N_VLinearSum(1, x, 3, y, y); }
    void other(int n, double *x) { for (int i = 0; i < n; i++) x[i] = 0; }
    """
    rewrite = findings(put(tmp_path / "a.c", text))
    assert rewrite.findings[0].status == "skipped"
    assert "`nvector_serial.h`, which this file does not include" in rewrite.findings[0].reason


@pytest.mark.parametrize(
    "own",
    [
        "typedef Scaler<width> Own;",
        "struct Own : Scaler<WIDTH> {};",
        "template <int N = WIDTH> using Some = Scaler<N>; using Own = Some<>;",
        "constexpr int wanted() { return WIDTH; } using Own = Scaler<wanted()>;",
    ],
)
def test_a_number_in_angle_brackets_may_differ_in_another_build(tmp_path, own):
    text = """
    #include <cstdio>
    #ifndef WIDTH
    #define WIDTH 2
    #endif
    const int width = WIDTH;
    template <int N> struct Scaler {
      enum { named = N };
      static const int kept = N;
      static void run(int n, double *x) { for (int i = 0; i < n; i++) x[i] *= N; }
    };
    template <int N> void shift(int n, double *x) { for (int i = 0; i < n; i++) x[i] += N; }
    OWN
    void by_class(int n, double *x) { Own::run(n, x); Own::run(n, x); }
    void by_function(int n, double *x) { shift<WIDTH>(n, x); shift<WIDTH>(n, x); }
    void by_enum(int n, double *x) { for (int i = 0; i < n; i++) x[i] += 100 * Own::named; }
    void by_member(int n, double *x) { for (int i = 0; i < n; i++) x[i] += 1000 * Own::kept; }
    int main() {
      double x[1] = {1};
      by_class(1, x), by_function(1, x), by_enum(1, x), by_member(1, x);
      std::printf("%g", x[0]);
    }
    """
    rewrite = findings(put(tmp_path / "a.cpp", text.replace("OWN", own)))
    optimized = {each.function for each in rewrite.findings if each.status == "optimized"}
    assert {"by_class", "by_function", "by_enum", "by_member"} <= optimized
    after = put(tmp_path / "b.cpp", rewrite.output)
    assert [run(after, "g++", f"-DWIDTH={width}").stdout for width in (2, 3)] == ["2208", "3315"]


@pytest.mark.parametrize("file", ["timers.c", "tables.c"])
def test_check_finds_the_regions_and_is_clean_after_them(tmp_path, file):
    path = program(tmp_path, file)
    assert annopt(tmp_path, "check", path, "--", *FLAGS).returncode == 1
    succeed(tmp_path, "optimize", "--in-place", path, "--", *FLAGS)
    succeed(tmp_path, "check", path, "--", *FLAGS)
