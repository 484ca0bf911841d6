"""The shipped annotations against their real libraries. test_cxx_conformance.py has those in C++."""

import ctypes
import math
import random
import subprocess

import pytest
from commandline import put
from meanings import CATALOG, SCALARS, c_source
from shipped import LIBRARIES, MEANINGS, needs

from optimizer.conformance.results import conformance_text
from optimizer.conformance.run import check_conformance
from optimizer.harness.programs import execute


def assert_passes(library, names=()):
    needs(library)
    result = check_conformance(library.path, routines=names)
    assert not result.failed, conformance_text(result)
    wanted = [
        routine.name for routine in MEANINGS[library] if not routine.internal and routine.name in (names or CATALOG)
    ]
    passed = [verdict for verdict in result.verdicts if verdict.status == "passed"]
    assert sorted(verdict.name for verdict in passed) == sorted(wanted), conformance_text(result)
    assert min(verdict.calls for verdict in passed) >= 50


@pytest.mark.exhaustive
@pytest.mark.parametrize("library", MEANINGS, ids=lambda library: library.path.stem)
def test_every_meaning_agrees_with_its_library(library):
    assert_passes(library)


@pytest.mark.parametrize("library", MEANINGS, ids=lambda library: library.path.stem)
def test_a_sample_agrees_with_its_library(library):
    names = sorted({routine.name for routine in MEANINGS[library] if not routine.internal})
    assert_passes(library, random.Random(library.name).sample(names, 1 + len(names) // 40))


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A few meanings and, through the same handle, the libraries that need no flags of `pkg-config`."""
    names = ("cblas_dnrm2", "cblas_snrm2", "cblas_idamax", "cblas_isamax", "cblas_drotg")
    source = put(tmp_path_factory.mktemp("meanings") / "meanings.c", c_source({n: CATALOG[n][0] for n in names}))
    link = [flag for library in LIBRARIES if not has_packages(library) for flag in library.link]
    execute(["gcc", "-shared", "-fPIC", source, "-o", source.with_suffix(".so"), "-Wl,--no-as-needed", *link])
    return ctypes.CDLL(str(source.with_suffix(".so")))


def has_packages(library):
    return bool((testing := library.document.value.testing) and testing.packages)


def functions(compiled, name, result=None):
    """The meaning and the library's routine."""
    pair = compiled[f"meaning_{name}"], compiled[name]
    for function in pair:
        function.restype = result
    return pair


def reduce(compiled, label, kind, values):
    """The results of the meaning and of the library on one vector."""
    vector = (SCALARS[kind] * len(values))(*values)
    result = SCALARS["size_t" if "amax" in label else kind]
    return [function(len(values), vector, 1) for function in functions(compiled, label, result)]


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
    names = {name for name, (routine, *_) in CATALOG.items() if routine.effects and not has_packages(routine.library)}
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
