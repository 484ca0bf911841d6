/* Loops that are distributed. Every rank makes the same inputs, and rank 0 prints a digest of each rank's results. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fill(int i, double *into);
void ran(int i);

struct node { double x[2]; int id; struct node *left, *right; };
struct query { double x[2]; double sum[2]; int count; struct query *self; };
struct graph { int n, *first, *target; };

static void near(const struct node *node, struct query *q)
{
    if (!node)
        return;
    double dx = node->x[0] - q->x[0], dy = node->x[1] - q->x[1];
    if (dx * dx + dy * dy < 0.01) {
        q->count++;
        for (int d = 0; d < 2; d++)
            q->sum[d] += node->x[d];
    }
    if (dx > -0.1)
        near(node->left, q);
    if (dx < 0.1)
        near(node->right, q);
}

long queries(const struct node *root, int n, struct query *all, int *counts, MPI_Comm comm)
{
    long pairs = 0;
    int i;
#pragma annopt distribute(comm)
    for (i = 0; i < n; i++) {
        struct query *q = &all[i];
        q->count = 0;
        near(root, q);
        if (counts != NULL)
            counts[i] = q->count;
        pairs += q->count;
    }
    return pairs + i;
}

static int search(const struct graph *g, int source, int *level, int *queue)
{
    int head = 0, tail = 0;
    for (int v = 0; v < g->n; v++)
        level[v] = -1;
    level[source] = 0;
    queue[tail++] = source;
    while (head < tail) {
        int u = queue[head++];
        for (int e = g->first[u]; e < g->first[u + 1]; e++)
            if (level[g->target[e]] < 0)
                level[g->target[e]] = level[u] + 1, queue[tail++] = g->target[e];
    }
    return tail;
}

void sources(const struct graph *g, int *level, int *queue, int *reached, double *depths)
{
#pragma annopt distribute(MPI_COMM_WORLD) scratch(level, queue)
#pragma annopt commutes(depths) results(depths[0 : g->n])
    for (int s = 0; s < g->n; s++) {
        reached[s] = search(g, s, level, queue);
        for (int v = 0; v < g->n; v++)
            depths[v] += level[v] * 0.5;
    }
}

double rows(int n, int m, double *a, MPI_Comm comm)
{
    double trace = 0;
    // annopt: distribute(comm)
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            if (j < m)
                a[i * m + j] = sin(a[i * m + j] + j);
        trace += a[i * m];
    }
    return trace;
}

void columns(int n, int m, double *a, MPI_Comm comm)
{
#pragma annopt distribute(comm)
#pragma omp parallel for
    for (int i = 0; i < m; i++) {
        double *own = malloc(n * sizeof *own + 1);
        double start[2] = {1, 2};
        for (int j = 0; j < n; j++)
            own[j] = a[j * m + i] + start[j % 2];
        for (int j = 0; j < n; j++)
            a[j * m + i] = own[n - 1 - j];
        free(own);
    }
}

void unseen(int n, double *a, MPI_Comm comm)
{
#pragma annopt distribute(comm) results(a[2 * i : 2])
    for (int i = 0; i < n; i++) {
        fill(i, a + 2 * i);
        ran(i);
    }
}

/* Which of two elements an iteration writes is not known ahead, so the ranks find that their results may overlap. */
void overlapping(int n, const double *x, double *a, MPI_Comm comm)
{
#pragma annopt distribute(comm)
    for (int i = 0; i < n; i++)
        for (int j = 0; j < 2; j++)
            if ((x[0] > 0) == j)
                a[i + j] = i;
}

void blind(int n, double *a, MPI_Comm comm)
{
#pragma annopt distribute(comm)
    for (int i = 0; i < n; i++)
        fill(i, a + 2 * i);
}

void addresses(int n, const struct node *root, struct query *all, MPI_Comm comm)
{
#pragma annopt distribute(comm)
    for (int i = 0; i < n; i++) {
        near(root, all + i);
        all[i].self = all + i;
    }
}

