#include "cooling.h"

void field_curvature(int n, const double *u, double *out)
{
  for (int i = 1; i < n - 1; i++) {
    out[i] = u[i - 1] - 2 * u[i] + u[i + 1];
  }
}

void field_scale(int n, double factor, double *u)
{
  for (int i = 0; i < n; i++) {
    u[i] *= factor;
  }
}

void field_add(int n, double factor, const double *v, double *u)
{
  for (int i = 0; i < n; i++) {
    u[i] += factor * v[i];
  }
}
