"""`annopt grad` gives what finite differences give."""

import re
import shutil

import numpy as np
import pytest
from commandline import ROOT
from differences import Rows, differentiated

BLAS = ("-lgsl", "-lopenblas")
slow = pytest.mark.exhaustive


@pytest.fixture
def reals():
    random = np.random.default_rng(0)
    return lambda *shape, low=-1.0, dtype=np.float64: random.uniform(low, 1, shape).astype(dtype)


@pytest.fixture
def program(tmp_path):
    source = tmp_path / "programs.c"
    shutil.copy(ROOT / "tests/gradients/programs.c", source)
    return lambda function, wrt, **options: differentiated(source, function, wrt, libraries=BLAS, **options)


@pytest.fixture
def case(tmp_path):
    def build(name, function, wrt, **options):
        shutil.copytree(ROOT / "cases" / name, tmp_path / "case")
        return differentiated(tmp_path / "case/kernel.c", function, wrt, **{"libraries": BLAS, **options})

    return build


def test_a_sum_over_neighbours(program, reals):
    pair = program("rosenbrock", "x", compiler="clang-19")
    assert pair.made.prototype == "double rosenbrock_grad(int n, const real *x, double *x_grad)"
    assert "gathered" in pair.made.text
    for n in (0, 1, 2, 9, 1000):
        pair.check(n=n, x=reals(n))


def test_library_calls_and_a_temporary(program, reals):
    pair = program("least_squares", "x,A,b,weight")
    assert "cblas_" not in pair.made.text
    for m, n in ((0, 0), (0, 3), (3, 0), (1, 1), (5, 7), (70, 33)):
        pair.check(m=m, n=n, A=reals(m, n), x=reals(n), b=reals(m), weight=0.3)


@slow
def test_factors_for_which_a_library_skips_work(program, reals):
    pair = program("factors", "alpha,beta,y")
    for alpha, beta in ((0.0, 0.0), (0.0, 1.0), (1.0, 1.0), (0.5, -2.0)):
        pair.check(n=4, alpha=alpha, beta=beta, A=reals(4, 4), x=reals(4), y=reals(4))


@slow
def test_a_product_with_updates_in_place(program, reals):
    pair = program("layers", "X,W,bias")
    for b, i, h in ((1, 1, 1), (3, 4, 5), (40, 50, 37)):
        pair.check(batch=b, inputs=i, hidden=h, X=reals(b, i), W=reals(h, i), bias=reals(h), H=reals(b, h))


@slow
def test_sparse_products(program, reals):
    pair = program("sparse", "values,x")
    starts, columns = np.array([0, 2, 2, 5, 7], np.int32), np.array([0, 2, 2, 1, 0, 1, 1], np.int32)
    pair.check(n=4, starts=starts, columns=columns, values=reals(7), x=reals(4), y=reals(4))


@slow
@pytest.mark.parametrize(("wrt", "memory"), [("start", 0), ("start,r", 0)])
def test_steps_that_swap_two_temporaries(program, reals, wrt, memory):
    pair = program("heat", wrt, memory=memory)
    assert ("_saved" in pair.made.text) == wrt.endswith("r")
    for nx, ny, steps in ((0, 0, 1), (2, 5, 3), (3, 3, 0), (5, 6, 1), (5, 6, 4), (6, 5, 37), (70, 90, 5)):
        pair.check(nx=nx, ny=ny, steps=steps, r=0.2, start=reals(nx, ny), target=reals(nx, ny))


@pytest.mark.parametrize("memory", [400, pytest.param(1 << 30, marks=slow)])
def test_nonlinear_steps_under_any_budget(program, reals, memory):
    pair = program("burgers", "u,nu", memory=memory)
    for n, steps in ((1, 2), (7, 0), (7, 1), (7, 2), (7, 5), (7, 60), (300, 9)):
        pair.check(n=n, steps=steps, nu=0.1, u=reals(n), next=reals(n))