void somewhere(int n, double *a, MPI_Comm comm)
{
#pragma annopt distribute(comm)
    for (int i = 0; i < n; i++) {
        int k = 0;
        while (k < 1 && a[2 * i + k] > 0.5)
            k++;
        a[2 * i + k] = 7;
    }
}

void talks(int n, double *a, MPI_Comm comm)
{
#pragma annopt distribute(comm)
    for (int i = 0; i < n && i < 2; i++)
        MPI_Bcast(a + i, 1, MPI_DOUBLE, 0, comm);
#pragma annopt distribute(comm)
    for (int i = 0; i < (n > 2 ? 2 : n); i++)
        MPI_Bcast(a + i, 1, MPI_DOUBLE, 0, comm);
}

/* Were `rows` inlined here, a rank that took the fast path would leave the others waiting. */
double caller(int n, int m, double *a, MPI_Comm comm)
{
    for (int k = 0; k < n * m; k++)
        a[k] *= 0.5;
    return rows(n, m, a, comm);
}

static void report(const char *name, const void *results, size_t bytes, double value)
{
    unsigned long own = 0, all[8];
    int rank, ranks;
    for (size_t k = 0; k < bytes + sizeof value; k++)
        own = own * 31 + (k < bytes ? ((const unsigned char *)results)[k] : ((unsigned char *)&value)[k - bytes]);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Gather(&own, 1, MPI_UNSIGNED_LONG, all, 1, MPI_UNSIGNED_LONG, 0, MPI_COMM_WORLD);
    for (int k = 0; rank == 0 && k < ranks; k++)
        printf("%s %lu\n", name, all[k]);
}

int main(int argc, char **argv)
{
    enum { N = 400, M = 9 };
    static struct node nodes[N];
    static struct query all[N];
    static int counts[N], first[N + 1], target[2 * N], level[N], queue[N];
    static double a[N * M], x[1] = {1};
    struct node *root = NULL;
    MPI_Comm comm = MPI_COMM_WORLD;

    MPI_Init(&argc, &argv);
    for (int k = 0; k < N; k++) {
        struct node **link = &root;
        for (int d = 0; d < 2; d++)
            nodes[k].x[d] = rand() / (double)RAND_MAX, all[k].x[d] = rand() / (double)RAND_MAX;
        while (*link)
            link = nodes[k].x[0] < (*link)->x[0] ? &(*link)->left : &(*link)->right;
        *link = &nodes[k];
        all[k].self = &all[k];
    }
    for (int n = 0; n <= N; n = n ? n * 20 : 1) {
        struct graph g = {n, first, target};
        double value = queries(root, n, all, n == 20 ? NULL : counts, comm);
        for (int k = 0; k < N; k++)
            value += all[k].sum[0] - all[k].sum[1] * k + all[k].count + (all[k].self != &all[k]) * 1e6;
        report("queries", counts, sizeof counts, value);
        for (int k = 0; k < 2 * n; k++)
            target[k] = rand() % n, first[k / 2 + 1] = k + 1;
        memset(a, 0, sizeof a), a[0] = 3;
        sources(&g, level, queue, counts, a), report("sources", counts, sizeof counts, 0), report("depths", a, sizeof a, 0);
        value = rows(n, M, a, comm), report("rows", a, sizeof a, value);
        columns(n, M, a, comm), report("columns", a, sizeof a, 0);
        unseen(n, a, comm), report("unseen", a, sizeof a, 0);
        overlapping(n, x, a, comm), report("overlapping", a, sizeof a, 0);
        blind(n, a, comm), addresses(n, root, all, comm), somewhere(n, a, comm), talks(n, a, comm);
        value = caller(n, M, a, comm), report("caller", a, sizeof a, value);
    }
    MPI_Finalize();
    return 0;
}
