#include "../../harness.h"

void nearest(size_t queries, size_t points, size_t dim, const float *q, const float *p, float *least, int *index);

static void run(int queries, int points, int dim)
{
    float *q = random_floats(queries * dim, 4.0);
    float *p = random_floats(points * dim, 4.0);
    float *least = random_floats(queries, 1.0);
    int *index = calloc(queries + 1, sizeof *index);
    long total = 0;
    /* Whole numbers give exact distances, and many ties. */
    for (int i = 0; i < queries * dim; i++)
        q[i] = rintf(q[i]);
    for (int i = 0; i < points * dim; i++)
        p[i] = rintf(p[i]);

    const double start = omp_get_wtime();
    nearest(queries, points, dim, q, p, least, index);
    report_seconds(start);

    report_floats("least", least, queries);
    for (int i = 0; i < queries; i++)
        total += (long)index[i] * (i % 89 + 1);
    printf("index %ld\n", total);
    free(index);
    free(q);
    free(p);
    free(least);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(4000, 3000, 32);
        return 0;
    }
    run(0, 3, 2);
    run(1, 1, 1);
    run(4, 5, 0);
    run(13, 200, 4);
    run(211, 333, 3);
    run(50, 77, 700);
    return 0;
}