@slow
def test_steps_that_a_test_ends(program, reals):
    pair = program("converging", "b,x", memory=1000)
    for n in (0, 1, 6):
        pair.check(n=n, b=reals(n), x=reals(n), y=reals(n))


@slow
def test_steps_on_scalars(program):
    pair = program("pendulum", "angle,length", memory=200)
    for steps in (0, 1, 1000):
        pair.check(steps=steps, angle=0.7, length=1.3)


@slow
def test_recurrences_and_an_early_return(program, reals):
    pair = program("recurrences", "x")
    for x in (reals(0), reals(1), reals(8), np.array([0.1, 0.2, 9.0, 0.3, 0.1])):
        pair.check(n=len(x), x=x)


@slow
def test_a_factorization_in_place(program, reals):
    pair = program("cholesky", "A")
    for n in (0, 1, 2, 6):
        pair.check(n=n, A=reals(n, n, low=0))


@slow
def test_corners_and_borders_that_are_never_read_get_zeros(program, reals):
    pair = program("corners", "u,f")
    for n, m in ((0, 0), (2, 2), (3, 3), (5, 7), (1, 4)):
        pair.check(n=n, m=m, u=reals(n, m), f=reals(max(n - 1, 0), m))


@slow
def test_arrays_that_a_subscript_or_a_sum_chooses(program, reals):
    pair = program("flipping", "x,y")
    for steps in range(4):
        pair.check(n=9, steps=steps, x=reals(9, low=0), y=reals(9, low=0))


@slow
def test_ghost_cells_within_a_given_length_get_zeros(program, reals):
    pair = program("ghosts", "f", lengths={"f": "(n + 2) * (n + 2)"})
    for n in (1, 4):
        pair.check(n=n, f=reals(n + 2, n + 2))


@slow
def test_a_root_of_zero_that_is_not_used(program, reals):
    program("pairs", "x").check(n=5, x=reals(5, 3))


@slow
def test_constants_of_the_file_and_a_test_on_the_subscript(program, reals):
    pair = program("filtered", "x")
    for n in (0, 1, 2, 9):
        pair.check(n=n, x=reals(n))


@slow
def test_rows_that_run_into_each_other(program, reals):
    pair = program("overlapping_rows", "x,a")
    for ld in (0, 2, 4, 6):
        pair.check(m=3, n=4, ld=ld, x=reals(4), a=reals(2 * ld + 4))


@slow
def test_a_solver_in_parts_of_one_array(program, reals):
    program("solved", "A,b").check(n=5, A=reals(5, 5), b=reals(5), work=reals(20))


@slow
def test_two_products_of_a_matrix_product(case, reals):
    pair = case("dense/naive-gemm", "matmul", "A,B,C,alpha")
    for m, n, k in ((2, 3, 4), (40, 50, 45)):
        matrices = {"A": reals(m, k), "lda": k, "B": reals(k, n), "ldb": n, "beta": 0.5, "C": reals(m, n), "ldc": n}
        pair.check(m=m, n=n, k=k, alpha=0.7, **matrices)


@slow
def test_work_arrays_of_each_iteration(case, reals):
    pair = case("dense/quadrature", "apply_mass", "u,weight,B")
    pair.check(elements=3, B=reals(54), Bt=reals(54), weight=reals(3, 81), u=reals(3, 36), v=reals(3, 36))


@slow
def test_coupled_fields(case, reals):
    pair = case("stencil/fdtd", "fdtd", "ez,hx,source")
    for nx, ny, steps in ((1, 1, 1), (2, 3, 2), (5, 6, 3), (60, 70, 11)):
        fields = {name: reals(nx, ny) for name in ("ez", "hx", "hy")}
        pair.check(nx=nx, ny=ny, steps=steps, ch=0.3, ce=0.4, source=reals(steps), **fields)


