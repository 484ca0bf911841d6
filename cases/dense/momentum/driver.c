#include "../../harness.h"

float momentum_step(int n, float rate, float momentum, float decay, const float *gradient, float *velocity, float *w);

static void run(int n, int steps)
{
    float *gradient = random_floats(n, 1.0);
    float *velocity = random_floats(n, 1.0);
    float *w = random_floats(n, 1.0);
    float length = 0;

    const double start = omp_get_wtime();
    for (int step = 0; step < steps; step++)
        length = momentum_step(n, 0.01f, 0.9f, 0.001f, gradient, velocity, w);
    report_seconds(start);

    report_floats("velocity", velocity, n);
    report_floats("w", w, n);
    printf("length %.6e\n", length);
    free(gradient);
    free(velocity);
    free(w);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(8000000, 10);
        return 0;
    }
    run(0, 1);
    run(1, 2);
    run(37, 3);
    run(100003, 2);
    return 0;
}
