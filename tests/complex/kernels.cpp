// Kernels for test_complex.py. The comment above each says what must become of it.
#include <cblas.h>

#include <complex>
#include <vector>

typedef double real;
typedef std::complex<real> number;
#include "run.h"

// whole, fuse
static double chain(ARGUMENTS) {
  const number alpha(0.5, -0.25);
  number dot;
  cblas_zaxpy(n, &alpha, x, 1, y, 1);
  cblas_zdotc_sub(n, y, 1, w, 1, &dot);
  dot = -std::conj(dot) / real(n + 1);
  cblas_zscal(n, &dot, w, 1);
  return dot.real() + 3 * dot.imag();
}

struct Filter {
  number gain;
  std::vector<number> state;

  real step(const number *input) {
    int n = static_cast<int>(state.size());
    cblas_zscal(n, &gain, state.data(), 1);
    cblas_zaxpy(n, &gain, input, 1, state.data(), 1);
    return cblas_dznrm2(n, state.data(), 1);
  }
};

// runs
static double members(ARGUMENTS) {
  Filter filter{number(0.5, 0.5), std::vector<number>(y, y + n)};
  real (Filter::*volatile step)(const number *) = &Filter::step;
  return (filter.*step)(x) + (filter.*step)(w);
}

// whole, fuse
static double parts(ARGUMENTS) {
  cblas_zdscal(n, 3, x, 1);
  for (int i = 0; i < n; i++) y[i] += number(x[i].imag(), -x[i].real()) * real(2);
  return 0;
}

// refused: depend on the compiler
static double quotient(ARGUMENTS) {
  for (int i = 0; i < n; i++) w[i] = x[i] / y[i];
  return 0;
}
