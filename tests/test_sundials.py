"""The meanings of SUNDIALS' serial vector, compiled by gcc, against the real library. They agree to the bit."""

import ctypes
import math
import random
from array import array

import pytest
from commandline import put
from meanings import CATALOG, c_source, signature

from optimizer.harness.programs import execute

MEANINGS = {name: routine for name, (routine, *_) in CATALOG.items() if routine.library.name == "sundials"}
TYPES = {"void": None, "int": ctypes.c_int, "sunindextype": ctypes.c_int, "annopt_sun_real": ctypes.c_double}
FACTORS = (0.0, 1.0, -1.0, 0.3, -0.3, 1.7, math.nan)
RARE = (0.0, -0.0, 1.0, -1.0, 0.3, math.nan, math.inf)

SUPPORT = """
int foreign_calls;
static double foreign(void) { return foreign_calls++, 0; }
N_Vector make(int n, double *data, int is_foreign) {
  static SUNContext context;
  if (!context) SUNContext_Create(NULL, &context);
  N_Vector v = N_VMake_Serial(n, data, context);
  for (unsigned at = 0; is_foreign && at < sizeof *v->ops / sizeof &foreign; at++)
    ((double (**)(void))v->ops)[at] = foreign;
  return v;
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    source = put(tmp_path_factory.mktemp("sundials") / "meanings.c", c_source(MEANINGS) + SUPPORT)
    shared = source.with_suffix(".so")
    execute(["gcc", "-Wall", "-Werror", "-shared", "-fPIC", source, "-o", shared, "-lsundials_nvecserial", "-lm"])
    loaded = ctypes.CDLL(str(shared))
    loaded.make.restype = ctypes.c_void_p
    return loaded


def call(library, symbol, routine, seed):
    """Its result, what it leaves in the vectors, whether it refused, and whether it called a foreign operation."""
    draw, (result, parameters) = random.Random(seed), signature(routine)
    n, odd = draw.choice((0, 1, 2, 9, 33)), draw.choice((0, 0.3))
    arrays, vectors, arguments = [], [], []
    for type_, _ in parameters:
        if type_ != "N_Vector":
            arguments.append(ctypes.c_double(draw.choice(FACTORS)))
        elif vectors and draw.random() < 0.25:
            arguments.append(draw.choice(vectors))
        else:
            arrays.append(
                array("d", [draw.choice(RARE) if draw.random() < odd else draw.uniform(-2, 2) for _ in range(35)])
            )
            length, data = n + (draw.random() < 0.05), ctypes.c_void_p(arrays[-1].buffer_info()[0])
            vectors.append(ctypes.c_void_p(library.make(length, data, draw.random() < 0.1)))
            arguments.append(vectors[-1])
    flags = [ctypes.c_int.in_dll(library, name) for name in ("refused", "foreign_calls")]
    for flag in flags:
        flag.value = 0
    function = getattr(library, symbol)
    function.restype = TYPES.get(result, ctypes.c_void_p)
    value = function(*arguments)
    value = value == arrays[0].buffer_info()[0] if result not in TYPES else value
    return repr((value, [list(each) for each in arrays])), *(flag.value for flag in flags)


@pytest.mark.parametrize("name", MEANINGS)
def test_meaning(library, name):
    accepted = 0
    for seed in range(1000 if "LinearSum" in name else 100):
        meant, refused, _ = call(library, f"meaning_{name}", MEANINGS[name], seed)
        if not refused:
            assert call(library, name, MEANINGS[name], seed) == (meant, 0, 0), seed
            accepted += 1
    assert accepted >= 50
