#include <math.h>
#include <stddef.h>

static float distance(const float *a, const float *b, size_t dim)
{
    float sum = 0;
    while (dim--) {
        float gap = *a++ - *b++;
        sum += gap * gap;
    }
    return sqrtf(sum);
}

void nearest(size_t queries, size_t points, size_t dim, const float *q, const float *p, float *least, int *index)
{
    for (size_t i = 0; i < queries; i++) {
        least[i] = INFINITY;
        index[i] = -1;
        for (size_t j = 0; j < points; j++) {
            float d = distance(q + i * dim, p + j * dim, dim);
            if (d < least[i]) {
                least[i] = d;
                index[i] = (int)j;
            }
        }
    }
}
