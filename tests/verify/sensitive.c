/* Code that magnifies the rounding of a reordered sum. */

/* The two sums are equal, but for their order. */
double cancelling(int n, const double *x)
{
    double up = 0, down = 0;
    for (int i = 0; i < n; i++) up += 1e6 + x[i];
    for (int i = 0; i < n; i++) down += 1e6 + x[n - 1 - i];
    return up - down;
}

void chaotic(int n, int steps, double *x)
{
    for (int step = 0; step < 4 * steps; step++) {
        double mean = 0;
        for (int i = 0; i < n; i++) mean += x[i] / n;
        for (int i = 0; i < n; i++) x[i] = 1 - 1.99 * (0.99 * x[i] + 0.01 * mean) * (0.99 * x[i] + 0.01 * mean);
    }
}

/* An integer that depends on the last digits of a float. */
long counting(int n, const float *x)
{
    float sum = 0;
    for (int i = 0; i < n; i++) sum += x[i] * x[i];
    return (long)(1e4f * sum);
}
