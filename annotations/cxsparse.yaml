# CXSparse's routines on vectors, for real matrices in compressed columns with either width of index.
format: 1
library: cxsparse
headers: [cs.h]
link: [-lcxsparse]
tuned: false
families:
  - {cs: cs_di, I: int}
  - {cs: cs_dl, I: long}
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
      - {routine: lsolve, j: t, diagonal: "a->p[j]", first: "a->p[j] + 1", stop: "a->p[j + 1]"}
      - {routine: usolve, j: a->n - 1 - t, diagonal: "a->p[j + 1] - 1", first: "a->p[j]", stop: "a->p[j + 1] - 1"}
    covers: &triangle [a != 0, a->nz == -1, x != 0]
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
      - {routine: ltsolve, j: a->n - 1 - t, diagonal: "a->p[j]", first: "a->p[j] + 1", stop: "a->p[j + 1]"}
      - {routine: utsolve, j: t, diagonal: "a->p[j + 1] - 1", first: "a->p[j]", stop: "a->p[j + 1] - 1"}
    covers: *triangle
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
