# GSL's matrices, which are stored by rows. Whatever would call the error handler is a clause of `requires`.
format: 1
library: gsl-matrix
headers: [gsl/gsl_matrix_double.h, gsl/gsl_matrix_float.h]
link: [-lgsl, -lopenblas]
families:
  - {T: double, V: gsl_vector, M: gsl_matrix}
  - {T: float, V: gsl_vector_float, M: gsl_matrix_float}
functions:
  - name: ${M}_${c}alloc
    variants: [{c: ""}, {c: c}]
    effects: allocates
    stand_in: |
      ${M} *${M}_${c}alloc(size_t rows, size_t columns) {
        ${M} m;
        m.size1 = rows;
        m.size2 = columns;
        m.tda = columns;
        m.data = calloc(rows * columns, sizeof(${T}));
        return &m;
      }
  - name: ${M}_free
    effects: releases
    stand_in: void ${M}_free(${M} *m) {}

  - name: ${M}_get
    requires: &in_range [i < m->size1, j < m->size2]
    means: |
      ${T} ${M}_get(const ${M} *m, size_t i, size_t j) {
        return m->data[i * m->tda + j];
      }

  - name: ${M}_set
    requires: *in_range
    means: |
      void ${M}_set(${M} *m, size_t i, size_t j, ${T} x) {
        m->data[i * m->tda + j] = x;
      }

  - name: ${M}_${const_}ptr
    variants: &constness [{const: "", const_: ""}, {const: const, const_: const_}]
    requires: *in_range
    means: |
      ${const} ${T} *${M}_${const_}ptr(${const} ${M} *m, size_t i, size_t j) {
        return m->data + (i * m->tda + j);
      }

  - name: ${M}_set_${what}
    variants: [{what: zero, value: "0"}, {what: identity, value: "i == j ? 1 : 0"}]
    means: |
      void ${M}_set_${what}(${M} *m) {
        for (size_t i = 0; i < m->size1; i++)
          for (size_t j = 0; j < m->size2; j++) m->data[i * m->tda + j] = ${value};
      }

  - name: ${M}_set_all
    means: |
      void ${M}_set_all(${M} *m, ${T} x) {
        for (size_t i = 0; i < m->size1; i++)
          for (size_t j = 0; j < m->size2; j++) m->data[i * m->tda + j] = x;
      }

  - name: ${M}_${verb}
    variants:
      - {verb: add, op: +=}
      - {verb: sub, op: -=}
      - {verb: mul_elements, op: "*="}
      - {verb: div_elements, op: /=}
    requires: [a->size1 == b->size1, a->size2 == b->size2, "same_or_disjoint(a->data, b->data)"]
    means: |
      int ${M}_${verb}(${M} *a, const ${M} *b) {
        for (size_t i = 0; i < a->size1; i++)
          for (size_t j = 0; j < a->size2; j++) a->data[i * a->tda + j] ${op} b->data[i * b->tda + j];
        return GSL_SUCCESS;
      }

  # GSL gives each row to the BLAS here, so one array under two row lengths has no defined result.
  - name: ${M}_memcpy
    requires: &by_rows
      - a->size1 == b->size1
      - a->size2 == b->size2
      - same_or_disjoint(a->data, b->data)
      - a->tda == b->tda || a->data != b->data
    means: |
      int ${M}_memcpy(${M} *a, const ${M} *b) {
        for (size_t i = 0; i < a->size1; i++)
          for (size_t j = 0; j < a->size2; j++) a->data[i * a->tda + j] = b->data[i * b->tda + j];
        return GSL_SUCCESS;
      }

  - name: ${M}_swap
    requires: *by_rows
    means: |
      int ${M}_swap(${M} *a, ${M} *b) {
        for (size_t i = 0; i < a->size1; i++)
          for (size_t j = 0; j < a->size2; j++) {
            ${T} held = a->data[i * a->tda + j];
            a->data[i * a->tda + j] = b->data[i * b->tda + j];
            b->data[i * b->tda + j] = held;
          }
        return GSL_SUCCESS;
      }

  - name: ${M}_${verb}
    variants: [{verb: scale, op: "*="}, {verb: add_constant, op: +=}]
    means: |
      int ${M}_${verb}(${M} *m, ${T} x) {
        for (size_t i = 0; i < m->size1; i++)
          for (size_t j = 0; j < m->size2; j++) m->data[i * m->tda + j] ${op} x;
        return GSL_SUCCESS;
      }

  - name: ${M}_add_diagonal
    means: |
      int ${M}_add_diagonal(${M} *m, ${T} x) {
        size_t n = m->size1 < m->size2 ? m->size1 : m->size2;
        for (size_t i = 0; i < n; i++) m->data[i * m->tda + i] += x;
        return GSL_SUCCESS;
      }

  - name: ${M}_transpose_memcpy
    covers: [dst->size1 > 0]
    requires: [dst->size1 == src->size2, dst->size2 == src->size1, "disjoint(dst->data, src->data)"]
    means: |
      int ${M}_transpose_memcpy(${M} *dst, const ${M} *src) {
        for (size_t i = 0; i < dst->size1; i++)
          for (size_t j = 0; j < dst->size2; j++) dst->data[i * dst->tda + j] = src->data[j * src->tda + i];
        return GSL_SUCCESS;
      }

  - name: ${M}_get_${line}
    variants: &lines
      - {line: row, count: size1, length: size2, entry: k * m->tda + i}
      - {line: col, count: size2, length: size1, entry: i * m->tda + k}
    requires: &line_fits ["k < m->${count}", "v->size == m->${length}", "disjoint(v->data, m->data)"]
    means: |
      int ${M}_get_${line}(${V} *v, const ${M} *m, size_t k) {
        for (size_t i = 0; i < v->size; i++) v->data[i * v->stride] = m->data[${entry}];
        return GSL_SUCCESS;
      }

  - name: ${M}_set_${line}
    variants: *lines
    requires: *line_fits
    means: |
      int ${M}_set_${line}(${M} *m, size_t k, const ${V} *v) {
        for (size_t i = 0; i < v->size; i++) m->data[${entry}] = v->data[i * v->stride];
        return GSL_SUCCESS;
      }

  - name: ${M}_${const_}row
    variants: *constness
    requires: [i < m->size1]
    means: |
      _${V}_${const_}view ${M}_${const_}row(${const} ${M} *m, size_t i) {
        _${V}_${const_}view view;
        view.vector.size = m->size2;
        view.vector.stride = 1;
        view.vector.data = m->data + i * m->tda;
        view.vector.block = m->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${M}_${const_}column
    variants: *constness
    requires: [j < m->size2]
    means: |
      _${V}_${const_}view ${M}_${const_}column(${const} ${M} *m, size_t j) {
        _${V}_${const_}view view;
        view.vector.size = m->size1;
        view.vector.stride = m->tda;
        view.vector.data = m->data + j;
        view.vector.block = m->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${M}_${const_}subrow
    variants: *constness
    requires: [i < m->size1, n > 0, offset < m->size2, n <= m->size2 - offset]
    means: |
      _${V}_${const_}view ${M}_${const_}subrow(${const} ${M} *m, size_t i, size_t offset, size_t n) {
        _${V}_${const_}view view;
        view.vector.size = n;
        view.vector.stride = 1;
        view.vector.data = m->data + (i * m->tda + offset);
        view.vector.block = m->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${M}_${const_}subcolumn
    variants: *constness
    requires: [j < m->size2, n > 0, offset < m->size1, n <= m->size1 - offset]
    means: |
      _${V}_${const_}view ${M}_${const_}subcolumn(${const} ${M} *m, size_t j, size_t offset, size_t n) {
        _${V}_${const_}view view;
        view.vector.size = n;
        view.vector.stride = m->tda;
        view.vector.data = m->data + (offset * m->tda + j);
        view.vector.block = m->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${M}_${const_}diagonal
    variants: *constness
    means: |
      _${V}_${const_}view ${M}_${const_}diagonal(${const} ${M} *m) {
        _${V}_${const_}view view;
        view.vector.size = m->size1 < m->size2 ? m->size1 : m->size2;
        view.vector.stride = m->tda + 1;
        view.vector.data = m->data;
        view.vector.block = m->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${M}_${const_}subdiagonal
    variants: *constness
    requires: [k < m->size1]
    means: |
      _${V}_${const_}view ${M}_${const_}subdiagonal(${const} ${M} *m, size_t k) {
        _${V}_${const_}view view;
        view.vector.size = m->size1 - k < m->size2 ? m->size1 - k : m->size2;
        view.vector.stride = m->tda + 1;
        view.vector.data = m->data + k * m->tda;
        view.vector.block = m->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${M}_${const_}superdiagonal
    variants: *constness
    requires: [k < m->size2]
    means: |
      _${V}_${const_}view ${M}_${const_}superdiagonal(${const} ${M} *m, size_t k) {
        _${V}_${const_}view view;
        view.vector.size = m->size1 < m->size2 - k ? m->size1 : m->size2 - k;
        view.vector.stride = m->tda + 1;
        view.vector.data = m->data + k;
        view.vector.block = m->block;
        view.vector.owner = 0;
        return view;
      }

  - name: ${M}_${const_}submatrix
    variants: *constness
    requires: [i < m->size1, j < m->size2, rows <= m->size1 - i, columns <= m->size2 - j]
    means: |
      _${M}_${const_}view ${M}_${const_}submatrix(${const} ${M} *m, size_t i, size_t j, size_t rows, size_t columns) {
        _${M}_${const_}view view;
        view.matrix.size1 = rows;
        view.matrix.size2 = columns;
        view.matrix.tda = m->tda;
        view.matrix.data = m->data + (i * m->tda + j);
        view.matrix.block = m->block;
        view.matrix.owner = 0;
        return view;
      }

  - name: ${M}_${const_}view_array
    variants: *constness
    means: |
      _${M}_${const_}view ${M}_${const_}view_array(${const} ${T} *base, size_t rows, size_t columns) {
        _${M}_${const_}view view;
        view.matrix.size1 = rows;
        view.matrix.size2 = columns;
        view.matrix.tda = columns;
        view.matrix.data = base;
        view.matrix.block = 0;
        view.matrix.owner = 0;
        return view;
      }

  - name: ${M}_${const_}view_array_with_tda
    variants: *constness
    requires: [columns <= tda]
    means: |
      _${M}_${const_}view ${M}_${const_}view_array_with_tda(${const} ${T} *base,
                                                            size_t rows, size_t columns, size_t tda) {
        _${M}_${const_}view view;
        view.matrix.size1 = rows;
        view.matrix.size2 = columns;
        view.matrix.tda = tda;
        view.matrix.data = base;
        view.matrix.block = 0;
        view.matrix.owner = 0;
        return view;
      }

  - name: ${M}_${const_}view_vector
    variants: *constness
    requires: [v->stride == 1, rows * columns <= v->size]
    means: |
      _${M}_${const_}view ${M}_${const_}view_vector(${const} ${V} *v, size_t rows, size_t columns) {
        _${M}_${const_}view view;
        view.matrix.size1 = rows;
        view.matrix.size2 = columns;
        view.matrix.tda = columns;
        view.matrix.data = v->data;
        view.matrix.block = v->block;
        view.matrix.owner = 0;
        return view;
      }
