/* Runs the kernels of names.h. Standard error gets the calls that rank 0 has made for each, and its fast paths. */
#include <stdio.h>

#include "kernels.h"

#define RUN(name) KERNEL(name);
#include "names.h"
#undef RUN

static int collectives, blocking;
int early, late;

#ifdef __cplusplus
extern "C" {
#endif
int MPI_Allreduce(const void *a, void *b, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    collectives++;
    return PMPI_Allreduce(a, b, count, type, op, comm);
}

int MPI_Reduce(const void *a, void *b, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm)
{
    collectives++;
    return PMPI_Reduce(a, b, count, type, op, root, comm);
}

int MPI_Bcast(void *a, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    collectives++;
    return PMPI_Bcast(a, count, type, root, comm);
}

int MPI_Recv(void *a, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Status *status)
{
    blocking++;
    return PMPI_Recv(a, count, type, peer, tag, comm, status);
}

int MPI_Sendrecv(const void *a, int sent, MPI_Datatype type, int to, int tag, void *b, int room, MPI_Datatype other,
                 int from, int wanted, MPI_Comm comm, MPI_Status *status)
{
    blocking++;
    return PMPI_Sendrecv(a, sent, type, to, tag, b, room, other, from, wanted, comm, status);
}

/* A receive that was only started gets its data as late as MPI allows, so that work which reads it early goes wrong. */
static struct { MPI_Request request; void *buffer; int count; MPI_Datatype type; char packed[8 * ROOM]; } held[32];

int MPI_Irecv(void *buffer, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm, MPI_Request *request)
{
    int k = 0, status;
    if (peer == MPI_PROC_NULL) return PMPI_Irecv(buffer, count, type, peer, tag, comm, request);
    while (held[k].buffer) k++;
    status = PMPI_Irecv(held[k].packed, sizeof held[k].packed, MPI_PACKED, peer, tag, comm, request);
    held[k].request = *request, held[k].buffer = buffer, held[k].count = count, held[k].type = type;
    return status;
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    MPI_Request was = *request;
    int result = PMPI_Wait(request, status);
    for (int k = 0; k < 32; k++)
        if (held[k].buffer && held[k].request == was) {
            int at = 0;
            MPI_Unpack(held[k].packed, sizeof held[k].packed, &at, held[k].buffer, held[k].count, held[k].type,
                       MPI_COMM_WORLD);
            held[k].buffer = 0;
        }
    return result;
}

int MPI_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    for (int k = 0; k < count; k++)
        MPI_Wait(requests + k, statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + k);
    return MPI_SUCCESS;
}
#ifdef __cplusplus
}
#endif

enum { SIZES = 3, WIDTH = 18 };

static void run(const char *name, KERNEL((*kernel)), int rank, int size)
{
    static double x[ROOM], y[ROOM];
    double mine[SIZES][WIDTH] = {{0}}, all[4][SIZES][WIDTH];
    const int lengths[SIZES] = {rank % 2 ? 3 : 0, 1 + rank, 12 - rank};
    collectives = blocking = early = late = 0;
    for (int s = 0; s < SIZES; s++) {
        for (int i = 0; i < ROOM; i++) {
            x[i] = (i * 7 + rank * 5 + s) % 11 - 4;
            y[i] = (i * 5 + rank * 3) % 13 * 0.25 - 1;
        }
        kernel(lengths[s], x, y, mine[s], rank, size, MPI_COMM_WORLD);
        for (int i = 0; i < ROOM; i++) mine[s][16] += x[i] * (i % 17 + 1), mine[s][17] += y[i] * (i % 19 + 1);
    }
    MPI_Gather(mine, SIZES * WIDTH, MPI_DOUBLE, all, SIZES * WIDTH, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int r = 0; r < size * SIZES && rank == 0; r++) {
        printf("%s", name);
        for (int k = 0; k < WIDTH; k++) printf(" %.12e", all[r / SIZES][r % SIZES][k]);
        printf("\n");
    }
    if (rank == 0) fprintf(stderr, "@ %s %d %d %d %d\n", name, collectives, blocking, early, late);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
#define RUN(name) run(#name, name, rank, size);
#include "names.h"
    MPI_Finalize();
    return 0;
}
