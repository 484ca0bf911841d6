/* Collectives that must stay apart. The comment before each kernel has the code of the reason, if the user is told. */
#include <stdio.h>

#include "kernels.h"

#ifndef WIDTH
#define WIDTH 2
#endif
#ifdef VERBOSE
#define SHOW(value) printf("%g\n", value)
#else
#define SHOW(value) (void)0
#endif

/* - */
KERNEL(second_needs_first)
{
    double sum = 0, mean, spread = 0, all;
    for (int i = 0; i < n; i++) sum += x[i];
    MPI_Allreduce(&sum, &mean, 1, MPI_DOUBLE, MPI_SUM, comm);
    for (int i = 0; i < n; i++) spread += fabs(x[i] - mean);
    MPI_Allreduce(&spread, &all, 1, MPI_DOUBLE, MPI_SUM, comm);
    out[0] = all;
}

/* unmatched */
KERNEL(rank_zero_has_its_own_code)
{
    int a = n, b = rank, sum_a, sum_b;
    if (n == 0) {
        MPI_Allreduce(&a, &sum_a, 1, MPI_INT, MPI_SUM, comm);
        MPI_Allreduce(&b, &sum_b, 1, MPI_INT, MPI_SUM, comm);
        out[0] = sum_a, out[1] = sum_b;
        return;
    }
    MPI_Allreduce(&a, &sum_a, 1, MPI_INT, MPI_SUM, comm);
    b += sum_a;
    MPI_Allreduce(&b, &sum_b, 1, MPI_INT, MPI_SUM, comm);
    out[0] = sum_a, out[1] = sum_b;
}

/* unmatched */
KERNEL(pads_its_rounds)
{
    long a = 1, b = 2, zero = 0, got = 0, other = 0;
    for (int round = 0; round < n % 2; round++) {
        MPI_Allreduce(&a, &got, 1, MPI_LONG, MPI_SUM, comm);
        MPI_Allreduce(&b, &other, 1, MPI_LONG, MPI_SUM, comm);
    }
    for (int call = n % 2 * 2; call < 2; call++) MPI_Allreduce(&zero, &other, 1, MPI_LONG, MPI_SUM, comm);
    out[0] = got, out[1] = other;
}

static void one_by_one(float *values, MPI_Comm comm)
{
    for (int k = 0; k < 2; k++) MPI_Bcast(values + k, 1, MPI_FLOAT, 0, comm);
}

/* unmatched */
KERNEL(others_call_a_helper)
{
    float a = x[0], b = x[1], both[2];
    if (rank == 0) {
        MPI_Bcast(&a, 1, MPI_FLOAT, 0, comm);
        MPI_Bcast(&b, 1, MPI_FLOAT, 0, comm);
    } else {
        one_by_one(both, comm);
        out[0] = both[0], out[1] = both[1];
    }
}

/* communicator */
KERNEL(two_communicators)
{
    double a = x[0], b = x[1], high, own;
    MPI_Allreduce(&a, &high, 1, MPI_DOUBLE, MPI_MAX, comm);
    MPI_Allreduce(&b, &own, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_SELF);
    out[0] = high, out[1] = own;
}

static void add_first(void *in, void *inout, int *count, MPI_Datatype *type) { *(double *)inout += *(double *)in; }

/* datatype */
KERNEL(an_operation_of_its_own)
{
    double a = x[0], b = x[1], c, d;
    MPI_Op op;
    MPI_Op_create(add_first, 1, &op);
    MPI_Allreduce(&a, &c, 1, MPI_DOUBLE, op, comm);
    MPI_Allreduce(&b, &d, 1, MPI_DOUBLE, op, comm);
    MPI_Op_free(&op);
    out[0] = c, out[1] = d;
}

/* count */
KERNEL(a_count_from_the_build)
{
    double a[4], b[4];
    MPI_Allreduce(x, a, WIDTH, MPI_DOUBLE, MPI_MIN, comm);
    MPI_Allreduce(y, b, WIDTH, MPI_DOUBLE, MPI_MIN, comm);
    out[0] = a[0], out[1] = b[0];
}

/* macro */
KERNEL(another_build_reads_a_result)
{
    double a = x[0], b = x[1], c, d;
    MPI_Allreduce(&a, &c, 1, MPI_DOUBLE, MPI_PROD, comm);
    SHOW(c);
    MPI_Allreduce(&b, &d, 1, MPI_DOUBLE, MPI_PROD, comm);
    out[0] = c, out[1] = d;
}

/* overlap */
KERNEL(a_pointer_to_the_result)
{
    unsigned a = n, first = 0, second, *seen = n < 100 ? &first : &a, b;
    MPI_Allreduce(&a, &first, 1, MPI_UNSIGNED, MPI_SUM, comm);
    MPI_Allreduce(seen, &second, 1, MPI_UNSIGNED, MPI_SUM, comm);
    b = second;
    out[0] = b;
}

/* effects */
KERNEL(leaves_between_them)
{
    short a = n, b = rank, c, d;
    MPI_Allreduce(&a, &c, 1, MPI_SHORT, MPI_SUM, comm);
    if (size == 2) return;
    MPI_Allreduce(&b, &d, 1, MPI_SHORT, MPI_SUM, comm);
    out[0] = c, out[1] = d;
}

/* effects */
KERNEL(a_message_between_them)
{
    long long a = n, b = rank, c, d, got = 0;
    MPI_Allreduce(&a, &c, 1, MPI_LONG_LONG, MPI_MAX, comm);
    MPI_Sendrecv(&a, 1, MPI_LONG_LONG, rank, 0, &got, 1, MPI_LONG_LONG, rank, 0, comm, MPI_STATUS_IGNORE);
    MPI_Allreduce(&b, &d, 1, MPI_LONG_LONG, MPI_MAX, comm);
    out[0] = c, out[1] = d, out[2] = got;
}
