#include <mpi.h>

struct summary {
    double heat, energy;
    float change;
};

void advance(int nz, int ny, int nx, float *old, float *now, int below, int above, int is_even, struct summary *all,
             MPI_Comm comm);
