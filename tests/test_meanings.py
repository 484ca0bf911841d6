"""The shipped meanings, compiled by gcc, against the real OpenBLAS, GSL and C library.

Arguments are drawn from a parameter's type and name, and some are invalid on purpose. Wherever a meaning's `requires`
accepts them, the library must give the same result, leave the same memory and report no error.
"""

import ctypes
import math
import random
import re
import subprocess
from array import array

import pytest

from optimizer import yamlfile
from optimizer.library.catalog import load_catalog
from optimizer.library.schema import AnnotationFile

TESTED_ELSEWHERE = {"sundials", "cxsparse", "gsl-sparse"}  # See test_sundials.py and test_sparse_libraries.py.
CATALOG = load_catalog([])
MEANINGS = {
    f"{name}_{index}" if index else name: routine
    for name, overloads in CATALOG.items()
    for index, routine in enumerate(overloads)
    if routine.means and routine.library.name not in TESTED_ELSEWHERE
}
# These are shared parts of other meanings, and no library has them.
EXPORTED = [label for label in MEANINGS if not label.endswith("_by_columns")]

SUPPORT = """
#include <math.h>
int refused;
#define disjoint(p, q) ((const void *)(p) != (const void *)(q))
#define same_or_disjoint(p, q) 1
#define FIRST_DIFFERENCE(T) \\
  long first_difference_##T(const T *got, const T *want, long n, double tolerance) { \\
    double largest = 1; \\
    for (long i = 0; i < n; i++) if (isfinite(want[i])) largest = fmax(largest, fabs(want[i])); \\
    for (long i = 0; i < n; i++) \\
      if (!(got[i] == want[i] || (isnan(got[i]) && isnan(want[i])) || fabs(got[i] - want[i]) <= tolerance * largest)) \\
        return i; \\
    return -1; \\
  }
FIRST_DIFFERENCE(float)
FIRST_DIFFERENCE(double)
"""

SCALARS = {
    "void": None,
    "char": ctypes.c_char,
    "int": ctypes.c_int,
    "unsigned long": ctypes.c_ulong,
    "size_t": ctypes.c_size_t,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
}

OPTIONS = {"order": [101, 102], "trans": [111, 112, 113], "uplo": [121, 122], "diag": [131, 132]}
LETTERS = {"trans": "NTCntcX", "uplo": "ULulX", "diag": "NUnuX"}  # X is an error.
TOLERANCE = {"float": 2e-4, "double": 1e-11}


def _struct(*sizes):
    fields = [(name, ctypes.c_size_t) for name in sizes]
    fields += [("data", ctypes.c_void_p), ("block", ctypes.c_void_p), ("owner", ctypes.c_int)]
    return type("Struct", (ctypes.Structure,), {"_fields_": fields})


Vector = _struct("size", "stride")
Matrix = _struct("size1", "size2", "tda")


def signature(routine):
    """The result's type, and each parameter's type and name, without `const`."""
    head = " ".join(re.sub(r"\bconst\b", "", routine.means.partition("{")[0]).split())
    result, parameters = re.fullmatch(rf"(.*?) ?{routine.name}\((.*)\)", head).groups()
    return result, [re.fullmatch(r"(.*?) ?(\w+)", part.strip()).groups() for part in parameters.split(",")]


