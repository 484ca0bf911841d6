#include "../ranks.h"
#include "heat.h"

static double run(int nz, int ny, int nx, int steps)
{
    const int below = rank ? rank - 1 : MPI_PROC_NULL, above = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    const size_t n = (size_t)(nz + 2) * ny * nx;
    double *cells = random_array(2 * n, 0, 1);
    float *both = malloc(2 * n * sizeof *both);
    struct summary all = {0};
    for (size_t i = 0; i < 2 * n; i++)
        both[i] = (float)cells[i];

    double start = started();
    for (int step = 0; step < steps; step++)
        advance(nz, ny, nx, both + step % 2 * n, both + (1 - step % 2) * n, below, above, rank % 2 == 0, &all,
                MPI_COMM_WORLD);
    double seconds = started() - start;

    for (size_t i = 0; i < 2 * n; i++)
        cells[i] = both[i];
    checksum("cells", cells, 2 * n);
    if (rank == 0)
        printf("%.9e %.9e %.9e\n", all.heat, all.energy, all.change);
    free(cells);
    free(both);
    return seconds;
}

int main(int argc, char **argv)
{
    if (is_timed(&argc, &argv))
        return finish(run(24, 64, 128, 300));
    for (int side = 1; side < 70; side = 3 * side)
        run(side / 4 + rank, side + 1, 2 * side, 3);
    return finish(0);
}
