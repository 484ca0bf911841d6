#include <mpi.h>

/* This rank's part of a line. Each vector has n + 2 entries, of which the first and the last are ghosts. */
typedef struct {
    long n;
    int before, after;
    MPI_Comm comm;
} line;

int solve(const line *part, const double *diagonal, double *x, double *r, double *z, double *p, double *q, int limit,
          double *norms);
