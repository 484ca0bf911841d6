#include "../../harness.h"

void apply_mass(long elements, const double *B, const double *Bt, const double *weight, const double *u, double *v);

static void run(int elements, int calls)
{
    double *B = random_doubles(54, 1.0);
    double *Bt = random_doubles(54, 1.0);
    double *weight = random_doubles(elements * 81, 1.0);
    double *u = random_doubles(elements * 36, 1.0);
    double *v = random_doubles(elements * 36, 1.0);

    const double start = omp_get_wtime();
    for (int call = 0; call < calls; call++)
        apply_mass(elements, B, Bt, weight, u, v);
    report_seconds(start);

    report_doubles("v", v, elements * 36);
    free(B);
    free(Bt);
    free(weight);
    free(u);
    free(v);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(4000, 100);
        return 0;
    }
    run(0, 1);
    run(1, 1);
    run(7, 1);
    run(501, 2);
    return 0;
}
