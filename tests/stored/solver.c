/* One step of a solver. */
#include <cblas.h>

double step(int n, double alpha, const double *x, double *y)
{
    cblas_dscal(n, 0.5, y, 1);
    cblas_daxpy(n, alpha, x, 1, y, 1);
    return cblas_ddot(n, y, 1, y, 1);
}

void shift(int n, double *a, double *b) { cblas_dcopy(n, a, 1, b, 1); cblas_dscal(n, 2.0, b, 1); }
