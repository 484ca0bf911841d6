/* One step of a solver. */
/* annopt:begin v1 support for the fast paths below */
#if defined(__GNUC__) && defined(__LP64__) && defined(__SIZEOF_INT128__)
#ifndef annopt_has_wide
#define annopt_has_wide
__extension__ typedef __int128 annopt_wide;
#endif
#if defined(_OPENMP) && defined(__ELF__) && !defined(annopt_threads)
#define annopt_threads 256
/* Declared by their symbols, because <omp.h> may include headers that must see this file's feature macros. */
extern int annopt_max_threads(void) __asm__("omp_get_max_threads");
extern int annopt_in_parallel(void) __asm__("omp_in_parallel");
static __inline__ __attribute__((__unused__)) long annopt_parts(double annopt_work, long annopt_trips)
{
    long annopt_k = annopt_threads;
    if (annopt_work < 65536 || annopt_in_parallel()) return 1;
    if (annopt_k > annopt_max_threads()) annopt_k = annopt_max_threads();
    if (annopt_k > annopt_trips) annopt_k = annopt_trips;
    return (double)annopt_k * 32768 > annopt_work ? (long)(annopt_work / 32768) : annopt_k;
}
#endif
#if defined(__AVX512F__) || defined(__aarch64__)
#define annopt_vectors 4 /* In a row of a register tile: these machines have 32 registers. */
#else
#define annopt_vectors 2
#endif
#if defined(__AVX512F__)
#define annopt_vector_bytes 64
#elif defined(__AVX__)
#define annopt_vector_bytes 32
#else
#define annopt_vector_bytes 16
#endif
#ifndef annopt_has_double
#define annopt_has_double
#define annopt_lanes_double (annopt_vector_bytes / 8)
#define annopt_columns_double ((long)annopt_vectors * annopt_lanes_double)
typedef double annopt_vector_double __attribute__((__vector_size__(annopt_vector_bytes), __aligned__(8)));
typedef long annopt_mask_double __attribute__((__vector_size__(annopt_vector_bytes)));
#define annopt_load_double(annopt_a) (*(const annopt_vector_double *)&(annopt_a))
#define annopt_store_double(annopt_a) (*(annopt_vector_double *)&(annopt_a))
static __inline__ __attribute__((__unused__)) annopt_vector_double annopt_spread_double(double annopt_a)
{
    annopt_vector_double annopt_b = {0};
    return annopt_a - annopt_b;
}
static __inline__ __attribute__((__unused__)) double annopt_total_double(annopt_vector_double annopt_a)
{
    typedef double annopt_small __attribute__((__vector_size__(16)));
    union { annopt_vector_double annopt_whole; annopt_small annopt_k[annopt_vector_bytes / 16]; } annopt_b;
    annopt_b.annopt_whole = annopt_a;
#if annopt_vector_bytes == 64
    annopt_b.annopt_k[0] = (annopt_b.annopt_k[0] + annopt_b.annopt_k[2]) +
            (annopt_b.annopt_k[1] + annopt_b.annopt_k[3]);
#elif annopt_vector_bytes == 32
    annopt_b.annopt_k[0] += annopt_b.annopt_k[1];
#endif
    return annopt_b.annopt_k[0][0] + annopt_b.annopt_k[0][1];
}
#endif
#endif
/* annopt:end */
#include <cblas.h>

/* annopt:begin v1 source=03bc72501fe2ca28
   For `step`: fuse i with i#2; fuse i with i#3; privatize sum in i; parallelize i; vectorize i. */
#if defined(__GNUC__) && defined(__LP64__) && defined(__SIZEOF_INT128__)
static __attribute__((__noinline__)) void annopt_step_1_nest1(long start, long stop, double alpha,
        const double *__restrict x, double *__restrict y, double *sum_at)
{
    double sum = *sum_at;
    long i = 0;
    __asm__ __volatile__("" : : : "memory");
    {
        annopt_vector_double sum_v = annopt_spread_double(-0.0), sum_v_2 = sum_v, sum_v_3 = sum_v, sum_v_4 = sum_v;
        i = start;
        for (; i + 4 * annopt_lanes_double <= stop; i += 4 * annopt_lanes_double) {
            annopt_store_double(y[i]) = annopt_load_double(y[i]) * 0.5;
            annopt_store_double(y[i + 1 * annopt_lanes_double]) = annopt_load_double(y[i + 1 * annopt_lanes_double]) *
                    0.5;
            annopt_store_double(y[i + 2 * annopt_lanes_double]) = annopt_load_double(y[i + 2 * annopt_lanes_double]) *
                    0.5;
            annopt_store_double(y[i + 3 * annopt_lanes_double]) = annopt_load_double(y[i + 3 * annopt_lanes_double]) *
                    0.5;
            annopt_store_double(y[i]) += alpha * annopt_load_double(x[i]);
            annopt_store_double(y[i + 1 * annopt_lanes_double]) += alpha *
                    annopt_load_double(x[i + 1 * annopt_lanes_double]);
            annopt_store_double(y[i + 2 * annopt_lanes_double]) += alpha *
                    annopt_load_double(x[i + 2 * annopt_lanes_double]);
            annopt_store_double(y[i + 3 * annopt_lanes_double]) += alpha *
                    annopt_load_double(x[i + 3 * annopt_lanes_double]);
            sum_v += annopt_load_double(y[i]) * annopt_load_double(y[i]);
            sum_v_2 += annopt_load_double(y[i + 1 * annopt_lanes_double]) *
                    annopt_load_double(y[i + 1 * annopt_lanes_double]);
            sum_v_3 += annopt_load_double(y[i + 2 * annopt_lanes_double]) *
                    annopt_load_double(y[i + 2 * annopt_lanes_double]);
            sum_v_4 += annopt_load_double(y[i + 3 * annopt_lanes_double]) *
                    annopt_load_double(y[i + 3 * annopt_lanes_double]);
        }
        for (; i + annopt_lanes_double <= stop; i += annopt_lanes_double) {
            annopt_store_double(y[i]) = annopt_load_double(y[i]) * 0.5;
            annopt_store_double(y[i]) += alpha * annopt_load_double(x[i]);
            sum_v += annopt_load_double(y[i]) * annopt_load_double(y[i]);
        }
        sum += annopt_total_double(sum_v + sum_v_2 + sum_v_3 + sum_v_4);
        for (; i < stop; i++) {
            y[i] = y[i] * 0.5;
            y[i] += alpha * x[i];
            sum += y[i] * y[i];
        }
    }
    *sum_at = sum;
}

