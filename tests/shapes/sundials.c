// Kernels for test_shapes.py. The comment above each says what must become of it.
#include <nvector/nvector_serial.h>

#include "run.h"

#define VECTORS N_Vector x, N_Vector y, N_Vector z

// whole, fuse
static double stages(VECTORS) {
  N_VLinearSum(1, x, 0.25, y, y);
  N_VScale(-2, y, z);
  N_VLinearSum(0.5, z, 0.5, x, z);
  return N_VWrmsNorm(z, x);
}

// runs, fuse
static double weights(VECTORS) {
  N_VAbs(x, y);
  N_VScale(1e-3, y, y);
  N_VAddConst(y, 1e-6, y);
  if (N_VMin(y) <= 0) return -1;
  N_VInv(y, z);
  return 0;
}

// whole, fuse
static double steps(VECTORS) {
  double h = 0.125;
  for (int k = 0; k < 4; k++) {
    N_VProd_Serial(x, y, z);
    N_VLinearSum(h, z, k % 2 ? h : -h, y, y);
    h = 1 / (2 + N_VMaxNorm(y) + N_VL1Norm(z));
  }
  return h;
}

// whole, fuse
static double with_own_loop(VECTORS) {
  double *values = N_VGetArrayPointer(y);
  sunindextype n = N_VGetLength(y);
  N_VLinearSum(2, x, 3, z, y);
  for (sunindextype i = 0; i < n; i++) values[i] = values[i] * values[i];
  return N_VDotProd(x, y);
}

static void twice_scale(realtype c, N_Vector x, N_Vector z) { N_VScale_Serial(2 * c, x, z); }

static double (*on_vectors)(VECTORS);

// The second time, one vector has an operation of its own.
static double with_vectors(ARGUMENTS) {
  SUNContext context;
  double total = 0;
  SUNContext_Create(NULL, &context);
  N_Vector all[] = {N_VMake_Serial(n, x, context), N_VMake_Serial(n, y, context), N_VMake_Serial(n, z, context)};
  for (int pass = 0; pass < 2 && n > 0; pass++) {
    total += on_vectors(all[0], all[1], all[2]);
    all[1]->ops->nvscale = all[2]->ops->nvscale = twice_scale;
  }
  for (int at = 0; at < 3; at++) N_VDestroy(all[at]);
  SUNContext_Free(&context);
  return total;
}

#define stages (on_vectors = stages, with_vectors)
#define weights (on_vectors = weights, with_vectors)
#define steps (on_vectors = steps, with_vectors)
#define with_own_loop (on_vectors = with_own_loop, with_vectors)
