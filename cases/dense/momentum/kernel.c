#include <cblas.h>
#include <stdlib.h>
#include <string.h>

/* Returns the squared length of the step, or -1 when out of memory. */
float momentum_step(int n, float rate, float momentum, float decay, const float *gradient, float *velocity, float *w)
{
    float length, *direction = malloc((n + 1) * sizeof *direction);
    if (!direction)
        return -1;
    memcpy(direction, gradient, n * sizeof *direction);
    cblas_saxpy(n, decay, w, 1, direction, 1);
    cblas_sscal(n, momentum, velocity, 1);
    cblas_saxpy(n, -rate, direction, 1, velocity, 1);
    cblas_saxpy(n, 1, velocity, 1, w, 1);
    length = cblas_sdot(n, velocity, 1, velocity, 1);
    free(direction);
    return length;
}
