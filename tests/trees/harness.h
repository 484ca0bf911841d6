/* Data for the walks. Coordinates lie on a grid, so that sums of their products are exact and ties are common. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef POINTS
#define POINTS 1500
#define QUERIES 2301
#define GRID 64
#endif
#ifndef RUN
#define RUN(name, call) (printf("== %s\n", name), call)
#endif

static unsigned long state = 1;
static inline int below(int n)
{
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (int)((state >> 33) % (unsigned long)n);
}
static inline double coordinate(void) { return (double)below(GRID) / GRID; }

#define SHOW(count, value) \
    do { \
        double weighted = 0; \
        for (long at = 0; at < (count); at++) weighted += (double)(value) * (double)(at % 61 + 1); \
        printf("%.17g\n", weighted); \
    } while (0)
#define ARRAY(type, count) ((type *)calloc((size_t)(count) + 1, sizeof(type)))
