#include "../../large.h"

double *heat2d(int nx, int ny, int steps, double r, double *u, double *v);

int main(void)
{
    const long n = 8192, steps = 10;
    double *u = numbers(n * n, 1), *v = numbers(n * n, 1);
    TIMED(heat2d(n, n, steps, 0.2, u, v));
    least_bytes(steps * 2 * 8.0 * n * n);
    report(u, n * n);
}
