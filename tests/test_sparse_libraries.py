"""The annotations of CXSparse, GSL's sparse matrices and Eigen's, against those libraries."""

import pytest
from sparsekernels import program, run, steps

STEPS, ROWS = "for (int t = 0; t < steps; t++)", "for (int i = 0; i < n; i++)"
KINDS = "kind == BANDS || kind == SCATTERED || kind == TINY"
BUILD = ("-O1", "-fopenmp", "-march=native")


def check(pair, kernels, packed=()):
    for name in kernels:
        pair.check_same(name)
        assert pair.fast[name], f"{name}: {pair.of(name)}"
    assert [name for name in packed if "@slices" not in pair.marks[name]] == []


@pytest.mark.parametrize(("cs", "wide"), [("cs_di", ""), pytest.param("cs_dl", "64", marks=pytest.mark.exhaustive)])
def test_cxsparse(tmp_path, cs, wide):
    def triangle(routine, place):
        """Each column keeps one side of the diagonal, which goes to its place."""
        side = ">" if place == "first" else "<"
        diagonal = "{ L->i[at] = i; L->x[at++] = 2; }"
        return f"""{cs} *L = {cs}_spalloc(n, n, a->nnz + n, 1, 0); int at = 0;
            {ROWS} {{ L->p[i] = at; {diagonal * (place == "first")}
                for (int k = a->ptr[i]; k < a->ptr[i + 1]; k++)
                    if (a->col[k] {side} i) L->i[at] = a->col[k], L->x[at++] = a->val[k];
                {diagonal * (place == "last")} }}
            L->p[n] = at; fflush(0); __asm__ volatile("");
            {STEPS} {{ {cs}_{routine}(L, x); {ROWS} x[i] += z[i]; }}
            {cs}_spfree(L);"""

    view = (
        f'{cs} A = {{a->nnz, n, n, a->ptr{wide}, a->col{wide}, a->val, -1}}, *p = &A; __asm__ volatile("" : "+r"(p));'
    )
    order = f"""{ROWS} a->ptr{wide}[i] = (i + 3) % n;
        __typeof__(a->ptr{wide}) p = m % 2 ? a->ptr{wide} : 0; __asm__ volatile("");"""
    kernels = {
        "gaxpy": f"{view} {STEPS} {{ {cs}_gaxpy(p, x, y); {ROWS} x[i] = y[i] / 2, y[i] = z[i]; }}",
        **{
            name: f"{order} {STEPS} {{ {cs}_{name}(p, x, y, n); {ROWS} x[i] = y[i] / 2; {ROWS} z[i] += x[i]; }}"
            for name in ("pvec", "ipvec")
        },
        **{name: triangle(name, "first") for name in ("lsolve", "ltsolve")},
        **{name: triangle(name, "last") for name in ("usolve", "utsolve")},
    }
    source = program(kernels, head="#include <cs.h>", kinds=KINDS)
    pair = run(
        tmp_path / "cs.c", source, "-I/usr/include/suitesparse", build=("gcc", *BUILD), libraries=("-lcxsparse",)
    )
    check(pair, kernels, ["gaxpy"])
    assert [name for name in kernels if name.endswith("solve") and "levels" not in steps(pair, name)] == []


@pytest.mark.parametrize("layout", ["COO", "CSC", "CSR"])
@pytest.mark.exhaustive
def test_gsl(tmp_path, layout):
    views = f"""gsl_spmatrix M = {{.size1 = n, .size2 = n, .i = a->col, .p = a->{"row" if layout == "COO" else "ptr"},
        .data = a->val, .nz = a->nnz, .sptype = GSL_SPMATRIX_{layout}}}, *A = &M;
        gsl_vector X = {{n, 1, x, 0, 0}}, Y = {{n, 1, y, 0, 0}}, *u = &X, *v = &Y;
        __asm__ volatile("" : "+r"(A), "+r"(u), "+r"(v));"""
    update = "gsl_vector_scale(v, 0.5); gsl_vector_memcpy(u, v); gsl_vector_add_constant(u, 1);"
    kernels = {
        "plain": f"{views} {STEPS} {{ gsl_spblas_dgemv(CblasNoTrans, 1.5, A, u, 0, v); {update} }}",
        "transposed": f"{views} {STEPS} {{ gsl_spblas_dgemv(CblasTrans, -1, A, u, 0.25, v); {update} }}",
        "scaled": f"""{views} for (int t = 0; t < steps / 6; t++) {{
            gsl_spmatrix_scale(A, 3); gsl_spmatrix_scale_rows(A, u); gsl_spmatrix_scale_columns(A, v);
            {update} z[t] = gsl_spmatrix_nnz(A); }}""",
    }
    source = program(kernels, head="#include <gsl/gsl_spblas.h>", kinds=f"{KINDS} || kind == WIDE")
    pair = run(tmp_path / "gsl.c", source, build=("gcc", *BUILD), libraries=("-lgsl", "-lopenblas"))
    check(pair, kernels, ["plain", "transposed"])


@pytest.mark.exhaustive
@pytest.mark.parametrize("order", ["RowMajor", "ColMajor"])
def test_eigen(tmp_path, order):
    head = f"""#include <Eigen/SparseCore>
        using Sparse = Eigen::SparseMatrix<double, Eigen::{order}>;
        using Block = Eigen::Matrix<double, -1, -1, Eigen::RowMajor>;
        static Sparse filled(matrix *a) {{
            Sparse A(a->n, a->n);
            for (int k = 0; k < a->nnz; k++) A.coeffRef(a->row[k], a->col[k]) += a->val[k];
            return A;
        }}"""
    start = """Sparse A = filled(a); if (n != 1900) A.makeCompressed();
        Eigen::Map<Eigen::VectorXd> u(x, n), v(y, n), w(z, n); __asm__ volatile("");"""
    kernels = {
        "product": f"{start} {STEPS} {{ v.noalias() = A * u; u = v / 2 + w; }}",
        "residual": f"{start} {STEPS} {{ v = w - A * u; u += v / (1 + v.norm()); }}",
        "transposed": f"{start} {STEPS} {{ v.noalias() -= 0.5 * A.transpose() * u; u = v / 2; }}",
        "in_place": f"{start} {STEPS} {{ u = -A * u; u += w; }}",
        "block": f"""{start} v = u + w; __asm__ volatile("");
            Eigen::Map<Block> U(x, n, m), V(y, n, m); __asm__ volatile("");
            for (int t = 0; t < steps / 6; t++) {{ V.noalias() = A * U; U = V / 2; }}""",
    }
    source = program(kernels, head=head, kinds=KINDS)
    pair = run(tmp_path / "eigen.cpp", source, "-isystem/usr/include/eigen3", build=("g++", "-O1", "-fopenmp"))
    check(pair, kernels, ["product", "residual", "transposed", "in_place"])
