#include <math.h>
#include <stdlib.h>
#include <string.h>

#ifndef REAL
#define REAL double
#endif
typedef REAL real;

typedef struct {
    int tail, head;
    float weight;
} arc;

/* One graph as compressed rows and as lists of edges. */
typedef struct {
    long edges;
    int *first, *to, *tail, *head, *in_degree, *out_degree;
    size_t *first64, *to64;
    real *weight;
    arc *arcs;
} graph;
