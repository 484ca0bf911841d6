#include "../../harness.h"

void convolve(int filters, int channels, int h, int w, int radius, const float *in, const float *weights, float *out);

static void run(int filters, int channels, int h, int w, int radius)
{
    float *in = random_floats(channels * h * w, 1.0);
    float *weights = random_floats(filters * channels * (2 * radius + 1) * (2 * radius + 1), 1.0);
    float *out = random_floats(filters * h * w, 1.0);

    const double start = omp_get_wtime();
    convolve(filters, channels, h, w, radius, in, weights, out);
    report_seconds(start);

    report_floats("out", out, filters * h * w);
    free(in);
    free(weights);
    free(out);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(32, 16, 224, 224, 1);
        return 0;
    }
    run(0, 1, 4, 4, 1);
    run(2, 0, 4, 4, 1);
    run(1, 1, 1, 1, 2);
    run(2, 3, 5, 3, 2);
    run(3, 2, 9, 23, 0);
    run(5, 3, 40, 131, 2);
    return 0;
}
