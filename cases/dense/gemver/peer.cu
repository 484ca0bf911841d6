#include <cublas_v2.h>

#include "peer.h"

extern "C" void gemver(int m, int n, double alpha, double beta, double *a, int lda, const double *u1, const double *v1,
                       const double *u2, const double *v2, const double *y, const double *z, double *x, double *w)
{
    static cublasHandle_t blas;
    if (!blas) CHECKED(cublasCreate(&blas));
    const double one = 1;
    Peer peer;
    double *A = peer.sent(a, (size_t)lda * m), *U1 = peer.sent(u1, m), *V1 = peer.sent(v1, n), *U2 = peer.sent(u2, m);
    double *V2 = peer.sent(v2, n), *Y = peer.sent(y, m), *Z = peer.sent(z, n), *X = peer.sent(x, n), *W = peer.sent(w, m);
    peer.start(); /* To cuBLAS, A is transposed. */
    CHECKED(cublasDger(blas, n, m, &one, V1, 1, U1, 1, A, lda));
    CHECKED(cublasDger(blas, n, m, &one, V2, 1, U2, 1, A, lda));
    CHECKED(cublasDgemv(blas, CUBLAS_OP_N, n, m, &beta, A, lda, Y, 1, &one, X, 1));
    CHECKED(cublasDaxpy(blas, n, &one, Z, 1, X, 1));
    CHECKED(cublasDgemv(blas, CUBLAS_OP_T, n, m, &alpha, A, lda, X, 1, &one, W, 1));
    peer.stop();
    peer.bring(a, A, (size_t)lda * m);
    peer.bring(x, X, n);
    peer.bring(w, W, m);
}
