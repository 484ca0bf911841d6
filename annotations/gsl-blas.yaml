# GSL's interface to the BLAS. Each routine checks sizes, and then is its CBLAS twin on a row-major matrix.
format: 1
library: gsl-blas
headers: [gsl/gsl_blas.h]
link: [-lgsl, -lopenblas]
summation: open
threaded: true
families:
  - {T: double, p: d, V: gsl_vector, M: gsl_matrix}
  - {T: float, p: s, V: gsl_vector_float, M: gsl_matrix_float}
prelude: |
  /* GSL narrows sizes and strides to int when it calls the BLAS. */
  #define GSL_VECTOR_FITS_BLAS(v) ((v)->size <= 2147483647 && (v)->stride <= 2147483647)
  #define GSL_MATRIX_FITS_BLAS(m) ((m)->size1 <= 2147483647 && (m)->size2 <= 2147483647 && (m)->tda <= 2147483647)
functions:
  - name: gsl_blas_${p}${verb}
    variants: [{verb: swap, const: ""}, {verb: copy, const: const}]
    requires: &pair [x->size == y->size, GSL_VECTOR_FITS_BLAS(x), GSL_VECTOR_FITS_BLAS(y)]
    means: |
      int gsl_blas_${p}${verb}(${const} ${V} *x, ${V} *y) {
        cblas_${p}${verb}((int)x->size, x->data, (int)x->stride, y->data, (int)y->stride);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}scal
    requires: &single [GSL_VECTOR_FITS_BLAS(x)]
    means: |
      void gsl_blas_${p}scal(${T} alpha, ${V} *x) {
        cblas_${p}scal((int)x->size, alpha, x->data, (int)x->stride);
      }

  - name: gsl_blas_${p}axpy
    requires: *pair
    means: |
      int gsl_blas_${p}axpy(${T} alpha, const ${V} *x, ${V} *y) {
        cblas_${p}axpy((int)x->size, alpha, x->data, (int)x->stride, y->data, (int)y->stride);
        return GSL_SUCCESS;
      }

  # `result` is stored after the last load, so it may point into either vector.
  - name: gsl_blas_${p}dot
    requires: *pair
    means: |
      int gsl_blas_${p}dot(const ${V} *x, const ${V} *y, ${T} *result) {
        *result = cblas_${p}dot((int)x->size, x->data, (int)x->stride, y->data, (int)y->stride);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_dsdot
    requires: *pair
    means: |
      int gsl_blas_dsdot(const gsl_vector_float *x, const gsl_vector_float *y, double *result) {
        *result = cblas_dsdot((int)x->size, x->data, (int)x->stride, y->data, (int)y->stride);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_sdsdot
    requires: *pair
    means: |
      int gsl_blas_sdsdot(float alpha, const gsl_vector_float *x, const gsl_vector_float *y, float *result) {
        *result = cblas_sdsdot((int)x->size, alpha, x->data, (int)x->stride, y->data, (int)y->stride);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${routine}
    variants:
      - {routine: "${p}nrm2", result: "${T}"}
      - {routine: "${p}asum", result: "${T}"}
      - {routine: "i${p}amax", result: size_t}
    requires: *single
    means: |
      ${result} gsl_blas_${routine}(const ${V} *x) {
        return cblas_${routine}((int)x->size, x->data, (int)x->stride);
      }

  - name: gsl_blas_${p}rot
    requires: *pair
    means: |
      int gsl_blas_${p}rot(${V} *x, ${V} *y, ${T} c, ${T} s) {
        cblas_${p}rot((int)x->size, x->data, (int)x->stride, y->data, (int)y->stride, c, s);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}rotm
    requires: *pair
    means: |
      int gsl_blas_${p}rotm(${V} *x, ${V} *y, const ${T} *h) {
        cblas_${p}rotm((int)x->size, x->data, (int)x->stride, y->data, (int)y->stride, h);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}rotg
    threaded: false
    means: |
      int gsl_blas_${p}rotg(${T} *a, ${T} *b, ${T} *c, ${T} *s) {
        cblas_${p}rotg(a, b, c, s);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}gemv
    requires:
      - trans == CblasNoTrans || trans == CblasTrans
      - "x->size == (trans == CblasNoTrans ? a->size2 : a->size1)"
      - "y->size == (trans == CblasNoTrans ? a->size1 : a->size2)"
      - GSL_MATRIX_FITS_BLAS(a)
      - GSL_VECTOR_FITS_BLAS(x)
      - GSL_VECTOR_FITS_BLAS(y)
    means: |
      int gsl_blas_${p}gemv(CBLAS_TRANSPOSE_t trans, ${T} alpha, const ${M} *a, const ${V} *x, ${T} beta, ${V} *y) {
        cblas_${p}gemv(CblasRowMajor, trans, (int)a->size1, (int)a->size2, alpha, a->data, (int)a->tda,
                       x->data, (int)x->stride, beta, y->data, (int)y->stride);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}symv
    requires: &square_and_pair
      - a->size1 == a->size2
      - x->size == a->size1
      - y->size == a->size1
      - GSL_MATRIX_FITS_BLAS(a)
      - GSL_VECTOR_FITS_BLAS(x)
      - GSL_VECTOR_FITS_BLAS(y)
    means: |
      int gsl_blas_${p}symv(CBLAS_UPLO_t uplo, ${T} alpha, const ${M} *a, const ${V} *x, ${T} beta, ${V} *y) {
        cblas_${p}symv(CblasRowMajor, uplo, (int)a->size1, alpha, a->data, (int)a->tda, x->data, (int)x->stride,
                       beta, y->data, (int)y->stride);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}tr${op}
    variants: [{op: mv}, {op: sv}]
    requires: &square [a->size1 == a->size2, x->size == a->size1, GSL_MATRIX_FITS_BLAS(a), GSL_VECTOR_FITS_BLAS(x)]
    means: |
      int gsl_blas_${p}tr${op}(CBLAS_UPLO_t uplo, CBLAS_TRANSPOSE_t trans, CBLAS_DIAG_t diag, const ${M} *a, ${V} *x) {
        cblas_${p}tr${op}(CblasRowMajor, uplo, trans, diag, (int)a->size1, a->data, (int)a->tda,
                          x->data, (int)x->stride);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}ger
    requires:
      - x->size == a->size1
      - y->size == a->size2
      - GSL_MATRIX_FITS_BLAS(a)
      - GSL_VECTOR_FITS_BLAS(x)
      - GSL_VECTOR_FITS_BLAS(y)
    means: |
      int gsl_blas_${p}ger(${T} alpha, const ${V} *x, const ${V} *y, ${M} *a) {
        cblas_${p}ger(CblasRowMajor, (int)a->size1, (int)a->size2, alpha, x->data, (int)x->stride,
                      y->data, (int)y->stride, a->data, (int)a->tda);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}syr
    requires: *square
    means: |
      int gsl_blas_${p}syr(CBLAS_UPLO_t uplo, ${T} alpha, const ${V} *x, ${M} *a) {
        cblas_${p}syr(CblasRowMajor, uplo, (int)a->size1, alpha, x->data, (int)x->stride, a->data, (int)a->tda);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}syr2
    requires: *square_and_pair
    means: |
      int gsl_blas_${p}syr2(CBLAS_UPLO_t uplo, ${T} alpha, const ${V} *x, const ${V} *y, ${M} *a) {
        cblas_${p}syr2(CblasRowMajor, uplo, (int)a->size1, alpha, x->data, (int)x->stride, y->data, (int)y->stride,
                       a->data, (int)a->tda);
        return GSL_SUCCESS;
      }

  - name: gsl_blas_${p}gemm
    requires:
      - "c->size1 == (transa == CblasNoTrans ? a->size1 : a->size2)"
      - "c->size2 == (transb == CblasNoTrans ? b->size2 : b->size1)"
      - "(transa == CblasNoTrans ? a->size2 : a->size1) == (transb == CblasNoTrans ? b->size1 : b->size2)"
      - GSL_MATRIX_FITS_BLAS(a)
      - GSL_MATRIX_FITS_BLAS(b)
      - GSL_MATRIX_FITS_BLAS(c)
    means: |
      int gsl_blas_${p}gemm(CBLAS_TRANSPOSE_t transa, CBLAS_TRANSPOSE_t transb, ${T} alpha, const ${M} *a,
                            const ${M} *b, ${T} beta, ${M} *c) {
        size_t k = transa == CblasNoTrans ? a->size2 : a->size1;
        cblas_${p}gemm(CblasRowMajor, transa, transb, (int)c->size1, (int)c->size2, (int)k, alpha, a->data, (int)a->tda,
                       b->data, (int)b->tda, beta, c->data, (int)c->tda);
        return GSL_SUCCESS;
      }
