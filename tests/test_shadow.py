"""A checking build behaves as the original does, and fails where the two branches of a region differ."""

import os
import re
import subprocess
from dataclasses import dataclass
from random import Random

import comparison
import generated
import generated_nests
import pytest
import test_cxx as cxx
import test_shapes
from commandline import FUSIBLE, ROOT, annopt, put, succeed
from devices import EMULATED, FORCED
from roundtrip import parameters
from sidebyside import findings

from optimizer.harness.case import find_cases
from optimizer.harness.programs import SANITIZED, execute
from optimizer.harness.trial import Trial

HERE = ROOT / "tests/shadow"
CALLER = (HERE / "caller.c").read_text()
LINES = {found[1]: at for at, line in enumerate(CALLER.splitlines(), 1) if (found := re.search(r"/\* (\w+) \*/", line))}
FLAGS = (f"-I{HERE}",)
STRICT = ("-Wall", "-Wextra", "-Werror", "-Wno-unused-parameter", "-pedantic")
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
exhaustive = pytest.mark.exhaustive


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    compared: set[str]
    """The functions whose branches were compared."""

    @staticmethod
    def of(source, *command, libraries=(), **environment):
        program, log = source.with_suffix(""), put(source.with_suffix(".log"), "")
        execute([*command, source, "-o", program, *libraries, "-lm"])
        own = {"ANNOPT_SHADOW_LOG": str(log), "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive", **environment}
        done = subprocess.run([program], env=os.environ | own, capture_output=True, text=True, timeout=300, check=False)
        compared = re.findall(r"(\w+): compared", log.read_text())
        return Run(done.returncode, done.stdout, done.stderr, set(compared))

    @property
    def differences(self):
        return {name: (int(line), what) for line, name, what in re.findall(_DIFFERENCE, self.stderr)}


_DIFFERENCE = r"caller\.c(?:pp)?:(\d+): error: shadow: the branches differ in `(\w+)`: (.*)"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    built = tmp_path_factory.mktemp("library") / "library.o"
    execute(["gcc", "-c", HERE / "library.c", "-o", built])
    return built


def meanings(folder, old="", new=""):
    text = (HERE / "library.yaml").read_text()
    assert old in text
    return put(folder / "library.yaml", text.replace(old, new))


def checked(folder, library, old="", new="", *, text=CALLER, build=("gcc",), edit=lambda output: output, **options):
    source = put(folder / ("caller.c" if build[0] != "g++" else "caller.cpp"), text)
    rewrite = findings(source, *FLAGS, shadow=True, annotations=(meanings(folder, old, new),), **options)
    run = Run.of(put(source.with_stem("after"), edit(rewrite.output)), *build, *STRICT, *FLAGS, libraries=[library])
    assert run.stdout == Run.of(source, build[0], *FLAGS, libraries=[library]).stdout != ""
    return run


@pytest.mark.parametrize(
    "build", [("gcc", *SANITIZERS), ("clang-19", "-O2"), pytest.param(("g++", "-O2", "-std=c++11"), marks=exhaustive)]
)
def test_right_meanings_pass(tmp_path, library, build):
    run = checked(tmp_path, library, build=build)
    assert (run.status, run.stderr) == (0, "")
    assert run.compared >= LINES.keys()


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("y[i] += a", "y[i] -= a", {"arrays": "`y[0]` is 2 in", "tiny": "`y[0]`", "table": "`rows`"}),
        ("y[k] += a", "y[k] = a", {"singles": "`yf[", "leaves": "`yf["}),
        ("int j = 0; j < n;", "int j = 0; j < n - 1;", {
            "result": "the result is", "declared": "`first`", "member": "`t.total`", "cancels": "the result is"}),
        ("int m = 0;", "int m = 1;", {
            "integers": "`out[0]`", "leaves": "the original reaches its end, and the fast path jumps out"}),
    ],
)  # fmt: skip
def test_a_wrong_meaning_is_reported_with_its_line(tmp_path, library, old, new, expected):
    run = checked(tmp_path, library, old, new)
    assert run.status == 1
    assert run.differences.keys() == expected.keys()
    for name, start in expected.items():
        line, what = run.differences[name]
        assert (line, what[: len(start)]) == (LINES[name], start)


