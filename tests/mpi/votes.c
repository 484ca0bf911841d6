/* Results that go through pointers. The comment before each kernel has its calls for all sizes, before and after. */
#include "kernels.h"

struct moments {
    double sum, squares, top;
};

static double dot(int n, const double *a, const double *b, MPI_Comm comm)
{
    double local = 0, global;
    for (int i = 0; i < n; i++) local += a[i] * b[i];
    MPI_Allreduce(&local, &global, 1, MPI_DOUBLE, MPI_SUM, comm);
    return global;
}

static void products(int n, const double *a, const double *b, double *result, MPI_Comm comm)
{
    result[0] = dot(n, a, a, comm);
    result[1] = sqrt(dot(n, b, b, comm));
    result[2] = dot(n, a, b, comm);
}

static void measure(int n, const double *a, struct moments *m, MPI_Comm comm)
{
    double sum = 0, squares = 0, top = 0;
    for (int i = 0; i < n; i++) sum += a[i];
    MPI_Allreduce(&sum, &m->sum, 1, MPI_DOUBLE, MPI_SUM, comm);
    for (int i = 0; i < n; i++) top = fmax(top, a[i]);
    MPI_Allreduce(&top, &m->top, 1, MPI_DOUBLE, MPI_MAX, comm);
    for (int i = 0; i < n; i++) squares += a[i] * a[i];
    MPI_Allreduce(&squares, &m->squares, 1, MPI_DOUBLE, MPI_SUM, comm);
}

/* 9 3 */
KERNEL(apart) { products(n + 1, x, y, out, comm); }

/* 9 12 */
KERNEL(among_the_inputs) { products(n + 3, x, y, y + 1, comm); }

/* 9 12 */
KERNEL(among_the_inputs_of_one_rank) { products(n + 3, x, y, rank == size - 1 ? x + 1 : out, comm); }

/* 9 6 */
KERNEL(members_apart) { measure(n + 1, x, (struct moments *)out, comm); }

/* 9 12 */
KERNEL(members_among_the_inputs) { measure(n + 3, x, (struct moments *)(rank ? out : x), comm); }

/* 9 12 */
KERNEL(between_two_groups)
{
    MPI_Comm half, both = MPI_COMM_NULL;
    MPI_Comm_split(comm, rank % 2, rank, &half);
    if (size > 1) MPI_Intercomm_create(half, 0, comm, 1 - rank % 2, 0, &both);
    products(n + 3, x, y, rank ? out : x + 1, size > 1 ? both : half);
    if (size > 1) MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

static void project(int n, int k, const double *basis, const double *w, double *h, MPI_Comm comm)
{
    for (int j = 0; j < k; j++) h[j] = dot(n, basis + j * n, w, comm);
}

static void extremes(int n, int k, const double *columns, double *top, MPI_Comm comm)
{
    int i, j;
    double mine;
    for (j = k - 1; j >= 0; j -= 2) {
        mine = -9;
        for (i = 0; i < n; i++) mine = fmax(mine, columns[j * n + i]);
        MPI_Allreduce(&mine, &top[j], 1, MPI_DOUBLE, MPI_MAX, comm);
    }
}

/* 15 3 */
KERNEL(a_loop) { project(n + 1, 5, x, y, out, comm); }

/* 15 18 */
KERNEL(a_loop_into_its_input) { project(n + 3, 5, x, y, rank == size - 1 ? y : out, comm); }

/* 387 387 */
KERNEL(a_loop_without_room) { project(1, 129, x, x, y, MPI_COMM_SELF); }

/* 12 3 */
KERNEL(a_loop_backwards) { extremes(n + 1, 7, x, out, comm); }

/* 12 3 */
KERNEL(a_loop_into_an_array_of_its_own)
{
    long counts[4];
    for (int kind = 0; kind < 4; kind++) {
        long count = 0;
        for (int i = 0; i < n; i++) count += x[i] > kind;
        MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_LONG, MPI_SUM, comm);
        counts[kind] = count;
    }
    out[0] = counts[0], out[1] = counts[3];
}

/* 12 12 */
KERNEL(a_loop_that_needs_each_result)
{
    out[0] = dot(n, y, y, comm);
    for (int j = 0; j < 3; j++) {
        double h = dot(n, x + j * n, y, comm);
        for (int i = 0; i < n; i++) y[i] -= 0.01 * h * x[j * n + i];
    }
}

/* 9 9 */
KERNEL(a_loop_with_a_running_sum)
{
    float sum = 0, all;
    for (int j = 0; j < 3; j++) {
        sum += x[j];
        MPI_Allreduce(&sum, &all, 1, MPI_FLOAT, MPI_SUM, comm);
        out[j] = all;
    }
}
