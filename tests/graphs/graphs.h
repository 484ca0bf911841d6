/* Graphs for the kernels of edges.c. */
#include <stdio.h>
#include <stdlib.h>

enum { SORTED, SHUFFLED, MESH, HUB };

static unsigned long seed = 1;

static double unit(void)
{
    seed = seed * 6364136223846793005UL + 1442695040888963407UL;
    return (double)(seed >> 11) / 9007199254740992.0;
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

#define NEW(array, count) ((array) = (__typeof__(array))calloc((size_t)(count) + 1, sizeof *(array)))

/* SHUFFLED leaves its rows and its list in no order. In HUB one vertex is an end of every other edge. */
static graph make(int kind, int n, double mean)
{
    graph g;
    NEW(g.first, n + 1), NEW(g.first64, n + 1), NEW(g.in_degree, n), NEW(g.out_degree, n);
    for (int u = 0; u < n; u++) {
        g.out_degree[u] = kind == MESH ? 4 : kind == HUB && u == n / 2 ? n : (int)(mean / sqrt(unit() + 1e-5) - mean + 0.7);
        g.first64[u + 1] = g.first[u + 1] = g.first[u] + g.out_degree[u];
    }
    g.edges = g.first[n];
    NEW(g.to, g.edges), NEW(g.to64, g.edges), NEW(g.tail, g.edges), NEW(g.head, g.edges);
    NEW(g.weight, g.edges), NEW(g.arcs, g.edges);
    for (int u = 0; u < n; u++) {
        for (int e = g.first[u]; e < g.first[u + 1]; e++) {
            const double r = unit(), spread = (int)(r * r * r * n) * 0.6180339887498949;
            g.to[e] = kind == MESH ? (u + (e % 2 ? 1 : 100) * (e % 4 < 2 ? 1 : n - 1L)) % n : (int)((spread - (int)spread) * n);
            g.to[e] = kind == HUB && e % 2 ? 7 : e % 101 ? g.to[e] : u;
            g.in_degree[g.to[e]]++;
        }
        if (kind != SHUFFLED)
            qsort(g.to + g.first[u], g.out_degree[u], sizeof *g.to, ascending);
        for (int e = g.first[u]; e < g.first[u + 1]; e++) {
            const int other = kind == SHUFFLED ? (int)(unit() * (e + 1)) : e;
            g.arcs[e] = g.arcs[other];
            g.arcs[other].tail = u, g.arcs[other].head = g.to[e], g.arcs[other].weight = (float)unit();
        }
    }
    for (long e = 0; e < g.edges; e++)
        g.to64[e] = g.to[e], g.tail[e] = g.arcs[e].tail, g.head[e] = g.arcs[e].head, g.weight[e] = g.arcs[e].weight;
    return g;
}

static void drop(graph g)
{
    free(g.first), free(g.first64), free(g.in_degree), free(g.out_degree), free(g.to), free(g.to64);
    free(g.tail), free(g.head), free(g.weight), free(g.arcs);
}

static real *numbers(int count)
{
    real *all;
    NEW(all, count);
    for (int k = 0; k < count; k++)
        all[k] = (real)unit();
    return all;
}

/* With EXACT, a change of any one bit shows. */
static void show(const real *all, int count)
{
    double sums[8] = {0};
    unsigned hash = 0;
    for (int k = 0; k < count; k++)
        sums[k % 8] += (double)all[k] * (k % 13 + 1) / count;
    for (size_t k = 0; k < count * sizeof *all; k++)
        hash = hash * 31 + ((const unsigned char *)all)[k];
#ifndef EXACT
    hash = 0;
#endif
    for (int k = 0; k < 8; k++)
        printf("%.17g ", sums[k]);
    printf("%u\n", hash);
}
