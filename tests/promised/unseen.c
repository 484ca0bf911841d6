/* Functions whose bodies annopt is not given. */
#include <math.h>
#include <omp.h>
#include <stdio.h>

double weigh(int i)
{
    if (i == 1000 && omp_in_parallel())
        puts("@team");
    return 1 + sin(i * 0.37 + 0.1);
}

void fill(int i, double *into)
{
    into[0] = weigh(i) * 10;
    into[1] = 0;
}

/* Each rank tells which iterations it runs. */
void ran(int i)
{
    fprintf(stderr, "ran %d\n", i);
}
