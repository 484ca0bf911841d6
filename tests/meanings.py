"""Meanings as C that ctypes can call, and arguments for them, drawn from each parameter's type and name."""

import ctypes
import math
import re
from array import array

from optimizer.library.catalog import load_catalog

CATALOG = load_catalog([])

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

OPTIONS = {"order": [101, 102], "trans": [111, 112, 113], "uplo": [121, 122], "diag": [131, 132], "side": [141, 142]}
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


def c_source(meanings):
    """Every meaning as `meaning_<label>`. One whose clause fails sets `refused` and returns."""
    libraries = dict.fromkeys(routine.library for routine in meanings.values())
    parts = [f"#include <{header}>" for library in libraries for header in library.headers]
    parts += [SUPPORT, *(library.prelude for library in libraries)]
    bodies = []
    for label, routine in meanings.items():
        head, _, body = routine.means.replace(routine.name, f"meaning_{label}", 1).partition("{")
        result = signature(routine)[0]
        nothing = "" if result == "void" else f"({result}){{0}}"
        checks = [f"if (!({clause.text})) {{ refused = 1; return {nothing}; }}" for clause in routine.requires]
        checks += [f"(void)({clause.text});" for clause in routine.usually]
        parts.append(f"{head};")
        bodies.append("\n".join([head, "{", *checks, body]))
    return "\n".join(parts + bodies)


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
