# The BLAS under gfortran's names, with 32-bit integers. Each routine is its CBLAS twin on a column-major matrix,
# and takes the twin's clauses with it. CBLAS takes a real factor by value and a complex one by address, hence ${v}.
# An entry that uses only ${r} is real, and one that uses only ${z} is complex.
format: 1
library: fortran-blas
link: [-lopenblas]
summation: open
threaded: true
untyped: true
testing: {headers: [f77blas.h]}
families:
  - {T: double, p: d, r: d, z: z, v: "*", sy: sy, sb: sb, sp: sp}
  - {T: float, p: s, r: s, z: c, v: "*", sy: sy, sb: sb, sp: sp}
  - {T: double, p: z, r: d, z: z, v: "", sy: he, sb: hb, sp: hp}
  - {T: float, p: c, r: s, z: c, v: "", sy: he, sb: hb, sp: hp}
prelude: |
  #define BLAS_COL_MAJOR 102
  /* The CBLAS constant for an option letter in either case. Any other letter gives 0, which no meaning accepts. */
  #define BLAS_TRANS_OF(c) \
    ((c) == 'N' || (c) == 'n' ? 111 : (c) == 'T' || (c) == 't' ? 112 : (c) == 'C' || (c) == 'c' ? 113 : 0)
  #define BLAS_UPLO_OF(c) ((c) == 'U' || (c) == 'u' ? 121 : (c) == 'L' || (c) == 'l' ? 122 : 0)
  #define BLAS_DIAG_OF(c) ((c) == 'N' || (c) == 'n' ? 131 : (c) == 'U' || (c) == 'u' ? 132 : 0)
  #define BLAS_SIDE_OF(c) ((c) == 'L' || (c) == 'l' ? 141 : (c) == 'R' || (c) == 'r' ? 142 : 0)
