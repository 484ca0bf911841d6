"""`annopt kernel`: generated kernels against the real libraries, for each instruction set, and on bad input."""

import ctypes
import platform
import random
import re
import shutil
from array import array

import pytest
from commandline import annopt, put, snapshot, succeed
from meanings import SCALARS, SUPPORT, TOLERANCE, Call, signature

import optimizer
from optimizer.harness.programs import execute
from optimizer.library.catalog import load_catalog

CATALOG = load_catalog([])
WARNINGS = ("-Wall", "-Wextra", "-Wshadow", "-Wmissing-prototypes", "-Werror")
BLAS = [name for name, (first, *_) in CATALOG.items() if "blas" in first.library.name and not first.internal]
SAMPLE = {"cblas_daxpy": {}, "cblas_sdot": {}, "cblas_dgemv": {}, "dtrsv_": {}, "gsl_blas_dger": {}}
SAMPLE |= {"cblas_sgemm": {"order": "CblasColMajor", "transb": "CblasTrans"}}
OTHERS = [name for name in BLAS if re.match("cblas_i?d|cblas_sgemm|dgem|gsl_blas_dgem", name)]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 compiler")


def load(folder, text, *flags):
    """With the real libraries. It counts the runs of its fast paths, and notes when it refuses its arguments."""
    counting = re.sub(r"(?m)^( +)return ([1-9]\d*);$", r"\1return fast_paths++, \2;", text)
    source = put(folder / "kernel.c", f"extern int fast_paths, refused;\n{counting}")
    support = put(folder / "support.c", f"{SUPPORT}\nint fast_paths;")
    refuse = "-DANNOPT_REFUSE(routine, condition)=refused = 1"
    link = ("-Wl,--no-as-needed", "-lgsl", "-lopenblas", "-lm")
    execute(["gcc", "-shared", "-fPIC", refuse, *flags, source, support, "-o", folder / "kernel.so", *link])
    return ctypes.CDLL(str(folder / "kernel.so"))


def compare(library, name, sizes, count):
    """With the real library, on arguments drawn at random. Returns how many calls took a fast path."""
    (routine,) = CATALOG[name]
    result, parameters = signature(routine)
    real = "float" if any("float" in kind for kind, _ in parameters) else "double"
    rng = random.Random(name)
    values = [sign * step / 64 for sign in (-1, 1) for step in range(32, 64)]
    noise = array(real[0], rng.choices(values, k=4 * (max(sizes) + 5) ** 2 + 100))
    kernel, original = library.kernel, library[name]
    kernel.restype = original.restype = SCALARS[result]
    refused, first_difference = ctypes.c_int.in_dll(library, "refused"), library[f"first_difference_{real}"]
    first_difference.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_double]
    first_difference.restype = ctypes.c_long
    tolerance, accepted = TOLERANCE[real], 0
    for _ in range(40 * count):
        call = Call(rng, parameters, real, sizes, noise)
        if len(set(call.arrays)) < len(call.arrays):
            continue
        refused.value = 0
        value, memory = call.run(kernel)
        if refused.value:
            assert memory.tobytes() == call.memory.tobytes(), call.drawn
            continue
        expected, expected_memory = call.run(original)
        if isinstance(expected, float):
            expected = pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)
        assert value == expected, call.drawn
        at = first_difference(memory.buffer_info()[0], expected_memory.buffer_info()[0], len(memory), tolerance)
        assert at < 0, f"{memory[at]} for {expected_memory[at]} at {at}, given {call.drawn}"
        if (accepted := accepted + 1) == count:
            break
    assert accepted == count, "the kernel refuses nearly every call"
    return ctypes.c_int.in_dll(library, "fast_paths").value


def generate(name, **options):
    return optimizer.generate_kernel(name, optimizer.KernelOptions(name="kernel", **options))


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        *(pytest.param(name, fix, id=f"sample-{name}") for name, fix in SAMPLE.items()),
        *(pytest.param(name, {}, id=name, marks=pytest.mark.exhaustive) for name in OTHERS),
    ],
)
def test_a_kernel_agrees_with_the_library(tmp_path, name, fix):
    kernel = generate(name, fix=fix)
    is_tuned = all(variant.is_tuned for variant in kernel.variants)
    assert is_tuned or name not in SAMPLE, kernel.variants
    for openmp in ("-fopenmp", "-fno-openmp"):
        execute(["gcc", "-fsyntax-only", *WARNINGS, openmp, put(tmp_path / "as-written.c", kernel.text)])
    library = load(tmp_path, kernel.text, "-O1", "-march=native")
    assert compare(library, name, [0, 1, 5, 19, 32, 37, 41], 600) >= 5 * is_tuned


