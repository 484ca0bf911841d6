/* Runs a kernel at several sizes, and prints all that it leaves. `x`, `y` and `z` have n elements. */
#include <stdio.h>
#include <stdlib.h>

#define ARGUMENTS int n, double *x, double *y, double *z

static void run(const char *name, double (*kernel)(ARGUMENTS)) {
  static const int sizes[] = {0, 1, 7, 40, 30001};
  printf("== %s\n", name);
  for (int at = 0; at < 5; at++) {
    int n = sizes[at];
    double *all = (double *)malloc((3 * n + 1) * sizeof(double)), sum = 0;
    for (int i = 0; i < 3 * n; i++) all[i] = (i * 37 % 101) / 64.0 - 0.7;
    printf("%.12g\n", kernel(n, all, all + n, at == 2 ? all + 1 : all + 2 * n));
    for (int i = 0; i < 3 * n; i++) sum += all[i] * (i % 5 + 1);
    printf("%.12g\n", sum);
    free(all);
  }
}
