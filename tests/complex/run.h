/* Runs a kernel at several sizes, and prints all that it leaves. `x`, `y` and `w` have n numbers, and `a` m by m. */
#include <stdio.h>
#include <stdlib.h>

#define ARGUMENTS int n, number *x, number *y, number *w, int m, number *a

static void run(const char *name, double (*kernel)(ARGUMENTS)) {
  static const int sizes[][2] = {{0, 0}, {1, 1}, {7, 3}, {43, 21}, {30001, 203}};
  printf("== %s\n", name);
  for (int at = 0; at < 5; at++) {
    int n = sizes[at][0], m = sizes[at][1], count = 3 * n + m * m;
    real *parts = (real *)malloc((2 * count + 1) * sizeof(real));
    number *all = (number *)parts;
    double sums[2] = {0, 0};
    for (int i = 0; i < 2 * count; i++) parts[i] = (real)((i * 37 % 101) / 64.0 - 0.3);
    printf("%.12g\n", kernel(n, all, all + n, at == 2 ? all + 1 : all + 2 * n, m, all + 3 * n));
    for (int i = 0; i < 2 * count; i++) sums[i % 2] += parts[i] * (i % 13 + 1);
    printf("%.12g %.12g\n", sums[0], sums[1]);
    free(parts);
  }
}
