/* Collectives that merge. The comment before each kernel has its calls for one size, before and after. */
#include <stdio.h>

#include "kernels.h"

#ifdef SINGLE
typedef float real;
#define REAL_TYPE MPI_FLOAT
#else
typedef double real;
#define REAL_TYPE MPI_DOUBLE
#endif
#define PAIR 2
#define CHECK(call)                                          \
    do {                                                     \
        int code = (call);                                   \
        if (code != MPI_SUCCESS) {                           \
            fprintf(stderr, "%s:%d\n", __FILE__, __LINE__);  \
            MPI_Abort(MPI_COMM_WORLD, code);                 \
        }                                                    \
    } while (0)

struct space {
    int n;
    MPI_Comm comm;
};

static double dot(int n, const double *a, const double *b, MPI_Comm comm)
{
    double local = 0, global;
    for (int i = 0; i < n; i++) local += a[i] * b[i];
    MPI_Allreduce(&local, &global, 1, MPI_DOUBLE, MPI_SUM, comm);
    return global;
}

static double norm(int n, const double *a, MPI_Comm comm) { return sqrt(dot(n, a, a, comm)); }

static double combined(double value, MPI_Op how, MPI_Comm comm)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, how, comm);
    return value;
}

static double local_sum(int n, const double *a)
{
    double sum = 0;
    while (n-- > 0) sum += *a++;
    return sum;
}

static void add_up(double *value, MPI_Comm comm) { MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_DOUBLE, MPI_SUM, comm); }

static double inner(const struct space *space, const double *a, const double *b)
{
    double sum = 0, all;
    int i;
#pragma omp parallel for reduction(+ : sum)
    for (i = 0; i < space->n; i++) sum += a[i] * b[i];
    CHECK(MPI_Allreduce(&sum, &all, 1, MPI_DOUBLE, MPI_SUM, space->comm));
    return all;
}

/* 3 1 */
KERNEL(through_wrappers)
{
    const double xy = dot(n, x, y, comm), xx = dot(n, x, x, comm);
    double ratio = xy / (xx + 1);
    if (norm(n, y, comm) > 2) out[1] = 1;
    out[0] = ratio;
}

/* 2 1 */
KERNEL(in_one_expression) { out[0] = dot(n, x, y, comm) / (1 + dot(n, y, y, comm)); }

/* 4 2 */
KERNEL(sums_and_maxima)
{
    double sum = 0, squares = 0, high = -9, low = -9, all[4];
    for (int i = 0; i < n; i++) sum += x[i];
    MPI_Allreduce(&sum, &all[0], 1, MPI_DOUBLE, MPI_SUM, comm);
    for (int i = 0; i < n; i++) high = fmax(high, x[i]);
    MPI_Allreduce(&high, &all[1], 1, MPI_DOUBLE, MPI_MAX, comm);
    for (int i = 0; i < n; i++) squares += x[i] * x[i];
    MPI_Allreduce(&squares, all + 2, 1, MPI_DOUBLE, MPI_SUM, comm);
    for (int i = 0; i < n; i++) low = fmax(low, -x[i]);
    MPI_Allreduce(&low, &all[3], 1, MPI_DOUBLE, MPI_MAX, comm);
    for (int k = 0; k < 4; k++) out[k] = all[k];
}

/* 5 2 */
KERNEL(wide_integers)
{
    long long a = (1LL << 60) + rank, b = -(1LL << 59) - n;
    int c = n, d[PAIR] = {rank, -n}, e = 7;
    MPI_Allreduce(MPI_IN_PLACE, &a, 1, MPI_LONG_LONG, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, &c, 1, MPI_INT, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, &b, 1, MPI_LONG_LONG, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, d, PAIR, MPI_INT, MPI_SUM, comm);
    MPI_Allreduce(MPI_IN_PLACE, (void *)&e, 1, MPI_INT, MPI_SUM, comm);
    out[0] = a % 1000, out[1] = b % 1000, out[2] = c, out[3] = d[0], out[4] = d[1], out[5] = e;
}

/* 3 2 */
KERNEL(with_an_operation_passed)
{
    double top = combined(x[0], MPI_MAX, comm);
    double first = combined(local_sum(n, x), MPI_SUM, comm);
    double second = combined(local_sum(n, y), MPI_SUM, comm);
    out[0] = top, out[1] = first, out[2] = second;
}

/* 4 1 */
KERNEL(through_a_pointer)
{
    double a = local_sum(n, x), b, c = n, d = rank;
    add_up(&a, comm);
    b = local_sum(n, y);
    add_up(&b, comm);
    add_up(&c, comm);
    add_up(&d, comm);
    out[0] = a, out[1] = b, out[2] = c, out[3] = d;
}

/* 3 1 */
KERNEL(to_a_root)
{
    double a = local_sum(n, x), pair[2] = {y[0], n}, total = -1;
    MPI_Reduce(&a, &total, 1, MPI_DOUBLE, MPI_SUM, size - 1, comm);
    MPI_Reduce(pair, rank == size - 1 ? out + 1 : NULL, 2, MPI_DOUBLE, MPI_SUM, size - 1, comm);
    MPI_Reduce(&a, &out[3], 1, MPI_DOUBLE, MPI_SUM, size - 1, comm);
    out[0] = total;
}

