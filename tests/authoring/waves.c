#include "waves.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LIMIT 0.75
#define CLAMP(v) ((v) > LIMIT ? LIMIT : (v))
#define CHECK(c) do { if (!(c)) fail(#c); } while (0)

typedef long index_t;
enum { TAPS = 3 };
struct waves_plan { int n; real *x; };

static const real taps[TAPS] = {0.25, 0.5, 0.25};
static const float half = 0.5f;
static unsigned seed = 1;
void fourier(int n, real *x);
real folded(real v);

static void fail(const char *why) {
  fprintf(stderr, "%s\n", why);
  abort();
}

static real step(real v) { return half * v; }

void waves_scale(int n, real gain, real *x) {
  assert(n >= 0 && "a length");
  /* It costs $1. */
  for (index_t i = 0; i < n; i++) x[i] *= gain;
}

void waves_clip(int n, real *x) {
  if (n == 0) return;
  assert(x != NULL);
  for (int i = 0; i < n; i++) x[i] = CLAMP(step(x[i]));
}

void waves_mix(int n, real gain, const real *restrict x, real *restrict y) {
  CHECK(n >= 0);
  for (int i = 0; i < n; i++) y[i] += gain * x[i];
}

void waves_smooth(int n, const real *x, real *y) {
  for (int i = 0; i + TAPS <= n; i++) {
    real sum = 0;
    for (int k = 0; k < TAPS; k++) sum += taps[k] * x[i + k];
    y[i] = sum;
  }
}

int waves_copy(const wave *from, wave *to) {
  const size_t n = from->size;
  if (to->size != n || n > 1000000) {
    fputs("bad lengths\n", stderr);
    return WAVES_EINVAL;
  }
  for (size_t i = 0; i < n; i++) to->data[i] = from->data[i];
  return 0;
}

real waves_energy(int n, const real *x) {
  real sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += x[i] * x[i];
  return sum;
}

void waves_normalize(int n, real *x) { waves_scale(n, 1 / sqrt(1 + waves_energy(n, x)), x); }

WAVES_DEFINE(waves_add, +=)

void waves_clear(int n, real *x) {
  if (n > 0) {
    memset(x, 0, n * sizeof *x);
    return;
  }
}

void waves_shift(int n, real *x) {
#ifdef WAVES_UP
  for (int i = 0; i < n; i++) x[i] += WAVES_UP;
#else
  for (int i = 0; i < n; i++) x[i] -= 1;
#endif
}

#undef LIMIT
#define LIMIT 2

void waves_fold(int n, real *x) {
  for (int i = 0; i < n; i++) x[i] = folded(x[i]) * LIMIT;
}

void waves_nothing(void) {}

void waves_noise(int n, real *x) {
  for (int i = 0; i < n; i++) x[i] += (seed = seed * 69069 + 1) % 2;
}

void waves_dither(int n, real *x) { waves_noise(n, x); }

void waves_print(int n, const real *x) {
  for (int i = 0; i < n; i++) printf("%g\n", x[i]);
}

void waves_transform(int n, real *x) { fourier(n, x); }

void waves_run(waves_plan *plan) { waves_scale(plan->n, 2, plan->x); }

void waves_invert(int n, real *x) {
  for (int i = 0; i < n; i++) {
    assert(x[i] != 0);
    x[i] = 1 / x[i];
  }
}

void waves_map(int n, real x[], real (*f)(real)) {
  for (int i = 0; i < n; i++) x[i] = f(x[i]);
}