@pytest.mark.parametrize(
    "name", ["cblas_dgemv", *(pytest.param(f"cblas_{p}gemm", marks=pytest.mark.exhaustive) for p in "ds")]
)
def test_sizes_that_need_threads_and_blocks(tmp_path, name):
    """In a process of its own, since OpenMP's threads would not survive the forks of later tests."""
    real, is_gemm = "float" if "_s" in name else "double", name.endswith("mm")
    put(tmp_path / "kernel.c", generate(name).text)
    flags = ("-O1", "-march=native", "-fopenmp", f"-DREAL={real}", f"-DROUTINE={name}", f"-DGEMM={int(is_gemm)}")
    execute(["gcc", *flags, "kernel.c", put(tmp_path / "main.c", LARGE), "-lopenblas", "-o", "large"], cwd=tmp_path)
    for threads in ("1", "3"):
        environment = {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive", "OPENBLAS_NUM_THREADS": "1"}
        assert execute([tmp_path / "large"], environment=environment).stdout == "0 differ\n"


LARGE = r"""
#include <cblas.h>
#include <stdio.h>
__typeof__(ROUTINE) kernel;
enum { M = 211, N = 517, K = 691, LD = 700, LENGTH = LD * LD };
static REAL a[LENGTH], b[LENGTH], ours[LENGTH], theirs[LENGTH];
int main(void) {
    long differ = 0;
    for (int options = 0; options < 24; options++) {
        const int order = 101 + options % 2, first = 111 + options / 2 % 2, second = 111 + options / 4 % 2;
        const REAL beta = (REAL)(options / 8) / 2;
        /* Small integers, so that every order of a sum gives the same bits. */
        for (int i = 0; i < LENGTH; i++) a[i] = i % 13 - 6, b[i] = i % 17 - 8, ours[i] = theirs[i] = i % 11;
#if GEMM
        kernel(order, first, second, M, N, K, 2, a, LD, b, LD, beta, ours, LD);
        ROUTINE(order, first, second, M, N, K, 2, a, LD, b, LD, beta, theirs, LD);
#else
        kernel(order, first, K, N, second, a, LD, b, 1, beta, ours, 1);
        ROUTINE(order, first, K, N, second, a, LD, b, 1, beta, theirs, 1);
#endif
        for (int i = 0; i < LENGTH; i++) differ += ours[i] != theirs[i];
    }
    printf("%ld differ\n", differ);
}
"""


@on_x86
@pytest.mark.parametrize("compiler", ["gcc", "clang-19"])
@pytest.mark.parametrize(("isa", "widest"), [("sse2", "xmm"), ("avx2", "ymm"), ("avx512", "zmm")])
def test_the_instruction_set_needs_no_flag(tmp_path, compiler, isa, widest):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    text = generate("cblas_ddot", isa=isa).text
    assert "__AVX" not in text
    assembly = execute([compiler, "-O2", "-fopenmp", *WARNINGS, "-S", put(tmp_path / "a.c", text), "-o", "-"]).stdout
    assert max(re.findall("[xyz]mm", assembly)) == widest


@pytest.mark.skipif(not shutil.which("clang-19"), reason="needs clang-19")
def test_neon_compiles_for_arm_only(tmp_path):
    source = put(tmp_path / "a.c", generate("cblas_sdot", isa="neon").text)
    assert "#error" in source.read_text()
    assembly = execute(["clang-19", "--target=aarch64-linux-gnu", "-O2", *WARNINGS, "-S", source, "-o", "-"]).stdout
    assert re.search(r"fmla\s+v\d+\.4s", assembly)


def test_a_native_kernel_runs_here(tmp_path):
    kernel = generate("cblas_daxpy", isa="native")
    assert kernel.isa in ("sse2", "avx2", "avx512", "neon")
    assert compare(load(tmp_path, kernel.text, "-O2"), "cblas_daxpy", [3, 37, 150], 100) > 0


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("cblas_dgemv", {"order": "CblasRowMajor", "trans": "BLAS_NO_TRANS", "n": "4 * 8", "beta": "0"}),
        ("dgemv_", {"trans": "T", "n": "32", "incx": "-1"}),
    ],
)
def test_fixed_arguments_are_built_in_and_others_still_work(tmp_path, name, fix):
    kernel = generate(name, fix=fix)
    assert [variant.is_tuned for variant in kernel.variants] == [True]
    assert re.search(r"\b32 \* \(annopt_wide\)sizeof", kernel.text)
    assert 0 < compare(load(tmp_path, kernel.text, "-O1"), name, [5, 32], 3000) < 300