def test_a_wrong_fast_path_is_not_taken_for_rounding(tmp_path, library):
    def edit(output):
        start = output.index(b"annopt_arrays_1_fast_nest1(")
        return output[:start] + output[start:].replace(b"+= 2.0 *", b"+= 2.000000001 *", 1)

    assert checked(tmp_path, library, edit=edit).differences.keys() == {"arrays"}


def test_a_call_that_cancels_does_not_excuse_the_next(tmp_path, library):
    text = CALLER.replace("    return 0;\n}\n// NO", '    printf("%a\\n", cancels(77, y));\n    return 0;\n}\n// NO')
    run = checked(tmp_path, library, "return s;", "return n == 77 ? s * 1.000001 : s;", text=text)
    assert run.differences.keys() == {"cancels"}


def test_a_given_tolerance_is_the_whole_allowance(tmp_path, library):
    run = checked(tmp_path, library, "y[i] += a * x", "y[i] += 1.0001 * a * x", tolerance=0.01)
    assert run.differences.keys() == {"cancels"}


TEMPLATE = """\
#include <cstdio>
#include <vector>
#include "library.h"
template <class T> T total(const std::vector<double> &x, const std::vector<double> &y)
{
    return T(lib_sum(int(x.size()), x.data()) + lib_sum(int(y.size()), y.data()));
}
int main() { std::vector<double> x(99, 0.5); std::printf("%g %d\\n", total<double>(x, x), total<int>(x, x)); }
"""


def test_each_instance_of_a_template_compares_its_result(tmp_path, library):
    run = checked(tmp_path, library, "int j = 0;", "int j = 1;", text=TEMPLATE, build=("g++",))
    assert run.stderr.count("the result is 99 in the original, and 98 in the fast path") == 2


TIMED = """\
#include <time.h>
void spin(int n, double *x, double *y)
{
    clock_t start = clock();
    do {
        for (int i = 0; i < n; i++) x[i] += y[i];
        for (int i = 0; i < n; i++) y[i] *= x[i];
    } while (clock() - start < 1000);
}
"""


def test_a_region_that_a_clock_steers_is_left_out(tmp_path):
    source = put(tmp_path / "a.c", TIMED)
    assert [each.status for each in findings(source, planned=True).findings] == ["optimized"]
    (finding,) = findings(source, planned=True, shadow=True).findings
    assert (finding.status, finding.code) == ("skipped", "shadow")


def test_in_place_and_back_under_any_name(tmp_path):
    source = put(tmp_path / 'a "*" ??= annopt:end %s.c', FUSIBLE)
    succeed(tmp_path, "optimize", source, "--in-place", "--shadow")
    first = source.read_bytes()
    execute(["gcc", "-std=c99", *STRICT, "-fsyntax-only", source])
    succeed(tmp_path, "optimize", source, "--in-place", "--shadow")
    assert source.read_bytes() == first != FUSIBLE
    succeed(tmp_path, "optimize", source, "--in-place")
    assert b"shadow" not in source.read_bytes()
    succeed(tmp_path, "revert", source)
    assert source.read_bytes() == FUSIBLE


@pytest.mark.parametrize("options", [("--tolerance", "0.1"), ("--shadow", "--tolerance", "nan")])
def test_bad_tolerance(tmp_path, options):
    done = annopt(tmp_path, "optimize", put(tmp_path / "a.c", FUSIBLE), *options)
    assert (done.returncode, b"--tolerance" in done.stderr) == (2, True)


