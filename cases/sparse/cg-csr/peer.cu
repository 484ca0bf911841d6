#include <cublas_v2.h>
#include <cusparse.h>

#include "peer.h"

extern "C" {
#include "kernel.h"
}

int cg_solve(const csr_matrix *A, const double *b, double *x, double *work, int max_iter, double tol, double *residual)
{
    static cublasHandle_t blas;
    static cusparseHandle_t sparse;
    if (!blas) CHECKED(cublasCreate(&blas) || cusparseCreate(&sparse));
    const int n = A->n, entries = A->row_ptr[n];
    const double one = 1, zero = 0, minus_one = -1;
    Peer peer;
    double *B = peer.sent(b, n), *X = peer.sent(x, n), *R = peer.scratch<double>(3L * n), *P = R + n, *Q = P + n;
    cusparseSpMatDescr_t matrix;
    cusparseDnVecDescr_t from, to;
    size_t bytes;
    CHECKED(cusparseCreateCsr(&matrix, n, n, entries, peer.sent(A->row_ptr, n + 1), peer.sent(A->col, entries),
                              peer.sent(A->val, entries), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO,
                              CUDA_R_64F));
    CHECKED(cusparseCreateDnVec(&from, n, X, CUDA_R_64F) || cusparseCreateDnVec(&to, n, Q, CUDA_R_64F));
    auto product = [&](auto routine, auto last) {
        CHECKED(routine(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, from, &zero, to, CUDA_R_64F,
                        CUSPARSE_SPMV_ALG_DEFAULT, last));
    };
    product(cusparseSpMV_bufferSize, &bytes);
    void *buffer = peer.scratch<char>(bytes);

    peer.start();
    product(cusparseSpMV_preprocess, buffer);
    product(cusparseSpMV, buffer);
    CHECKED(cusparseDnVecSetValues(from, P));
    CHECKED(cublasDcopy(blas, n, B, 1, R, 1));
    CHECKED(cublasDaxpy(blas, n, &minus_one, Q, 1, R, 1));
    CHECKED(cublasDcopy(blas, n, R, 1, P, 1));
    double rho, next, curvature;
    CHECKED(cublasDdot(blas, n, R, 1, R, 1, &rho));
    int iter = 0;
    for (; iter < max_iter && sqrt(rho) > tol; iter++, rho = next) {
        product(cusparseSpMV, buffer);
        CHECKED(cublasDdot(blas, n, P, 1, Q, 1, &curvature));
        if (curvature <= 0) break;
        const double alpha = rho / curvature, back = -alpha;
        CHECKED(cublasDaxpy(blas, n, &alpha, P, 1, X, 1));
        CHECKED(cublasDaxpy(blas, n, &back, Q, 1, R, 1));
        CHECKED(cublasDdot(blas, n, R, 1, R, 1, &next));
        const double beta = next / rho;
        CHECKED(cublasDscal(blas, n, &beta, P, 1));
        CHECKED(cublasDaxpy(blas, n, &one, R, 1, P, 1));
    }
    peer.stop();

    peer.bring(x, X, n);
    peer.bring(work, R, 3L * n);
    CHECKED(cusparseDestroySpMat(matrix) || cusparseDestroyDnVec(from) || cusparseDestroyDnVec(to));
    *residual = sqrt(rho);
    return iter;
}
