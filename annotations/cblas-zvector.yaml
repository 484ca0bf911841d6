# CBLAS level 1, complex. An array of complex numbers is taken as pairs of reals, whatever type its pointer has.
format: 1
library: cblas-zvector
link: [-lopenblas]
testing: {headers: [cblas.h]}
summation: open
threaded: true
untyped: true
families:
  - {T: double, p: z, r: d, f: ""}
  - {T: float, p: c, r: s, f: f}
prelude: |
  /* With a negative increment, a vector starts at the far end of its array. */
  #define BLAS_FIRST(n, inc) ((inc) < 0 ? (1 - (long)(n)) * (inc) : 0)
  /* A complex number `z` is the two variables `z_re` and `z_im`. The first three macros declare one. */
  #define BLAS_GET(z, x, at) z##_re = (x)[2 * (at)], z##_im = (x)[2 * (at) + 1]
  #define BLAS_SIGNED(z, sign, x, at) z##_re = (x)[2 * (at)], z##_im = (sign) * (x)[2 * (at) + 1]
  #define BLAS_TIMES(z, u, v) z##_re = u##_re * v##_re - u##_im * v##_im, z##_im = u##_re * v##_im + u##_im * v##_re
  #define BLAS_PUT(x, at, op, z) (x)[2 * (at)] op z##_re, (x)[2 * (at) + 1] op z##_im
  /* These add u * v one real product at a time, so that each step can be a fused multiply-add. */
  #define BLAS_GROW(re, im, u, v) \
    re += u##_re * v##_re, im += u##_re * v##_im, re -= u##_im * v##_im, im += u##_im * v##_re
  #define BLAS_ADD(x, at, u, v) BLAS_GROW((x)[2 * (at)], (x)[2 * (at) + 1], u, v)
  #define BLAS_SUM(z, u, v) BLAS_GROW(z##_re, z##_im, u, v)
