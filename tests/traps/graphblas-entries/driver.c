#include <GraphBLAS.h>

#include "../check.h"

void reflect(GrB_Matrix a, GrB_Vector bias, GrB_Vector x, GrB_Vector y, int rounds);

/* With so many entries in 8 positions. Some are the identity of MAX. */
static GrB_Vector vector(int n, int density) {
  GrB_Vector v;
  GrB_Vector_new(&v, GrB_INT32, n);
  for (int i = 0; i < n; i++)
    if (below(8) < density) GrB_Vector_setElement_INT32(v, below(4) ? below(5) - 2 : INT32_MIN, i);
  return v;
}

static void show(GrB_Vector v, int n) {
  double *values = filled(n, UNSET);
  for (int i = 0; i < n; i++) GrB_Vector_extractElement_FP64(&values[i], v, i);
  SHOW(values, n);
  GrB_Vector_free(&v);
}

static void run(int n) {
  GrB_Matrix a;
  n = n < 5000 ? n : 5000;
  GrB_Matrix_new(&a, GrB_BOOL, n, n);
  GxB_Matrix_Option_set(a, GxB_SPARSITY_CONTROL, GxB_SPARSE);
  for (int k = 0; k < 2 * n; k++) {
    int i = below(n);
    GrB_Matrix_setElement_BOOL(a, k % 2, i, below(n));
  }
  for (int density = 8; density >= 0; density -= 4) {
    GrB_Vector bias = vector(n, 4), x = vector(n, density), y = vector(n, 2);
    reflect(a, bias, x, y, 9);
    reflect(a, x, x, y, 9);
    show(x, n), show(y, n), show(bias, n);
  }
  GrB_Matrix_free(&a);
}

int main(void) {
  GrB_init(GrB_NONBLOCKING);
  check_sizes(run, 0);
  return GrB_finalize();
}
