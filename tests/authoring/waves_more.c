/* Its private names are those of waves.c, or of <math.h>, and mean something else. */
#include "waves.h"

#define OFFSET 3
#define SQUARE(v) ((v) * (v))

struct pair { real low, high; };

static real step(real v) { return v + OFFSET; }
static real gamma(real v) { return SQUARE(v); }

real folded(real v) { return v < 0 ? step(-v) : v; }

void waves_square(int n, real *x) {
  for (int i = 0; i < n; i++) {
    struct pair half;
    half.low = gamma(x[i]);
    half.high = step(x[i]);
    x[i] = half.low + half.high;
  }
}

void fourier(int n, real *x) { __asm__ volatile("" : : "r"(n), "r"(x)); }
