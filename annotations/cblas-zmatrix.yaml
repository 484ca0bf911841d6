# CBLAS levels 2 and 3, complex, on pairs of reals. A row-major matrix is its transpose stored by columns, so the
# internal routines work on columns. A `sign` of -1 makes them conjugate what they read.
format: 1
library: cblas-zmatrix
link: [-lopenblas]
testing: {headers: [cblas.h]}
constants:
  {CblasRowMajor: 101, CblasColMajor: 102, CblasNoTrans: 111, CblasTrans: 112, CblasConjTrans: 113,
   CblasUpper: 121, CblasLower: 122, CblasNonUnit: 131, CblasUnit: 132, CblasLeft: 141, CblasRight: 142}
summation: open
threaded: true
untyped: true
families:
  - {T: double, p: z, f: ""}
  - {T: float, p: c, f: f}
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
  #define BLAS_ROW_MAJOR 101
  #define BLAS_COL_MAJOR 102
  #define BLAS_NO_TRANS 111
  #define BLAS_TRANS 112
  #define BLAS_CONJ_TRANS 113
  #define BLAS_CONJ_NO_TRANS 114
  #define BLAS_UPPER 121
  #define BLAS_LOWER 122
  #define BLAS_NON_UNIT 131
  #define BLAS_UNIT 132
  #define BLAS_LEFT 141
  #define BLAS_RIGHT 142
  #define BLAS_SIGN(trans) ((trans) == BLAS_CONJ_TRANS ? -1 : 1)
