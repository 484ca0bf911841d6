"""`--profile` keeps a run to hot code."""

import pytest
from commandline import put
from test_check import PRODUCT, STEP

import optimizer
from optimizer.harness.programs import execute
from optimizer.scope.profile import load_profile
from optimizer.scope.symbols import function_of

BLAS = """\
#include <cblas.h>
double library(int n, double *x, double *y)
{
    cblas_daxpy(n, 2, x, 1, y, 1);
    return cblas_ddot(n, y, 1, y, 1);
}
"""
SOURCE = STEP + PRODUCT + STEP.replace("step", "idle") + BLAS


def flat(**samples):
    line = "   solver 18809  2721.357317:    2000000 cpu-clock:pppH:      5575783c137a {}+0x4a ({})\n"
    files = {name: "/usr/lib/libopenblas.so.0" if "kernel" in name else "/work/solver" for name in samples}
    return "".join(line.format(name, files[name]) * count for name, count in samples.items())


def stacks(**samples):
    head = "solver 18924  2726.505272:    2000000 cpu-clock:pppH: \n"
    frame = "\t            137a {}+0x4a (/work/solver)\n"
    return "".join((head + "".join(map(frame.format, name.split("_in_"))) + "\n") * n for name, n in samples.items())


def hot(path, profile, **options):
    options = optimizer.Options(profile=put(path.with_name("profile.txt"), profile), **options)
    review = optimizer.check([path], flags=[], options=options)
    assert not review.errors, review.errors
    return [each.function for each in review.diagnostics]


def test_hot_code_is_ranked_by_the_time_that_it_could_save(tmp_path):
    path = put(tmp_path / "a.c", SOURCE)
    profile = flat(step=150, product=9, idle=1, daxpy_kernel_8=40)
    assert hot(path, profile) == ["step", "library", "product"]
    assert hot(path, "\ufeff" + profile.replace("\n", "\r\n"), hot=10) == ["step", "library"]


def test_stacks_tell_the_callers_of_a_helper_apart(tmp_path):
    callers = "".join(f"void {name}(int n, double *x) {{ step(n, x, x + n); step(n, x + n, x); }}\n" for name in "fg")
    profile = stacks(step_in_f_in_main=300, step_in_g_in_main=1)
    assert sorted(hot(put(tmp_path / "a.c", STEP + callers), profile)) == ["f", "step"]


def test_a_fast_path_stays_when_it_has_made_its_code_cold(tmp_path):
    path = put(tmp_path / "a.c", STEP + PRODUCT)
    options = optimizer.Options(profile=put(tmp_path / "first.txt", flat(step=9)))
    outcome = optimizer.save(optimizer.optimize([path], flags=[], options=options))
    assert [(each.status, each.code) for each in outcome.findings] == [("optimized", ""), ("skipped", "cold")]
    assert hot(path, flat(step=9)) == hot(path, flat(other=9)) == []


def test_gprof(tmp_path):
    main = """
#include <time.h>
double a[40000], b[40000], c[40000];
int main(void) { step(9, a, b); while (clock() < CLOCKS_PER_SEC / 3) product(200, a, b, c); }
"""
    path = put(tmp_path / "a.c", STEP + PRODUCT + main)
    execute(["gcc", "-pg", "a.c"], cwd=tmp_path)
    execute([tmp_path / "a.out"], cwd=tmp_path)
    assert hot(path, execute(["gprof", "a.out"], cwd=tmp_path).stdout, functions=["step", "product"]) == ["product"]
    for part in ("-p", "-q"):
        profile = load_profile(put(tmp_path / "part.txt", execute(["gprof", "-b", part, "a.out"], cwd=tmp_path).stdout))
        assert profile.share(profile.samples_in["product"]) > 0.5


@pytest.mark.parametrize(
    ("symbol", "function"),
    [
        ("step._omp_fn.0", "step"),
        ("step.constprop.0.isra.0", "step"),
        ("annopt_step_2_nest1", "step"),
        ("void app::grid<double, 3>::sweep<true>(std::vector<int>&) const [clone .cold]", "app::grid::sweep"),
        ("(anonymous namespace)::run(int)::{lambda(int)#1}::operator()(int) const", "run"),
    ],
)
def test_symbols(symbol, function):
    assert function_of(symbol) == function


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PERFILE2\0", "perf script"),
        (b"gmon\x01", "gprof PROGRAM"),
        (STEP, "neither"),
        ("", "neither"),
        ("Flat profile:\n", "no samples"),
    ],
)
def test_a_bad_profile(tmp_path, content, message):
    with pytest.raises(optimizer.InputError, match=message):
        load_profile(put(tmp_path / "profile.txt", content))
