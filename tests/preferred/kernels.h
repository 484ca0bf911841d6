#define PARAMETERS \
    int m, int n, int k, int ld, double alpha, double beta, const double *a, const double *b, double *c, \
    const float *f, float *g
#define KERNEL(name) double name(PARAMETERS)
