/* Each function is one region. `main` runs the one that it is given, and prints its results. */
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))
enum { N = 300 };

APART void relax(int n, int steps, double *u, double *v)
{
    for (int t = 0; t < steps; t++) {
        for (int i = 1; i < n - 1; i++) v[i] = (u[i - 1] + u[i + 1]) / 2;
        for (int i = 1; i < n - 1; i++) u[i] = (v[i - 1] + v[i + 1]) / 2;
    }
}

APART int converge(int n, const double *d, double *x)
{
    int steps;
    for (steps = 0; steps < 40; steps++) {
        for (int i = 0; i < n; i++) x[i] *= d[i];
        double size = cblas_ddot(n, x, 1, x, 1);
        if (size < 1e-3) break;
        cblas_dscal(n, 1 / (1 + size), x, 1);
    }
    return steps;
}

APART double ordered(int n, const double *x, double *y)
{
    double sum = 0;
    for (int i = 0; i < n; i++) y[i] = 1e8 * x[i] + 1 / (1 + y[i]);
    for (int i = 0; i < n; i++) y[i] += x[i] * y[i];
    for (int i = 0; i < n; i++) sum += y[n - 1 - i] - 5e7;
    for (int i = 0; i < n; i++) y[i] -= sum;
    return sum;
}

APART void spaced(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[3 * i] = 2 * x[i];
    for (int i = 0; i < n; i++) y[3 * i] += x[i] * x[i];
}

APART void table(int n, double **from, double **to)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++) to[i][j] = from[i - 1][j] + from[i + 1][j] + from[i][j - 1] - from[i][j + 1];
}

APART void sweep(int n, double *u)
{
    for (int t = 0; t < 2; t++)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                u[i * n + j] = (u[(i - 1) * n + j + 1] + u[i * n + j - 1] + u[(i + 1) * n + j] + u[i * n + j + 1]) / 4;
}

APART void layer(int n, const double *a, const double *b, double *c)
{
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, n - 3, n - 9, 0.5, a, n, b, n, 2, c, n);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n - 3; j++) c[i * n + j] = c[i * n + j] > 15 ? c[i * n + j] : 0;
}

APART void waves(int n, const double *x, double *y)
{
    for (int i = 0; i < n; i++) y[i] = sin(x[i]) + y[i];
}

APART void bytes(long n, const unsigned char *from, unsigned char *to)
{
    for (long i = 0; i < n; i++) to[i] = from[i] + (i >> 31);
    for (long i = 0; i < n; i++) to[i] += 1;
}

int main(int argc, char **argv)
{
    static double x[N * N], y[N * N], z[N * N], *from[N], *to[N];
    for (int i = 0; i < N * N; i++) x[i] = i * 37 % 101 / 101.0, y[i] = i * 53 % 89 / 89.0, z[i] = i % 7;
    for (int i = 0; i < N; i++) from[i] = x + i * 7 % N * N, to[i] = y + (N - 1 - i) * N;
#define IS(name) (argc == 2 && !strcmp(argv[1], #name))
    if (IS(relax)) relax(N * N, 200, x, y);
    if (IS(long_relax)) relax(N * N, 12000, x, y);
    if (IS(converge)) printf("%d\n", converge(N * N, y, x));
    if (IS(ordered)) printf("%.17e\n", ordered(N * N, x, y));
    if (IS(spaced)) spaced(N * N / 3, x, y);
    if (IS(table)) table(N, from, to);
    if (IS(sweep)) sweep(N, x);
    if (IS(layer)) layer(131, x, y, z);
    if (IS(bytes)) {
        const long n = (1L << 31) + 999;
        unsigned char *given = calloc(n, 1), *found = calloc(n, 1);
        given[n - 2] = 40;
        bytes(n, given, found);
        printf("%d %d %d %d\n", found[0], found[n - 1000], found[n - 2], found[n - 1]);
    }
    for (int i = 0; i < N * N; i++) printf("%.17e %.17e %.17e\n", x[i], y[i], z[i]);
}
