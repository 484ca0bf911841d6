#include "../../large.h"
#include "kernel.h"

/* The seven-point Laplacian. */
int main(void)
{
    const int side = 200, n = side * side * side, steps = 50;
    const int offsets[] = {-side * side, -side, -1, 0, 1, side, side * side};
    csr_matrix A = {n, calloc(n + 1, sizeof(int)), calloc(7 * n, sizeof(int)), numbers(7 * n, 0)};
    double *b = numbers(n, 1), *x = numbers(n, 0), *work = numbers(3 * n, 0), residual;
    int entries = 0;
    for (int i = 0; i < n; A.row_ptr[++i] = entries)
        for (int k = 0; k < 7; k++) {
            const int along = k == 3 ? 0 : i / abs(offsets[k]) % side + (k < 3 ? -1 : 1);
            if (along < 0 || along >= side) continue;
            A.col[entries] = i + offsets[k];
            A.val[entries++] = k == 3 ? 6 : -1;
        }
    TIMED(cg_solve(&A, b, x, work, steps, 0, &residual));
    /* A step reads the matrix and p and writes q; reads q and r and writes r; reads p, r and x and writes p and x. */
    least_bytes((steps + 1) * (12.0 * entries + 4.0 * n) + (steps * 10 + 5) * 8.0 * n);
    report(x, n);
    report(&residual, 1);
}
