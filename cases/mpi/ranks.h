/* Deterministic data and checksums for the drivers that run on several ranks. */
#ifndef RANKS_H
#define RANKS_H

#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int rank, ranks;

/* The next number of this rank's fixed sequence, in [0, 1). */
static double uniform(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u + 2 * rank;
    return (double)(int64_t)(state >> 11) * 0x1p-53;
}

static uint64_t hash(uint64_t i)
{
    i = (i + 1) * 0x9E3779B97F4A7C15u;
    return (i ^ i >> 32) * 0xD6E8FEB86659FD93u;
}

/* A weight of either sign and of size 0.5 to 1.5, from the low nine bits. */
static double weight(uint64_t bits)
{
    return ((int)(bits & 256) - 128) * (128 + (int)(bits & 255)) * 0x1p-15;
}

/* Rank 0 prints one line for each rank's part. */
static void checksum(const char *name, const double *a, size_t n)
{
    double mine[3] = {0}, all[ranks][3], scale = 1 / sqrt(n + 1.0);
    for (size_t i = 0; i < n; i++) {
        mine[0] += a[i] * scale * scale;
        mine[1] += a[i] * scale * weight(hash(i) >> 55);
        mine[2] += a[i] * scale * weight(hash(i) >> 40);
    }
    MPI_Gather(mine, 3, MPI_DOUBLE, all, 3, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    for (int r = 0; r < ranks && rank == 0; r++)
        printf("  %s on rank %d %.12e %.12e %.12e\n", name, r, all[r][0], all[r][1], all[r][2]);
}

static inline double *random_array(size_t n, double low, double high)
{
    double *a = malloc(n * sizeof *a);
    for (size_t i = 0; i < n; i++)
        a[i] = low + (high - low) * uniform();
    return a;
}

/* The time, once all ranks are here. */
static inline double started(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* Starts MPI, and tells whether the mode is `time`. */
static inline int is_timed(int *argc, char ***argv)
{
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return *argc > 1 && !strcmp((*argv)[1], "time");
}

static inline int finish(double seconds)
{
    if (rank == 0 && seconds > 0)
        fprintf(stderr, "seconds=%g\n", seconds);
    return MPI_Finalize();
}

#endif
