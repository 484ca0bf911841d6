format: 1
library: lib
functions:
  - name: lib_add
    means: |
      void lib_add(int n, double a, const double *x, double *y) { for (int i = 0; i < n; i++) y[i] += a * x[i]; }
  - name: lib_addf
    means: |
      void lib_addf(int n, float a, const float *x, float *y) { for (int k = 0; k < n; k++) y[k] += a * x[k]; }
  - name: lib_sum
    summation: open
    means: |
      double lib_sum(int n, const double *x) { double s = 0; for (int j = 0; j < n; j++) s += x[j]; return s; }
  - name: lib_count
    means: |
      int lib_count(int n, const double *x) { int c = 0; for (int m = 0; m < n; m++) c += x[m] > 0; return c; }
