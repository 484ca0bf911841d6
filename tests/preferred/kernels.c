/* A function's name starts with the BLAS routine that must replace its loops, or with `none`. */
#include <math.h>
#include <stddef.h>
#include <string.h>
#include "kernels.h"

KERNEL(dgemm_ikj) {
    int i, j, l;
    for (i = 0; i < m; i++) {
        for (j = 0; j < n; j++) c[i * ld + j] *= beta;
        for (l = 0; l < k; l++)
            for (j = 0; j < n; j++) c[i * ld + j] += alpha * a[i * ld + l] * b[l * ld + j];
    }
    return 0;
}

KERNEL(dgemm_columns_transposed) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) {
            double sum = 0;
            for (int l = 0; l < k; l++) sum += b[j + l * ld] * a[l + i * ld];
            c[i + j * ld] = alpha * sum + beta * c[i + j * ld];
        }
    return 0;
}

KERNEL(dgemm_two_nests) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) c[i * n + j] = 0;
    for (size_t l = 0; l < (size_t)k; l++)
        for (int i = 0; i < m; i++) {
            const double held = a[i * k + l];
            for (int j = 0; j < n; j++) c[i * n + j] -= held * b[j * k + l];
        }
    return 0;
}

KERNEL(dgemm_interior) {
    for (int i = 1; i <= m; i++)
        for (int j = 1; j <= n; j++) {
            double sum = c[i * ld + j];
            for (int l = 2; l < k; l++) sum += a[i * ld + l] * a[j * ld + l];
            c[i * ld + j] = sum;
        }
    return 0;
}

KERNEL(dgemm_batch) {
    for (int s = 0; s < 2; s++)
        for (int i = 0; i < m; i++)
            for (int j = 0; j < n; j++)
                for (int l = 0; l < k; l++) c[(s * m + i) * n + j] += a[(s * m + i) * k + l] * b[l * n + j];
    return 0;
}

KERNEL(dgemm_among_others) {
    double total = 0;
    for (int i = 0; i < m; i++) total += sqrt(fabs(a[i]));
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            c[i * ld + j] = 0;
            for (int l = 0; l < k; l++) c[i * ld + j] += a[i * ld + l] * b[l * ld + j];
        }
    for (int i = 0; i < m; i++) total += c[i * ld] > 0;
    return total;
}

KERNEL(sgemm_pointers) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            const float *row = f + i * k, *column = f + 2 + j;
            float sum = 0;
            for (int l = 0; l < k; l++, column += n) sum += *row++ * *column;
            g[i * n + j] = sum;
        }
    return 0;
}

KERNEL(dgemv_rows) {
    for (int i = 0; i < m; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) sum += a[i * ld + j] * b[j];
        c[i] = sum;
    }
    return 0;
}

KERNEL(dgemv_transposed) {
    for (int j = 0; j < n; j++) c[2 * j] = beta * c[2 * j];
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) c[2 * j] += alpha * b[i * k] * a[i * ld + j];
    return 0;
}

KERNEL(dgemv_after_memset) {
    memset(c, 0, (size_t)m * sizeof *c);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) c[i] += a[j * ld + i] * b[j];
    return 0;
}

KERNEL(dgemv_backwards) {
    for (int i = m - 1; i >= 0; i--)
        for (int j = n; j > 0; j--) c[i] += a[i * ld + j] * b[j];
    return 0;
}

KERNEL(dger_rows) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) c[i * ld + j] += alpha * a[i] * b[j];
    return 0;
}

KERNEL(dger_columns) {
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) c[i + j * ld] = c[i + j * ld] - a[i] * b[3 * j];
    return 0;
}

KERNEL(ddot_scaled) {
    double sum = beta;
    for (long i = 0; i < (long)m * n; i++) sum += alpha * a[i] * b[2 * i];
    return sum;
}

KERNEL(ddot_into_memory) {
    for (int i = 0; i < ld * 2; i++) c[1] += a[i] * a[i];
    return 0;
}

KERNEL(daxpy_plain) {
    for (int i = 0; i < ld * 2; i++) c[i] = alpha * a[i] + c[i];
    return 0;
}

KERNEL(daxpy_in_steps) {
    double step = alpha;
    for (int s = 0; s < 3; s++) {
        step = step * 0.5;
        for (int i = 0; i < ld * 2; i++) c[i] -= step * a[i];
    }
    return step;
}

KERNEL(dscal_plain) {
    for (int i = 0; i < ld * 2; i++) c[i] *= alpha;
    return 0;
}

KERNEL(dcopy_strided) {
    for (int i = 0; i < ld * 2; i++) c[i] = a[3 * i];
    return 0;
}

KERNEL(daxpby_plain) {
    for (int i = 0; i < ld * 2; i++) c[i] = a[i] - beta * c[i];
    return 0;
}

KERNEL(dasum_plain) {
    double sum = 0;
    for (int i = 0; i < ld * 2; i++) sum += fabs(a[i]);
    return sum;
}

KERNEL(none_scaled_by_zero) {
    for (int i = 0; i < m; i++) {
        double sum = 0;
        for (int j = 0; j < n; j++) sum += a[i * ld + j] * b[j];
        c[i] = 0.0 * c[i] + sum;
    }
    return 0;
}

KERNEL(none_scaled_within_the_sum) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) c[i] = beta * c[i] + a[i * ld + j] * b[j];
    return 0;
}

KERNEL(none_sum_never_cleared) {
    double sum = 0;
    for (int i = 0; i < m; i++) {
        for (int j = 0; j < n; j++) sum += a[i * ld + j] * b[j];
        c[i] = sum;
    }
    return 0;
}

KERNEL(none_last_sum_is_needed) {
    double sum = 0;
    for (int i = 0; i < m; i++) {
        sum = 0;
        for (int j = 0; j < n; j++) sum += a[i * ld + j] * b[j];
        c[i] = sum;
    }
    return sum;
}

KERNEL(none_transposed_clearing) {
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            c[j * ld + i] = 0;
            for (int l = 0; l < k; l++) c[i * ld + j] += a[i * ld + l] * b[l * ld + j];
        }
    return 0;
}

KERNEL(none_in_place) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < m; j++) c[i] += 0.01 * a[i * ld + j] * c[j];
    return 0;
}

KERNEL(none_own_multiple) {
    for (int i = 0; i < ld * 2; i++) c[i] += alpha * c[i];
    return 0;
}

KERNEL(none_triangle) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j <= i; j++)
            for (int l = 0; l < k; l++) c[i * ld + j] += a[i * ld + l] * b[l * ld + j];
    return 0;
}

KERNEL(none_convolution) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) c[i] += a[i + j] * b[j];
    return 0;
}

KERNEL(none_epilogue) {
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0;
            for (int l = 0; l < k; l++) sum += a[i * ld + l] * b[l * ld + j];
            c[i * ld + j] = sum > 0 ? sum : 0;
        }
    return 0;
}

KERNEL(none_mixed_precision) {
    double sum = 0;
    for (int i = 0; i < ld * 2; i++) sum += f[i] * f[i + 1];
    return sum;
}
