// Kernels for test_complex.py. The comment above each says what must become of it.
#include <cblas.h>
#include <complex.h>

typedef double real;
typedef double _Complex number;
#include "run.h"

typedef struct { real re, im; } couple;
void zaxpy_(const int *, const number *, const number *, const int *, number *, const int *);
void zscal_(const int *, const number *, number *, const int *);
number zdotc_(const int *, const number *, const int *, const number *, const int *);

// whole, fuse
static double chain(ARGUMENTS) {
  const number alpha = 0.5 - 0.25 * I, beta = -1 + 2 * I;
  number dot;
  cblas_zcopy(n, x, 1, w, 1);
  cblas_zscal(n, &beta, w, 1);
  cblas_zaxpy(n, &alpha, w, 1, y, 1);
  cblas_zdotc_sub(n, y, 1, w, 1, &dot);
  return creal(dot) + 3 * cimag(dot);
}

// whole, fuse
static double projection(ARGUMENTS) {
  number dot, factor;
  cblas_zdscal(n, 0.125, x, 1);
  cblas_zdotu_sub(n, x, 1, y, 1, &dot);
  factor = -conj(dot) / (real)(n + 1);
  cblas_zaxpy(n, &factor, x, 1, y, 1);
  return cblas_dzasum(n, y, 1);
}

// whole, fuse
static double fortran(ARGUMENTS) {
  const int one = 1;
  number alpha = 2 * I, dot;
  zscal_(&n, &alpha, x, &one);
  zaxpy_(&n, &alpha, x, &one, y, &one);
  dot = zdotc_(&n, x, &one, y, &one);
  return __real__ dot - 2 * __imag__ dot;
}

static void updated(int n, const couple *alpha, couple *x, couple *y) {
  cblas_zswap(n, x, 1, y, 1);
  cblas_zaxpby(n, alpha, x, 1, alpha + 1, y, 1);
}

// runs
static double structs(ARGUMENTS) {
  static const couple factors[] = {{1, 2}, {-0.5, 0.25}};
  static void (*volatile call)(int, const couple *, couple *, couple *) = updated;
  call(n, factors, (couple *)x, (couple *)w);
  return 0;
}

// whole
static double strided(ARGUMENTS) {
  const number alpha = 1 + I;
  cblas_zaxpy(n / 2, &alpha, x, 2, y, -1);
  cblas_zdscal(n / 3, 2, y, 3);
  return cblas_dznrm2(n, y, 1) + (double)cblas_izamax(n, y, 1);
}

// whole, fuse
static double both_products(ARGUMENTS) {
  const number one = 1, zero = 0;
  int lda = m > 1 ? m : 1;
  cblas_zgemv(CblasColMajor, CblasNoTrans, m, m, &one, a, lda, x, 1, &zero, y, 1);
  cblas_zgemv(CblasColMajor, CblasConjTrans, m, m, &one, a, lda, x, 1, &zero, w, 1);
  return 0;
}

// whole
static double hermitian(ARGUMENTS) {
  const number alpha = 0.25 + 0.5 * I;
  int lda = m > 1 ? m : 1;
  cblas_zher(CblasRowMajor, CblasUpper, m, 0.5, x, 1, a, lda);
  cblas_zhemv(CblasRowMajor, CblasUpper, m, &alpha, a, lda, x, 1, &alpha, y, 1);
  cblas_ztrmv(CblasRowMajor, CblasLower, CblasConjTrans, CblasUnit, m, a, lda, y, 1);
  return 0;
}

// whole, fuse
static double loop_after_call(ARGUMENTS) {
  const number alpha = 3 - I;
  cblas_zaxpy(n, &alpha, x, 1, y, 1);
  for (int i = 0; i < n; i++) w[i] = 2 * conj(y[i]) - x[i];
  return 0;
}

// refused: depend on the compiler
static double product(ARGUMENTS) {
  for (int i = 0; i < n; i++) w[i] = x[i] * y[i];
  return 0;
}
