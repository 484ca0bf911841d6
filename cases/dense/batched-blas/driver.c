#include "../../harness.h"

void rotate(int count, int n, const double *R, const double *T, double *out, double *work);

static void run(int count, int n, int calls)
{
    double *R = random_doubles(count * n * n, 1.0);
    double *T = random_doubles(count * n * n, 1.0);
    double *out = random_doubles(count * n * n, 1.0);
    double *work = random_doubles(n * n, 1.0);

    const double start = omp_get_wtime();
    for (int call = 0; call < calls; call++)
        rotate(count, n, R, T, out, work);
    report_seconds(start);

    report_doubles("out", out, count * n * n);
    report_doubles("work", work, n * n);
    free(R);
    free(T);
    free(out);
    free(work);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(4000, 6, 200);
        return 0;
    }
    run(0, 3, 1);
    run(1, 1, 1);
    run(2, 3, 1);
    run(900, 5, 1);
    run(70, 16, 1);
    run(5, 17, 1);
    return 0;
}
