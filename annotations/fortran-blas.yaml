# The real BLAS under gfortran's names, with 32-bit integers. Each routine is its CBLAS twin on a column-major matrix,
# and takes the twin's clauses with it.
format: 1
library: fortran-blas
link: [-lopenblas]
summation: open
threaded: true
families:
  - {T: double, p: d}
  - {T: float, p: s}
prelude: |
  #define BLAS_COL_MAJOR 102
  /* The CBLAS constant for an option letter in either case. Any other letter gives 0, which no meaning accepts. */
  #define BLAS_TRANS_OF(c) \
    ((c) == 'N' || (c) == 'n' ? 111 : (c) == 'T' || (c) == 't' || (c) == 'C' || (c) == 'c' ? 112 : 0)
  #define BLAS_UPLO_OF(c) ((c) == 'U' || (c) == 'u' ? 121 : (c) == 'L' || (c) == 'l' ? 122 : 0)
  #define BLAS_DIAG_OF(c) ((c) == 'N' || (c) == 'n' ? 131 : (c) == 'U' || (c) == 'u' ? 132 : 0)
functions:
  - name: ${p}swap_
    means: |
      void ${p}swap_(const int *n, ${T} *x, const int *incx, ${T} *y, const int *incy) {
        cblas_${p}swap(*n, x, *incx, y, *incy);
      }

  - name: ${p}scal_
    means: |
      void ${p}scal_(const int *n, const ${T} *alpha, ${T} *x, const int *incx) {
        cblas_${p}scal(*n, *alpha, x, *incx);
      }

  - name: ${p}copy_
    means: |
      void ${p}copy_(const int *n, const ${T} *x, const int *incx, ${T} *y, const int *incy) {
        cblas_${p}copy(*n, x, *incx, y, *incy);
      }

  - name: ${p}axpy_
    means: |
      void ${p}axpy_(const int *n, const ${T} *alpha, const ${T} *x, const int *incx, ${T} *y, const int *incy) {
        cblas_${p}axpy(*n, *alpha, x, *incx, y, *incy);
      }

  - name: ${p}axpby_
    means: |
      void ${p}axpby_(const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *beta, ${T} *y,
                      const int *incy) {
        cblas_${p}axpby(*n, *alpha, x, *incx, *beta, y, *incy);
      }

  - name: ${p}dot_
    means: |
      ${T} ${p}dot_(const int *n, const ${T} *x, const int *incx, const ${T} *y, const int *incy) {
        return cblas_${p}dot(*n, x, *incx, y, *incy);
      }

  - name: dsdot_
    means: |
      double dsdot_(const int *n, const float *x, const int *incx, const float *y, const int *incy) {
        return cblas_dsdot(*n, x, *incx, y, *incy);
      }

  - name: sdsdot_
    means: |
      float sdsdot_(const int *n, const float *alpha, const float *x, const int *incx, const float *y,
                    const int *incy) {
        return cblas_sdsdot(*n, *alpha, x, *incx, y, *incy);
      }

  - name: ${p}${norm}_
    variants: [{norm: nrm2}, {norm: asum}]
    means: |
      ${T} ${p}${norm}_(const int *n, const ${T} *x, const int *incx) {
        return cblas_${p}${norm}(*n, x, *incx);
      }

  - name: i${p}amax_
    means: |
      int i${p}amax_(const int *n, const ${T} *x, const int *incx) {
        int best = (int)cblas_i${p}amax(*n, x, *incx);
        return *n > 0 ? best + 1 : 0;
      }

  - name: ${p}rot_
    means: |
      void ${p}rot_(const int *n, ${T} *x, const int *incx, ${T} *y, const int *incy, const ${T} *c, const ${T} *s) {
        cblas_${p}rot(*n, x, *incx, y, *incy, *c, *s);
      }

  - name: ${p}rotm_
    means: |
      void ${p}rotm_(const int *n, ${T} *x, const int *incx, ${T} *y, const int *incy, const ${T} *h) {
        cblas_${p}rotm(*n, x, *incx, y, *incy, h);
      }

  - name: ${p}rotg_
    threaded: false
    means: |
      void ${p}rotg_(${T} *a, ${T} *b, ${T} *c, ${T} *s) {
        cblas_${p}rotg(a, b, c, s);
      }

  - name: ${p}gemv_
    means: |
      void ${p}gemv_(const char *trans, const int *m, const int *n, const ${T} *alpha, const ${T} *a, const int *lda,
                     const ${T} *x, const int *incx, const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}gemv(BLAS_COL_MAJOR, BLAS_TRANS_OF(*trans), *m, *n, *alpha, a, *lda, x, *incx, *beta, y, *incy);
      }

  - name: ${p}gbmv_
    means: |
      void ${p}gbmv_(const char *trans, const int *m, const int *n, const int *kl, const int *ku, const ${T} *alpha,
                     const ${T} *a, const int *lda, const ${T} *x, const int *incx, const ${T} *beta, ${T} *y,
                     const int *incy) {
        cblas_${p}gbmv(BLAS_COL_MAJOR, BLAS_TRANS_OF(*trans), *m, *n, *kl, *ku, *alpha, a, *lda, x, *incx, *beta, y,
                       *incy);
      }

  - name: ${p}symv_
    means: |
      void ${p}symv_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *a, const int *lda, const ${T} *x,
                     const int *incx, const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}symv(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, a, *lda, x, *incx, *beta, y, *incy);
      }

  - name: ${p}sbmv_
    means: |
      void ${p}sbmv_(const char *uplo, const int *n, const int *k, const ${T} *alpha, const ${T} *a, const int *lda,
                     const ${T} *x, const int *incx, const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}sbmv(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *k, *alpha, a, *lda, x, *incx, *beta, y, *incy);
      }

  - name: ${p}spmv_
    means: |
      void ${p}spmv_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *a, const ${T} *x, const int *incx,
                     const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}spmv(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, a, x, *incx, *beta, y, *incy);
      }

  - name: ${p}tr${op}_
    variants: &multiply_or_solve [{op: mv}, {op: sv}]
    means: |
      void ${p}tr${op}_(const char *uplo, const char *trans, const char *diag, const int *n, const ${T} *a,
                        const int *lda, ${T} *x, const int *incx) {
        cblas_${p}tr${op}(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), BLAS_TRANS_OF(*trans), BLAS_DIAG_OF(*diag), *n, a, *lda,
                          x, *incx);
      }

  - name: ${p}tb${op}_
    variants: *multiply_or_solve
    means: |
      void ${p}tb${op}_(const char *uplo, const char *trans, const char *diag, const int *n, const int *k,
                        const ${T} *a, const int *lda, ${T} *x, const int *incx) {
        cblas_${p}tb${op}(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), BLAS_TRANS_OF(*trans), BLAS_DIAG_OF(*diag), *n, *k, a,
                          *lda, x, *incx);
      }

  - name: ${p}tp${op}_
    variants: *multiply_or_solve
    means: |
      void ${p}tp${op}_(const char *uplo, const char *trans, const char *diag, const int *n, const ${T} *a, ${T} *x,
                        const int *incx) {
        cblas_${p}tp${op}(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), BLAS_TRANS_OF(*trans), BLAS_DIAG_OF(*diag), *n, a, x,
                          *incx);
      }

  - name: ${p}ger_
    means: |
      void ${p}ger_(const int *m, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *y,
                    const int *incy, ${T} *a, const int *lda) {
        cblas_${p}ger(BLAS_COL_MAJOR, *m, *n, *alpha, x, *incx, y, *incy, a, *lda);
      }

  - name: ${p}syr_
    means: |
      void ${p}syr_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, ${T} *a,
                    const int *lda) {
        cblas_${p}syr(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, x, *incx, a, *lda);
      }

  - name: ${p}spr_
    means: |
      void ${p}spr_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, ${T} *a) {
        cblas_${p}spr(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, x, *incx, a);
      }

  - name: ${p}syr2_
    means: |
      void ${p}syr2_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *y,
                     const int *incy, ${T} *a, const int *lda) {
        cblas_${p}syr2(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, x, *incx, y, *incy, a, *lda);
      }

  - name: ${p}spr2_
    means: |
      void ${p}spr2_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *y,
                     const int *incy, ${T} *a) {
        cblas_${p}spr2(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, x, *incx, y, *incy, a);
      }

  - name: ${p}gemm_
    means: |
      void ${p}gemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
                     const ${T} *alpha, const ${T} *a, const int *lda, const ${T} *b, const int *ldb, const ${T} *beta,
                     ${T} *c, const int *ldc) {
        cblas_${p}gemm(BLAS_COL_MAJOR, BLAS_TRANS_OF(*transa), BLAS_TRANS_OF(*transb), *m, *n, *k, *alpha, a, *lda, b,
                       *ldb, *beta, c, *ldc);
      }
