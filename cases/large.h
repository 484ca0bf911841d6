/* For a case's large.c, which drives it at a size that suits a GPU, and prints the least bytes that it must move. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#define TIMED(call) \
    for (int round = 0; round < 4; round++) { \
        const double start = omp_get_wtime(); \
        call; \
        fprintf(stderr, "seconds=%.6f\n", omp_get_wtime() - start); \
    }

/* Between 0 and `most`. */
static inline double *numbers(long count, double most)
{
    static unsigned long seed;
    double *all = malloc(count * sizeof *all);
    seed += 0x9e3779b97f4a7c15;
#pragma omp parallel for
    for (long i = 0; i < count; i++) all[i] = most * ((i + seed) * (i + 7) * 0x2545f4914f6cdd1d >> 44) / (1 << 20);
    return all;
}

static inline void report(const double *all, long count)
{
    double sum = 0;
    for (long i = 0; i < count; i++) sum += all[i] * (i % 7 + 1);
    printf("%.12e\n", sum);
}

static inline void least_bytes(double bytes) { fprintf(stderr, "bytes=%.0f\n", bytes); }
