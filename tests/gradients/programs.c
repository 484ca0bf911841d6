#include <gsl/gsl_blas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ORDER 3
typedef double real;
static const double taps[ORDER] = {0.25, 0.5, -0.125};

static double square(double x) { return x * x; }

double rosenbrock(int n, const real *x)
{
    double sum = 0;
    for (int i = 0; i < n - 1; i++)
        sum += 100 * square(x[i + 1] - x[i] * x[i]) + pow(1 - x[i], 2);
    return sum;
}

double least_squares(int m, int n, const double *A, const double *x, const double *b, double weight)
{
    double *r = malloc(m * sizeof *r);
    if (!r)
        return -1;
    memcpy(r, b, m * sizeof *r);
    if (m > 0 && n > 0)
        cblas_dgemv(CblasRowMajor, CblasNoTrans, m, n, 1.0, A, n, x, 1, -1.0, r, 1);
    double loss = 0.5 * cblas_ddot(m, r, 1, r, 1) + weight * cblas_dnrm2(n, x, 1);
    free(r);
    return loss;
}

double factors(int n, double alpha, double beta, const double *A, const double *x, double *y)
{
    cblas_dgemv(CblasColMajor, CblasTrans, n, n, alpha, A, n, x, 1, beta, y, 1);
    cblas_daxpy(n, alpha, x, 1, y, 1);
    return cblas_ddot(n, y, 1, y, 1);
}

double layers(int batch, int inputs, int hidden, const double *X, const double *W, const double *bias, double *H)
{
    double loss = 0;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, batch, hidden, inputs, 1, X, inputs, W, inputs, 0, H, hidden);
    for (int b = 0; b < batch; b++) {
        double *row = H + b * hidden, top = -1e300, total = 0;
        for (int h = 0; h < hidden; h++) {
            row[h] = tanh(row[h] + bias[h]);
            if (row[h] > top)
                top = row[h];
        }
        for (int h = 0; h < hidden; h++)
            total += exp(row[h] - top);
        loss += log(total) + top - row[b % hidden];
    }
    return loss;
}

double sparse(int n, const int *starts, const int *columns, const double *values, const double *x, double *y)
{
    double sum = 0;
    for (int i = 0; i < n; i++) {
        y[i] = 0;
        for (int k = starts[i]; k < starts[i + 1]; k++)
            y[i] += values[k] * x[columns[k]];
    }
    for (int i = 0; i < n; i++)
        for (int k = starts[i]; k < starts[i + 1]; k++)
            y[columns[k]] += 0.1 * sin(y[i]) * values[k];
    for (int i = 0; i < n; i++)
        sum += y[i] * y[i] * x[i];
    return sum;
}

double heat(int nx, int ny, int steps, double r, const double *start, const double *target)
{
    double *u = malloc(sizeof(double) * nx * ny), *v = malloc(sizeof(double) * nx * ny), loss = 0;
    for (int k = 0; k < nx * ny; k++)
        u[k] = v[k] = start[k];
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < nx - 1; i++)
            for (int j = 1; j < ny - 1; j++)
                v[i * ny + j] = u[i * ny + j] + r * (u[(i - 1) * ny + j] + u[(i + 1) * ny + j] + u[i * ny + j - 1] +
                                                     u[i * ny + j + 1] - 4 * u[i * ny + j]);
        double *held = u;
        u = v;
        v = held;
    }
    for (int k = 0; k < nx * ny; k++)
        loss += square(u[k] - target[k]);
    free(u);
    free(v);
    return loss;
}

double burgers(size_t n, int steps, double nu, double *u, double *next)
{
    double energy = 0;
    for (int t = 0; t < steps; t++) {
        for (size_t i = 0; i < n; i++) {
            double left = u[(i + n - 1) % n], right = u[(i + 1) % n];
            next[i] = u[i] - 0.05 * u[i] * (u[i] > 0 ? u[i] - left : right - u[i]) + nu * (left - 2 * u[i] + right);
        }
        memcpy(u, next, n * sizeof *u);
        energy += 0.01 * u[0];
    }
    for (size_t i = 0; i < n; i++)
        energy += u[i] * u[i];
    return energy;
}

