// One product by a matrix in compressed rows: plain OpenMP, Eigen, and MKL where -DWITH_MKL is given.
#include <Eigen/SparseCore>

#ifdef WITH_MKL
#include <mkl_spblas.h>
#endif

extern "C" {

void plain(long rows, const int *starts, const int *columns, const double *values, const double *x, double *y)
{
#pragma omp parallel for schedule(static) if (starts[rows] > 20000)
    for (long i = 0; i < rows; i++) {
        double sum = 0;
        for (int k = starts[i]; k < starts[i + 1]; k++) sum += values[k] * x[columns[k]];
        y[i] = sum;
    }
}

void eigen(long rows, long width, const int *starts, const int *columns, const double *values, const double *x, double *y)
{
    Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> a(rows, width, starts[rows], starts, columns, values);
    Eigen::Map<Eigen::VectorXd>(y, rows).noalias() = a * Eigen::Map<const Eigen::VectorXd>(x, width);
}

#ifdef WITH_MKL
static sparse_matrix_t handle;
static const matrix_descr general = {SPARSE_MATRIX_TYPE_GENERAL, SPARSE_FILL_MODE_FULL, SPARSE_DIAG_NON_UNIT};

void mkl_prepare(long rows, long width, int *starts, int *columns, double *values)
{
    if (handle) mkl_sparse_destroy(handle);
    mkl_sparse_d_create_csr(&handle, SPARSE_INDEX_BASE_ZERO, rows, width, starts, starts + 1, columns, values);
    mkl_sparse_set_mv_hint(handle, SPARSE_OPERATION_NON_TRANSPOSE, general, 100000);
    mkl_sparse_optimize(handle);
}

void mkl(const double *x, double *y) { mkl_sparse_d_mv(SPARSE_OPERATION_NON_TRANSPOSE, 1, handle, general, x, 0, y); }
#endif
}
