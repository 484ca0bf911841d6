#include <cublas_v2.h>

#include "peer.h"

extern "C" void matmul(int m, int n, int k, double alpha, const double *a, int lda, const double *b, int ldb, double beta,
                       double *c, int ldc)
{
    static cublasHandle_t blas;
    if (!blas) CHECKED(cublasCreate(&blas));
    Peer peer;
    double *A = peer.sent(a, (size_t)m * lda), *B = peer.sent(b, (size_t)k * ldb), *C = peer.sent(c, (size_t)m * ldc);
    peer.start();
    CHECKED(cublasDgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &alpha, B, ldb, A, lda, &beta, C, ldc));
    peer.stop();
    peer.bring(c, C, (size_t)m * ldc);
}
