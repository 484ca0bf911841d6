/* Scalar losses, as fits and inverse problems have them. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Ridge regression with the pseudo-Huber loss. */
double ridge(int m, int n, const double *X, const double *y, const double *w, double penalty)
{
    double *r = malloc(m * sizeof *r), loss = 0;
    cblas_dcopy(m, y, 1, r, 1);
    cblas_dgemv(CblasRowMajor, CblasNoTrans, m, n, 1, X, n, w, 1, -1, r, 1);
    for (int i = 0; i < m; i++)
        loss += sqrt(1 + r[i] * r[i]) - 1;
    free(r);
    return loss / m + penalty * cblas_ddot(n, w, 1, w, 1);
}

static void layer(int rows, int inputs, int outputs, const float *in, const float *weights, float *out)
{
    for (int r = 0; r < rows; r++)
        for (int o = 0; o < outputs; o++) {
            float sum = 0;
            for (int k = 0; k < inputs; k++)
                sum += in[r * inputs + k] * weights[k * outputs + o];
            out[r * outputs + o] = sum;
        }
}

/* The squared error of an autoencoder with one hidden layer. */
float autoencoder(int batch, int width, int hidden, const float *X, const float *W1, const float *W2)
{
    float *h = malloc(sizeof(float) * batch * hidden), *out = malloc(sizeof(float) * batch * width), loss = 0;
    layer(batch, width, hidden, X, W1, h);
    for (int k = 0; k < batch * hidden; k++)
        if (h[k] < 0)
            h[k] = 0;
    layer(batch, hidden, width, h, W2, out);
    for (int k = 0; k < batch * width; k++)
        loss += (out[k] - X[k]) * (out[k] - X[k]);
    free(h);
    free(out);
    return loss;
}

#define AT(grid, i, j) grid[(i) * columns + (j)]

/* The misfit of a field after steps of a nine-point smoother. */
double smoothed(size_t rows, size_t columns, int steps, const double *start, const double *seen)
{
    const size_t count = rows * columns;
    double *now = malloc(count * sizeof(double)), *then = malloc(count * sizeof(double)), misfit = 0;
    memcpy(now, start, count * sizeof(double));
    memcpy(then, start, count * sizeof(double));
    while (steps-- > 0) {
        for (size_t i = 1; i + 1 < rows; ++i)
            for (size_t j = 1; j + 1 < columns; ++j) {
                double sides = AT(now, i - 1, j) + AT(now, i + 1, j) + AT(now, i, j - 1) + AT(now, i, j + 1);
                double corners = AT(now, i - 1, j - 1) + AT(now, i - 1, j + 1) + AT(now, i + 1, j - 1) +
                                 AT(now, i + 1, j + 1);
                AT(then, i, j) = 0.2 * sides + 0.05 * corners;
            }
        double *held = now;
        now = then;
        then = held;
    }
    for (size_t k = 0; k < count; ++k)
        misfit += (now[k] - seen[k]) * (now[k] - seen[k]);
    free(now);
    free(then);
    return misfit;
}

static void react(int n, int m, double dt, const double *u, double *next)
{
    for (int i = 1; i < n - 1; i++) {
        const double *row = u + i * m;
        for (int j = 1; j < m - 1; j++)
            next[i * m + j] = row[j] + dt * (row[j - 1] + row[j + 1] + row[j - m] + row[j + m] - 3 * row[j] -
                                             row[j] * row[j] * row[j]);
    }
}

/* The energy after pairs of steps of the Allen-Cahn equation, which is not linear. */
double phases(int n, int m, int pairs, double dt, double *u, double *v)
{
    double energy = 0;
    for (int t = 0; t < pairs; t++) {
        react(n, m, dt, u, v);
        react(n, m, dt, v, u);
    }
    for (int k = 0; k < n * m; k++)
        energy += u[k] * u[k];
    return energy;
}
