/* Exchanges. The comment before each kernel says whether work runs before the wait, or what keeps it as it is. */
#include "kernels.h"

#define UP (rank > 0 ? rank - 1 : MPI_PROC_NULL)
#define DOWN (rank + 1 < size ? rank + 1 : MPI_PROC_NULL)
#define AT(i, j) ((i) * (cols + 2) + (j))
#define step 3

struct slab {
    int rows, cols, left, right;
    double weight, *now, *next;
    MPI_Comm comm;
};

static void exchange(struct slab *s)
{
    MPI_Request requests[4];
    MPI_Status statuses[4];
    const int width = s->cols;
    int count = 0;
    if (s->left != MPI_PROC_NULL) {
        MPI_Irecv(s->now, width, MPI_DOUBLE, s->left, 0, s->comm, &requests[count++]);
        MPI_Isend(s->now + width, width, MPI_DOUBLE, s->left, 1, s->comm, &requests[count++]);
    }
    if (s->right != MPI_PROC_NULL) {
        MPI_Irecv(s->now + (s->rows + 1) * width, width, MPI_DOUBLE, s->right, 1, s->comm, &requests[count++]);
        MPI_Isend(s->now + s->rows * width, width, MPI_DOUBLE, s->right, 0, s->comm, &requests[count++]);
    }
    MPI_Waitall(count, requests, statuses);
}

static void smooth(struct slab *s)
{
    for (int i = 1; i <= s->rows; i++)
        for (int j = 0; j < s->cols; j++)
            s->next[i * s->cols + j] = s->weight * (s->now[(i - 1) * s->cols + j] + s->now[(i + 1) * s->cols + j]);
}

static void relax(struct slab *s)
{
    exchange(s);
    smooth(s);
}

/* overlaps */
KERNEL(ring_in_one_dimension)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Status status;
    MPI_Sendrecv(x + 1, 1, MPI_DOUBLE, left, 0, x + n + 2, 1, MPI_DOUBLE, right, 0, comm, &status);
    MPI_Sendrecv(x + n + 1, 1, MPI_DOUBLE, right, 1, x, 1, MPI_DOUBLE, left, 1, comm, &status);
    for (int i = 1; i <= n + 1; i++) y[i] = x[i - 1] - 2 * x[i] + x[i + 1];
}

/* overlaps */
KERNEL(sends_and_receives_by_parity)
{
    const int cols = 5, up = UP, down = DOWN;
    double change;
    if (rank % 2 == 0) {
        MPI_Send(&x[AT(n, 1)], cols, MPI_DOUBLE, down, 0, comm);
        MPI_Recv(&x[AT(0, 1)], cols, MPI_DOUBLE, up, 0, comm, MPI_STATUS_IGNORE);
        MPI_Send(&x[AT(1, 1)], cols, MPI_DOUBLE, up, 1, comm);
        MPI_Recv(&x[AT(n + 1, 1)], cols, MPI_DOUBLE, down, 1, comm, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(&x[AT(0, 1)], cols, MPI_DOUBLE, up, 0, comm, MPI_STATUS_IGNORE);
        MPI_Send(&x[AT(n, 1)], cols, MPI_DOUBLE, down, 0, comm);
        MPI_Recv(&x[AT(n + 1, 1)], cols, MPI_DOUBLE, down, 1, comm, MPI_STATUS_IGNORE);
        MPI_Send(&x[AT(1, 1)], cols, MPI_DOUBLE, up, 1, comm);
    }
    change = 0;
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= cols; j++) {
            y[AT(i, j)] = 0.25 * (x[AT(i - 1, j)] + x[AT(i + 1, j)] + x[AT(i, j - 1)] + x[AT(i, j + 1)]);
            change = fmax(change, fabs(y[AT(i, j)] - x[AT(i, j)]));
        }
    out[0] = change;
}

/* overlaps */
KERNEL(helpers_and_a_struct)
{
    struct slab s = {n + 1, 6, UP, DOWN, 0.5, x, y, comm};
    relax(&s);
}

/* overlaps */
KERNEL(two_planes_deep)
{
    const long side = 4 + size, plane = side * side;
    const int up = UP, down = DOWN, depth = n + 2;
    MPI_Request above, below;
    MPI_Irecv(x, 2 * plane, MPI_DOUBLE, up, 0, comm, &above);
    MPI_Irecv(x + (depth + 2) * plane, 2 * plane, MPI_DOUBLE, down, 1, comm, &below);
    MPI_Send(x + depth * plane, 2 * plane, MPI_DOUBLE, down, 0, comm);
    MPI_Send(x + 2 * plane, 2 * plane, MPI_DOUBLE, up, 1, comm);
    MPI_Wait(&above, MPI_STATUS_IGNORE);
    MPI_Wait(&below, MPI_STATUS_IGNORE);
    for (long k = 2; k < depth + 2; k++)
        for (long j = 1; j < side - 1; j++)
            for (long i = 1; i < side - 1; i++) {
                long at = k * plane + j * side + i;
                y[at] = x[at - 2 * plane] + x[at + 2 * plane] + x[at - side] + x[at + side] + x[at - 1] + x[at + 1];
            }
}

/* overlaps */
KERNEL(writes_what_is_being_sent)
{
    const int up = UP, down = DOWN;
    MPI_Sendrecv(y + 1, 2, MPI_DOUBLE, up, 0, x + n + 1, 2, MPI_DOUBLE, down, 0, comm, MPI_STATUS_IGNORE);
    for (int i = 1; i <= n; i++) y[i] = x[i] * x[i + 2];
}