def c_source(meanings=MEANINGS, *, renames=True):
    """Every meaning as `meaning_<label>`. One whose clause fails sets `refused` and returns."""
    libraries = dict.fromkeys(routine.library for routine in meanings.values())
    parts = [f"#include <{header}>" for library in libraries for header in library.headers]
    parts += [SUPPORT, *(library.prelude for library in libraries)]
    parts += [f"#define {name} meaning_{name}" for name in meanings if renames]
    bodies = []
    for label, routine in meanings.items():
        head, _, body = routine.means.replace(routine.name, label if renames else f"meaning_{label}", 1).partition("{")
        result = signature(routine)[0]
        nothing = "" if result == "void" else f"({result}){{0}}"
        checks = [f"if (!({clause.text})) {{ refused = 1; return {nothing}; }}" for clause in routine.requires]
        checks += [f"(void)({clause.text});" for clause in routine.usually]
        parts.append(f"{head};")
        bodies.append("\n".join([head, "{", *checks, body]))
    return "\n".join(parts + bodies)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The meanings and, through the same handle, the libraries."""
    folder = tmp_path_factory.mktemp("meanings")
    (folder / "meanings.c").write_text(c_source())
    paths = dict.fromkeys(routine.library.path for overloads in CATALOG.values() for routine in overloads)
    paths = [path for path in paths if path.stem not in TESTED_ELSEWHERE]
    link = [flag for path in paths for flag in yamlfile.load(path, AnnotationFile).value.link]
    warnings = ["-Wall", "-Wextra", "-Wshadow", "-Werror", "-Wno-discarded-qualifiers"]
    command = ["gcc", "-std=gnu11", *warnings, "-shared", "-fPIC", "meanings.c", "-o", "meanings.so"]
    subprocess.run([*command, "-Wl,--no-as-needed", *link], cwd=folder, check=True)
    library = ctypes.CDLL(str(folder / "meanings.so"))
    library.gsl_set_error_handler_off()
    return library


class Call:
    """One draw of arguments. Its arrays are slices of `memory`, each long enough for any of the sizes."""

    def __init__(self, rng, parameters, real, sizes, noise):
        self.rng, self.real = rng, real
        self.sizes = [rng.choice(sizes) for _ in range(rng.choice([1, 2, 2, 3]))]
        self.length = (max(self.sizes) + 5) ** 2
        start = rng.randrange(100)
        self.memory = noise[start : start + 4 * self.length]
        self.arrays = []
        self.factors = {name: rng.choice([0, 1, -1, 0.75, -1.5, 2.5]) for name in ("alpha", "beta")}
        names = {name for _, name in parameters}
        zeros = {name for name in names if self.factors.get(name) == 0}
        # On AVX-512, OpenBLAS's gemm for small matrices reads its inputs even when alpha is 0.
        self.may_hold_nan = bool(zeros) and not ("alpha" in zeros and "transb" in names)
        self.drawn = {}
        self.arguments = [self._argument(kind, name) for kind, name in parameters]

    def _argument(self, kind, name):
        base = kind.removesuffix(" *")
        if base.startswith("gsl_vector"):
            value = Vector(self._size(), self.rng.choice([1, 1, 2, 3]), self._array(name), 8, 1)
        elif base.startswith("gsl_matrix"):
            columns = self._size()
            value = Matrix(self._size(), columns, columns + self.rng.choice([0, 2]), self._array(name), 8, 1)
        elif base == "char":
            value = ctypes.c_char(self.rng.choice(LETTERS[name.rstrip("ab")]).encode())
        elif base == kind or name in self.factors or (base == "int" and name not in ("src", "dst")):
            value = SCALARS.get(base, ctypes.c_int)(self._scalar(base, name))
        else:
            return ctypes.c_void_p(self._array(name))
        self.drawn[name] = plain(value)
        return value if base == kind else ctypes.pointer(value)

    def _size(self):
        return self.rng.choice(self.sizes)

    def _scalar(self, kind, name):
        choice = self.rng.choice
        if kind in TOLERANCE:
            return self.factors.get(name, self.rng.uniform(-2, 2))
        if options := OPTIONS.get(name.rstrip("ab")):
            return choice([*options * 6, 99])
        if name.startswith("inc"):
            return choice([1, 1, 1, 2, 3, -1, -2, 0])
        if name.startswith("ld"):
            return choice([self._size(), max(self.sizes) + choice([0, 1, 3])])
        if name in ("bytes", "value"):
            return choice([0, 1, 4 * self._size(), 4 * self._size()])
        if kind == "int" and name in ("m", "n"):
            return choice([*self.sizes * 6, -1])
        return choice([0, 1, 2, self._size(), -1 if kind == "int" else 0])

    def _array(self, name):
        shared = self.arrays and self.rng.random() < 0.1
        start = self.rng.choice(self.arrays) if shared else len(self.arrays) * self.length
        self.arrays.append(start)
        if self.may_hold_nan and self.rng.random() < 0.4:
            self.memory[start : start + self.length] = array(self.memory.typecode, [math.nan]) * self.length
        if name == "h":
            self.memory[start] = self.rng.choice([-2, -1, 0, 1])
        self.drawn[name] = f"at {start}"
        return self.memory.buffer_info()[0] + start * self.memory.itemsize

    def run(self, function):
        """The result, and the memory afterwards. `memory` itself is restored."""
        before = self.memory[:]
        result = plain(function(*self.arguments))
        after = self.memory[:]
        self.memory[:] = before
        return result, after


def plain(value):
    if isinstance(value, ctypes.Structure):
        return tuple(getattr(value, name) for name, _ in value._fields_)
    return getattr(value, "value", value)


def functions(compiled, label):
    """The meaning and the library's routine."""
    result = signature(MEANINGS[label])[0]
    pair = compiled[f"meaning_{label}"], compiled[MEANINGS[label].name]
    for function in pair:
        if result.endswith("view"):
            function.restype = Matrix if "matrix" in result else Vector
        else:
            function.restype = ctypes.c_void_p if result.endswith("*") else SCALARS[result]
    return pair


