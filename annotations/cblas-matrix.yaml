# CBLAS levels 2 and 3, real. A row-major matrix is its transpose stored by columns, so each meaning works on columns,
# and its innermost loop walks memory in order.
format: 1
library: cblas-matrix
link: [-lopenblas]
testing: {headers: [cblas.h]}
constants:
  {CblasRowMajor: 101, CblasColMajor: 102, CblasNoTrans: 111, CblasTrans: 112, CblasConjTrans: 113,
   CblasUpper: 121, CblasLower: 122, CblasNonUnit: 131, CblasUnit: 132, CblasLeft: 141, CblasRight: 142}
summation: open
threaded: true
families:
  - {T: double, p: d}
  - {T: float, p: s}
prelude: |
  #define BLAS_ROW_MAJOR 101
  #define BLAS_COL_MAJOR 102
  #define BLAS_NO_TRANS 111
  #define BLAS_TRANS 112
  #define BLAS_CONJ_TRANS 113
  #define BLAS_UPPER 121
  #define BLAS_LOWER 122
  #define BLAS_NON_UNIT 131
  #define BLAS_UNIT 132
  #define BLAS_LEFT 141
  #define BLAS_RIGHT 142
  /* With a negative increment, a vector starts at the far end of its array. */
  #define BLAS_FIRST(n, inc) ((inc) < 0 ? (1 - (long)(n)) * (inc) : 0)
