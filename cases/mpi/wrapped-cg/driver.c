#include "../ranks.h"
#include "line.h"

static double run(long n, int limit, int solves)
{
    line part = {n, rank ? rank - 1 : MPI_PROC_NULL, rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL, MPI_COMM_WORLD};
    double *diagonal = random_array(n + 2, 2.2, 3), *b = random_array(n + 2, -1, 1), *norms = random_array(limit, 0, 1);
    double *x = calloc(5 * (n + 2), sizeof *x), *r = x + n + 2, *z = r + n + 2, *p = z + n + 2, *q = p + n + 2;

    double start = started();
    for (int each = 0; each < solves; each++) {
        memset(x, 0, (n + 2) * sizeof *x);
        memcpy(r, b, (n + 2) * sizeof *r);
        solve(&part, diagonal, x, r, z, p, q, limit, norms);
    }
    double seconds = started() - start;

    checksum("norms", norms, limit);
    checksum("x", x, n + 2);
    free(diagonal);
    free(b);
    free(norms);
    free(x);
    return seconds;
}

int main(int argc, char **argv)
{
    if (is_timed(&argc, &argv))
        return finish(run(4000, 12, 1000));
    for (long n = 1; n < 100000; n = 7 * n + 2)
        run(n + rank, n < 9 ? 1 : 4, 1);
    return finish(0);
}