double converging(int n, const double *b, double *x, double *y)
{
    double change, sum = 0;
    int turns = 0;
    do {
        change = 0;
        for (int i = 0; i < n; i++) {
            y[i] = b[i] + 0.3 * cos(x[i]) + (i > 0 ? 0.2 * x[i - 1] : 0);
            change = fmax(change, fabs(y[i] - x[i]));
        }
        double *held = x;
        x = y;
        y = held;
        if (++turns == 200)
            break;
    } while (change > 1e-13);
    for (int i = 0; i < n; i++)
        sum += x[i] * x[i];
    printf("%s", "");
    return sum;
}

double pendulum(long steps, double angle, double length)
{
    double state[2];
    state[0] = angle;
    state[1] = 0;
    for (long t = 0; t < steps; t++) {
        state[1] -= 0.01 * sin(state[0]) / length;
        state[0] += 0.01 * state[1];
    }
    return state[0];
}

double recurrences(int n, double *x)
{
    double product = 1;
    for (int i = 1; i < n; i++)
        x[i] = sin(x[i - 1]) * x[i] + x[i];
    for (int i = n - 1; i >= 0; i--) {
        if (x[i] > 5)
            return product;
        product *= 1 + x[i];
    }
    return product;
}

double cholesky(int n, double A[n][n])
{
    double logarithm = 0;
    for (int j = 0; j < n; j++) {
        A[j][j] += n;
        for (int k = 0; k < j; k++)
            for (int i = j; i < n; i++)
                A[i][j] -= A[i][k] * A[j][k];
        A[j][j] = sqrt(A[j][j]);
        for (int i = j + 1; i < n; i++)
            A[i][j] /= A[j][j];
        logarithm += log(A[j][j]);
    }
    return logarithm;
}

double corners(int n, int m, const double *u, const double *f)
{
    double sum = 0;
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < m - 1; j++)
            sum += square(u[(i - 1) * m + j] + u[(i + 1) * m + j] + u[i * m + j - 1] + u[i * m + j + 1] - f[i * m + j]);
    return sum;
}

double pairs(int n, const double *x)
{
    double energy = 0;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double d[3], r = 0;
            for (int c = 0; c < 3; c++) {
                d[c] = x[3 * i + c] - x[3 * j + c];
                r += d[c] * d[c];
            }
            r = sqrt(r);
            if (r > 0)
                energy += exp(-r) / r;
        }
    return energy;
}

double filtered(int n, const double *x)
{
    double window[n > 0 ? n : 1], sum = 0;
    for (int i = 0; i < n; i++) {
        window[i] = 0;
        for (int k = 0; k < ORDER; k++)
            if (i + k < n)
                window[i] += taps[k] * x[i + k];
    }
    for (int i = 0; i < n; i++)
        sum += window[i] * window[n - 1 - i];
    return sum;
}

void overlapping_rows(int m, int n, int ld, const double *x, double *a)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            a[i * ld + j] = sin(a[i * ld + j]) * x[j];
}

double solved(int n, const double *A, const double *b, double *work)
{
    double *x = work, *r = work + n, *p = work + 2 * n, *q = work + 3 * n;
    for (int i = 0; i < n; i++) {
        x[i] = 0;
        r[i] = p[i] = b[i];
    }
    double rho = cblas_ddot(n, r, 1, r, 1);
    for (int turn = 0; turn < 3; turn++) {
        cblas_dcopy(n, p, 1, q, 1);
        cblas_dgemv(CblasRowMajor, CblasNoTrans, n, n, 1, A, n, p, 1, n, q, 1);
        double alpha = rho / cblas_ddot(n, p, 1, q, 1);
        cblas_daxpy(n, alpha, p, 1, x, 1);
        cblas_daxpy(n, -alpha, q, 1, r, 1);
        double next = cblas_ddot(n, r, 1, r, 1);
        if (next < 1e-20)
            break;
        for (int i = 0; i < n; i++)
            p[i] = r[i] + next / rho * p[i];
        rho = next;
    }
    return cblas_ddot(n, x, 1, b, 1);
}