functions:
  - name: cblas_${p}gemv
    requires:
      - &order order >= BLAS_ROW_MAJOR && order <= BLAS_COL_MAJOR
      - &trans trans >= BLAS_NO_TRANS && trans <= BLAS_CONJ_TRANS
      - m >= 0
      - n >= 0
      - lda >= 1
      - "lda >= (order == BLAS_COL_MAJOR ? m : n)"
      - incx != 0
      - incy != 0
      - disjoint(a, y)
      - disjoint(x, y)
    usually: &rectangular [m > 0, n > 0, alpha != 0, incx > 0, incy > 0]
    means: |
      void cblas_${p}gemv(int order, int trans, int m, int n, ${T} alpha, const ${T} *a, int lda,
                          const ${T} *x, int incx, ${T} beta, ${T} *y, int incy) {
        if (m == 0 || n == 0) return;
        int nx = trans == BLAS_NO_TRANS ? n : m, ny = trans == BLAS_NO_TRANS ? m : n;
        long ix = BLAS_FIRST(nx, incx), iy = BLAS_FIRST(ny, incy);
        if (beta == 0)
          for (int i = 0; i < ny; i++) y[iy + (long)i * incy] = 0;
        else if (beta != 1)
          for (int i = 0; i < ny; i++) y[iy + (long)i * incy] *= beta;
        if (alpha == 0) return;
        if ((order == BLAS_COL_MAJOR) == (trans == BLAS_NO_TRANS)) {
          for (int j = 0; j < nx; j++) {
            ${T} t = alpha * x[ix + (long)j * incx];
            for (int i = 0; i < ny; i++) y[iy + (long)i * incy] += t * a[(long)j * lda + i];
          }
        } else {
          for (int i = 0; i < ny; i++) {
            ${T} sum = 0;
            for (int j = 0; j < nx; j++) sum += a[(long)i * lda + j] * x[ix + (long)j * incx];
            y[iy + (long)i * incy] += alpha * sum;
          }
        }
      }

  - name: cblas_${p}gbmv
    requires:
      - *order
      - *trans
      - m >= 0
      - n >= 0
      - kl >= 0
      - ku >= 0
      - lda > (long)kl + ku
      - incx != 0
      - incy != 0
      - disjoint(a, y)
      - disjoint(x, y)
    usually: *rectangular
    means: |
      void cblas_${p}gbmv(int order, int trans, int m, int n, int kl, int ku, ${T} alpha, const ${T} *a, int lda,
                          const ${T} *x, int incx, ${T} beta, ${T} *y, int incy) {
        if (m == 0 || n == 0) return;
        int nx = trans == BLAS_NO_TRANS ? n : m, ny = trans == BLAS_NO_TRANS ? m : n;
        int above = order == BLAS_COL_MAJOR ? ku : kl, below = order == BLAS_COL_MAJOR ? kl : ku;
        long ix = BLAS_FIRST(nx, incx), iy = BLAS_FIRST(ny, incy);
        if (beta == 0)
          for (int i = 0; i < ny; i++) y[iy + (long)i * incy] = 0;
        else if (beta != 1)
          for (int i = 0; i < ny; i++) y[iy + (long)i * incy] *= beta;
        if (alpha == 0) return;
        if ((order == BLAS_COL_MAJOR) == (trans == BLAS_NO_TRANS)) {
          for (int j = 0; j < nx; j++) {
            int first = j > above ? j - above : 0, stop = below < ny - j ? j + below + 1 : ny;
            ${T} t = alpha * x[ix + (long)j * incx];
            for (int i = first; i < stop; i++) y[iy + (long)i * incy] += t * a[(long)j * lda + above - j + i];
          }
        } else {
          for (int i = 0; i < ny; i++) {
            int first = i > above ? i - above : 0, stop = below < nx - i ? i + below + 1 : nx;
            ${T} sum = 0;
            for (int j = first; j < stop; j++) sum += a[(long)i * lda + above - i + j] * x[ix + (long)j * incx];
            y[iy + (long)i * incy] += alpha * sum;
          }
        }
      }

  # The three ways to store a triangle: full, banded and packed. Entry (i, j) is a[${upper} + i] in an upper triangle,
  # whose column j has the rows ${first} to j, and a[${lower} + i] in a lower one, which has j up to ${stop}.
  - name: cblas_${p}${sy}mv
    variants: &storages
      - sy: sy
        tr: tr
        k: ""
        lda: int lda,
        fits: lda >= 1 && lda >= n
        upper: (long)j * lda
        lower: (long)j * lda
        first: "0"
        stop: n
      - sy: sb
        tr: tb
        k: int k,
        lda: int lda,
        fits: k >= 0 && lda > k
        upper: (long)j * lda + k - j
        lower: (long)j * lda - j
        first: "j > k ? j - k : 0"
        stop: "k < n - j ? j + k + 1 : n"
      - sy: sp
        tr: tp
        k: ""
        lda: ""
        fits: ""
        upper: (long)j * (j + 1) / 2
        lower: (2 * (long)n - j - 1) * j / 2
        first: "0"
        stop: n
    requires:
      - *order
      - &uplo uplo >= BLAS_UPPER && uplo <= BLAS_LOWER
      - n >= 0
      - ${fits}
      - incx != 0
      - incy != 0
      - disjoint(a, y)
      - disjoint(x, y)
    usually: &square [alpha != 0, incx > 0, incy > 0]
    means: |
      void cblas_${p}${sy}mv(int order, int uplo, int n, ${k} ${T} alpha, const ${T} *a, ${lda}
                             const ${T} *x, int incx, ${T} beta, ${T} *y, int incy) {
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        if (beta == 0)
          for (int i = 0; i < n; i++) y[iy + (long)i * incy] = 0;
        else if (beta != 1)
          for (int i = 0; i < n; i++) y[iy + (long)i * incy] *= beta;
        if (alpha == 0) return;
        if ((order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER)) {
          for (int j = 0; j < n; j++) {
            int first = ${first};
            ${T} t = alpha * x[ix + (long)j * incx], sum = 0;
            for (int i = first; i < j; i++) {
              y[iy + (long)i * incy] += t * a[${upper} + i];
              sum += a[${upper} + i] * x[ix + (long)i * incx];
            }
            y[iy + (long)j * incy] += t * a[${upper} + j] + alpha * sum;
          }
        } else {
          for (int j = 0; j < n; j++) {
            int stop = ${stop};
            ${T} t = alpha * x[ix + (long)j * incx], sum = 0;
            for (int i = j + 1; i < stop; i++) {
              y[iy + (long)i * incy] += t * a[${lower} + i];
              sum += a[${lower} + i] * x[ix + (long)i * incx];
            }
            y[iy + (long)j * incy] += t * a[${lower} + j] + alpha * sum;
          }
        }
      }

  # In place: the columns come in the order that reads each entry of x before it is overwritten.
  - name: cblas_${p}${tr}mv
    variants: *storages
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
      void cblas_${p}${tr}mv(int order, int uplo, int trans, int diag, int n, ${k} const ${T} *a, ${lda}
                             ${T} *x, int incx) {
        int upper = (order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER);
        int transposed = (order == BLAS_COL_MAJOR) != (trans == BLAS_NO_TRANS);
        long ix = BLAS_FIRST(n, incx);
        if (upper && !transposed) {
          for (int j = 0; j < n; j++) {
            int first = ${first};
            ${T} t = x[ix + (long)j * incx];
            for (int i = first; i < j; i++) x[ix + (long)i * incx] += t * a[${upper} + i];
            if (diag == BLAS_NON_UNIT) x[ix + (long)j * incx] = t * a[${upper} + j];
          }
        } else if (!transposed) {
          for (int step = 0; step < n; step++) {
            int j = n - 1 - step, stop = ${stop};
            ${T} t = x[ix + (long)j * incx];
            for (int i = j + 1; i < stop; i++) x[ix + (long)i * incx] += t * a[${lower} + i];
            if (diag == BLAS_NON_UNIT) x[ix + (long)j * incx] = t * a[${lower} + j];
          }
        } else if (upper) {
          for (int step = 0; step < n; step++) {
            int j = n - 1 - step, first = ${first};
            ${T} t = x[ix + (long)j * incx], sum = 0;
            for (int i = first; i < j; i++) sum += a[${upper} + i] * x[ix + (long)i * incx];
            x[ix + (long)j * incx] = sum + (diag == BLAS_UNIT ? t : t * a[${upper} + j]);
          }
        } else {
          for (int j = 0; j < n; j++) {
            int stop = ${stop};
            ${T} t = x[ix + (long)j * incx], sum = 0;
            for (int i = j + 1; i < stop; i++) sum += a[${lower} + i] * x[ix + (long)i * incx];
            x[ix + (long)j * incx] = sum + (diag == BLAS_UNIT ? t : t * a[${lower} + j]);
          }
        }
      }

  - name: cblas_${p}${tr}sv
    variants: *storages
    requires: *triangular
    usually: [incx > 0]
    means: |
      void cblas_${p}${tr}sv(int order, int uplo, int trans, int diag, int n, ${k} const ${T} *a, ${lda}
                             ${T} *x, int incx) {
        int upper = (order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER);
        int transposed = (order == BLAS_COL_MAJOR) != (trans == BLAS_NO_TRANS);
        long ix = BLAS_FIRST(n, incx);
        if (upper && !transposed) {
          for (int step = 0; step < n; step++) {
            int j = n - 1 - step, first = ${first};
            if (diag == BLAS_NON_UNIT) x[ix + (long)j * incx] /= a[${upper} + j];
            ${T} t = -x[ix + (long)j * incx];
            for (int i = first; i < j; i++) x[ix + (long)i * incx] += t * a[${upper} + i];
          }
        } else if (!transposed) {
          for (int j = 0; j < n; j++) {
            int stop = ${stop};
            if (diag == BLAS_NON_UNIT) x[ix + (long)j * incx] /= a[${lower} + j];
            ${T} t = -x[ix + (long)j * incx];
            for (int i = j + 1; i < stop; i++) x[ix + (long)i * incx] += t * a[${lower} + i];
          }
        } else if (upper) {
          for (int j = 0; j < n; j++) {
            int first = ${first};
            ${T} sum = 0;
            for (int i = first; i < j; i++) sum += a[${upper} + i] * x[ix + (long)i * incx];
            ${T} t = x[ix + (long)j * incx] - sum;
            x[ix + (long)j * incx] = diag == BLAS_UNIT ? t : t / a[${upper} + j];
          }
        } else {
          for (int step = 0; step < n; step++) {
            int j = n - 1 - step, stop = ${stop};
            ${T} sum = 0;
            for (int i = j + 1; i < stop; i++) sum += a[${lower} + i] * x[ix + (long)i * incx];
            ${T} t = x[ix + (long)j * incx] - sum;
            x[ix + (long)j * incx] = diag == BLAS_UNIT ? t : t / a[${lower} + j];
          }
        }
      }

  - name: cblas_${p}ger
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
      void cblas_${p}ger(int order, int m, int n, ${T} alpha, const ${T} *x, int incx, const ${T} *y, int incy,
                         ${T} *a, int lda) {
        if (m == 0 || n == 0 || alpha == 0) return;
        long ix = BLAS_FIRST(m, incx), iy = BLAS_FIRST(n, incy);
        if (order == BLAS_COL_MAJOR) {
          for (int j = 0; j < n; j++) {
            ${T} t = alpha * y[iy + (long)j * incy];
            for (int i = 0; i < m; i++) a[(long)j * lda + i] += t * x[ix + (long)i * incx];
          }
        } else {
          for (int i = 0; i < m; i++) {
            ${T} t = alpha * x[ix + (long)i * incx];
            for (int j = 0; j < n; j++) a[(long)i * lda + j] += t * y[iy + (long)j * incy];
          }
        }
      }

  - name: cblas_${p}${sy}r
    variants: &unbanded
      - sy: sy
        lda: ", int lda"
        fits: lda >= 1 && lda >= n
        upper: (long)j * lda
        lower: (long)j * lda
      - sy: sp
        lda: ""
        fits: ""
        upper: (long)j * (j + 1) / 2
        lower: (2 * (long)n - j - 1) * j / 2
    requires: [*order, *uplo, n >= 0, "${fits}", incx != 0, "disjoint(x, a)"]
    usually: [alpha != 0, incx > 0]
    means: |
      void cblas_${p}${sy}r(int order, int uplo, int n, ${T} alpha, const ${T} *x, int incx, ${T} *a${lda}) {
        if (alpha == 0) return;
        long ix = BLAS_FIRST(n, incx);
        if ((order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER)) {
          for (int j = 0; j < n; j++) {
            ${T} t = alpha * x[ix + (long)j * incx];
            for (int i = 0; i < j + 1; i++) a[${upper} + i] += t * x[ix + (long)i * incx];
          }
        } else {
          for (int j = 0; j < n; j++) {
            ${T} t = alpha * x[ix + (long)j * incx];
            for (int i = j; i < n; i++) a[${lower} + i] += t * x[ix + (long)i * incx];
          }
        }
      }

  - name: cblas_${p}${sy}r2
    variants: *unbanded
    requires: [*order, *uplo, n >= 0, "${fits}", incx != 0, incy != 0, "disjoint(x, a)", "disjoint(y, a)"]
    usually: *square
    means: |
      void cblas_${p}${sy}r2(int order, int uplo, int n, ${T} alpha, const ${T} *x, int incx, const ${T} *y, int incy,
                             ${T} *a${lda}) {
        if (alpha == 0) return;
        long ix = BLAS_FIRST(n, incx), iy = BLAS_FIRST(n, incy);
        if ((order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER)) {
          for (int j = 0; j < n; j++) {
            ${T} s = alpha * y[iy + (long)j * incy], t = alpha * x[ix + (long)j * incx];
            for (int i = 0; i < j + 1; i++) a[${upper} + i] += s * x[ix + (long)i * incx] + t * y[iy + (long)i * incy];
          }
        } else {
          for (int j = 0; j < n; j++) {
            ${T} s = alpha * y[iy + (long)j * incy], t = alpha * x[ix + (long)j * incx];
            for (int i = j; i < n; i++) a[${lower} + i] += s * x[ix + (long)i * incx] + t * y[iy + (long)i * incy];
          }
        }
      }

  - name: cblas_${p}gemm
    testing: {arguments: {a: {finite: true}, b: {finite: true}}}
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
    means: |
      void cblas_${p}gemm(int order, int transa, int transb, int m, int n, int k, ${T} alpha, const ${T} *a, int lda,
                          const ${T} *b, int ldb, ${T} beta, ${T} *c, int ldc) {
        if (order == BLAS_COL_MAJOR)
          blas_${p}gemm_by_columns(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
        else
          blas_${p}gemm_by_columns(transb, transa, n, m, k, alpha, b, ldb, a, lda, beta, c, ldc);
      }

  # No library has this routine: it is the part of gemm that both orders share.
  - name: blas_${p}gemm_by_columns
    internal: true
    usually: [m > 0, n > 0, k > 0, alpha != 0]
    means: |
      void blas_${p}gemm_by_columns(int transa, int transb, int m, int n, int k, ${T} alpha, const ${T} *a, int lda,
                                    const ${T} *b, int ldb, ${T} beta, ${T} *c, int ldc) {
        if (m == 0 || n == 0) return;
        if (beta == 0) {
          for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++) c[(long)j * ldc + i] = 0;
        } else if (beta != 1) {
          for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++) c[(long)j * ldc + i] *= beta;
        }
        if (alpha == 0 || k == 0) return;
        if (transa == BLAS_NO_TRANS) {
          for (int j = 0; j < n; j++)
            for (int l = 0; l < k; l++) {
              ${T} t = alpha * (transb == BLAS_NO_TRANS ? b[(long)j * ldb + l] : b[(long)l * ldb + j]);
              for (int i = 0; i < m; i++) c[(long)j * ldc + i] += t * a[(long)l * lda + i];
            }
        } else {
          for (int j = 0; j < n; j++)
            for (int i = 0; i < m; i++) {
              ${T} sum = 0;
              if (transb == BLAS_NO_TRANS)
                for (int l = 0; l < k; l++) sum += a[(long)i * lda + l] * b[(long)j * ldb + l];
              else
                for (int l = 0; l < k; l++) sum += a[(long)i * lda + l] * b[(long)l * ldb + j];
              c[(long)j * ldc + i] += alpha * sum;
            }
        }
      }

  # A on the left works on each column of B, and A on the right on each row, as its transpose.
  - name: cblas_${p}symm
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
    usually: &scaled [m > 0, n > 0, alpha != 0]
    means: |
      void cblas_${p}symm(int order, int side, int uplo, int m, int n, ${T} alpha, const ${T} *a, int lda,
                          const ${T} *b, int ldb, ${T} beta, ${T} *c, int ldc) {
        int left = side == BLAS_LEFT, along = (order == BLAS_COL_MAJOR) == left;
        int size = left ? m : n, count = left ? n : m;
        for (int j = 0; j < count; j++)
          cblas_${p}symv(order, uplo, size, alpha, a, lda, b + (long)j * (along ? ldb : 1), along ? 1 : ldb, beta,
                         c + (long)j * (along ? ldc : 1), along ? 1 : ldc);
      }

  - name: cblas_${p}tr${mm}
    variants: [{mm: mm, mv: mv}, {mm: sm, mv: sv}]
    requires: [*order, *side, *uplo, *trans, *diag, m >= 0, n >= 0, *lda, *ldb, "disjoint(a, b)"]
    usually: *scaled
    means: |
      void cblas_${p}tr${mm}(int order, int side, int uplo, int trans, int diag, int m, int n, ${T} alpha,
                             const ${T} *a, int lda, ${T} *b, int ldb) {
        int left = side == BLAS_LEFT, along = (order == BLAS_COL_MAJOR) == left;
        int size = left ? m : n, count = left ? n : m, step = along ? 1 : ldb, next = along ? ldb : 1;
        int op = left == (trans == BLAS_NO_TRANS) ? BLAS_NO_TRANS : BLAS_TRANS;
        for (int j = 0; j < count; j++) {
          if (alpha != 1) cblas_${p}scal(size, alpha, b + (long)j * next, step);
          if (alpha != 0) cblas_${p}tr${mv}(order, uplo, op, diag, size, a, lda, b + (long)j * next, step);
        }
      }

  - name: cblas_${p}syr${two}k
    variants:
      - {two: "", takes_b: "", fits: "", apart: "", down: "t * a[(long)l * lda + i]", b: a, ldb: lda, twin: "", mirrored: ""}
      - two: "2"
        takes_b: const ${T} *b, int ldb,
        fits: "ldb >= 1 && ldb >= ((order == BLAS_COL_MAJOR) == (trans == BLAS_NO_TRANS) ? n : k)"
        apart: disjoint(b, c)
        b: b
        ldb: ldb
        twin: ", s = alpha * a[(long)l * lda + j]"
        down: t * a[(long)l * lda + i] + s * b[(long)l * ldb + i]
        mirrored: + b[(long)i * ldb + l] * a[(long)j * lda + l]
    requires:
      - *order
      - *uplo
      - *trans
      - n >= 0
      - k >= 0
      - "lda >= 1 && lda >= ((order == BLAS_COL_MAJOR) == (trans == BLAS_NO_TRANS) ? n : k)"
      - ${fits}
      - ldc >= 1 && ldc >= n
      - disjoint(a, c)
      - ${apart}
    usually: [n > 0, k > 0, alpha != 0]
    means: |
      void cblas_${p}syr${two}k(int order, int uplo, int trans, int n, int k, ${T} alpha, const ${T} *a, int lda,
                                ${takes_b} ${T} beta, ${T} *c, int ldc) {
        int upper = (order == BLAS_COL_MAJOR) == (uplo == BLAS_UPPER);
        for (int j = 0; j < n; j++) {
          int first = upper ? 0 : j, stop = upper ? j + 1 : n;
          if (beta == 0)
            for (int i = first; i < stop; i++) c[(long)j * ldc + i] = 0;
          else if (beta != 1)
            for (int i = first; i < stop; i++) c[(long)j * ldc + i] *= beta;
        }
        if (alpha == 0 || k == 0) return;
        for (int j = 0; j < n; j++) {
          int first = upper ? 0 : j, stop = upper ? j + 1 : n;
          if ((order == BLAS_COL_MAJOR) == (trans == BLAS_NO_TRANS)) {
            for (int l = 0; l < k; l++) {
              ${T} t = alpha * ${b}[(long)l * ${ldb} + j]${twin};
              for (int i = first; i < stop; i++) c[(long)j * ldc + i] += ${down};
            }
          } else {
            for (int i = first; i < stop; i++) {
              ${T} sum = 0;
              for (int l = 0; l < k; l++) sum += a[(long)i * lda + l] * ${b}[(long)j * ${ldb} + l] ${mirrored};
              c[(long)j * ldc + i] += alpha * sum;
            }
          }
        }
      }