def compare(compiled, capfd, label, sizes, count):
    routine = MEANINGS[label]
    parameters = signature(routine)[1]
    real = "float" if any("float" in kind for kind, _ in parameters) else "double"
    rng = random.Random(label)
    # No value is near 0, so that it can be a divisor, and products are exact in either type.
    values = [sign * step / 64 for sign in (-1, 1) for step in range(32, 64)]
    noise = array(real[0], rng.choices(values, k=4 * (max(sizes) + 5) ** 2 + 100))
    meaning, original = functions(compiled, label)
    refused = ctypes.c_int.in_dll(compiled, "refused")
    first_difference = compiled[f"first_difference_{real}"]
    first_difference.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long, ctypes.c_double]
    first_difference.restype = ctypes.c_long
    tolerance, accepted = TOLERANCE[real], 0
    for _ in range(40 * count):
        call = Call(rng, parameters, real, sizes, noise)
        refused.value = 0
        result, memory = call.run(meaning)
        if refused.value:
            continue
        expected, expected_memory = call.run(original)
        if isinstance(expected, float):
            expected = pytest.approx(expected, rel=tolerance, abs=tolerance, nan_ok=True)
        assert result == expected, call.drawn
        at = first_difference(memory.buffer_info()[0], expected_memory.buffer_info()[0], len(memory), tolerance)
        assert at < 0, f"{memory[at]} for {expected_memory[at]} at {at}, given {call.drawn}"
        if (accepted := accepted + 1) == count:
            break
    assert accepted == count, "`requires` refuses nearly every call"
    compiled.fflush(None)
    assert capfd.readouterr() == ("", ""), "the library reported an error that `requires` lets through"


@pytest.mark.parametrize("label", EXPORTED)
def test_meaning_agrees_with_the_library(compiled, capfd, label):
    compare(compiled, capfd, label, sizes=[0, 1, 2, 3, 4, 7, 9], count=120)


@pytest.mark.exhaustive
@pytest.mark.parametrize("label", EXPORTED)
def test_meaning_agrees_with_the_unrolled_kernels(compiled, capfd, label):
    compare(compiled, capfd, label, sizes=[0, 1, 5, 16, 19, 32, 37], count=1000)


def reduce(compiled, label, kind, values):
    """The results of the meaning and of the library on one vector."""
    vector = (SCALARS[kind] * len(values))(*values)
    return [function(len(values), vector, 1) for function in functions(compiled, label)]


@pytest.mark.parametrize(
    ("label", "kind", "exponents", "tolerance"),
    [("cblas_dnrm2", "double", range(-1074, 1021), 1e-15), ("cblas_snrm2", "float", range(-149, 125), 2e-7)],
)
def test_nrm2_keeps_its_digits_at_every_magnitude(compiled, label, kind, exponents, tolerance):
    for exponent in exponents:
        values = [math.ldexp(1.1, exponent), 0, math.ldexp(-1.7, exponent), math.ldexp(1.3, exponent - 20)]
        result, expected = reduce(compiled, label, kind, values)
        assert result == pytest.approx(expected, rel=tolerance, abs=math.ldexp(1, exponents[0])), exponent


@pytest.mark.parametrize(("label", "kind"), [("cblas_dnrm2", "double"), ("cblas_snrm2", "float")])
@pytest.mark.parametrize(
    ("values", "norm"),
    [([], 0), ([0, 0], 0), ([1, -math.inf], math.inf), ([0, math.nan], math.nan), ([math.inf, math.nan], math.nan)],
)
def test_nrm2_of_special_values(compiled, label, kind, values, norm):
    assert reduce(compiled, label, kind, values) == pytest.approx([norm, norm], abs=0, nan_ok=True)


@pytest.mark.parametrize(("label", "kind"), [("cblas_idamax", "double"), ("cblas_isamax", "float")])
@pytest.mark.parametrize(("values", "index"), [([0, 0, 0], 0), ([1, -4, 2, 4], 1), ([1] * 30 + [-3, 3] * 9, 30)])
def test_iamax_takes_the_first_of_equal_maxima(compiled, label, kind, values, index):
    assert reduce(compiled, label, kind, values) == [index, index]


@pytest.mark.parametrize("pair", [(0, 0), (0, -2), (-2, 0), (3, -3), (-3, 3)])
def test_rotg_on_zeros_and_ties(compiled, pair):
    results = []
    for function in functions(compiled, "cblas_drotg"):
        cells = [ctypes.c_double(value) for value in (*pair, 9, 9)]
        function(*map(ctypes.byref, cells))
        results.append([cell.value for cell in cells])
    assert results[0] == pytest.approx(results[1], rel=1e-14)


def test_routines_with_effects_exist_in_their_libraries(compiled):
    names = {name for name, (routine, *_) in CATALOG.items() if routine.effects}
    elsewhere = {"omp_get_wtime", "omp_set_num_threads", "MPI_Wtime", "isinf_sign", "isfinite", "isnormal", "signbit"}
    assert {name for name in names if not hasattr(compiled, name)} <= elsewhere


def test_gcc_and_clang_have_every_claimed_builtin():
    from clang import cindex

    names = [name for name, (routine, *_) in CATALOG.items() if routine.builtin]
    probe = "".join(f"#if !__has_builtin(__builtin_{name})\n#error {name}\n#endif\n" for name in names)
    gcc = subprocess.run(["gcc", "-fsyntax-only", "-xc", "-"], input=probe, text=True, capture_output=True, check=False)
    assert gcc.stderr == ""
    unit = cindex.Index.create().parse("probe.c", unsaved_files=[("probe.c", probe)])
    assert [diagnostic.spelling for diagnostic in unit.diagnostics] == []