double mirrored(int n, int m, const double x[n][m])
{
    double squares[n][m], signs[2] = {1, -0.5}, sum = 0;
    for (int i = 0; i < n - 1; i++)
        for (int j = 0; j < m; j++)
            squares[i][j] = x[i][j] * x[i][j];
    for (int i = 0; i < n - 1; i++)
        for (int j = 0; j < m; j++)
            sum += signs[j & 1] * squares[i][j] * squares[n - 2 - i][j];
    return sum;
}

double with_gsl(size_t m, size_t n, const double *A, const double *x)
{
    gsl_matrix *matrix = gsl_matrix_alloc(m, n);
    gsl_vector *v = gsl_vector_alloc(n), *r = gsl_vector_calloc(m);
    for (size_t j = 0; j < n; j++) {
        gsl_vector_set(v, j, x[j]);
        for (size_t i = 0; i < m; i++)
            gsl_matrix_set(matrix, i, j, A[i * n + j]);
    }
    gsl_blas_dgemv(CblasNoTrans, 2, matrix, v, 1, r);
    double norm = gsl_blas_dnrm2(r);
    gsl_matrix_free(matrix);
    gsl_vector_free(v);
    gsl_vector_free(r);
    return norm;
}

double ghosts(int n, const double *f)
{
    double sum = 0;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= n; j++)
            sum += square(f[i * (n + 2) + j]);
    return sum;
}

double flipping(int n, int steps, double *x, double *y)
{
    double *u[2] = {x, y}, sum = 0;
    for (int t = 0; t < steps; t++)
        for (int i = 0; i < n; i++)
            u[(t + 1) % 2][i] = sin(u[t % 2][i]) + 0.1 * u[t % 2][n - 1 - i];
    for (int i = 0; i < n; i++)
        sum += (sum > 0.3 ? x : y)[i] * u[steps % 2][i];
    return sum;
}

double relaxed(int n, int m, int steps, double *u)
{
    double sum = 0;
    for (int t = 0; t < steps; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < m - 1; j++)
                u[i * m + j] = 0.3 * u[i * m + j - 1] + 0.2 * (u[i * m + j + 1] + u[i * m + j - m] + u[i * m + j + m]);
    for (int k = 0; k < n * m; k++)
        sum += square(u[k]);
    return sum;
}

void sharpened(int h, int w, const double *image, double *out)
{
    double *across = malloc(sizeof(double) * h * w);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            across[y * w + x] = image[y * w + x] - (x > 0 && x < w - 1 ? image[y * w + x - 1] + image[y * w + x + 1] : 0);
    for (int y = 0; y < h; y++)
        for (int x = 0; x < w; x++)
            out[y * w + x] = y > 0 && y < h - 1 ? sin(across[y * w + x - w] - across[y * w + x + w]) : 0;
    free(across);
}

double descent(int m, int n, int steps, const double *A, const double *b, double *x)
{
    double *r = malloc(m * sizeof *r), misfit = 0;
    for (int t = 0; t < steps && m > 0; t++) {
        cblas_dcopy(m, b, 1, r, 1);
        cblas_dgemv(CblasRowMajor, CblasNoTrans, m, n, -1, A, n, x, 1, 1, r, 1);
        for (int i = 0; i < m; i++)
            r[i] = tanh(r[i]);
        misfit = 0.5 * misfit + cblas_ddot(m, r, 1, r, 1);
        cblas_dgemv(CblasRowMajor, CblasTrans, m, n, 0.05, A, n, r, 1, 1, x, 1);
    }
    free(r);
    return misfit;
}
