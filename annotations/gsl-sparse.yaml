# GSL's sparse matrices of doubles, in coordinates, compressed columns and compressed rows.
format: 1
library: gsl-sparse
headers: [gsl/gsl_errno.h, gsl/gsl_spblas.h]
link: [-lgsl, -lopenblas]
summation: open
tuned: false
prelude: |
  #define GSL_SPARSE_IS_KNOWN(a) ((a)->sptype >= GSL_SPMATRIX_COO && (a)->sptype <= GSL_SPMATRIX_CSR)
testing:
  objects:
    - type: gsl_spmatrix *
      sizes: [rows, columns]
      options: {storage: [0, 1, 2]}
      create: |
        self = calloc(1, sizeof *self);
        self->size1 = rows, self->size2 = columns, self->sptype = storage;
        long lines = storage == GSL_SPMATRIX_CSR ? rows : columns;
        ANNOPT_PATTERN(lines, rows + columns - lines, self->p, self->i);
        self->nz = self->nzmax = self->p[lines];
        self->data = ANNOPT_ARRAY(double, self->nz);
        if (storage == GSL_SPMATRIX_COO) {
          const int *offsets = self->p;
          self->p = ANNOPT_ARRAY(int, self->nz);
          for (int j = 0; j < columns; j++)
            for (int k = offsets[j]; k < offsets[j + 1]; k++) self->p[k] = j;
        }
      destroy: free(self);
functions:
  - name: gsl_spblas_dgemv
    covers: [trans == CblasNoTrans || trans == CblasTrans]
    requires:
      - "x->size == (trans == CblasNoTrans ? a->size2 : a->size1)"
      - "y->size == (trans == CblasNoTrans ? a->size1 : a->size2)"
      - GSL_SPARSE_IS_KNOWN(a)
      - disjoint(x->data, y->data)
    usually: [alpha != 0]
    means: |
      int gsl_spblas_dgemv(CBLAS_TRANSPOSE_t trans, double alpha, const gsl_spmatrix *a, const gsl_vector *x,
                           double beta, gsl_vector *y) {
        if (beta == 0) for (size_t i = 0; i < y->size; i++) y->data[i * y->stride] = 0;
        else if (beta != 1) for (size_t i = 0; i < y->size; i++) y->data[i * y->stride] *= beta;
        if (alpha == 0) return GSL_SUCCESS;
        if (a->sptype == (trans == CblasNoTrans ? GSL_SPMATRIX_CSC : GSL_SPMATRIX_CSR)) {
          for (size_t j = 0; j < x->size; j++)
            for (int k = a->p[j]; k < a->p[j + 1]; k++)
              y->data[a->i[k] * y->stride] += alpha * a->data[k] * x->data[j * x->stride];
        } else if (a->sptype == GSL_SPMATRIX_COO) {
          const int *row = trans == CblasNoTrans ? a->i : a->p, *column = trans == CblasNoTrans ? a->p : a->i;
          for (size_t k = 0; k < a->nz; k++)
            y->data[row[k] * y->stride] += alpha * a->data[k] * x->data[column[k] * x->stride];
        } else {
          for (size_t i = 0; i < y->size; i++)
            for (int k = a->p[i]; k < a->p[i + 1]; k++)
              y->data[i * y->stride] += alpha * a->data[k] * x->data[a->i[k] * x->stride];
        }
        return GSL_SUCCESS;
      }

  - name: gsl_spmatrix_nnz
    means: size_t gsl_spmatrix_nnz(const gsl_spmatrix *a) { return a->nz; }

  - name: gsl_spmatrix_scale
    means: |
      int gsl_spmatrix_scale(gsl_spmatrix *a, double factor) {
        for (size_t k = 0; k < a->nz; k++) a->data[k] *= factor;
        return GSL_SUCCESS;
      }

  - name: gsl_spmatrix_scale_${lines}
    variants:
      - {lines: rows, size: size1, own: GSL_SPMATRIX_CSR, coordinate: i}
      - {lines: columns, size: size2, own: GSL_SPMATRIX_CSC, coordinate: p}
    requires: ["x->size == a->${size}", GSL_SPARSE_IS_KNOWN(a), "disjoint(x->data, a->data)"]
    means: |
      int gsl_spmatrix_scale_${lines}(gsl_spmatrix *a, const gsl_vector *x) {
        if (a->sptype == ${own}) {
          for (size_t j = 0; j < x->size; j++)
            for (int k = a->p[j]; k < a->p[j + 1]; k++) a->data[k] *= x->data[j * x->stride];
        } else if (a->sptype == GSL_SPMATRIX_COO) {
          for (size_t k = 0; k < a->nz; k++) a->data[k] *= x->data[a->${coordinate}[k] * x->stride];
        } else {
          for (size_t k = 0; k < a->nz; k++) a->data[k] *= x->data[a->i[k] * x->stride];
        }
        return GSL_SUCCESS;
      }
