#include "../../large.h"
#include "bicg.h"

int main(void)
{
    const long n = 16384;
    double *a = numbers(n * n, 1), *p = numbers(n, 1), *r = numbers(n, 1), *q = numbers(n, 1), *s = numbers(n, 1);
    TIMED(bicg_products(n, n, a, n, p, r, q, s));
    least_bytes(8.0 * n * n);
    report(q, n);
    report(s, n);
}
