/* The calls of cuBLAS that annopt's CUDA makes, on the emulated GPU. */
#pragma once

#include "cuda_runtime.h"

typedef void *cublasHandle_t;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_INVALID_VALUE };
enum cublasOperation_t { CUBLAS_OP_N, CUBLAS_OP_T };

inline cublasStatus_t cublasCreate(cublasHandle_t *) { return CUBLAS_STATUS_SUCCESS; }
inline cublasStatus_t cublasSetStream(cublasHandle_t, cudaStream_t) { return CUBLAS_STATUS_SUCCESS; }
inline const char *cublasGetStatusString(cublasStatus_t) { return "invalid value"; }

template <class T>
cublasStatus_t cublasDgemm(cublasHandle_t, cublasOperation_t turn_a, cublasOperation_t turn_b, int m, int n, int k, const T *alpha,
                           const T *a, long lda, const T *b, long ldb, const T *beta, T *c, long ldc)
{
    if (lda < (turn_a ? k : m) || ldb < (turn_b ? n : k) || ldc < m) return CUBLAS_STATUS_INVALID_VALUE;
    if (getenv("ANNOPT_GPU_TRACE")) fprintf(stderr, "emulated cuBLAS: %d x %d x %d\n", m, n, k);
    for (int j = 0; j < n; j++) {
        for (int i = 0; i < m; i++) {
            T sum = 0;
            for (int p = 0; p < k; p++) sum += a[turn_a ? p + i * lda : i + p * lda] * b[turn_b ? j + p * ldb : p + j * ldb];
            c[i + j * ldc] = *alpha * sum + (*beta == 0 ? 0 : *beta * c[i + j * ldc]);
        }
    }
    return CUBLAS_STATUS_SUCCESS;
}
#define cublasSgemm cublasDgemm