static __attribute__((__noinline__, __unused__)) int annopt_step_1(int n, double alpha, const double *x, double *y,
        double *value_at)
{
    annopt_wide y_start, y_end;
    annopt_wide x_start, x_end;
    double sum = 0;
    if (alpha == 0.0) return 0;
    y_start = (annopt_wide)(unsigned long)y;
    y_end = (annopt_wide)(unsigned long)y + n * (annopt_wide)sizeof *y;
    x_start = (annopt_wide)(unsigned long)x;
    x_end = (annopt_wide)(unsigned long)x + n * (annopt_wide)sizeof *x;
    if (y_start < x_end && x_start < y_end) return 0;

    __asm__ __volatile__("" : : : "memory");
    sum = 0.0;
    {
        const long start = 0, trips = n;
#ifdef annopt_threads
        long part, parts = annopt_parts((double)n * 4, trips);
        if (parts > 1) {
            double sum_parts[annopt_threads];
#pragma omp parallel for schedule(static)
            for (part = 0; part < parts; part++) {
                double sum_own = -0.0;
                annopt_step_1_nest1(start + trips * part / parts, start + trips * (part + 1) / parts, alpha, x, y,
                        &sum_own);
                sum_parts[part] = sum_own;
            }
            for (part = 0; part < parts; part++) sum += sum_parts[part];
        } else
#endif
        {
            annopt_step_1_nest1(start, start + trips, alpha, x, y, &sum);
        }
    }
    *value_at = sum;
    return 1;
}
#else
#define annopt_step_1(a1, a2, a3, a4, a5) 0
#endif
/* annopt:end */
double step(int n, double alpha, const double *x, double *y)
{
    /* annopt:begin v1 */
    {
    double annopt_step_1_0_value = 0;
    int annopt_step_1_exit = annopt_step_1(n, alpha, x, y, &annopt_step_1_0_value);
    if (annopt_step_1_exit) { return annopt_step_1_0_value; } else
    {
    /* annopt:end */
    cblas_dscal(n, 0.5, y, 1);
    cblas_daxpy(n, alpha, x, 1, y, 1);
    return cblas_ddot(n, y, 1, y, 1);
    /* annopt:begin v1 */ } } /* annopt:end */
}

/* annopt:begin v1 source=312c5587307fa1b6
   For `shift`: fuse i with i#2; parallelize i; vectorize i. */
#if defined(__GNUC__) && defined(__LP64__) && defined(__SIZEOF_INT128__)
static __attribute__((__noinline__)) void annopt_shift_1_nest1(long start, long stop, const double *__restrict a,
        double *__restrict b)
{
    long i = 0;
    __asm__ __volatile__("" : : : "memory");
    {
        i = start;
        for (; i + 16 * annopt_lanes_double <= stop &&
                (long)((unsigned long)&b[i] / sizeof b[i] % annopt_lanes_double); i++) {
            b[i] = a[i];
            b[i] = b[i] * 2.0;
        }
        for (; i + annopt_lanes_double <= stop; i += annopt_lanes_double) {
            annopt_store_double(b[i]) = annopt_load_double(a[i]);
            annopt_store_double(b[i]) = annopt_load_double(b[i]) * 2.0;
        }
        for (; i < stop; i++) {
            b[i] = a[i];
            b[i] = b[i] * 2.0;
        }
    }
}

static __attribute__((__noinline__, __unused__)) int annopt_shift_1(int n, double *a, double *b)
{
    annopt_wide a_start, a_end;
    annopt_wide b_start, b_end;
    a_start = (annopt_wide)(unsigned long)a;
    a_end = (annopt_wide)(unsigned long)a + n * (annopt_wide)sizeof *a;
    b_start = (annopt_wide)(unsigned long)b;
    b_end = (annopt_wide)(unsigned long)b + n * (annopt_wide)sizeof *b;
    if (a_start < b_end && b_start < a_end) return 0;

    __asm__ __volatile__("" : : : "memory");
    {
        const long start = 0, trips = n;
#ifdef annopt_threads
        long part, parts = annopt_parts((double)n * 3, trips);
        if (parts > 1) {
#pragma omp parallel for schedule(static)
            for (part = 0; part < parts; part++) {
                annopt_shift_1_nest1(start + trips * part / parts, start + trips * (part + 1) / parts, a, b);
            }
        } else
#endif
        {
            annopt_shift_1_nest1(start, start + trips, a, b);
        }
    }
    return 1;
}
#else
#define annopt_shift_1(a1, a2, a3) 0
#endif
/* annopt:end */
void shift(int n, double *a, double *b) { /* annopt:open v1 */ if (!annopt_shift_1(n, a, b)) { /* annopt:close */cblas_dcopy(n, a, 1, b, 1); cblas_dscal(n, 2.0, b, 1);/* annopt:open v1 */ } /* annopt:close */ }