ROWS = """\
format: 1
library: rows
headers: [rows.h]
functions:
  - name: row_totals
    requires: [rows >= 0, mode <= SQUARES]
    means: |
      long row_totals(int mode, long rows, long columns, const sample *in, sample *out) {
        for (long i = 0; i < rows; i++) {
          sample sum = 0; // In the order of the columns.
          for (long j = 0; j < columns; j++) sum += in[i * columns + j] * (mode == SQUARES ? in[i * columns + j] : 1);
          out[i] = sum;
        }
        return rows;
      }
  - name: row_jump
    means: |
      void row_jump(int n) { __asm__("nop"); }
"""
ROWS_MAIN = r"""
#include <stdio.h>
long row_totals(int mode, long rows, long columns, const float *in, float *out);
int main(void) {
    float in[200], out[2] = {0};
    for (int i = 0; i < 200; i++) in[i] = i;
    for (int mode = -1; mode < 4; mode++) {
        long rows = row_totals(mode, 2, 100, in, out);
        printf("%ld %.0f\n", rows, out[1]);
    }
}
"""


@pytest.fixture
def rows(tmp_path):
    put(tmp_path / "rows.yaml", ROWS)
    put(tmp_path / "include/rows.h", "typedef float sample;\nenum { SQUARES = 2 };\n")
    return ("--annotations", "rows.yaml", "--", "-Iinclude")


def test_a_users_routine_by_the_command(tmp_path, rows):
    done = succeed(tmp_path, "kernel", "row_totals", "-o", "rows.c", "--fp", "reassociate", *rows)
    assert b"2 of 2 variants tuned" in done.stderr
    assert done.stdout == b""
    written = (tmp_path / "rows.c").read_bytes()
    assert succeed(tmp_path, "kernel", "row_totals", "--fp", "reassociate", *rows).stdout == written
    assert b"nothing to revert" in succeed(tmp_path, "revert", "rows.c").stderr
    execute(["gcc", "-O2", *WARNINGS, "-Iinclude", "rows.c", put(tmp_path / "main.c", ROWS_MAIN)], cwd=tmp_path)
    done = execute([tmp_path / "a.out"])
    assert done.stdout.splitlines() == ["2 14950", "2 14950", "2 14950", "2 2318350", "0 2318350"]
    assert done.stderr == "row_totals: the arguments must satisfy mode <= SQUARES\n"


def test_an_ordered_sum_keeps_its_order(tmp_path, rows):
    assert b"privatize" not in succeed(tmp_path, "kernel", "row_totals", *rows).stderr
    assert b"privatize" in succeed(tmp_path, "kernel", "row_totals", "--fp", "reassociate", *rows).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cblas_dgem", "did you mean `cblas_dgem"),
        ("sqrt", "effects only"),
        ("std::accumulate", "not a C function"),
        ("memcpy", "several meanings"),
        ("cblas_ddot --isa mmx", "--isa"),
        ("cblas_ddot --fix n", "NAME=VALUE"),
        ("cblas_ddot --fix n=1 --fix n=2", "two values"),
        ("cblas_ddot --fix x=0", "can be fixed are: n, incx, incy"),
        ("cblas_ddot --fix n=1.5", "cannot hold"),
        ("cblas_ddot --fix n=9999999999", "cannot hold"),
        ("cblas_dgemv --fix order=RowMajor", "the named values are CblasRowMajor"),
        ("cblas_dgemv --fix order=7", "`requires` can never hold"),
        ("cblas_ddot --name a-b", "not a name"),
        ("cblas_ddot --name while", "cannot be compiled"),
        ("cblas_ddot -o gone/a.c", "there is no folder gone"),
        ("row_totals --annotations rows.yaml -o rows.yaml", "would overwrite"),
        ("row_totals --annotations rows.yaml", "rows.yaml:3: error: 'rows.h' file not found"),
        ("row_jump --annotations rows.yaml -- -Iinclude", "rows.yaml:18: error: in the meaning of `row_jump`"),
    ],
)
@pytest.mark.usefixtures("rows")
def test_bad_input_leaves_the_output_alone(tmp_path, arguments, message):
    put(tmp_path / "old.c", "/* kept */")
    before = snapshot(tmp_path)
    done = annopt(tmp_path, "kernel", "-o", "old.c", *arguments.split())
    assert done.returncode == 2
    assert message in done.stderr.decode()
    assert snapshot(tmp_path) == before
