/* Times five BLAS routines. It is linked once with OpenBLAS, and once with the kernels that annopt generates.
   Each line has a name, a checksum of one call's result, and the best GFLOP/s, with tabs between them. */
#include <cblas.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { LONGEST = 4000 * 4000, BATCHES = 7 };

static double *a, *x, *y;
static float *a_single, *x_single, *y_single;

typedef struct {
    const char *name;
    void (*run)(int n, CBLAS_TRANSPOSE first, CBLAS_TRANSPOSE second);
    int dimensions, n;
    const char *transposes;
} Row;

static void dgemm(int n, CBLAS_TRANSPOSE first, CBLAS_TRANSPOSE second)
{
    cblas_dgemm(CblasRowMajor, first, second, n, n, n, 1.5, a, n, x, n, 0.5, y, n);
}

static void sgemm(int n, CBLAS_TRANSPOSE first, CBLAS_TRANSPOSE second)
{
    cblas_sgemm(CblasRowMajor, first, second, n, n, n, 1.5f, a_single, n, x_single, n, 0.5f, y_single, n);
}

static void dgemv(int n, CBLAS_TRANSPOSE first, CBLAS_TRANSPOSE second)
{
    cblas_dgemv(CblasRowMajor, first, n, n, 1.5, a, n, x, 1, 0.5, y, 1);
}

static void ddot(int n, CBLAS_TRANSPOSE first, CBLAS_TRANSPOSE second) { y[0] = cblas_ddot(n, a, 1, x, 1); }

static void daxpy(int n, CBLAS_TRANSPOSE first, CBLAS_TRANSPOSE second) { cblas_daxpy(n, 1.5, x, 1, y, 1); }

static const Row rows[] = {
    {"dgemm", dgemm, 3, 1000, "NN"}, {"dgemm", dgemm, 3, 1000, "NT"}, {"dgemm", dgemm, 3, 1000, "TN"},
    {"dgemm", dgemm, 3, 1000, "TT"}, {"dgemm", dgemm, 3, 100, "NN"},  {"sgemm", sgemm, 3, 1000, "NN"},
    {"sgemm", sgemm, 3, 1000, "NT"}, {"sgemm", sgemm, 3, 1000, "TN"}, {"sgemm", sgemm, 3, 1000, "TT"},
    {"dgemv", dgemv, 2, 1000, "N"},  {"dgemv", dgemv, 2, 1000, "T"},  {"dgemv", dgemv, 2, 4000, "N"},
    {"dgemv", dgemv, 2, 4000, "T"},  {"ddot", ddot, 1, 1000, ""},     {"ddot", ddot, 1, 30000, ""},
    {"ddot", ddot, 1, 1000000, ""},  {"daxpy", daxpy, 1, 1000, ""},   {"daxpy", daxpy, 1, 30000, ""},
    {"daxpy", daxpy, 1, 1000000, ""},
};

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *array(size_t length, size_t size)
{
    void *memory = calloc(length, size);
    if (!memory) abort();
    return memory;
}

static void measure(const Row *row)
{
    const char *letters = row->transposes;
    const CBLAS_TRANSPOSE first = letters[0] == 'T' ? CblasTrans : CblasNoTrans;
    const CBLAS_TRANSPOSE second = letters[0] && letters[1] == 'T' ? CblasTrans : CblasNoTrans;
    const long n = row->n, results = row->dimensions == 3 ? n * n : n;
    const double flops = 2.0 * (double)results * (row->dimensions > 1 ? (double)n : 1);
    const long calls = 1 + (long)(2e8 / flops);
    double checksum = 0, best = 0;

    for (long i = 0; i < results; i++) y_single[i] = (float)(y[i] = (double)(i % 5));
    row->run(row->n, first, second);
    for (long i = 0; i < results; i++) checksum += (y[i] + y_single[i]) * (double)(1 + i % 11);
    for (int batch = 0; batch < BATCHES; batch++) {
        const double start = now();
        for (long call = 0; call < calls; call++) row->run(row->n, first, second);
        const double rate = 1e-9 * flops * (double)calls / (now() - start);
        if (rate > best) best = rate;
    }
    printf("%s%s%s, n = %ld\t%.9e\t%.3f\n", row->name, *letters ? " " : "", letters, n, checksum, best);
}

int main(void)
{
    const long most = 1000 * 1000;
    a = array(LONGEST, sizeof *a), x = array(most, sizeof *x), y = array(most, sizeof *y);
    a_single = array(most, sizeof(float)), x_single = array(most, sizeof(float)), y_single = array(most, sizeof(float));
    for (long i = 0; i < LONGEST; i++) a[i] = (double)(i % 13) / 8;
    for (long i = 0; i < most; i++) a_single[i] = (float)a[i], x_single[i] = (float)(x[i] = (double)(i % 7) / 4);
    for (size_t at = 0; at < sizeof rows / sizeof *rows; at++) measure(&rows[at]);
    return 0;
}
