#include "../../harness.h"

float *hotspot(int rows, int columns, int steps, const float *power, float *temperature, float *result);

static void run(int rows, int columns, int steps)
{
    float *power = random_floats(rows * columns, 1.0);
    float *first = random_floats(rows * columns, 1.0);
    float *second = random_floats(rows * columns, 1.0);

    const double start = omp_get_wtime();
    const float *last = hotspot(rows, columns, steps, power, first, second);
    report_seconds(start);

    report_floats("first", first, rows * columns);
    report_floats("second", second, rows * columns);
    printf("in first %d\n", last == first);
    free(power);
    free(first);
    free(second);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(3000, 3100, 40);
        return 0;
    }
    run(0, 4, 2);
    run(1, 1, 3);
    run(3, 2, 0);
    run(2, 40, 1);
    run(171, 133, 33);
    run(40, 7001, 6);
    return 0;
}
