/* The experts sort their points along a Morton curve. */
#ifndef MORTON_H
#define MORTON_H

#include <stdint.h>
#include <stdlib.h>

/* Sorts entries by their bits 32 to 61, with the help of n spare entries. Returns the array that holds the result. */
static uint64_t *sort_entries(int n, uint64_t *entries, uint64_t *spare)
{
    for (int shift = 32; shift < 62; shift += 10) {
        int start[1025] = {0};
        for (int i = 0; i < n; i++)
            start[(entries[i] >> shift & 1023) + 1]++;
        for (int digit = 0; digit < 1024; digit++)
            start[digit + 1] += start[digit];
        for (int i = 0; i < n; i++)
            spare[start[entries[i] >> shift & 1023]++] = entries[i];
        uint64_t *sorted = spare;
        spare = entries;
        entries = sorted;
    }
    return entries;
}

static void *allocate(size_t bytes)
{
    void *memory = malloc(bytes + 1);
    if (!memory)
        abort();
    return memory;
}

/* Moves each of ten bits to three times its position. */
static uint64_t spread(uint64_t v)
{
    v = (v | v << 16) & 0x30000FF;
    v = (v | v << 8) & 0x300F00F;
    v = (v | v << 4) & 0x30C30C3;
    return (v | v << 2) & 0x9249249;
}

/* The indices of n > 0 points, whose coordinates are stride bytes apart, in Morton order. */
static int *morton_order(int n, const double *first, size_t stride)
{
    double low[3] = {first[0], first[1], first[2]}, high[3] = {first[0], first[1], first[2]};
    for (int i = 0; i < n; i++) {
        const double *p = (const double *)((const char *)first + i * stride);
        for (int d = 0; d < 3; d++) {
            low[d] = p[d] < low[d] ? p[d] : low[d];
            high[d] = p[d] > high[d] ? p[d] : high[d];
        }
    }
    uint64_t *entries = allocate(2 * sizeof *entries * n);
#pragma omp parallel for if (n > 4096)
    for (int i = 0; i < n; i++) {
        const double *p = (const double *)((const char *)first + i * stride);
        uint64_t key = 0;
        for (int d = 0; d < 3; d++) {
            double at = (p[d] - low[d]) * (1024 / (high[d] - low[d]));
            key |= spread(at < 1023 ? (int)at : 1023) << d;
        }
        entries[i] = key << 32 | i;
    }
    const uint64_t *sorted = sort_entries(n, entries, entries + n);
    int *order = allocate(n * sizeof *order);
    for (int i = 0; i < n; i++)
        order[i] = (int)(uint32_t)sorted[i];
    free(entries);
    return order;
}

#endif
