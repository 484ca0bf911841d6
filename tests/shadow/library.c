#include "library.h"
void lib_add(int n, double a, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
void lib_addf(int n, float a, const float *x, float *y) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
/* Backwards, which the annotation allows. */
double lib_sum(int n, const double *x) { double s = 0; while (n--) s += x[n]; return s; }
int lib_count(int n, const double *x) { int c = 0; for (int i = 0; i < n; i++) c += x[i] > 0; return c; }