functions:
  - name: cblas_${p}swap
    requires: [incx != 0, incy != 0, "same_or_disjoint(x, y)", incx == incy || x != y]
    usually: &forwards [incx > 0, incy > 0]
    means: |
      void cblas_${p}swap(int n, ${T} *x, int incx, ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} BLAS_GET(u, x, ix + (long)i * incx), BLAS_GET(v, y, iy + (long)i * incy);
          BLAS_PUT(x, ix + (long)i * incx, =, v);
          BLAS_PUT(y, iy + (long)i * incy, =, u);
        }
      }

  - name: cblas_${p}scal
    requires: [incx > 0]
    usually:
      - &nonzero __builtin_fabs${f}(alpha[0]) + __builtin_fabs${f}(alpha[1]) != 0
    means: |
      void cblas_${p}scal(int n, const ${T} *alpha, ${T} *x, int incx) {
        ${T} BLAS_GET(alpha, alpha, 0);
        if (__builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) == 0) {
          for (int i = 0; i < n; i++) x[2L * i * incx] = 0, x[2L * i * incx + 1] = 0;
        } else {
          for (int i = 0; i < n; i++) {
            ${T} BLAS_GET(u, x, (long)i * incx), BLAS_TIMES(t, alpha, u);
            BLAS_PUT(x, (long)i * incx, =, t);
          }
        }
      }

  - name: cblas_${p}${r}scal
    requires: [incx > 0]
    usually: [alpha != 0]
    means: |
      void cblas_${p}${r}scal(int n, ${T} alpha, ${T} *x, int incx) {
        if (alpha == 0)
          for (int i = 0; i < n; i++) x[2L * i * incx] = 0, x[2L * i * incx + 1] = 0;
        else
          for (int i = 0; i < n; i++) x[2L * i * incx] *= alpha, x[2L * i * incx + 1] *= alpha;
      }

  - name: cblas_${p}copy
    requires: [incy != 0, "same_or_disjoint(x, y)", incx == incy || x != y]
    usually: *forwards
    means: |
      void cblas_${p}copy(int n, const ${T} *x, int incx, ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} BLAS_GET(u, x, ix + (long)i * incx);
          BLAS_PUT(y, iy + (long)i * incy, =, u);
        }
      }

  # Given one array twice, OpenBLAS reads a part that it has already overwritten.
  - name: cblas_${p}axpy
    requires: &updates_y [incy != 0, "disjoint(x, y)"]
    usually: &scaled [*nonzero, incx > 0, incy > 0]
    means: |
      void cblas_${p}axpy(int n, const ${T} *alpha, const ${T} *x, int incx, ${T} *y, int incy) {
        ${T} BLAS_GET(alpha, alpha, 0);
        if (__builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) == 0) return;
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} BLAS_GET(u, x, ix + (long)i * incx);
          BLAS_ADD(y, iy + (long)i * incy, alpha, u);
        }
      }

  - name: cblas_${p}axpby
    requires: *updates_y
    usually: *scaled
    means: |
      void cblas_${p}axpby(int n, const ${T} *alpha, const ${T} *x, int incx, const ${T} *beta, ${T} *y, int incy) {
        ${T} BLAS_GET(alpha, alpha, 0), BLAS_GET(beta, beta, 0);
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} sum_re = 0, sum_im = 0;
          if (beta_re != 0 || beta_im != 0) {
            ${T} BLAS_GET(v, y, iy + (long)i * incy), BLAS_TIMES(t, beta, v);
            sum_re = t_re, sum_im = t_im;
          }
          if (__builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) != 0) {
            ${T} BLAS_GET(u, x, ix + (long)i * incx);
            BLAS_SUM(sum, alpha, u);
          }
          BLAS_PUT(y, iy + (long)i * incy, =, sum);
        }
      }

  - name: cblas_${p}${dot}_sub
    variants: &dots [{dot: dotu, sign: "1"}, {dot: dotc, sign: "-1"}]
    usually: *forwards
    means: |
      void cblas_${p}${dot}_sub(int n, const ${T} *x, int incx, const ${T} *y, int incy, ${T} *result) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        ${T} re_re = 0, re_im = 0, im_re = 0, im_im = 0;
        for (int i = 0; i < n; i++) {
          ${T} BLAS_SIGNED(u, ${sign}, x, ix + (long)i * incx), BLAS_GET(v, y, iy + (long)i * incy);
          re_re += u_re * v_re, re_im += u_re * v_im, im_re += u_im * v_re, im_im += u_im * v_im;
        }
        result[0] = re_re - im_im, result[1] = re_im + im_re;
      }

  - name: cblas_${p}${dot}
    variants: *dots
    means: |
      ${T} _Complex cblas_${p}${dot}(int n, const ${T} *x, int incx, const ${T} *y, int incy) {
        ${T} _Complex result;
        cblas_${p}${dot}_sub(n, x, incx, y, incy, (${T} *)&result);
        return result;
      }

  # The bounds and the factors are those of the real `nrm2`.
  - name: cblas_${r}${p}nrm2
    testing: {arguments: {x: {extremes: true}}}
    requires: [incx > 0]
    means: |
      ${T} cblas_${r}${p}nrm2(int n, const ${T} *x, int incx) {
        double sum = 0;
        for (int i = 0; i < n; i++) {
          double BLAS_GET(u, x, (long)i * incx);
          sum += u_re * u_re + u_im * u_im;
        }
        double norm = __builtin_sqrt(sum);
        if (__builtin_expect(!(sum > 1e-280 && sum < 1e300), 0)) {
          double scale = sum < 1 ? 4.149515568880993e+180 : 2.409919865102884e-181;
          double scaled_sum = 0;
          for (int i = 0; i < n; i++) {
            double u_re = scale * x[2L * i * incx], u_im = scale * x[2L * i * incx + 1];
            scaled_sum += u_re * u_re + u_im * u_im;
          }
          norm = __builtin_sqrt(scaled_sum) / scale;
        }
        return (${T})norm;
      }

  # Here and in `iamax`, the size of a number is the sum of the sizes of its parts.
  - name: cblas_${r}${p}asum
    requires: [incx > 0]
    means: |
      ${T} cblas_${r}${p}asum(int n, const ${T} *x, int incx) {
        ${T} sum = 0;
        for (int i = 0; i < n; i++)
          sum += __builtin_fabs${f}(x[2L * i * incx]) + __builtin_fabs${f}(x[2L * i * incx + 1]);
        return sum;
      }

  - name: cblas_i${p}amax
    requires: [incx > 0]
    means: |
      unsigned long cblas_i${p}amax(int n, const ${T} *x, int incx) {
        int best = 0;
        ${T} largest = 0;
        for (int i = 0; i < n; i++) {
          ${T} size = __builtin_fabs${f}(x[2L * i * incx]) + __builtin_fabs${f}(x[2L * i * incx + 1]);
          if (size > largest) {
            largest = size;
            best = i;
          }
        }
        return best;
      }

  - name: cblas_${p}${r}rot
    requires: [incx != 0, incy != 0, "disjoint(x, y)"]
    usually: *forwards
    means: |
      void cblas_${p}${r}rot(int n, ${T} *x, int incx, ${T} *y, int incy, ${T} c, ${T} s) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} BLAS_GET(u, x, ix + (long)i * incx), BLAS_GET(v, y, iy + (long)i * incy);
          ${T} first_re = c * u_re + s * v_re, first_im = c * u_im + s * v_im;
          ${T} second_re = c * v_re - s * u_re, second_im = c * v_im - s * u_im;
          BLAS_PUT(x, ix + (long)i * incx, =, first);
          BLAS_PUT(y, iy + (long)i * incy, =, second);
        }
      }

  # Libraries have changed what they leave in `a` and `s` when `a` or `b` is 0.
  - name: cblas_${p}rotg
    threaded: false
    covers: ["a[0] != 0 || a[1] != 0", "b[0] != 0 || b[1] != 0"]
    requires:
      - disjoint(a, b)
      - disjoint(a, c)
      - disjoint(a, s)
      - disjoint(b, c)
      - disjoint(b, s)
      - disjoint(c, s)
    means: |
      void cblas_${p}rotg(${T} *a, const ${T} *b, ${T} *c, ${T} *s) {
        ${T} size = __builtin_hypot${f}(a[0], a[1]), radius = __builtin_hypot${f}(size, __builtin_hypot${f}(b[0], b[1]));
        ${T} phase_re = a[0] / size, phase_im = a[1] / size, v_re = b[0] / radius, v_im = -b[1] / radius;
        ${T} BLAS_TIMES(sine, phase, v);
        a[0] = phase_re * radius, a[1] = phase_im * radius;
        *c = size / radius;
        BLAS_PUT(s, 0, =, sine);
      }
