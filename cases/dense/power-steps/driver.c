#include "../../harness.h"

double largest_singular_value(int m, int n, const double *a, int steps, double *u, double *v, double *next);

static void run(int m, int n, int steps)
{
    double *a = random_doubles((size_t)m * n, 1.0);
    double *u = random_doubles(m, 1.0);
    double *v = random_doubles(n, 1.0);
    double *next = random_doubles(m, 1.0);

    const double start = omp_get_wtime();
    const double value = largest_singular_value(m, n, a, steps, u, v, next);
    report_seconds(start);

    report_doubles("u", u, m);
    report_doubles("v", v, n);
    printf("value %.12e\n", value);
    free(a);
    free(u);
    free(v);
    free(next);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(3000, 4000, 12);
        return 0;
    }
    run(1, 1, 2);
    run(5, 3, 0);
    run(7, 19, 3);
    run(403, 301, 4);
    return 0;
}