functions:
  - name: ${p}swap_
    means: |
      void ${p}swap_(const int *n, ${T} *x, const int *incx, ${T} *y, const int *incy) {
        cblas_${p}swap(*n, x, *incx, y, *incy);
      }

  - name: ${scal}_
    variants: [{scal: "${p}scal"}, {scal: "${z}${r}scal", v: "*"}]
    means: |
      void ${scal}_(const int *n, const ${T} *alpha, ${T} *x, const int *incx) {
        cblas_${scal}(*n, ${v}alpha, x, *incx);
      }

  - name: ${p}copy_
    means: |
      void ${p}copy_(const int *n, const ${T} *x, const int *incx, ${T} *y, const int *incy) {
        cblas_${p}copy(*n, x, *incx, y, *incy);
      }

  - name: ${p}axpy_
    means: |
      void ${p}axpy_(const int *n, const ${T} *alpha, const ${T} *x, const int *incx, ${T} *y, const int *incy) {
        cblas_${p}axpy(*n, ${v}alpha, x, *incx, y, *incy);
      }

  - name: ${p}axpby_
    means: |
      void ${p}axpby_(const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *beta, ${T} *y,
                      const int *incy) {
        cblas_${p}axpby(*n, ${v}alpha, x, *incx, ${v}beta, y, *incy);
      }

  - name: ${r}dot_
    means: |
      ${T} ${r}dot_(const int *n, const ${T} *x, const int *incx, const ${T} *y, const int *incy) {
        return cblas_${r}dot(*n, x, *incx, y, *incy);
      }

  - name: ${z}${dot}_
    variants: [{dot: dotu}, {dot: dotc}]
    means: |
      ${T} _Complex ${z}${dot}_(const int *n, const ${T} *x, const int *incx, const ${T} *y, const int *incy) {
        return cblas_${z}${dot}(*n, x, *incx, y, *incy);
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

  - name: ${norm}_
    variants: [{norm: "${r}nrm2"}, {norm: "${r}asum"}, {norm: "${r}${z}nrm2"}, {norm: "${r}${z}asum"}]
    means: |
      ${T} ${norm}_(const int *n, const ${T} *x, const int *incx) {
        return cblas_${norm}(*n, x, *incx);
      }

  - name: i${p}amax_
    means: |
      int i${p}amax_(const int *n, const ${T} *x, const int *incx) {
        int best = (int)cblas_i${p}amax(*n, x, *incx);
        return *n > 0 ? best + 1 : 0;
      }

  - name: ${rot}_
    variants: [{rot: "${r}rot"}, {rot: "${z}${r}rot"}]
    means: |
      void ${rot}_(const int *n, ${T} *x, const int *incx, ${T} *y, const int *incy, const ${T} *c, const ${T} *s) {
        cblas_${rot}(*n, x, *incx, y, *incy, *c, *s);
      }

  - name: ${r}rotm_
    means: |
      void ${r}rotm_(const int *n, ${T} *x, const int *incx, ${T} *y, const int *incy, const ${T} *h) {
        cblas_${r}rotm(*n, x, *incx, y, *incy, h);
      }

  - name: ${p}rotg_
    threaded: false
    means: |
      void ${p}rotg_(${T} *a, ${T} *b, ${T} *c, ${T} *s) {
        cblas_${p}rotg(a, b, c, s);
      }

  - name: ${r}rotmg_
    threaded: false
    means: |
      void ${r}rotmg_(${T} *d1, ${T} *d2, ${T} *x, const ${T} *y, ${T} *h) {
        cblas_${r}rotmg(d1, d2, x, *y, h);
      }

  - name: ${p}gemv_
    means: |
      void ${p}gemv_(const char *trans, const int *m, const int *n, const ${T} *alpha, const ${T} *a, const int *lda,
                     const ${T} *x, const int *incx, const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}gemv(BLAS_COL_MAJOR, BLAS_TRANS_OF(*trans), *m, *n, ${v}alpha, a, *lda, x, *incx, ${v}beta, y, *incy);
      }

  - name: ${p}gbmv_
    means: |
      void ${p}gbmv_(const char *trans, const int *m, const int *n, const int *kl, const int *ku, const ${T} *alpha,
                     const ${T} *a, const int *lda, const ${T} *x, const int *incx, const ${T} *beta, ${T} *y,
                     const int *incy) {
        cblas_${p}gbmv(BLAS_COL_MAJOR, BLAS_TRANS_OF(*trans), *m, *n, *kl, *ku, ${v}alpha, a, *lda, x, *incx, ${v}beta, y,
                       *incy);
      }

  - name: ${p}${sy}mv_
    means: |
      void ${p}${sy}mv_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *a, const int *lda, const ${T} *x,
                     const int *incx, const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}${sy}mv(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, ${v}alpha, a, *lda, x, *incx, ${v}beta, y, *incy);
      }

  - name: ${p}${sb}mv_
    means: |
      void ${p}${sb}mv_(const char *uplo, const int *n, const int *k, const ${T} *alpha, const ${T} *a, const int *lda,
                     const ${T} *x, const int *incx, const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}${sb}mv(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *k, ${v}alpha, a, *lda, x, *incx, ${v}beta, y, *incy);
      }

  - name: ${p}${sp}mv_
    means: |
      void ${p}${sp}mv_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *a, const ${T} *x, const int *incx,
                     const ${T} *beta, ${T} *y, const int *incy) {
        cblas_${p}${sp}mv(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, ${v}alpha, a, x, *incx, ${v}beta, y, *incy);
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

  - name: ${ger}_
    variants: [{ger: "${r}ger", v: "*"}, {ger: "${z}geru", v: ""}, {ger: "${z}gerc", v: ""}]
    means: |
      void ${ger}_(const int *m, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *y,
                    const int *incy, ${T} *a, const int *lda) {
        cblas_${ger}(BLAS_COL_MAJOR, *m, *n, ${v}alpha, x, *incx, y, *incy, a, *lda);
      }

  - name: ${p}${sy}r_
    means: |
      void ${p}${sy}r_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, ${T} *a,
                    const int *lda) {
        cblas_${p}${sy}r(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, x, *incx, a, *lda);
      }

  - name: ${p}${sp}r_
    means: |
      void ${p}${sp}r_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, ${T} *a) {
        cblas_${p}${sp}r(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, *alpha, x, *incx, a);
      }

  - name: ${p}${sy}r2_
    means: |
      void ${p}${sy}r2_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *y,
                     const int *incy, ${T} *a, const int *lda) {
        cblas_${p}${sy}r2(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, ${v}alpha, x, *incx, y, *incy, a, *lda);
      }

  - name: ${p}${sp}r2_
    means: |
      void ${p}${sp}r2_(const char *uplo, const int *n, const ${T} *alpha, const ${T} *x, const int *incx, const ${T} *y,
                     const int *incy, ${T} *a) {
        cblas_${p}${sp}r2(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), *n, ${v}alpha, x, *incx, y, *incy, a);
      }

  - name: ${p}gemm_
    means: |
      void ${p}gemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
                     const ${T} *alpha, const ${T} *a, const int *lda, const ${T} *b, const int *ldb, const ${T} *beta,
                     ${T} *c, const int *ldc) {
        cblas_${p}gemm(BLAS_COL_MAJOR, BLAS_TRANS_OF(*transa), BLAS_TRANS_OF(*transb), *m, *n, *k, ${v}alpha, a, *lda, b,
                       *ldb, ${v}beta, c, *ldc);
      }

  - name: ${symm}_
    variants: [{symm: "${p}symm"}, {symm: "${z}hemm", v: ""}]
    means: |
      void ${symm}_(const char *side, const char *uplo, const int *m, const int *n, const ${T} *alpha, const ${T} *a,
                    const int *lda, const ${T} *b, const int *ldb, const ${T} *beta, ${T} *c, const int *ldc) {
        cblas_${symm}(BLAS_COL_MAJOR, BLAS_SIDE_OF(*side), BLAS_UPLO_OF(*uplo), *m, *n, ${v}alpha, a, *lda, b, *ldb,
                      ${v}beta, c, *ldc);
      }

  - name: ${syrk}_
    variants: [{syrk: "${p}syrk"}, {syrk: "${z}herk", v: "*"}]
    means: |
      void ${syrk}_(const char *uplo, const char *trans, const int *n, const int *k, const ${T} *alpha, const ${T} *a,
                    const int *lda, const ${T} *beta, ${T} *c, const int *ldc) {
        cblas_${syrk}(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), BLAS_TRANS_OF(*trans), *n, *k, ${v}alpha, a, *lda, ${v}beta, c,
                      *ldc);
      }

  - name: ${syr2k}_
    variants: [{syr2k: "${p}syr2k", beta: "${v}beta"}, {syr2k: "${z}her2k", v: "", beta: "*beta"}]
    means: |
      void ${syr2k}_(const char *uplo, const char *trans, const int *n, const int *k, const ${T} *alpha, const ${T} *a,
                     const int *lda, const ${T} *b, const int *ldb, const ${T} *beta, ${T} *c, const int *ldc) {
        cblas_${syr2k}(BLAS_COL_MAJOR, BLAS_UPLO_OF(*uplo), BLAS_TRANS_OF(*trans), *n, *k, ${v}alpha, a, *lda, b, *ldb,
                       ${beta}, c, *ldc);
      }

  - name: ${p}tr${op}_
    variants: [{op: mm}, {op: sm}]
    means: |
      void ${p}tr${op}_(const char *side, const char *uplo, const char *trans, const char *diag, const int *m,
                        const int *n, const ${T} *alpha, const ${T} *a, const int *lda, ${T} *b, const int *ldb) {
        cblas_${p}tr${op}(BLAS_COL_MAJOR, BLAS_SIDE_OF(*side), BLAS_UPLO_OF(*uplo), BLAS_TRANS_OF(*trans),
                          BLAS_DIAG_OF(*diag), *m, *n, ${v}alpha, a, *lda, b, *ldb);
      }
