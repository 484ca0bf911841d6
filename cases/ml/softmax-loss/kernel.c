#include <float.h>
#include <math.h>

static void softmax(const float *input, int n, float temperature, float *output)
{
    float sum = 0, largest = -FLT_MAX;
    int i;
    for (i = 0; i < n; ++i)
        if (input[i] > largest)
            largest = input[i];
    for (i = 0; i < n; ++i) {
        float e = exp((input[i] - largest) / temperature);
        sum += e;
        output[i] = e;
    }
    for (i = 0; i < n; ++i)
        output[i] /= sum;
}

double softmax_loss(int batch, int n, float temperature, const float *logits, const float *truth, float *delta)
{
    double loss = 0;
    for (int b = 0; b < batch; b++) {
        float *p = delta + b * n;
        softmax(logits + b * n, n, temperature, p);
        for (int i = 0; i < n; i++) {
            loss -= fabsf(truth[b * n + i]) * logf(p[i]);
            p[i] -= truth[b * n + i];
        }
    }
    return loss;
}