/* 4 2 */
KERNEL(from_a_root)
{
    int steps, width;
    double scale;
    if (rank == 0) steps = n, width = 5, scale = x[1];
    MPI_Bcast(&steps, 1, MPI_INT, 0, comm);
    MPI_Bcast(&scale, 1, MPI_DOUBLE, 0, comm);
    MPI_Bcast(&width, 1, MPI_INT, 0, comm);
    MPI_Bcast(y, 3, MPI_DOUBLE, 0, comm);
    out[0] = steps, out[1] = width, out[2] = scale;
}

/* 2 1 */
KERNEL(of_a_typedef)
{
    real a = x[0], b = y[0], least_a, least_b;
    MPI_Allreduce(&a, &least_a, 1, REAL_TYPE, MPI_MIN, MPI_COMM_WORLD);
    MPI_Allreduce(&b, &least_b, 1, REAL_TYPE, MPI_MIN, MPI_COMM_WORLD);
    out[0] = least_a, out[1] = least_b;
}

static int checked(int n, const double *x, double *out, MPI_Comm comm)
{
    double a, b, high, low;
    int status;
    a = local_sum(n, x);
    status = MPI_Allreduce(&a, &high, 1, MPI_DOUBLE, MPI_PROD, comm);
    if (status != MPI_SUCCESS) return 1;
    b = local_sum(n, x + 1);
    if (MPI_Allreduce(&b, &low, 1, MPI_DOUBLE, MPI_PROD, comm) != MPI_SUCCESS) return 2;
    out[0] = high, out[1] = low;
    return 0;
}

/* 3 2 */
KERNEL(with_a_failure)
{
    out[2] = checked(n, x, out, comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    out[3] = checked(n, x, out + 4, MPI_COMM_NULL);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
}

/* 7 5 */
KERNEL(in_a_solver)
{
    struct space space = {n, comm};
    double rho = inner(&space, x, x);
    for (int step = 0; step < 2; step++) {
        double alpha = rho / (1 + inner(&space, x, y) * 1e-3);
        for (int i = 0; i < n; i++) y[i] -= 1e-3 * alpha * x[i];
        rho = inner(&space, y, y);
        double drift = inner(&space, y, x);
        out[step] = drift;
        if (rho < 0) break;
    }
    out[2] = rho;
}

/* 6 5 */
KERNEL(with_a_branch_between)
{
    if (dot(n, x, y, comm) > 0) out[1] = local_sum(n, x);
    else out[2] = 1;
    out[5] = dot(n, x, y, comm);
    for (double left = dot(n, x, x, comm); left > 1; left /= 100) out[3]++;
    if (dot(n, y, y, comm) + dot(n, x, y, comm) > 3) out[4] = 1;
    out[0] = dot(n, y, y, comm);
}

static int all_of(const int *mine, int *all, MPI_Comm comm) { return MPI_Allreduce(mine, all, 1, MPI_INT, MPI_LAND, comm); }

/* 2 1 */
KERNEL(with_a_status_returned)
{
    int has_work = n > 0, is_small = n < 5, all_work, all_small;
    all_of(&has_work, &all_work, comm);
    if (all_of(&is_small, &all_small, comm)) return;
    out[0] = all_work, out[1] = all_small;
}

/* 2 1 */
KERNEL(alike_on_both_sides)
{
    long a = n, b = rank + 1;
    if (rank == 0) {
        MPI_Reduce(MPI_IN_PLACE, &a, 1, MPI_LONG, MPI_SUM, 0, comm);
        MPI_Reduce(MPI_IN_PLACE, &b, 1, MPI_LONG, MPI_SUM, 0, comm);
    } else {
        MPI_Reduce(&a, NULL, 1, MPI_LONG, MPI_SUM, 0, comm);
        MPI_Reduce(&b, NULL, 1, MPI_LONG, MPI_SUM, 0, comm);
    }
    out[0] = a, out[1] = b;
}

/* 2 1 */
KERNEL(bytes_through_a_pointer_to_a_member)
{
    struct { int rows, columns; double step; } own = {rank + 1, 2, rank + 3.5};
    int seed = rank, *first = &own.rows;
    MPI_Bcast(first, 16, MPI_BYTE, 0, comm);
    out[0] = own.step;
    MPI_Bcast(&seed, 4, MPI_BYTE, 0, comm);
    out[1] = seed;
}

/* 2 1 */
KERNEL(bytes_of_several_members)
{
    struct { int rows, columns; double step; } own = {rank + 1, 2, rank + 3.5};
    int seed = rank;
    MPI_Bcast(&own.rows, 16, MPI_BYTE, 0, comm);
    out[0] = own.step;
    MPI_Bcast(&seed, 4, MPI_BYTE, 0, comm);
    out[1] = seed;
}
