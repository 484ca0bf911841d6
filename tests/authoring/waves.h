/* A library whose routines each need something else from `annopt annotation init`. */
#ifndef WAVES_H
#define WAVES_H
#include <stddef.h>

#define WAVES_API extern
#define WAVES_EINVAL 22
#define WAVES_DEFINE(name, op) \
  void name(int n, const real *x, real *y) { for (int i = 0; i < n; i++) y[i] op x[i]; }

typedef double real;
typedef struct { size_t size; real *data; } wave;
typedef struct waves_plan waves_plan;

WAVES_API void waves_scale(int n, real gain, real *x);
void waves_clip(int, real *);
void waves_mix(int n, real gain, const real *x, real *y);
void waves_smooth(int n, const real *x, real *y);
int waves_copy(const wave *from, wave *to);
real waves_energy(int n, const real *x);
void waves_normalize(int n, real *x);
void waves_add(int n, const real *x, real *y);
void waves_clear(int n, real *x);
void waves_shift(int n, real *x);
void waves_fold(int n, real *x);
void waves_square(int n, real *x);
void waves_nothing(void);
static inline void waves_negate(int n, real *x) {
  for (int i = 0; i < n; i++) x[i] = -x[i];
}

void waves_noise(int n, real *x);
void waves_dither(int n, real *x);
void waves_print(int n, const real *x);
void waves_transform(int n, real *x);
void waves_run(waves_plan *plan);
void waves_invert(int n, real *x);
void waves_map(int n, real x[], real (*f)(real));
int waves_log(const char *, ...);
#endif