functions:
  # y = beta * y, as every routine with a `beta` starts.
  - name: blas_${p}rescale
    internal: true
    means: |
      void blas_${p}rescale(int n, ${T} beta_re, ${T} beta_im, ${T} *y, int incy) {
        long iy = BLAS_FIRST(n, incy);
        if (beta_re == 0 && beta_im == 0) {
          for (int i = 0; i < n; i++) y[2 * (iy + (long)i * incy)] = 0, y[2 * (iy + (long)i * incy) + 1] = 0;
        } else if (beta_re != 1 || beta_im != 0) {
          for (int i = 0; i < n; i++) {
            ${T} BLAS_GET(v, y, iy + (long)i * incy), BLAS_TIMES(t, beta, v);
            BLAS_PUT(y, iy + (long)i * incy, =, t);
          }
        }
      }

  # Column j holds the rows from ${first} up to ${stop}, and entry (i, j) is the number at ${column} + i.
  - name: cblas_${p}${ge}mv
    variants:
      - ge: ge
        band: ""
        fits: "lda >= 1 && lda >= (order == BLAS_COL_MAJOR ? m : n)"
        column: (long)j * lda
        first: "0"
        stop: rows
      - ge: gb
        band: int kl, int ku,
        fits: kl >= 0 && ku >= 0 && lda > (long)kl + ku
        column: "(long)j * lda + (by_columns ? ku : kl) - j"
        first: "j > (by_columns ? ku : kl) ? j - (by_columns ? ku : kl) : 0"
        stop: "(by_columns ? kl : ku) < rows - j ? j + (by_columns ? kl : ku) + 1 : rows"
    # Only some libraries conjugate without transposing.
    covers: &standard [trans != BLAS_CONJ_NO_TRANS]
    requires:
      - &order order >= BLAS_ROW_MAJOR && order <= BLAS_COL_MAJOR
      - &trans trans >= BLAS_NO_TRANS && trans <= BLAS_CONJ_TRANS
      - m >= 0
      - n >= 0
      - ${fits}
      - incx != 0
      - incy != 0
      - disjoint(a, y)
      - disjoint(x, y)
    usually: &rectangular
      - m > 0
      - n > 0
      - &nonzero __builtin_fabs${f}(alpha[0]) + __builtin_fabs${f}(alpha[1]) != 0
      - incx > 0
      - incy > 0
    means: |
      void cblas_${p}${ge}mv(int order, int trans, int m, int n, ${band} const ${T} *alpha, const ${T} *a, int lda,
                             const ${T} *x, int incx, const ${T} *beta, ${T} *y, int incy) {
        if (m == 0 || n == 0) return;
        ${T} BLAS_GET(alpha, alpha, 0), sign = BLAS_SIGN(trans);
        int by_columns = order == BLAS_COL_MAJOR, rows = by_columns ? m : n, columns = by_columns ? n : m;
        int nx = trans == BLAS_NO_TRANS ? n : m, ny = trans == BLAS_NO_TRANS ? m : n;
        long ix = BLAS_FIRST(nx, incx), iy = BLAS_FIRST(ny, incy);
        blas_${p}rescale(ny, beta[0], beta[1], y, incy);
        if (__builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) == 0) return;
        if (by_columns == (trans == BLAS_NO_TRANS)) {
          for (int j = 0; j < columns; j++) {
            int first = ${first}, stop = ${stop};
            ${T} BLAS_GET(u, x, ix + (long)j * incx), BLAS_TIMES(t, alpha, u);
            for (int i = first; i < stop; i++) {
              ${T} BLAS_SIGNED(entry, sign, a, ${column} + i);
              BLAS_ADD(y, iy + (long)i * incy, t, entry);
            }
          }
        } else {
          for (int j = 0; j < columns; j++) {
            int first = ${first}, stop = ${stop};
            ${T} sum_re = 0, sum_im = 0;
            for (int i = first; i < stop; i++) {
              ${T} BLAS_SIGNED(entry, sign, a, ${column} + i), BLAS_GET(u, x, ix + (long)i * incx);
              BLAS_SUM(sum, entry, u);
            }
            BLAS_ADD(y, iy + (long)j * incy, alpha, sum);
          }
        }
      }

  # The three ways to store a triangle: full, banded and packed. Beside the diagonal, column j holds the rows from
  # ${first} up to ${stop}, and entry (i, j) is the number at ${column} + i.
  - name: cblas_${p}${he}mv
    variants: &storages
      - &full
        he: he
        tr: tr
        k: ""
        int_k: ""
        lda: ", lda"
        int_lda: ", int lda"
        fits: lda >= 1 && lda >= n
        column: (long)j * lda
        first: "upper ? 0 : j + 1"
        stop: "upper ? j : n"
      - he: hb
        tr: tb
        k: k,
        int_k: int k,
        lda: ", lda"
        int_lda: ", int lda"
        fits: k >= 0 && lda > k
        column: "(long)j * lda + (upper ? k : 0) - j"
        first: "upper ? (j > k ? j - k : 0) : j + 1"
        stop: "upper ? j : k < n - j ? j + k + 1 : n"
      - &packed
        he: hp
        tr: tp
        k: ""
        int_k: ""
        lda: ""
        int_lda: ""
        fits: ""
        column: "(upper ? (long)j * (j + 1) / 2 : (2 * (long)n - j - 1) * j / 2)"
        first: "upper ? 0 : j + 1"
        stop: "upper ? j : n"
    requires:
      - *order
      - &uplo uplo >= BLAS_UPPER && uplo <= BLAS_LOWER
      - n >= 0
      - ${fits}
      - incx != 0
      - incy != 0
      - disjoint(a, y)
      - disjoint(x, y)
    usually: &square [*nonzero, incx > 0, incy > 0]
    means: |
      void cblas_${p}${he}mv(int order, int uplo, int n, ${int_k} const ${T} *alpha, const ${T} *a${int_lda},
                             const ${T} *x, int incx, const ${T} *beta, ${T} *y, int incy) {
        int by_columns = order == BLAS_COL_MAJOR;
        blas_${p}${he}mv_by_columns(by_columns == (uplo == BLAS_UPPER), by_columns ? 1 : -1, 1, n, ${k} alpha[0], alpha[1],
                                    a${lda}, x, incx, beta[0], beta[1], y, incy);
      }

  # Unless it is `hermitian`, the matrix is symmetric.
  - name: blas_${p}${he}mv_by_columns
    internal: true
    variants: *storages
    means: |
      void blas_${p}${he}mv_by_columns(int upper, int sign, int hermitian, int n, ${int_k} ${T} alpha_re, ${T} alpha_im,
                                       const ${T} *a${int_lda}, const ${T} *x, int incx, ${T} beta_re, ${T} beta_im,
                                       ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        blas_${p}rescale(n, beta_re, beta_im, y, incy);
        if (__builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) == 0) return;
        for (int j = 0; j < n; j++) {
          int first = ${first}, stop = ${stop};
          ${T} BLAS_GET(u, x, ix + (long)j * incx), BLAS_TIMES(t, alpha, u), sum_re = 0, sum_im = 0;
          for (int i = first; i < stop; i++) {
            ${T} BLAS_SIGNED(entry, (${T})sign, a, ${column} + i), BLAS_GET(v, x, ix + (long)i * incx);
            ${T} mirror_re = entry_re, mirror_im = hermitian ? -entry_im : entry_im;
            BLAS_ADD(y, iy + (long)i * incy, t, entry);
            BLAS_SUM(sum, mirror, v);
          }
          ${T} middle_re = a[2 * (${column} + j)], middle_im = hermitian ? 0 : a[2 * (${column} + j) + 1];
          BLAS_ADD(y, iy + (long)j * incy, t, middle);
          BLAS_ADD(y, iy + (long)j * incy, alpha, sum);
        }
      }

  - name: cblas_${p}${tr}mv
    variants: *storages
    covers: *standard
    requires: &triangular
      - *order
      - *uplo
      - *trans
      - &diag diag >= BLAS_NON_UNIT && diag <= BLAS_UNIT
      - n >= 0
      - ${fits}
      - incx != 0
      - disjoint(a, x)
    usually: [incx > 0]
    means: |
      void cblas_${p}${tr}mv(int order, int uplo, int trans, int diag, int n, ${int_k} const ${T} *a${int_lda},
                             ${T} *x, int incx) {
        int by_columns = order == BLAS_COL_MAJOR;
        blas_${p}${tr}mv_by_columns(by_columns == (uplo == BLAS_UPPER), by_columns != (trans == BLAS_NO_TRANS),
                                    BLAS_SIGN(trans), diag == BLAS_UNIT, n, ${k} a${lda}, x, incx);
      }

  - name: cblas_${p}${tr}sv
    variants: *storages
    covers: *standard
    requires: *triangular
    usually: [incx > 0]
    means: |
      void cblas_${p}${tr}sv(int order, int uplo, int trans, int diag, int n, ${int_k} const ${T} *a${int_lda},
                             ${T} *x, int incx) {
        int by_columns = order == BLAS_COL_MAJOR;
        blas_${p}${tr}sv_by_columns(by_columns == (uplo == BLAS_UPPER), by_columns != (trans == BLAS_NO_TRANS),
                                    BLAS_SIGN(trans), diag == BLAS_UNIT, n, ${k} a${lda}, x, incx);
      }

  # In place: the columns come in the order that reads each entry of x before it is overwritten.
  - name: blas_${p}${tr}mv_by_columns
    internal: true
    variants: *storages
    means: |
      void blas_${p}${tr}mv_by_columns(int upper, int transposed, int sign, int unit, int n, ${int_k}
                                       const ${T} *a${int_lda}, ${T} *x, int incx) {
        long ix = BLAS_FIRST(n, incx);
        for (int step = 0; step < n; step++) {
          int j = upper != transposed ? step : n - 1 - step, first = ${first}, stop = ${stop};
          ${T} BLAS_GET(t, x, ix + (long)j * incx), sum_re = 0, sum_im = 0;
          if (transposed) {
            for (int i = first; i < stop; i++) {
              ${T} BLAS_SIGNED(entry, (${T})sign, a, ${column} + i), BLAS_GET(u, x, ix + (long)i * incx);
              BLAS_SUM(sum, entry, u);
            }
          } else {
            for (int i = first; i < stop; i++) {
              ${T} BLAS_SIGNED(entry, (${T})sign, a, ${column} + i);
              BLAS_ADD(x, ix + (long)i * incx, t, entry);
            }
          }
          if (!unit) {
            ${T} BLAS_SIGNED(middle, (${T})sign, a, ${column} + j), BLAS_TIMES(own, t, middle);
            t_re = own_re, t_im = own_im;
          }
          t_re += sum_re, t_im += sum_im;
          BLAS_PUT(x, ix + (long)j * incx, =, t);
        }
      }

  # The divisor is scaled to a size near 1 first, so that its square cannot overflow.
  - name: blas_${p}${tr}sv_by_columns
    internal: true
    variants: *storages
    means: |
      void blas_${p}${tr}sv_by_columns(int upper, int transposed, int sign, int unit, int n, ${int_k}
                                       const ${T} *a${int_lda}, ${T} *x, int incx) {
        long ix = BLAS_FIRST(n, incx);
        for (int step = 0; step < n; step++) {
          int j = upper == transposed ? step : n - 1 - step, first = ${first}, stop = ${stop};
          ${T} sum_re = 0, sum_im = 0;
          if (transposed) {
            for (int i = first; i < stop; i++) {
              ${T} BLAS_SIGNED(entry, (${T})sign, a, ${column} + i), BLAS_GET(u, x, ix + (long)i * incx);
              BLAS_SUM(sum, entry, u);
            }
          }
          ${T} BLAS_GET(t, x, ix + (long)j * incx);
          t_re -= sum_re, t_im -= sum_im;
          if (!unit) {
            ${T} BLAS_SIGNED(middle, (${T})sign, a, ${column} + j);
            ${T} size = __builtin_fabs${f}(middle_re) + __builtin_fabs${f}(middle_im);
            ${T} phase_re = middle_re / size, phase_im = -middle_im / size, BLAS_TIMES(turned, t, phase);
            ${T} divisor = middle_re * phase_re - middle_im * phase_im;
            t_re = turned_re / divisor, t_im = turned_im / divisor;
          }
          BLAS_PUT(x, ix + (long)j * incx, =, t);
          if (!transposed) {
            ${T} minus_re = -t_re, minus_im = -t_im;
            for (int i = first; i < stop; i++) {
              ${T} BLAS_SIGNED(entry, (${T})sign, a, ${column} + i);
              BLAS_ADD(x, ix + (long)i * incx, minus, entry);
            }
          }
        }
      }

  - name: cblas_${p}${ger}
    variants: [{ger: geru, sign: "1"}, {ger: gerc, sign: "-1"}]
    requires:
      - *order
      - m >= 0
      - n >= 0
      - lda >= 1
      - "lda >= (order == BLAS_COL_MAJOR ? m : n)"
      - incx != 0
      - incy != 0
      - disjoint(x, a)
      - disjoint(y, a)
    usually: *rectangular
    means: |
      void cblas_${p}${ger}(int order, int m, int n, const ${T} *alpha, const ${T} *x, int incx, const ${T} *y, int incy,
                            ${T} *a, int lda) {
        ${T} BLAS_GET(alpha, alpha, 0);
        if (m == 0 || n == 0 || __builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) == 0) return;
        long ix = BLAS_FIRST(m, incx), iy = BLAS_FIRST(n, incy);
        if (order == BLAS_COL_MAJOR) {
          for (int j = 0; j < n; j++) {
            ${T} BLAS_SIGNED(v, ${sign}, y, iy + (long)j * incy), BLAS_TIMES(t, alpha, v);
            for (int i = 0; i < m; i++) {
              ${T} BLAS_GET(u, x, ix + (long)i * incx);
              BLAS_ADD(a, (long)j * lda + i, t, u);
            }
          }
        } else {
          for (int i = 0; i < m; i++) {
            ${T} BLAS_GET(u, x, ix + (long)i * incx), BLAS_TIMES(t, alpha, u);
            for (int j = 0; j < n; j++) {
              ${T} BLAS_SIGNED(v, ${sign}, y, iy + (long)j * incy);
              BLAS_ADD(a, (long)i * lda + j, t, v);
            }
          }
        }
      }

  # A row-major Hermitian matrix is its conjugate stored by columns. The diagonal comes out real.
  - name: cblas_${p}${he}r
    variants: &unbanded [*full, *packed]
    requires: [*order, *uplo, n >= 0, "${fits}", incx != 0, "disjoint(x, a)"]
    usually: [alpha != 0, incx > 0]
    means: |
      void cblas_${p}${he}r(int order, int uplo, int n, ${T} alpha, const ${T} *x, int incx, ${T} *a${int_lda}) {
        if (alpha == 0) return;
        int upper = (order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER);
        ${T} sign = order == BLAS_COL_MAJOR ? 1 : -1;
        long ix = BLAS_FIRST(n, incx);
        for (int j = 0; j < n; j++) {
          int first = ${first}, stop = ${stop};
          ${T} BLAS_SIGNED(own, sign, x, ix + (long)j * incx), t_re = alpha * own_re, t_im = -alpha * own_im;
          for (int i = first; i < stop; i++) {
            ${T} BLAS_SIGNED(u, sign, x, ix + (long)i * incx);
            BLAS_ADD(a, ${column} + i, t, u);
          }
          a[2 * (${column} + j)] += t_re * own_re - t_im * own_im;
          a[2 * (${column} + j) + 1] = 0;
        }
      }

  - name: cblas_${p}${he}r2
    variants: *unbanded
    requires: [*order, *uplo, n >= 0, "${fits}", incx != 0, incy != 0, "disjoint(x, a)", "disjoint(y, a)"]
    usually: *square
    means: |
      void cblas_${p}${he}r2(int order, int uplo, int n, const ${T} *alpha, const ${T} *x, int incx, const ${T} *y,
                             int incy, ${T} *a${int_lda}) {
        if (__builtin_fabs${f}(alpha[0]) + __builtin_fabs${f}(alpha[1]) == 0) return;
        int upper = (order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER);
        ${T} sign = order == BLAS_COL_MAJOR ? 1 : -1;
        ${T} BLAS_SIGNED(alpha, sign, alpha, 0), other_re = alpha_re, other_im = -alpha_im;
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        for (int j = 0; j < n; j++) {
          int first = ${first}, stop = ${stop};
          ${T} BLAS_SIGNED(xj, -sign, x, ix + (long)j * incx), BLAS_SIGNED(yj, -sign, y, iy + (long)j * incy);
          ${T} BLAS_TIMES(s, alpha, yj), BLAS_TIMES(t, other, xj);
          for (int i = first; i < stop; i++) {
            ${T} BLAS_SIGNED(u, sign, x, ix + (long)i * incx), BLAS_SIGNED(v, sign, y, iy + (long)i * incy);
            BLAS_ADD(a, ${column} + i, s, u);
            BLAS_ADD(a, ${column} + i, t, v);
          }
          a[2 * (${column} + j)] += 2 * (s_re * xj_re + s_im * xj_im);
          a[2 * (${column} + j) + 1] = 0;
        }
      }

  - name: cblas_${p}gemm
    testing: {arguments: {a: {finite: true}, b: {finite: true}}}
    covers: [transa != BLAS_CONJ_NO_TRANS, transb != BLAS_CONJ_NO_TRANS]
    requires:
      - *order
      - transa >= BLAS_NO_TRANS && transa <= BLAS_CONJ_TRANS
      - transb >= BLAS_NO_TRANS && transb <= BLAS_CONJ_TRANS
      - m >= 0
      - n >= 0
      - k >= 0
      - lda >= 1
      - ldb >= 1
      - ldc >= 1
      - "lda >= ((order == BLAS_COL_MAJOR) == (transa == BLAS_NO_TRANS) ? m : k)"
      - "ldb >= ((order == BLAS_COL_MAJOR) == (transb == BLAS_NO_TRANS) ? k : n)"
      - &ldc "ldc >= (order == BLAS_COL_MAJOR ? m : n)"
      - disjoint(a, c)
      - disjoint(b, c)
    usually: [m > 0, n > 0, k > 0, *nonzero]
    means: |
      void cblas_${p}gemm(int order, int transa, int transb, int m, int n, int k, const ${T} *alpha, const ${T} *a,
                          int lda, const ${T} *b, int ldb, const ${T} *beta, ${T} *c, int ldc) {
        if (order == BLAS_COL_MAJOR)
          blas_${p}gemm_by_columns(0, transa, transb, m, n, k, alpha[0], alpha[1], a, lda, b, ldb, beta[0], beta[1], c, ldc);
        else
          blas_${p}gemm_by_columns(0, transb, transa, n, m, k, alpha[0], alpha[1], b, ldb, a, lda, beta[0], beta[1], c, ldc);
      }

  # With a `part` that is upper or lower, it leaves the rest of C alone.
  - name: blas_${p}gemm_by_columns
    internal: true
    means: |
      void blas_${p}gemm_by_columns(int part, int transa, int transb, int m, int n, int k, ${T} alpha_re, ${T} alpha_im,
                                    const ${T} *a, int lda, const ${T} *b, int ldb, ${T} beta_re, ${T} beta_im, ${T} *c,
                                    int ldc) {
        ${T} sign_a = BLAS_SIGN(transa), sign_b = BLAS_SIGN(transb);
        int down_b = transb == BLAS_NO_TRANS ? 1 : ldb, across_b = transb == BLAS_NO_TRANS ? ldb : 1;
        for (int j = 0; j < n; j++) {
          int first = part == BLAS_LOWER ? j : 0, stop = part == BLAS_UPPER ? j + 1 : m;
          blas_${p}rescale(stop - first, beta_re, beta_im, c + 2 * ((long)j * ldc + first), 1);
        }
        if (k == 0 || __builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) == 0) return;
        for (int j = 0; j < n; j++) {
          int first = part == BLAS_LOWER ? j : 0, stop = part == BLAS_UPPER ? j + 1 : m;
          if (transa == BLAS_NO_TRANS) {
            for (int l = 0; l < k; l++) {
              ${T} BLAS_SIGNED(v, sign_b, b, (long)j * across_b + (long)l * down_b), BLAS_TIMES(t, alpha, v);
              for (int i = first; i < stop; i++) {
                ${T} BLAS_GET(u, a, (long)l * lda + i);
                BLAS_ADD(c, (long)j * ldc + i, t, u);
              }
            }
          } else {
            for (int i = first; i < stop; i++) {
              ${T} sum_re = 0, sum_im = 0;
              for (int l = 0; l < k; l++) {
                ${T} BLAS_SIGNED(u, sign_a, a, (long)i * lda + l);
                ${T} BLAS_SIGNED(v, sign_b, b, (long)j * across_b + (long)l * down_b);
                BLAS_SUM(sum, u, v);
              }
              BLAS_ADD(c, (long)j * ldc + i, alpha, sum);
            }
          }
        }
      }

  # A on the left works on each column of B, and A on the right on each row, as its transpose.
  - name: cblas_${p}${sy}mm
    variants: [{sy: sy, hermitian: "0"}, {sy: he, hermitian: "1"}]
    requires:
      - *order
      - &side side >= BLAS_LEFT && side <= BLAS_RIGHT
      - *uplo
      - m >= 0
      - n >= 0
      - &lda "lda >= 1 && lda >= (side == BLAS_LEFT ? m : n)"
      - &ldb "ldb >= 1 && ldb >= (order == BLAS_COL_MAJOR ? m : n)"
      - ldc >= 1
      - *ldc
      - disjoint(a, c)
      - disjoint(b, c)
    usually: &scaled [m > 0, n > 0, *nonzero]
    means: |
      void cblas_${p}${sy}mm(int order, int side, int uplo, int m, int n, const ${T} *alpha, const ${T} *a, int lda,
                             const ${T} *b, int ldb, const ${T} *beta, ${T} *c, int ldc) {
        ${T} BLAS_GET(alpha, alpha, 0), BLAS_GET(beta, beta, 0);
        int by_columns = order == BLAS_COL_MAJOR, left = side == BLAS_LEFT, along = by_columns == left;
        int size = left ? m : n, count = left ? n : m, sign = along || !${hermitian} ? 1 : -1;
        for (int j = 0; j < count; j++)
          blas_${p}hemv_by_columns(by_columns == (uplo == BLAS_UPPER), sign, ${hermitian}, size, alpha_re, alpha_im, a, lda,
                                   b + 2L * j * (along ? ldb : 1), along ? 1 : ldb, beta_re, beta_im,
                                   c + 2L * j * (along ? ldc : 1), along ? 1 : ldc);
      }

  - name: cblas_${p}tr${mm}
    variants: [{mm: mm, mv: mv}, {mm: sm, mv: sv}]
    covers: *standard
    requires: [*order, *side, *uplo, *trans, *diag, m >= 0, n >= 0, *lda, *ldb, "disjoint(a, b)"]
    usually: *scaled
    means: |
      void cblas_${p}tr${mm}(int order, int side, int uplo, int trans, int diag, int m, int n, const ${T} *alpha,
                             const ${T} *a, int lda, ${T} *b, int ldb) {
        ${T} BLAS_GET(alpha, alpha, 0);
        int by_columns = order == BLAS_COL_MAJOR, left = side == BLAS_LEFT, along = by_columns == left;
        int size = left ? m : n, count = left ? n : m, step = along ? 1 : ldb, next = along ? ldb : 1;
        for (int j = 0; j < count; j++) {
          blas_${p}rescale(size, alpha_re, alpha_im, b + 2L * j * next, step);
          if (__builtin_fabs${f}(alpha_re) + __builtin_fabs${f}(alpha_im) != 0)
            blas_${p}tr${mv}_by_columns(by_columns == (uplo == BLAS_UPPER), along != (trans == BLAS_NO_TRANS),
                                        BLAS_SIGN(trans), diag == BLAS_UNIT, size, a, lda, b + 2L * j * next, step);
        }
      }

  - name: cblas_${p}syr${two}k
    variants: &ranks
      - {two: "", rank: "1", b: a, ldb: lda, takes_b: "", fits: "", apart: "", alpha: "${T} alpha", re: alpha, im: "0"}
      - two: "2"
        rank: "2"
        b: b
        ldb: ldb
        takes_b: const ${T} *b, int ldb,
        fits: "ldb >= 1 && ldb >= ((order == BLAS_COL_MAJOR) == (trans == BLAS_NO_TRANS) ? n : k)"
        apart: disjoint(b, c)
        alpha: const ${T} *alpha
        re: alpha[0]
        im: alpha[1]
    requires:
      - *order
      - *uplo
      - trans == BLAS_NO_TRANS || trans == BLAS_TRANS
      - n >= 0
      - k >= 0
      - &factor "lda >= 1 && lda >= ((order == BLAS_COL_MAJOR) == (trans == BLAS_NO_TRANS) ? n : k)"
      - ${fits}
      - ldc >= 1 && ldc >= n
      - disjoint(a, c)
      - ${apart}
    usually: [n > 0, k > 0, *nonzero]
    means: |
      void cblas_${p}syr${two}k(int order, int uplo, int trans, int n, int k, const ${T} *alpha, const ${T} *a, int lda,
                                ${takes_b} const ${T} *beta, ${T} *c, int ldc) {
        ${T} BLAS_GET(alpha, alpha, 0);
        int by_columns = order == BLAS_COL_MAJOR, part = by_columns == (uplo == BLAS_UPPER) ? BLAS_UPPER : BLAS_LOWER;
        int tall = by_columns == (trans == BLAS_NO_TRANS);
        int first = tall ? BLAS_NO_TRANS : BLAS_TRANS, second = tall ? BLAS_TRANS : BLAS_NO_TRANS;
        blas_${p}gemm_by_columns(part, first, second, n, n, k, alpha_re, alpha_im, a, lda, ${b}, ${ldb}, beta[0], beta[1], c,
                                 ldc);
        if (${rank} == 2)
          blas_${p}gemm_by_columns(part, first, second, n, n, k, alpha_re, alpha_im, ${b}, ${ldb}, a, lda, 1, 0, c, ldc);
      }

  # The imaginary parts of the diagonal are never read. They come out as 0, unless there is nothing to do.
  - name: cblas_${p}her${two}k
    variants: *ranks
    requires:
      - *order
      - *uplo
      - trans == BLAS_NO_TRANS || trans == BLAS_CONJ_TRANS
      - n >= 0
      - k >= 0
      - *factor
      - ${fits}
      - ldc >= 1 && ldc >= n
      - disjoint(a, c)
      - ${apart}
    usually: [n > 0, k > 0, "__builtin_fabs${f}(${re}) + __builtin_fabs${f}(${im}) != 0"]
    means: |
      void cblas_${p}her${two}k(int order, int uplo, int trans, int n, int k, ${alpha}, const ${T} *a, int lda,
                                ${takes_b} ${T} beta, ${T} *c, int ldc) {
        if (beta == 1 && (k == 0 || __builtin_fabs${f}(${re}) + __builtin_fabs${f}(${im}) == 0)) return;
        int by_columns = order == BLAS_COL_MAJOR, part = by_columns == (uplo == BLAS_UPPER) ? BLAS_UPPER : BLAS_LOWER;
        int tall = by_columns == (trans == BLAS_NO_TRANS);
        int first = tall ? BLAS_NO_TRANS : BLAS_CONJ_TRANS, second = tall ? BLAS_CONJ_TRANS : BLAS_NO_TRANS;
        ${T} alpha_re = ${re}, alpha_im = by_columns ? ${im} : -${im};
        for (int j = 0; j < n; j++) c[2 * ((long)j * ldc + j) + 1] = 0;
        blas_${p}gemm_by_columns(part, first, second, n, n, k, alpha_re, alpha_im, a, lda, ${b}, ${ldb}, beta, 0, c, ldc);
        if (${rank} == 2)
          blas_${p}gemm_by_columns(part, first, second, n, n, k, alpha_re, -alpha_im, ${b}, ${ldb}, a, lda, 1, 0, c, ldc);
        for (int j = 0; j < n; j++) c[2 * ((long)j * ldc + j) + 1] = 0;
      }