/* overlaps */
KERNEL(columns_then_corners)
{
    const int cols = 4, left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Datatype column;
    MPI_Type_vector(5, 1, cols + 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Sendrecv(&x[AT(1, 1)], 1, column, left, 0, &x[AT(1, cols + 1)], 1, column, right, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&x[AT(1, 0)], cols + 2, MPI_DOUBLE, left, 1, &x[AT(6, 0)], cols + 2, MPI_DOUBLE, right, 1, comm,
                 MPI_STATUS_IGNORE);
    for (int i = 1; i <= 5; i++)
        for (int j = 1; j <= cols; j++) y[AT(i, j)] = x[AT(i + 1, j + 1)] - x[AT(i, j + 1)];
    MPI_Type_free(&column);
}

/* starts */
KERNEL(sweeps_in_place)
{
    const int up = UP, down = DOWN;
    MPI_Sendrecv(x + n + 1, 1, MPI_DOUBLE, down, 0, x, 1, MPI_DOUBLE, up, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(x + 1, 1, MPI_DOUBLE, up, 0, x + n + 2, 1, MPI_DOUBLE, down, 0, comm, MPI_STATUS_IGNORE);
    for (int i = 1; i <= n + 1; i++) x[i] = 0.5 * (x[i - 1] + x[i + 1]);
}

/* starts */
KERNEL(receives_a_factor)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    double factor = 0;
    MPI_Sendrecv(x + 5, 1, MPI_DOUBLE, left, 0, &factor, 1, MPI_DOUBLE, right, 0, comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 20 + size; j++) y[i * 30 + j] = factor * x[i * 30 + j];
}

/* status */
KERNEL(reads_a_status)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Status status;
    MPI_Sendrecv(x + 1, 1, MPI_DOUBLE, left, rank, x + n + 2, 1, MPI_DOUBLE, right, MPI_ANY_TAG, comm, &status);
    for (int i = 1; i <= n + 1; i++) y[i] = x[i] + x[i + 1];
    out[0] = status.MPI_TAG;
}

/* status */
KERNEL(checks_a_result)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    int code = MPI_Sendrecv(x + 1, 1, MPI_DOUBLE, left, 0, x + n + 2, 1, MPI_DOUBLE, right, 0, comm, MPI_STATUS_IGNORE);
    for (int i = 1; i <= n + 1; i++) y[i] = x[i] + x[i + 1];
    out[0] = code;
}

/* overlap */
KERNEL(receives_its_count_first)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    int count = 0;
    MPI_Sendrecv(&n, 1, MPI_INT, left, 0, &count, 1, MPI_INT, right, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(x, n, MPI_DOUBLE, left, 1, y, count, MPI_DOUBLE, right, 1, comm, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) x[i] += y[i];
}

/* status */
KERNEL(waits_for_one_later)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Request requests[2];
    MPI_Irecv(x + 20, 1, MPI_DOUBLE, right, 7, comm, &requests[0]);
    MPI_Irecv(x + n, 1, MPI_DOUBLE, right, 0, comm, &requests[1]);
    MPI_Send(y, 1, MPI_DOUBLE, left, 0, comm);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    for (int i = 0; i < n; i++) y[i] = x[i] + x[i + 1];
    MPI_Send(y, 1, MPI_DOUBLE, left, 7, comm);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

/* overlap */
KERNEL(sends_from_an_inner_block)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    if (size > 0) {
        double edge = 2 * x[1];
        MPI_Sendrecv(&edge, 1, MPI_DOUBLE, left, 0, x + n + 2, 1, MPI_DOUBLE, right, 0, comm, MPI_STATUS_IGNORE);
    }
    for (int i = 1; i <= n + 1; i++) y[i] = x[i] + x[i + 1];
}

static void apply(int n, double *v, double *w, int left, int right, MPI_Comm comm)
{
    MPI_Sendrecv(v + 1, 1, MPI_DOUBLE, left, 0, v + n + 1, 1, MPI_DOUBLE, right, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(v + n, 1, MPI_DOUBLE, right, 1, v, 1, MPI_DOUBLE, left, 1, comm, MPI_STATUS_IGNORE);
    for (int i = 1; i <= n; i++) w[i] = 2 * v[i] - v[i - 1] - v[i + 1];
}

static double largest(int n, const double *v, MPI_Comm comm)
{
    double top = 0;
    for (int i = 1; i <= n; i++) top = fmax(top, fabs(v[i]));
    MPI_Allreduce(MPI_IN_PLACE, &top, 1, MPI_DOUBLE, MPI_MAX, comm);
    return top;
}

/* overlaps */
KERNEL(an_operator_and_its_norm)
{
    const int up = UP, down = DOWN, length = n + 1;
    apply(length, x, y, up, down, comm);
    out[0] = largest(length, y, comm);
}

/* starts */
KERNEL(a_header_with_members_of_two_types)
{
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    struct { double time; int steps, flag; } own = {1.5, n + 2, 0}, got = {0, 0, 0};
    MPI_Sendrecv(&own.time, 16, MPI_BYTE, left, 0, &got.time, 16, MPI_BYTE, right, 0, comm, MPI_STATUS_IGNORE);
    MPI_Sendrecv(x + 1, 1, MPI_DOUBLE, right, 1, x, 1, MPI_DOUBLE, left, 1, comm, MPI_STATUS_IGNORE);
    const int steps = got.steps;
    for (int i = 1; i < steps; i++) y[i] = x[i - 1] + x[i];
}
