#include <stddef.h>

typedef REAL real;

struct data {
    int n, m, ld, inc, k;
    real a, b;
    real *x, *y, *z, *w, *A, *B;
    int *row, *col, *v;
    double *out;
};

struct kernel {
    const char *name;
    real (*call)(struct data *);
};

extern const struct kernel kernels[];
extern long fast_paths, teams;
