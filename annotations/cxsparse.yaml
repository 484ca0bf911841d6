# CXSparse's routines on vectors, for real matrices in compressed columns with either width of index.
format: 1
library: cxsparse
headers: [cs.h]
link: [-lcxsparse]
tuned: false
families:
  - {cs: cs_di, I: int}
  - {cs: cs_dl, I: long}
testing:
  flags: [-I/usr/include/suitesparse]
  objects:
    - type: ${cs} *
      sizes: [m, n]
      options: {nz: [-1, -1, -1, 0]}
      create: |
        self = calloc(1, sizeof *self);
        ANNOPT_PATTERN(n, m, self->p, self->i);
        self->m = m, self->n = n, self->nz = nz, self->nzmax = self->p[n];
        self->x = ANNOPT_ARRAY(double, self->nzmax);
      destroy: free(self);
    - {type: "${cs} *", name: lower, sizes: [n], create: "CS_TRIANGLE(${I}, 1)", destroy: free(self);}
    - {type: "${cs} *", name: upper, sizes: [n], create: "CS_TRIANGLE(${I}, 0)", destroy: free(self);}
  prelude: |
    /* Each column has its diagonal, and up to three entries next to it. */
    #define CS_TRIANGLE(I, is_lower) \
      self = calloc(1, sizeof *self); \
      self->m = self->n = n, self->nz = -1, self->nzmax = 4 * n; \
      self->p = ANNOPT_ARRAY(I, n + 1), self->i = ANNOPT_ARRAY(I, 4 * n), self->x = ANNOPT_ARRAY(double, 4 * n); \
      self->p[0] = 0; \
      for (long j = 0, k = 0; j < n; self->p[++j] = k) { \
        long room = is_lower ? n - 1 - j : j, more = ANNOPT_BELOW(room < 3 ? room + 1 : 4); \
        for (long i = is_lower ? j : j - more; i <= (is_lower ? j + more : j); i++, k++) \
          self->i[k] = i, self->x[k] += i == j ? copysign(4, self->x[k]) : 0; \
      }
functions:
  - name: ${cs}_gaxpy
    summation: open
    covers: [a != 0, a->nz == -1, x != 0, y != 0]
    requires: ["disjoint(x, y)"]
    means: |
      ${I} ${cs}_gaxpy(const ${cs} *a, const double *x, double *y) {
        for (${I} j = 0; j < a->n; j++)
          for (${I} k = a->p[j]; k < a->p[j + 1]; k++) y[a->i[k]] += a->x[k] * x[j];
        return 1;
      }

  # The diagonal is the first entry of each column of a lower triangle, and the last of an upper one.
  - name: ${cs}_${routine}
    variants:
      - {routine: lsolve, half: lower, j: t, diagonal: "a->p[j]", first: "a->p[j] + 1", stop: "a->p[j + 1]"}
      - {routine: usolve, half: upper, j: a->n - 1 - t, diagonal: "a->p[j + 1] - 1", first: "a->p[j]",
         stop: "a->p[j + 1] - 1"}
    covers: &triangle [a != 0, a->nz == -1, x != 0]
    testing: &halves {arguments: {a: {object: "${half}"}}}
    means: |
      ${I} ${cs}_${routine}(const ${cs} *a, double *x) {
        for (${I} t = 0; t < a->n; t++) {
          ${I} j = ${j};
          x[j] /= a->x[${diagonal}];
          for (${I} k = ${first}; k < ${stop}; k++) x[a->i[k]] -= a->x[k] * x[j];
        }
        return 1;
      }

  - name: ${cs}_${routine}
    variants:
      - {routine: ltsolve, half: lower, j: a->n - 1 - t, diagonal: "a->p[j]", first: "a->p[j] + 1", stop: "a->p[j + 1]"}
      - {routine: utsolve, half: upper, j: t, diagonal: "a->p[j + 1] - 1", first: "a->p[j]", stop: "a->p[j + 1] - 1"}
    covers: *triangle
    testing: *halves
    means: |
      ${I} ${cs}_${routine}(const ${cs} *a, double *x) {
        for (${I} t = 0; t < a->n; t++) {
          ${I} j = ${j};
          for (${I} k = ${first}; k < ${stop}; k++) x[j] -= a->x[k] * x[a->i[k]];
          x[j] /= a->x[${diagonal}];
        }
        return 1;
      }

  - name: ${cs}_${routine}
    variants: [{routine: pvec, copy: "x[k] = b[p[k]]"}, {routine: ipvec, copy: "x[p[k]] = b[k]"}]
    covers: [b != 0, x != 0]
    requires: ["disjoint(b, x)"]
    means: |
      ${I} ${cs}_${routine}(const ${I} *p, const double *b, double *x, ${I} n) {
        if (p) for (${I} k = 0; k < n; k++) ${copy};
        else for (${I} k = 0; k < n; k++) x[k] = b[k];
        return 1;
      }
