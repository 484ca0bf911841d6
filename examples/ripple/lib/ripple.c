#include "ripple.h"

#include <assert.h>

#define CEILING 1.0

static double clipped(double v) { return v > CEILING ? CEILING : v < -CEILING ? -CEILING : v; }

void ripple_scale(int n, double gain, double *x) {
  for (int i = 0; i < n; i++) x[i] *= gain;
}

void ripple_mix(int n, double gain, const double *restrict x, double *restrict y) {
  assert(n >= 0);
  for (int i = 0; i < n; i++) y[i] += gain * x[i];
}

void ripple_clip(int n, double *x) {
  for (int i = 0; i < n; i++) x[i] = clipped(x[i]);
}
