/* annopt:begin v1 The kernels of solver.c. Do not edit; `annopt optimize` writes it anew. */
#include <cuda_runtime.h>
extern "C" __attribute__((weak)) void *annopt_step_1_74bb036b_open(int n, void *y, void *x)
/* annopt:end */
