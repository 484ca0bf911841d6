#include "ripple.h"

/* Tuned by hand: four sums at once. */
double ripple_energy(int n, const double *x) {
  double sums[4] = {0, 0, 0, 0};
  int i = 0;
  for (; i + 4 <= n; i += 4)
    for (int lane = 0; lane < 4; lane++) sums[lane] += x[i + lane] * x[i + lane];
  for (; i < n; i++) sums[0] += x[i] * x[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}
