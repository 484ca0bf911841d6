#include "../../harness.h"

void jacobi(int n, int steps, double ***u, double ***next);

/* With `folded`, the last inner plane is the first once more. */
static double ***planes_of(double *data, int side, int folded)
{
    double ***planes = malloc(side * sizeof *planes), **rows = malloc(side * side * sizeof *rows);
    for (int row = 0; row < side * side; row++)
        rows[row] = data + (size_t)row * side;
    for (int i = 0; i < side; i++)
        planes[i] = rows + (folded && i == side - 2 ? 1 : i) * side;
    return planes;
}

static void run(int side, int steps, int folded)
{
    double *a = random_doubles((size_t)side * side * side, 1.0);
    double *b = random_doubles((size_t)side * side * side, 1.0);
    double ***u = planes_of(a, side, folded), ***next = planes_of(b, side, 0);

    const double start = omp_get_wtime();
    jacobi(side - 2, steps, u, next);
    report_seconds(start);

    report_doubles("a", a, (size_t)side * side * side);
    report_doubles("b", b, (size_t)side * side * side);
    free(u[0]);
    free(next[0]);
    free(u);
    free(next);
    free(a);
    free(b);
}

int main(int argc, char **argv)
{
    if (wants_timing(argc, argv)) {
        run(220, 24, 0);
        return 0;
    }
    run(2, 2, 0);
    run(3, 1, 0);
    run(9, 0, 0);
    run(12, 5, 1);
    run(61, 11, 0);
    return 0;
}