def test_the_launcher(tmp_path, library):
    put(tmp_path / "caller.c", CALLER)
    wrong = meanings(tmp_path, "y[i] += a", "y[i] -= a")
    succeed(tmp_path, "cc", "--shadow", "--annotations", wrong, "gcc", *FLAGS, "caller.c", library, "-o", "caller")
    done = subprocess.run([tmp_path / "caller"], capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(f"caller.c:{LINES['arrays']}: error")


@exhaustive
def test_kernels_on_a_gpu_are_compared_too(tmp_path, library):
    source = put(tmp_path / "caller.c", CALLER)
    wrong = meanings(tmp_path, "y[k] += a", "y[k] = a")
    rewrite = findings(source, *FLAGS, shadow=True, target="cuda", annotations=(wrong,))
    after = put(tmp_path / "after.c", rewrite.output)
    put(after.with_suffix(".cu"), rewrite.kernels)
    run = Run.of(after, "gcc", *FLAGS, libraries=[library, *EMULATED.kernels(after)], **FORCED)
    assert "singles: on the GPU" in run.stderr
    assert run.differences.keys() == {"singles", "leaves"}


@pytest.mark.parametrize("planned", [False, pytest.param(True, marks=exhaustive)])
@pytest.mark.parametrize(
    "file", ["timers.c", *(pytest.param(each, marks=exhaustive) for each in ("tables.c", "classes.cpp", "sundials.c"))]
)
def test_shapes_of_real_programs(tmp_path, file, planned):
    source, expected = test_shapes.program(tmp_path, file), test_shapes.expectations(file)
    libraries = test_shapes.LIBRARIES.get(file, ())
    _check_program(source, expected, test_shapes.FLAGS, libraries, planned=planned, annotations=test_shapes.CLOCK)


@exhaustive
@pytest.mark.parametrize("file", cxx.FLAGS)
def test_cxx(tmp_path, file):
    expected = cxx.expectations(file)
    runs = "".join(f'  run("{name}", {name});\n' for name in expected)
    source = put(tmp_path / "a.cpp", f"{(ROOT / f'tests/cxx/{file}.cpp').read_text()}\nint main() {{\n{runs}}}\n")
    _check_program(source, expected, cxx.FLAGS[file], (), planned=False)


def _check_program(source, expected, flags, libraries, *, planned, **options):
    rewrite = findings(source, *flags, planned=planned, shadow=True, **options)
    command = ("gcc" if source.suffix == ".c" else "g++", "-fopenmp", *flags)
    after = put(source.with_stem("after"), rewrite.output)
    run = Run.of(after, *command, *STRICT[:-1], *SANITIZERS, libraries=libraries)
    assert run.status == 0, run.stderr
    assert run.stdout == Run.of(source, *command, libraries=libraries).stdout
    left_out = {finding.function for finding in rewrite.findings if finding.code == "shadow"}
    whole = {name for name, what in expected.items() if what.startswith("whole") and not planned}
    assert run.compared >= whole - left_out
    assert run.compared


CASES = [*find_cases(ROOT / "cases"), *find_cases(ROOT / "tests/traps")]
UNCHECKED = {"barnes-hut", "kd-nearest", "kd-range-count", "tree-walks", "shared-queries"}
UNCHECKED |= {"graphblas-rank", "graphblas-entries"}


@pytest.mark.parametrize("case", parameters([each for each in CASES if each.folder.name in UNCHECKED], set()))
def test_what_a_checking_build_cannot_run_twice_gets_no_fast_path_and_says_why(case, tmp_path):
    optimized = Trial(case, tmp_path).optimize(options=["--shadow"])
    assert optimized.kernel.read_bytes() == case.kernel.read_bytes()
    assert "[shadow]" in optimized.summary or "two results cannot be compared" in optimized.summary


@pytest.mark.parametrize(
    "case", parameters([each for each in CASES if each.folder.name not in UNCHECKED], {"early-exits", "strict-c89"})
)
def test_cases_and_traps(case, tmp_path, monkeypatch):
    monkeypatch.setenv("ANNOPT_SHADOW_LOG", str(log := put(tmp_path / "log", "")))
    trial = Trial(case, tmp_path)
    trial.check(trial.optimize(options=["--shadow"]).kernel, (SANITIZED,))
    assert "compared" in log.read_text()


@pytest.mark.parametrize("source", [generated, generated_nests])
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=exhaustive) for seed in range(1, 4))])
def test_generated_programs(tmp_path, monkeypatch, source, seed):
    """A write that was not marked would not be taken back, and the user's statements would then compute with it."""
    monkeypatch.setenv("ANNOPT_SHADOW_LOG", str(log := put(tmp_path / "log", "")))
    random = Random(seed)
    kernels = [source.kernel(random, f"f{number}", "double") for number in range(24 if seed % 2 else 12)]
    comparer = comparison.Comparer(tmp_path, shadow=True)
    comparer.compare(kernels, schedule="format: 1\nsteps: []\n" * (seed % 2 == 0) or None, builds=("sanitized",))
    assert log.read_text().count("compared") > 3
