#ifndef POINTS_H
#define POINTS_H

#include <mpi.h>

/* Each node splits the points below it along x and y in turn. */
struct node {
    double at[2];
    struct node *below, *above;
};

/* `queries` holds n pairs. Sets how many points lie within the radius of each, and returns the sum. */
long count_all(const struct node *root, int n, const double *queries, double radius, int *counts, MPI_Comm comm);

#endif
