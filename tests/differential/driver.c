/* Runs each kernel on each set-up, and prints a line for each run:
   "run", the kernel, the set-up, a hash of all results, whether they are exact, the fast paths taken, the teams. */
#define _DEFAULT_SOURCE
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include "driver.h"

enum layout { APART, SAME, AHEAD, BEHIND, ADJACENT, TOUCHING, IN_MATRIX, UNMAPPED };
enum { OUTPUTS = 16 };

static const struct setup {
    int n, m, padding, inc, k, a, b;
    enum layout layout;
    int fractions;
} setups[] = {
    {0, 0, 1, 1, 1, 2, 1, UNMAPPED, 0},  {0, 0, 1, 2, 0, 0, 0, UNMAPPED, 0},  {0, 3, 1, 1, 2, 2, -1, APART, 0},
    {5, 0, 0, 1, 1, 1, 2, APART, 0},     {-2, 3, 4, 1, 1, 1, 2, APART, 0},    {1, 1, 0, 1, 0, 2, 0, APART, 0},
    {2, 3, 0, -1, 2, -1, 1, APART, 0},   {7, 7, 0, 1, 1, 0, 2, APART, 0},     {37, 19, 3, 1, 2, 2, -1, APART, 0},
    {19, 37, 0, 2, -1, 1, 0, APART, 0},  {70, 9, 1, -2, 3, -1, 1, APART, 0},  {33, 17, -2, 1, 0, 1, 1, APART, 0},
    {18, 11, 0, 0, -2, 1, -1, APART, 0}, {21, 10, 0, 1, 1, 1, -1, SAME, 0},   {21, 10, 2, 1, 0, -1, 1, AHEAD, 0},
    {21, 10, 0, -1, 2, 1, 1, BEHIND, 0}, {21, 10, 0, 1, 1, 2, 1, ADJACENT, 0}, {21, 21, 0, 1, 1, 1, 2, TOUCHING, 0},
    {12, 9, 1, 1, 1, 1, 1, IN_MATRIX, 0}, {45, 18, 1, 1, 2, 2, 3, APART, 1},  {301, 259, 2, 1, 1, 1, -1, APART, 0},
    {301, 259, 0, 2, 2, -1, 2, APART, 1}, {40003, 2, 0, 1, 1, -1, 1, APART, 0},
};

long fast_paths, teams;
static unsigned long long hash;
static double largest;

static unsigned scatter(unsigned long long key)
{
    key = (key + 1) * 0x9E3779B97F4A7C15ull;
    return (unsigned)(((key ^ key >> 29) * 0xBF58476D1CE4E5B9ull) >> 40);
}

/* Neither the sign of a zero nor the kind of a NaN counts. */
static void record(double value)
{
    unsigned long long bits;
    value = isnan(value) ? INFINITY : value + 0.0;
    memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits ^ hash >> 31) * 0x100000001B3ull;
    largest = fabs(value) > largest ? fabs(value) : largest;
}

static void place(struct data *d, enum layout layout, real *unmapped)
{
    switch (layout) {
    case APART: break;
    case SAME: d->y = d->x; d->w = d->z; break;
    case AHEAD: d->y = d->x + 1; break;
    case BEHIND: d->z = d->y - 1; d->w = d->x - 2; break;
    case ADJACENT: d->y = d->x + d->n; d->z = d->x - d->n; break;
    case TOUCHING: d->y = d->x + d->n - 1; d->z = d->x - d->n + 1; break;
    case IN_MATRIX: d->x = d->A + d->ld; d->z = d->B + d->n * d->m - 1; break;
    case UNMAPPED:
        d->x = unmapped; d->y = d->x + 64; d->z = d->y + 64; d->w = d->z + 64; d->A = d->w + 64; d->B = d->A + 64;
        d->col = (int *)(d->B + 64); d->v = d->col + 64;
    }
}

static void run_all(int number, real *unmapped)
{
    const struct setup *setup = &setups[number];
    const int n = setup->n > 0 ? setup->n : 0, m = setup->m, longest = n > m ? n : m;
    const long margin = 4L * longest + 64, matrix = (long)(m + 4) * (n + 8), count = 12 * margin + 2 * matrix;
    real *first = malloc(count * sizeof *first), *memory = malloc(count * sizeof *memory);
    int *row = calloc(m + 1, sizeof *row), *col = malloc(margin * sizeof *col), *v = malloc(margin * sizeof *v);

    for (long i = 0; i < count; i++) first[i] = (real)((int)(scatter(i) % 7) - 3) / (setup->fractions ? 7 : 1);
    for (int i = 0; i < m; i++) row[i + 1] = row[i] + (n ? (int)(scatter(i) % 5) : 0);
    for (long i = 0; i < margin; i++) col[i] = n ? (int)(scatter(i + 9) % n) : 0;

    for (const struct kernel *kernel = kernels; kernel->name; kernel++) {
        double out[OUTPUTS] = {0};
        real *matrices = memory + 9 * margin;
        struct data d = {
            setup->n, m, n + setup->padding, setup->inc, setup->k, setup->a, setup->b,
            memory + 2 * margin, memory + 4 * margin, memory + 6 * margin, memory + 8 * margin,
            matrices + margin, matrices + margin + matrix, row, col, v, out,
        };
        place(&d, setup->layout, unmapped);
        memcpy(memory, first, count * sizeof *memory);
        memset(v, 0, margin * sizeof *v);
        hash = fast_paths = teams = 0;
        largest = 0;

        fprintf(stderr, "starting %s on set-up %d\n", kernel->name, number);
        feclearexcept(FE_ALL_EXCEPT);
        real result = kernel->call(&d);
        int rounded = fetestexcept(FE_INEXACT);

        record(result);
        record(d.a);
        for (int i = 0; i < OUTPUTS; i++) record(i < 1 || i > 4 ? out[i] : fmod(out[i], 65521));
        for (long i = 0; i < count; i++) record(memory[i]);
        for (int i = 0; i < longest; i++) record(v[i]);
        /* With this much room, the partial sums of any other order are exact too. */
        int exact = !rounded && largest < (sizeof(real) == sizeof(float) ? 0x1p18 : 0x1p44);
        printf("run %s %d %llx %d %ld %ld\n", kernel->name, number, hash, exact, fast_paths, teams);
    }
    free(first), free(memory), free(row), free(col), free(v);
}

int main(void)
{
    real *unmapped = mmap(NULL, 1 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t number = 0; number < sizeof setups / sizeof *setups; number++) run_all((int)number, unmapped + 1024);
    return 0;
}
