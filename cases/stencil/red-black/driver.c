#include "../../harness.h"

void relax(int n, int m, int sweeps, double omega, double u[n][m], const double f[n][m]);

static void run(int n, int m, int sweeps)
{
    double *u = random_doubles(n * m, 1.0);
    double *f = random_doubles(n * m, 1.0);

    const double start = omp_get_wtime();
    relax(n, m, sweeps, 1.3, (double (*)[m])u, (const double (*)[m])f);
    report_seconds(start);

    report_doubles("u", u, n * m);
    free(u);
    free(f);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(2800, 2700, 24);
        return 0;
    }
    run(1, 1, 2);
    run(3, 3, 1);
    run(4, 9, 0);
    run(6, 5, 3);
    run(203, 150, 31);
    return 0;
}
