# GSL's vectors. Whatever would call the error handler is a clause of `requires`, so a meaning always succeeds.
format: 1
library: gsl-vector
headers: [gsl/gsl_vector_double.h, gsl/gsl_vector_float.h]
link: [-lgsl, -lopenblas]
families:
  - {T: double, p: d, V: gsl_vector}
  - {T: float, p: s, V: gsl_vector_float}
prelude: |
  /* GSL narrows sizes and strides to int when it calls the BLAS. */
  #define GSL_VECTOR_FITS_BLAS(v) ((v)->size <= 2147483647 && (v)->stride <= 2147483647)
functions:
  - names: ["${V}_alloc", "${V}_calloc"]
    effects: allocates
  - name: ${V}_free
    effects: releases

  - name: ${V}_get
    requires: [i < v->size]
    means: |
      ${T} ${V}_get(const ${V} *v, size_t i) {
        return v->data[i * v->stride];
      }

  - name: ${V}_set
    requires: [i < v->size]
    means: |
      void ${V}_set(${V} *v, size_t i, ${T} x) {
        v->data[i * v->stride] = x;
      }

  - name: ${V}_${const_}ptr
    variants: &constness [{const: "", const_: ""}, {const: const, const_: const_}]
    requires: [i < v->size]
    means: |
      ${const} ${T} *${V}_${const_}ptr(${const} ${V} *v, size_t i) {
        return v->data + i * v->stride;
      }

  - name: ${V}_set_zero
    means: |
      void ${V}_set_zero(${V} *v) {
        for (size_t i = 0; i < v->size; i++) v->data[i * v->stride] = 0;
      }

  - name: ${V}_set_all
    means: |
      void ${V}_set_all(${V} *v, ${T} x) {
        for (size_t i = 0; i < v->size; i++) v->data[i * v->stride] = x;
      }

  - name: ${V}_set_basis
    requires: [k < v->size]
    means: |
      int ${V}_set_basis(${V} *v, size_t k) {
        for (size_t i = 0; i < v->size; i++) v->data[i * v->stride] = 0;
        v->data[k * v->stride] = 1;
        return GSL_SUCCESS;
      }

  - name: ${V}_memcpy
    requires: [dst->size == src->size, GSL_VECTOR_FITS_BLAS(dst), GSL_VECTOR_FITS_BLAS(src)]
    means: |
      int ${V}_memcpy(${V} *dst, const ${V} *src) {
        cblas_${p}copy((int)src->size, src->data, (int)src->stride, dst->data, (int)dst->stride);
        return GSL_SUCCESS;
      }

  - name: ${V}_swap
    requires: &pairwise [x->size == y->size, "same_or_disjoint(x->data, y->data)"]
    means: |
      int ${V}_swap(${V} *x, ${V} *y) {
        for (size_t i = 0; i < x->size; i++) {
          ${T} held = x->data[i * x->stride];
          x->data[i * x->stride] = y->data[i * y->stride];
          y->data[i * y->stride] = held;
        }
        return GSL_SUCCESS;
      }

  - name: ${V}_swap_elements
    requires: [i < v->size, j < v->size]
    means: |
      int ${V}_swap_elements(${V} *v, size_t i, size_t j) {
        ${T} held = v->data[i * v->stride];
        v->data[i * v->stride] = v->data[j * v->stride];
        v->data[j * v->stride] = held;
        return GSL_SUCCESS;
      }

  - name: ${V}_${verb}
    variants: [{verb: add, op: +=}, {verb: sub, op: -=}, {verb: mul, op: "*="}, {verb: div, op: /=}]
    requires: *pairwise
    means: |
      int ${V}_${verb}(${V} *y, const ${V} *x) {
        for (size_t i = 0; i < y->size; i++) y->data[i * y->stride] ${op} x->data[i * x->stride];
        return GSL_SUCCESS;
      }

  - name: ${V}_scale
    threaded: true
    requires: [GSL_VECTOR_FITS_BLAS(v)]
    means: |
      int ${V}_scale(${V} *v, ${T} alpha) {
        cblas_${p}scal((int)v->size, alpha, v->data, (int)v->stride);
        return GSL_SUCCESS;
      }

  - name: ${V}_add_constant
    means: |
      int ${V}_add_constant(${V} *v, ${T} x) {
        for (size_t i = 0; i < v->size; i++) v->data[i * v->stride] += x;
        return GSL_SUCCESS;
      }

  # Unlike the BLAS routine of this name, it reads x even when alpha is 0.
  - name: ${V}_axpby
    requires: *pairwise
    means: |
      int ${V}_axpby(${T} alpha, const ${V} *x, ${T} beta, ${V} *y) {
        if (beta == 0)
          for (size_t i = 0; i < y->size; i++) y->data[i * y->stride] = alpha * x->data[i * x->stride];
        else
          for (size_t i = 0; i < y->size; i++)
            y->data[i * y->stride] = alpha * x->data[i * x->stride] + beta * y->data[i * y->stride];
        return GSL_SUCCESS;
      }

  - name: ${V}_sum
    summation: open
    means: |
      ${T} ${V}_sum(const ${V} *v) {
        ${T} sum = 0;
        for (size_t i = 0; i < v->size; i++) sum += v->data[i * v->stride];
        return sum;
      }

  - name: ${V}_${const_}subvector
    variants: *constness
    requires: [offset < v->size, n <= v->size - offset]
    means: |
      _${V}_${const_}view ${V}_${const_}subvector(${const} ${V} *v, size_t offset, size_t n) {
        _${V}_${const_}view view;
        view.vector.size = n;
        view.vector.stride = v->stride;
        view.vector.data = v->data + offset * v->stride;
        view.vector.block = v->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${V}_${const_}subvector_with_stride
    variants: *constness
    requires: [stride > 0, offset < v->size, n == 0 || n - 1 <= (v->size - offset - 1) / stride]
    means: |
      _${V}_${const_}view ${V}_${const_}subvector_with_stride(${const} ${V} *v, size_t offset, size_t stride,
                                                              size_t n) {
        _${V}_${const_}view view;
        view.vector.size = n;
        view.vector.stride = v->stride * stride;
        view.vector.data = v->data + offset * v->stride;
        view.vector.block = v->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${V}_${const_}view_array
    variants: *constness
    means: |
      _${V}_${const_}view ${V}_${const_}view_array(${const} ${T} *base, size_t n) {
        _${V}_${const_}view view;
        view.vector.size = n;
        view.vector.stride = 1;
        view.vector.data = base;
        view.vector.block = 0;
        view.vector.owner = 0;
        return view;
      }

  - name: ${V}_${const_}view_array_with_stride
    variants: *constness
    requires: [stride > 0]
    means: |
      _${V}_${const_}view ${V}_${const_}view_array_with_stride(${const} ${T} *base, size_t stride, size_t n) {
        _${V}_${const_}view view;
        view.vector.size = n;
        view.vector.stride = stride;
        view.vector.data = base;
        view.vector.block = 0;
        view.vector.owner = 0;
        return view;
      }
