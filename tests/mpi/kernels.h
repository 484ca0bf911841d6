/* Every kernel of the MPI tests gets the same arguments. */
#ifndef KERNELS_H
#define KERNELS_H
#include <math.h>
#include <mpi.h>

/* x and y have ROOM numbers, and out has 16. n is at most 12, and differs among the ranks. */
#define ROOM 1200
#define KERNEL(name) void name(int n, double *x, double *y, double *out, int rank, int size, MPI_Comm comm)
#endif
