#include "cooling.h"

/* One step of a heated rod that loses heat to the air. */
void advance(int n, double dt, const double *source, double *u, double *rate)
{
  field_curvature(n, u, rate);
  field_scale(n, 1 - 0.125 * dt, u);
  field_add(n, dt, rate, u);
  field_add(n, dt, source, u);
}
