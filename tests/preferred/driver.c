/* Prints each kernel's results on each set-up, and on standard error how often it called the library. */
#include <math.h>
#include <stdio.h>
#include "kernels.h"

#define EACH(name) KERNEL(name);
KERNELS
#undef EACH

enum { LENGTH = 5000 };
enum { APART, NAN_IN_OUTPUT, NAN_IN_INPUT, OVERLAP };

static const struct { int m, n, k, ld; double alpha, beta; int memory; } setups[] = {
    {19, 23, 17, 40, 1.5, 0.5, APART},        {19, 23, 17, 40, -2, 1, APART},
    {19, 23, 17, 40, 1.5, 0, NAN_IN_OUTPUT},  {19, 23, 17, 40, 0, 0.5, NAN_IN_INPUT},
    {19, 23, 17, 40, 1.5, 0.5, NAN_IN_INPUT}, {19, 23, 17, 40, 0, 0.5, NAN_IN_OUTPUT},
    {9, 10, 11, 40, 0.25, 0.5, OVERLAP},      {19, 23, 17, 12, 1.5, 0.5, APART},
    {19, 23, 0, 40, 1.5, 0.5, APART},         {19, 0, 17, 40, 1.5, 0.5, APART},
    {0, 23, 17, 0, 1.5, 0.5, APART},          {1, 70, 1, 70, 1.5, 0.5, APART},
    {40, 1, 40, 41, 1.5, 0.5, APART},         {2, 3, 2, 4, 1.5, 0.5, APART},
};

int library_calls;

static void run(const char *name, double (*kernel)(PARAMETERS))
{
    static double a[LENGTH], b[LENGTH], c[LENGTH];
    static float f[LENGTH], g[LENGTH];
    for (unsigned at = 0; at < sizeof setups / sizeof *setups; at++) {
        const int memory = setups[at].memory;
        double sum = 0, result;
        long nans = 0;
        for (int i = 0; i < LENGTH; i++) {
            f[i] = (float)(a[i] = (i * 7 % 13 - 6.5) / 8);
            b[i] = (i * 5 % 17 - 8.5) / 8;
            g[i] = (float)(c[i] = i % 11 - 5);
            if (memory == NAN_IN_OUTPUT && i % 7 == 0) g[i] = (float)(c[i] = NAN);
            if (memory == NAN_IN_INPUT && i % 97 == 3) f[i] = (float)(a[i] = NAN);
        }
        library_calls = 0;
        result = kernel(setups[at].m, setups[at].n, setups[at].k, setups[at].ld, setups[at].alpha, setups[at].beta,
                        memory == OVERLAP ? c + 1 : a, b, c, f, g);
        for (int i = 0; i < LENGTH; i++) {
            nans += (isnan(c[i]) ? i + 1 : 0) + (isnan(g[i]) ? i + 1 : 0);
            sum += ((isnan(c[i]) ? 0 : c[i]) + (isnan(g[i]) ? 0 : g[i])) * (1 + i % 101);
        }
        printf("%s %u %.15e %.15e %ld\n", name, at, result, sum, nans);
        fprintf(stderr, "%s %u %d\n", name, at, library_calls);
    }
}

int main(void)
{
#define EACH(name) run(#name, name);
    KERNELS
    return 0;
}
