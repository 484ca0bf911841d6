#include "../ranks.h"
#include "points.h"

/* The same on every rank, and dense near the origin. */
static double coordinate(void)
{
    static unsigned long state = 1;
    double uniform = (double)((state = state * 6364136223846793005UL + 1442695040888963407UL) >> 40) / (1 << 24);
    return uniform * (0.3 + 0.7 * uniform);
}

static double run(int points, int n, double radius)
{
    struct node *nodes = calloc(points + 1, sizeof *nodes), *root = NULL;
    double *queries = calloc(2 * n + 1, sizeof *queries), *results = calloc(n + 1, sizeof *results);
    int *counts = calloc(n + 1, sizeof *counts);

    for (int k = 0; k < points; k++) {
        struct node **link = &root;
        nodes[k].at[0] = coordinate(), nodes[k].at[1] = coordinate();
        for (int axis = 0; *link; axis = !axis)
            link = nodes[k].at[axis] < (*link)->at[axis] ? &(*link)->below : &(*link)->above;
        *link = &nodes[k];
    }
    for (int k = 0; k < 2 * n; k++)
        queries[k] = coordinate();

    double start = started();
    results[n] = (double)count_all(root, n, queries, radius, counts, MPI_COMM_WORLD);
    double seconds = started() - start;

    for (int k = 0; k < n; k++)
        results[k] = counts[k];
    checksum("counts", results, n + 1);
    free(nodes);
    free(queries);
    free(results);
    free(counts);
    return seconds;
}

int main(int argc, char **argv)
{
    if (is_timed(&argc, &argv))
        return finish(run(300000, 100000, 0.005));
    for (int n = 0; n < 10000; n = 7 * n + 1)
        run(n, n, 0.1);
    return finish(0);
}
