#include <cublas_v2.h>

#include "peer.h"

extern "C" void bicg_products(int m, int n, const double *a, int lda, const double *p, const double *r, double *q, double *s)
{
    static cublasHandle_t blas;
    if (!blas) CHECKED(cublasCreate(&blas));
    const double one = 1, zero = 0;
    Peer peer;
    double *A = peer.sent(a, (size_t)lda * n), *P = peer.sent(p, n), *R = peer.sent(r, m);
    double *Q = peer.scratch<double>(m), *S = peer.scratch<double>(n);
    peer.start();
    CHECKED(cublasDgemv(blas, CUBLAS_OP_N, m, n, &one, A, lda, P, 1, &zero, Q, 1));
    CHECKED(cublasDgemv(blas, CUBLAS_OP_T, m, n, &one, A, lda, R, 1, &zero, S, 1));
    peer.stop();
    peer.bring(q, Q, m);
    peer.bring(s, S, n);
}
