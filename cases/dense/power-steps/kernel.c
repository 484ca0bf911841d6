#include <math.h>

void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a, const int *lda,
            const double *x, const int *incx, const double *beta, double *y, const int *incy);
void dscal_(const int *n, const double *alpha, double *x, const int *incx);
double ddot_(const int *n, const double *x, const int *incx, const double *y, const int *incy);

/* The largest singular value of the m by n matrix a, by power steps on a a'. */
double largest_singular_value(int m, int n, const double *a, int steps, double *u, double *v, double *next)
{
    const int one = 1;
    const double unit = 1, zero = 0;
    double norm = 0, inverse;

    for (int step = 0; step < steps; step++) {
        dgemv_("T", &m, &n, &unit, a, &m, u, &one, &zero, v, &one);
        dgemv_("N", &m, &n, &unit, a, &m, v, &one, &zero, next, &one);
        norm = sqrt(ddot_(&m, next, &one, next, &one));
        inverse = 1 / norm;
        dscal_(&m, &inverse, next, &one);
        for (int i = 0; i < m; i++)
            u[i] = next[i];
    }
    return sqrt(norm);
}
