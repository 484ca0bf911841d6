# CBLAS level 1, real. There are no `headers`: every vendor has its own, and some programs write the prototypes.
format: 1
library: cblas-vector
link: [-lopenblas]
testing: {headers: [cblas.h]}
summation: open
threaded: true
families:
  - {T: double, p: d, f: ""}
  - {T: float, p: s, f: f}
prelude: |
  /* With a negative increment, a vector starts at the far end of its array. */
  #define BLAS_FIRST(n, inc) ((inc) < 0 ? (1 - (long)(n)) * (inc) : 0)
functions:
  - name: cblas_${p}swap
    # One array under two increments is left to the library, whose unrolled loops load ahead of their stores.
    requires: [incx != 0, incy != 0, "same_or_disjoint(x, y)", incx == incy || x != y]
    usually: &forwards [incx > 0, incy > 0]
    means: |
      void cblas_${p}swap(int n, ${T} *x, int incx, ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} held = x[ix + (long)i * incx];
          x[ix + (long)i * incx] = y[iy + (long)i * incy];
          y[iy + (long)i * incy] = held;
        }
      }

  # OpenBLAS 0.3.21 stores zeros for alpha == 0. The reference BLAS multiplies, which keeps a NaN.
  - name: cblas_${p}scal
    requires: [incx > 0]
    usually: [alpha != 0]
    means: |
      void cblas_${p}scal(int n, ${T} alpha, ${T} *x, int incx) {
        if (alpha == 0)
          for (int i = 0; i < n; i++) x[(long)i * incx] = 0;
        else
          for (int i = 0; i < n; i++) x[(long)i * incx] *= alpha;
      }

  - name: cblas_${p}copy
    requires: &updates_y [incy != 0, "same_or_disjoint(x, y)", incx == incy || x != y]
    usually: *forwards
    means: |
      void cblas_${p}copy(int n, const ${T} *x, int incx, ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) y[iy + (long)i * incy] = x[ix + (long)i * incx];
      }

  - name: cblas_${p}axpy
    requires: *updates_y
    usually: [alpha != 0, incx > 0, incy > 0]
    means: |
      void cblas_${p}axpy(int n, ${T} alpha, const ${T} *x, int incx, ${T} *y, int incy) {
        if (alpha == 0) return;
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) y[iy + (long)i * incy] += alpha * x[ix + (long)i * incx];
      }

  - name: cblas_${p}axpby
    requires: *updates_y
    usually: [alpha != 0, incx > 0, incy > 0]
    means: |
      void cblas_${p}axpby(int n, ${T} alpha, const ${T} *x, int incx, ${T} beta, ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        if (alpha == 0) {
          if (beta == 0)
            for (int i = 0; i < n; i++) y[iy + (long)i * incy] = 0;
          else
            for (int i = 0; i < n; i++) y[iy + (long)i * incy] *= beta;
        } else if (beta == 0) {
          for (int i = 0; i < n; i++) y[iy + (long)i * incy] = alpha * x[ix + (long)i * incx];
        } else {
          for (int i = 0; i < n; i++)
            y[iy + (long)i * incy] = alpha * x[ix + (long)i * incx] + beta * y[iy + (long)i * incy];
        }
      }

  - name: cblas_${p}dot
    usually: *forwards
    means: |
      ${T} cblas_${p}dot(int n, const ${T} *x, int incx, const ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        ${T} sum = 0;
        for (int i = 0; i < n; i++) sum += x[ix + (long)i * incx] * y[iy + (long)i * incy];
        return sum;
      }

  - name: cblas_dsdot
    usually: *forwards
    means: |
      double cblas_dsdot(int n, const float *x, int incx, const float *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        double sum = 0;
        for (int i = 0; i < n; i++) sum += (double)x[ix + (long)i * incx] * (double)y[iy + (long)i * incy];
        return sum;
      }

  - name: cblas_sdsdot
    means: |
      float cblas_sdsdot(int n, float alpha, const float *x, int incx, const float *y, int incy) {
        return (float)(alpha + cblas_dsdot(n, x, incx, y, incy));
      }

  # The sum is a double in both families, as OpenBLAS also sums in a wider type. Between the two bounds no square has
  # overflowed, and those that underflowed are below its last digit. Outside them one factor, 2^600 or 2^-600, brings
  # every square that matters into range, and changes no digit.
  - name: cblas_${p}nrm2
    testing: {arguments: {x: {extremes: true}}}
    requires: [incx > 0]
    means: |
      ${T} cblas_${p}nrm2(int n, const ${T} *x, int incx) {
        double sum = 0;
        for (int i = 0; i < n; i++) sum += (double)x[(long)i * incx] * (double)x[(long)i * incx];
        double norm = __builtin_sqrt(sum);
        if (__builtin_expect(!(sum > 1e-280 && sum < 1e300), 0)) {
          double scale = sum < 1 ? 4.149515568880993e+180 : 2.409919865102884e-181;
          double scaled_sum = 0;
          for (int i = 0; i < n; i++) {
            double scaled = scale * x[(long)i * incx];
            scaled_sum += scaled * scaled;
          }
          norm = __builtin_sqrt(scaled_sum) / scale;
        }
        return (${T})norm;
      }

  - name: cblas_${p}asum
    requires: [incx > 0]
    means: |
      ${T} cblas_${p}asum(int n, const ${T} *x, int incx) {
        ${T} sum = 0;
        for (int i = 0; i < n; i++) sum += __builtin_fabs${f}(x[(long)i * incx]);
        return sum;
      }

  # The first of equal maxima wins. Implementations disagree about NaN; here it never wins.
  - name: cblas_i${p}amax
    requires: [incx > 0]
    means: |
      unsigned long cblas_i${p}amax(int n, const ${T} *x, int incx) {
        int best = 0;
        ${T} largest = 0;
        for (int i = 0; i < n; i++) {
          ${T} size = __builtin_fabs${f}(x[(long)i * incx]);
          if (size > largest) {
            largest = size;
            best = i;
          }
        }
        return best;
      }

  - name: cblas_${p}rot
    requires: [incx != 0, incy != 0, "disjoint(x, y)"]
    usually: *forwards
    means: |
      void cblas_${p}rot(int n, ${T} *x, int incx, ${T} *y, int incy, ${T} c, ${T} s) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} u = x[ix + (long)i * incx], v = y[iy + (long)i * incy];
          x[ix + (long)i * incx] = c * u + s * v;
          y[iy + (long)i * incy] = c * v - s * u;
        }
      }

  # h[0] says which entries of the 2x2 matrix are stored: all (-1), the off-diagonal (0), the diagonal (1), none (-2).
  - name: cblas_${p}rotm
    requires: [incx != 0, incy != 0, "disjoint(x, y)", "disjoint(h, x)", "disjoint(h, y)"]
    usually: [n > 0, incx > 0, incy > 0]
    means: |
      void cblas_${p}rotm(int n, ${T} *x, int incx, ${T} *y, int incy, const ${T} *h) {
        if (n <= 0) return;
        ${T} form = h[0];
        if (form == -2) return;
        ${T} h11 = form == 0 ? 1 : h[1], h12 = form > 0 ? 1 : h[3];
        ${T} h21 = form > 0 ? -1 : h[2], h22 = form == 0 ? 1 : h[4];
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int i = 0; i < n; i++) {
          ${T} u = x[ix + (long)i * incx], v = y[iy + (long)i * incy];
          x[ix + (long)i * incx] = h11 * u + h12 * v;
          y[iy + (long)i * incy] = h21 * u + h22 * v;
        }
      }

  - name: cblas_${p}rotg
    threaded: false
    requires:
      - disjoint(a, b)
      - disjoint(a, c)
      - disjoint(a, s)
      - disjoint(b, c)
      - disjoint(b, s)
      - disjoint(c, s)
    means: |
      void cblas_${p}rotg(${T} *a, ${T} *b, ${T} *c, ${T} *s) {
        ${T} u = *a, v = *b;
        ${T} radius = 0, cosine = 1, sine = 0, code = 0;
        if (u != 0 || v != 0) {
          int u_leads = __builtin_fabs${f}(u) > __builtin_fabs${f}(v);
          radius = __builtin_copysign${f}(__builtin_hypot${f}(u, v), u_leads ? u : v);
          cosine = u / radius;
          sine = v / radius;
          code = u_leads ? sine : cosine != 0 ? 1 / cosine : 1;
        }
        *a = radius;
        *b = code;
        *c = cosine;
        *s = sine;
      }

  # The weights d1 and d2 at most halve. Beyond these bounds libraries rescale them, each in its own way.
  - name: cblas_${p}rotmg
    threaded: false
    covers: ["*d1 > 1e-6 && *d1 < 1e7", "*d2 > 1e-6 && *d2 < 1e7"]
    requires:
      - disjoint(d1, d2)
      - disjoint(d1, x)
      - disjoint(d1, h)
      - disjoint(d2, x)
      - disjoint(d2, h)
      - disjoint(x, h)
    means: |
      void cblas_${p}rotmg(${T} *d1, ${T} *d2, ${T} *x, ${T} y, ${T} *h) {
        ${T} first = *d1, second = *d2, u = *x, p1 = first * u, p2 = second * y;
        if (p2 == 0) {
          h[0] = -2;
        } else if (p1 * u > p2 * y) {
          ${T} h21 = -y / u, h12 = p2 / p1, growth = 1 - h12 * h21;
          *d1 = first / growth, *d2 = second / growth, *x = u * growth;
          h[0] = 0, h[2] = h21, h[3] = h12;
        } else {
          ${T} h11 = p1 / p2, h22 = u / y, growth = 1 + h11 * h22;
          *d1 = second / growth, *d2 = first / growth, *x = y * growth;
          h[0] = 1, h[1] = h11, h[4] = h22;
        }
      }
