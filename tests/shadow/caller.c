#include <stdio.h>
#include "library.h"

enum { N = 5000 };
static double x[N], y[N], *rows[4], cells[4][N];
static float xf[N], yf[N];
struct tally { int steps; double total; };

static void arrays(int n, double *y)
{
    lib_add(n, 2, x, y); /* arrays */
    lib_add(n, 3, x, y);
}

static void tiny(int n, double *y)
{
    for (int i = 0; i < n; i++) y[i] = 0; /* tiny */
    lib_add(n, 1e-200, x, y);
}

static void singles(int n)
{
    lib_addf(n, 2, xf, yf); /* singles */
    lib_addf(n, 3, xf, yf);
}

static void table(int n, double **rows)
{
    for (int r = 0; r < 4; r++) lib_add(n, r, x, rows[r]); /* table */
}

static double result(int n, const double *y)
{
    return lib_sum(n, x) + lib_sum(n, y); /* result */
}

static void declared(int n, const double *y)
{
    double first = lib_sum(n, x); /* declared */
    double second = lib_sum(n, y);
    fputs(first < second ? "less\n" : "more\n", stdout);
}

static void member(int n, const double *y, struct tally *t)
{
    t->total = lib_sum(n, x); /* member */
    t->total += lib_sum(n, y);
}

static void integers(int n, const double *y, int *out)
{
    *out = lib_count(n, x) + lib_count(n, y); /* integers */
}

static void leaves(int n, double *y)
{
    for (int round = 0; round < 3; round++) { /* leaves */
        if (lib_count(n, x) < n) return;
        lib_addf(n, 0, xf, yf);
    }
    puts("all positive");
}

/* The sum is nothing but rounding error, so the two orders share no digit. */
static double cancels(int n, double *y)
{
    for (int i = 0; i < n; i++) y[i] = i < n / 2 ? 1e6 / (i + 1) : -1e6 / (i - n / 2 + 1); /* cancels */
    return lib_sum(n, y);
}

// NOANNOPTBEGIN
int main(void)
{
    struct tally t = {0, 0};
    int count = 0;
    for (int i = 0; i < N; i++) x[i] = 1.0 / (i + 1), y[i] = i % 7 - 3, xf[i] = (float)x[i], yf[i] = 1;
    for (int r = 0; r < 4; r++) rows[r] = cells[r];
    puts("start");
    arrays(N, y);
    singles(N);
    table(N, rows);
    printf("%a %a %a\n", y[9], yf[9], cells[3][9]);
    printf("%a\n", result(N, y));
    declared(N, y);
    member(N, y, &t);
    integers(N, y, &count);
    leaves(N, y);
    tiny(N, y);
    printf("%a %d %a\n", t.total, count, y[9]);
    printf("%a\n", cancels(N, y));
    return 0;
}
// NOANNOPTEND
