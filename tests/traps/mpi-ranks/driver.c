#include <mpi.h>
#include <stdio.h>

void lead(int *counts, MPI_Comm comm);
void follow(int *counts, MPI_Comm comm);
long on_the_root(int rank, long a, long b, MPI_Comm comm);
double traced(double a, double b, MPI_Comm comm);
void sums(int n, const double *x, double *sum, double *squares, MPI_Comm comm);
void relax(int rows, int cols, double *u, double *v, int up, int down, MPI_Comm comm);

enum { COLS = 3000, LENGTH = 9 * COLS };
static double u[LENGTH], v[LENGTH];

int main(int argc, char **argv)
{
    MPI_Comm comm = MPI_COMM_WORLD;
    double mine[10] = {0}, all[2][10];
    int rank, counts[2] = {5, 8};
    long own[2] = {3, 4};

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(comm, &rank);
    (rank ? follow : lead)(counts, comm);
    mine[0] = 10 * counts[0] + counts[1];
    mine[1] = on_the_root(rank, 1, 2, comm);
    for (int k = 0; k < 2 && rank; k++) MPI_Reduce(own + k, NULL, 1, MPI_LONG, MPI_SUM, 0, comm);
    mine[2] = traced(rank, 3 - rank, comm);
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < LENGTH; i++) u[i] = (i + rank) % 7, v[i] = 0;
        sums(round * 20, u, rank && round == 2 ? u + 3 : mine + 3, mine + 4 + round, comm);
        relax(round * 3, COLS, u, round == 1 ? u : v, 1 - rank, 1 - rank, comm);
        for (int i = 0; i < LENGTH; i++) mine[7 + round] += (u[i] + 3 * v[i]) * (i % 11);
    }
    MPI_Gather(mine, 10, MPI_DOUBLE, all, 10, MPI_DOUBLE, 0, comm);
    for (int k = 0; k < 20 && rank == 0; k++) printf("%.1f\n", all[k / 10][k % 10]);
    MPI_Finalize();
    return 0;
}
