#include "../../large.h"
#include "gemver.h"

int main(void)
{
    const long n = 16384;
    double *A = numbers(n * n, 1), *v[8];
    for (int k = 0; k < 8; k++) v[k] = numbers(n, 1);
    TIMED(gemver(n, n, 1e-4, 1e-4, A, n, v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7]));
    least_bytes(3 * 8.0 * n * n); /* A is read and written, and read again once x is known. */
    report(A, n * n);
    report(v[6], n);
    report(v[7], n);
}
