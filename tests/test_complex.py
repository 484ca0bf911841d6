"""Complex BLAS, level 3, and loops over pairs of reals, before and after.

The kernels are in `complex/`, each under a comment that says what must become of it.
"""

import random
import re
from pathlib import Path

import pytest
from commandline import ROOT, put
from sidebyside import Pair, findings
from test_cxx import check

HERE = ROOT / "tests/complex"
SINGLE = {
    "typedef double": "typedef float",
    "cblas_dz": "cblas_sc",
    "cblas_zdscal": "cblas_csscal",
    " conj(": " conjf(",
}
SINGLE |= {"cblas_z": "cblas_c", "cblas_iz": "cblas_ic", "zaxpy_": "caxpy_", "zscal_": "cscal_", "zdotc_": "cdotc_"}
WIDTHS = {"sse2": (), "avx2": ("-mavx2", "-mfma"), "avx512f": ("-march=native", "-mprefer-vector-width=512")}


def sampled(cases):
    """The first alone is in every run."""
    return [pytest.param(*each, marks=[pytest.mark.exhaustive] * bool(at)) for at, each in enumerate(cases)]


def width_flags(width):
    if width not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this processor has no {width}")
    return WIDTHS[width]


def with_main(text, names):
    return text + "\nint main(void) {\n" + "".join(f'  run("{name}", {name});\n' for name in names) + "}\n"


@pytest.mark.parametrize(
    ("file", "real", "planned"),
    sampled(
        (file, real, planned)
        for planned in (True, False)
        for real in ("double", "float")
        for file in ("kernels.c", "kernels.cpp")
    ),
)
def test_kernels(tmp_path, file, real, planned):
    text = (HERE / file).read_text()
    for old, new in SINGLE.items() if real == "float" else ():
        text = text.replace(old, new)
    expected = {name: what for what, name in re.findall(r"// ((?:whole|runs|refused).*)\n.*?(\w+)\(", text)}
    flags = ("-O2", "-march=native") if planned else ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")
    build = ("gcc" if file.endswith(".c") else "g++", "-fopenmp", *flags)
    path = put(tmp_path / file, with_main(text, expected))
    pair = Pair.run(path, f"-I{HERE}", build=build, planned=planned, libraries=["-lopenblas"])
    pair.tolerance = 2e-4 if real == "float" else 1e-9
    failures = []
    for name, what in expected.items():
        try:
            check(pair, name, what)
            assert pair.fast[name] or not what.endswith(", fuse"), "no fast path ran"
        except AssertionError as failure:
            failures.append(f"{name}: {failure}")
    assert not failures, "\n".join(failures)


def pair_loops(draw, name):
    """Two loops over the parts of x, y and w, with every way in which the order of the lanes could show."""

    extra = draw.choice(((), (), ("(i % 16)",), ("single[i]",), ("t[i]",)))

    def part(array, half=None):
        return f"{array}[2 * i + {draw.choice((0, 1)) if half is None else half}]"

    def value():
        terms = (part("u"), part("v"), "re", "im", "0.5f", *extra)
        return f"{draw.choice(terms)} {draw.choice('+-*')} {draw.choice(terms)}"

    def loop():
        target = draw.choice("uv")
        halves = draw.choice(((0, 1), (0, 1), (1, 0), (0, 1, 0), (1, 1, 0), (1,)))
        lines = [f"{part(target, half)} {draw.choice(('=', '+='))} {value()};" for half in halves]
        last = (f"sum += {value()};", f"t[i] = {value()};", f"if (re > im) {part(target)} = re;", "")
        lines.insert(draw.randint(0, len(lines)), draw.choice(last))
        loads = "real re = u[2 * i] + v[2 * i + 1], im = u[2 * i + 1] - v[2 * i]; (void)re, (void)im;"
        return f"for (int i = 0; i < n; i++) {{ {loads} {' '.join(lines)} }}"

    start = "real *u = (real *)x, *v = (real *)y, *t = (real *)w; double sum = 0;"
    return f"static double {name}(ARGUMENTS) {{\n  {start}\n  {loop()}\n  {loop()}\n  (void)t;\n  return sum;\n}}\n"


@pytest.mark.parametrize(
    ("width", "real", "compiler"),
    sampled(
        (width, real, compiler)
        for width in ("avx2", "sse2", "avx512f")
        for real, compiler in (("double", "gcc"), ("float", "gcc"), ("float", "clang-19"))
    ),
)
def test_generated_loops_over_pairs(tmp_path, width, real, compiler):
    draw, names = random.Random(f"{width} {real} {compiler}"), [f"pairs{at}" for at in range(24)]
    text = f'typedef {real} real;\ntypedef {real} _Complex number;\n#include "run.h"\n'
    text += "float single[30001] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};\n"
    text += "".join(pair_loops(draw, name) for name in names)
    path = put(tmp_path / "pairs.c", with_main(text, names))
    schedule = put(tmp_path / "steps.yaml", "format: 1\nsteps: [fuse, vectorize]\n")
    build = (compiler, "-O1", *width_flags(width))
    pair = Pair.run(path, f"-I{HERE}", build=build, planned=True, schedule=schedule, fp="reassociate")
    pair.tolerance = 1e-5 if real == "float" else 1e-9
    assert pair.rewrite.output.count(b"= annopt_firsts_") >= 10
    for name in names:
        pair.check_whole(name)


LEVEL_3 = {
    "dsymm": "CblasLeft, CblasUpper, n, n, 2, a, n, b, n, 0, c, n",
    "dsyrk": "CblasLower, CblasNoTrans, n, n, 2, a, n, 0, c, n",
    "dtrsm": "CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, n, 2, a, n, c, n",
    "zgemm": "CblasNoTrans, CblasConjTrans, n, n, n, b, a, n, b, n, a, c, n",
    "zherk": "CblasUpper, CblasNoTrans, n, n, 2, a, n, 0, c, n",
}


def test_large_products_stay_with_the_library(tmp_path):
    text = "#include <cblas.h>\n" + "".join(
        f"void use_{name}(int n, const double *a, const double *b, double *c) {{\n"
        f"  cblas_{name}(CblasColMajor, {arguments});\n  cblas_dscal(n, 3, c, 1);\n}}\n"
        for name, arguments in LEVEL_3.items()
    )
    found = findings(put(tmp_path / "products.c", text), planned=True).findings
    assert {each.function for each in found} == {f"use_{name}" for name in LEVEL_3}
    assert {(each.status, each.code) for each in found} == {("skipped", "no-gain")}
