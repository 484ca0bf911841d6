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
