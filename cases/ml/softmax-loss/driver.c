#include "../../harness.h"

double softmax_loss(int batch, int n, float temperature, const float *logits, const float *truth, float *delta);

static void run(int batch, int n, int calls)
{
    float *logits = random_floats(batch * n, 4.0);
    float *truth = random_floats(batch * n, 1.0);
    float *delta = random_floats(batch * n, 1.0);
    double loss = 0;

    const double start = omp_get_wtime();
    for (int call = 0; call < calls; call++)
        loss = softmax_loss(batch, n, 0.7f, logits, truth, delta);
    report_seconds(start);

    report_floats("delta", delta, batch * n);
    printf("loss %.9e\n", loss);
    free(logits);
    free(truth);
    free(delta);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(4000, 500, 10);
        return 0;
    }
    run(0, 5, 1);
    run(3, 0, 1);
    run(1, 1, 1);
    run(5, 7, 1);
    run(9, 67, 1);
    run(300, 257, 2);
    return 0;
}
