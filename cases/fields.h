/* Deterministic data and checksums for the drivers of stencils and trees. */
#ifndef FIELDS_H
#define FIELDS_H

#include <math.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The next number of a fixed sequence, in [0, 1). */
static inline double uniform(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (double)(int64_t)(state >> 11) * 0x1p-53;
}

static inline uint64_t hash(uint64_t i)
{
    i = (i + 1) * 0x9E3779B97F4A7C15u;
    return (i ^ i >> 32) * 0xD6E8FEB86659FD93u;
}

/* A weight of either sign and of size 0.5 to 1.5, from the low nine bits. */
static inline double weight(uint64_t bits)
{
    return ((int)(bits & 256) - 128) * (128 + (int)(bits & 255)) * 0x1p-15;
}

static inline void checksum(const char *name, const double *a, size_t n)
{
    double plain = 0, first = 0, second = 0, scale = 1 / sqrt(n + 1.0);
    for (size_t i = 0; i < n; i++) {
        plain += a[i];
        first += a[i] * weight(hash(i) >> 55);
        second += a[i] * weight(hash(i) >> 40);
    }
    printf("  %s %.12e %.12e %.12e\n", name, plain * scale * scale, first * scale, second * scale);
}

/* One line per chunk, so that float rounding in a long array cannot hide a wrong element. */
static inline void checksum_float(const char *name, const float *a, size_t n, size_t chunk)
{
    for (size_t start = 0; start < n; start += chunk) {
        size_t end = start + chunk < n ? start + chunk : n;
        double first = 0, second = 0, scale = 1 / sqrt((double)(end - start));
        for (size_t i = start; i < end; i++) {
            first += a[i] * weight(hash(i) >> 55);
            second += a[i] * weight(hash(i) >> 40);
        }
        printf("  %s %zu %.12e %.12e\n", name, start, first * scale, second * scale);
    }
}

static inline void checksum_int(const char *name, const int *a, size_t n)
{
    long long plain = 0;
    unsigned long long weighted = 0;
    for (size_t i = 0; i < n; i++) {
        plain += a[i];
        weighted += (unsigned)a[i] * (hash(i) | 1);
    }
    printf("  %s %lld %llu\n", name, plain, weighted);
}

static inline double *random_array(size_t n, double low, double high)
{
    double *a = malloc(n * sizeof *a);
    for (size_t i = 0; i < n; i++)
        a[i] = low + (high - low) * uniform();
    return a;
}

static inline void warm_threads(void)
{
    double until = omp_get_wtime() + 0.02;
#pragma omp parallel
    while (omp_get_wtime() < until)
        continue;
}

#endif
