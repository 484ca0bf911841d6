#include <cblas.h>
#include <stddef.h>

/* Rotates each of `count` tensors of n by n: out = R T R'. `work` holds one of them. */
void rotate(int count, int n, const double *R, const double *T, double *out, double *work)
{
    const size_t size = (size_t)n * n;
    for (int e = 0; e < count; e++) {
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, R + e * size, n, T + e * size, n, 0, work, n);
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, n, 1, work, n, R + e * size, n, 0, out + e * size, n);
    }
}