def test_a_stencil_gathers_and_is_tiled(case, reals):
    pair = case("stencil/heat2d", "heat2d", "u")
    assert any("time-tile" in step for step in pair.made.steps)
    for nx, ny, steps in ((0, 0, 2), (2, 2, 1), (3, 3, 1), (5, 6, 4), (80, 90, 13)):
        pair.check(nx=nx, ny=ny, steps=steps, r=0.2, u=reals(nx, ny), v=reals(nx, ny))


@slow
def test_clamped_neighbours(case, reals):
    pair = case("stencil/hotspot", "hotspot", "temperature,power")
    for rows, columns, steps in ((1, 1, 1), (1, 4, 2), (2, 2, 3), (5, 6, 4), (50, 70, 7)):
        grids = {name: reals(rows, columns, dtype=np.float32) for name in ("power", "temperature", "result")}
        pair.check(rows=rows, columns=columns, steps=steps, **grids, step=0.5, tolerance=1e-4)


@slow
def test_three_rotating_arrays(case, reals):
    pair = case("stencil/wave3d", "wave3d", "cur")
    for steps in (1, 2, 4):
        grids = {name: reals(11, 12, 13, dtype=np.float32) / 10 for name in ("vel", "prev", "cur", "next")}
        pair.check(nx=13, ny=12, nz=11, nt=steps, **grids, step=0.5, tolerance=1e-4)


@slow
def test_row_pointers(case, reals):
    pair = case("stencil/seidel", "seidel", "u,f,h", lengths={"f": "rows by cols"})
    for rows, cols, sweeps in ((2, 2, 1), (3, 3, 1), (5, 6, 3), (40, 50, 5)):
        grids = {name: reals(rows, cols).view(Rows) for name in "uf"}
        pair.check(rows=rows, cols=cols, sweeps=sweeps, h=0.5, **grids)


@slow
def test_planes_of_row_pointers(case, reals):
    pair = case("stencil/jacobi-planes", "jacobi", "u", of=["u"])
    for n in (1, 4, 20):
        pair.check(n=n, steps=3, **{name: reals(n + 2, n + 2, n + 2).view(Rows) for name in ("u", "next")})


@slow
def test_colours(case, reals):
    pair = case("stencil/red-black", "relax", "u,omega")
    for n, m in ((3, 3), (5, 6), (6, 5), (40, 41)):
        pair.check(n=n, m=m, sweeps=3, omega=1.2, u=reals(n, m), f=reals(n, m))


@slow
def test_a_local_matrix_and_a_declared_length(program, reals):
    pair = program("mirrored", "x")
    for n, m in ((1, 1), (2, 3), (5, 4)):
        pair.check(n=n, m=m, x=reals(n, m))


@slow
def test_objects_of_gsl(program, reals):
    pair = program("with_gsl", "A,x")
    pair.check(m=4, n=3, A=reals(4, 3), x=reals(3))


@slow
def test_sweeps_in_place_are_mirrored_and_tiled(program, reals):
    pair = program("relaxed", "u")
    assert len(re.findall(r"time-tile\s+t", pair.made.text)) == 2
    for n, m, steps in ((1, 1, 1), (3, 3, 2), (5, 7, 3), (90, 70, 9)):
        pair.check(n=n, m=m, steps=steps, u=reals(n, m))


@slow
def test_a_chain_of_filters_runs_in_bands(program, reals):
    pair = program("sharpened", "image")
    assert any("pipeline" in step for step in pair.made.steps)
    for h, w in ((1, 1), (2, 4), (3, 3), (5, 7), (300, 200)):
        pair.check(h=h, w=w, image=reals(h, w), out=reals(h, w))


@slow
def test_products_are_kept_if_they_fit_and_else_run_again(program, reals):
    pair = program("descent", "x,b", memory=700)
    assert "_kept" in pair.made.text
    for m, n, steps in ((0, 2, 1), (4, 3, 0), (4, 3, 1), (4, 3, 4), (4, 3, 40), (50, 20, 3)):
        pair.check(m=m, n=n, steps=steps, A=reals(m, n), b=reals(m), x=reals(n))
